import weakref
from unittest.mock import MagicMock, Mock

import cupy
import dask
import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
import xarray

import anyarray as aa
from anyarray import Array, ArrayInfo
from tests.libraries import make


class Explosive:
    def __getattr__(self, name):
        raise RuntimeError(name)


class Unhashable(type):
    def __eq__(cls, other):
        return cls is other


class OddClass(metaclass=Unhashable):
    pass


class OddArray(np.ndarray, metaclass=Unhashable):
    pass


class Traced:
    def __init__(self, aval):
        self.aval = aval


class OptedOut:
    __array_namespace__ = None


NOT_ARRAYS = {
    "None": lambda: None,
    "float": lambda: 1.5,
    "list": lambda: [1, 2],
    "the class ndarray": lambda: np.ndarray,
    "the class float32": lambda: np.float32,
    "np.str_": lambda: np.str_("a"),
    "timedelta64": lambda: np.timedelta64(1, "s"),
    "datetime64": lambda: np.datetime64("2020"),
    "Mock": Mock,
    "MagicMock": MagicMock,
    "Mock with a spec": lambda: Mock(spec=np.ndarray),
    "delayed": lambda: dask.delayed(np.ones)(3),
    "fx.Proxy": lambda: torch.fx.Proxy(torch.fx.Graph().placeholder("x")),
    "dead proxy": lambda: weakref.proxy(Traced(None)),
    "raising __getattr__": Explosive,
    "unhashable class": OddClass,
    "foreign aval": lambda: Traced("float32[3]"),
    "opted out": OptedOut,
    "ArrayInfo": lambda: ArrayInfo((2,), "int8"),
    "DataArray": lambda: xarray.DataArray([1]),
    "jax Ref": lambda: jax.new_ref(jnp.ones(2)),
}
ARRAYS = {
    "float32 scalar": lambda: np.float32(1),
    "bool scalar": lambda: np.True_,
    "longdouble scalar": lambda: np.longdouble(1),
    "bfloat16 scalar": lambda: ml_dtypes.bfloat16(1),
    "text array": lambda: np.array(["a"]),
    "masked": lambda: np.ma.masked_array([1]),
    "Parameter": lambda: torch.nn.Parameter(torch.ones(1)),
    "PRNG key": lambda: jax.random.key(0),
    "unhashable subclass": lambda: np.ones(2).view(OddArray),
    "tracer of ours": lambda: Traced(ArrayInfo((2,), "int8")),
}


def test_each_backend_makes_arrays(backend):
    """Every library's array is an Array and an ArrayLike, and so is its class."""
    x = make(backend, [1, 2])
    assert isinstance(x, Array)
    assert isinstance(x, aa.ArrayLike)
    assert issubclass(type(x), Array)


def test_cupy_is_recognised_without_a_namespace():
    """CuPy has no `__array_namespace__`, so its adapter must claim it."""
    assert not hasattr(cupy.ndarray, "__array_namespace__")
    assert issubclass(cupy.ndarray, Array)


@pytest.mark.parametrize("name", ARRAYS)
def test_unusual_arrays(name):
    """The answer is the same the second time, when it comes from the cache."""
    x = ARRAYS[name]()
    assert [isinstance(x, Array), isinstance(x, Array)] == [True, True]


@pytest.mark.parametrize("name", NOT_ARRAYS)
def test_impostors(name):
    """What only looks like an array is refused, and never raises."""
    x = NOT_ARRAYS[name]()
    assert [isinstance(x, Array), isinstance(x, Array)] == [False, False]


@pytest.mark.parametrize(
    "name", [name for name in NOT_ARRAYS if name not in ("ArrayInfo", "DataArray", "jax Ref")]
)
def test_impostors_cannot_be_described(name):
    """Mocks, proxies and classes do not pass for duck-typed arrays either."""
    x = NOT_ARRAYS[name]()
    if isinstance(type(x), type) and issubclass(type(x), np.generic):
        assert aa.describe(x).backend is None
    else:
        with pytest.raises(TypeError, match="expected an array"):
            aa.describe(x)


def test_registering_overturns_a_cached_answer():
    """`Array.register` takes effect for a class that was already asked about."""

    class Late:
        pass

    assert not isinstance(Late(), Array)
    assert Array.register(Late) is Late
    assert isinstance(Late(), Array)


def test_the_rules_apply_to_array_alone():
    """A subclass's instances are Arrays, but other arrays are not instances of the subclass."""

    class Mine(Array):
        pass

    assert isinstance(Mine(), Array)
    assert isinstance(Mine(), Mine)
    assert not isinstance(np.ones(1), Mine)
    assert not issubclass(np.ndarray, Mine)


def test_array_cannot_be_instantiated():
    """The error names the constructors."""
    with pytest.raises(TypeError, match=r"anyarray\.asarray"):
        Array([1, 2])


def test_short_lived_classes_are_released():
    """The caches are bounded, so they do not keep every class alive."""
    import gc

    first = weakref.ref(cls := type("Brief", (), {}))
    for _ in range(1100):
        assert not isinstance(cls(), Array)
        cls = type("Brief", (), {})
    gc.collect()
    assert first() is None


def test_torch_compile_agrees_with_eager():
    """The compiler asks `__subclasscheck__`, and gets the same answers in one graph."""
    others = [np.ones(2), 1.5, [1], "a", None, Traced(ArrayInfo((2,), "int8")), Traced(None)]

    def verdicts(x, others):
        return x + 1, [isinstance(item, Array) for item in (x, x.sum(), *others)]

    compiled = torch.compile(verdicts, fullgraph=True, backend="eager")
    expected = [True, True, True, False, False, False, False, True, False]
    assert verdicts(torch.ones(2), others)[1] == expected
    assert compiled(torch.ones(2), others)[1] == expected


@pytest.mark.parametrize("transform", [jax.jit, jax.vmap, jax.grad])
def test_jax_tracers(transform):
    """A tracer is an array, described with no device."""
    seen = []

    def total(x):
        seen.append((isinstance(x, Array), aa.describe(x)))
        return x.sum()

    transform(total)(jnp.ones((2, 3)))
    shape = (3,) if transform is jax.vmap else (2, 3)
    assert seen == [(True, ArrayInfo(shape, "float32", backend="jax"))]


def test_array_and_ref_tracers_share_a_class():
    """So the answer cannot be cached by class."""

    @jax.jit
    def probe(x):
        ref = jax.new_ref(x)
        assert type(ref) is type(x)
        assert [isinstance(item, Array) for item in (x, ref, x)] == [True, False, True]
        return x

    probe(jnp.ones(2))


@pytest.mark.parametrize(
    ("protocol", "accepted", "refused"),
    [
        (aa.ArrayLike, [1, 1.5, 1j, True, np.int8(1)], ["a", [1], None, np.str_("a")]),
        (aa.SupportsDType, [np.ones(1), jnp.float32], [np.ndarray, 1, Explosive()]),
        (aa.ExtendedDType, [jax.random.key(0).dtype], [np.dtype("f4"), torch.float32, "a"]),
        (aa.SymbolicDim, jax.export.symbolic_shape("b"), [1.5, "a", None, np.ones(1)]),
        (aa.Shape, [(1, None), [2], torch.Size([1])], ["ab", b"ab", (1.5,), np.ones(1), {1: 2}]),
        (
            aa.DuckTypedArray,
            [np.ones(1), ArrayInfo((), "f4"), jax.ShapeDtypeStruct((2,), "f4")],
            [np.ndarray, Mock(), [1]],
        ),
    ],
)
def test_protocols_work_with_isinstance(protocol, accepted, refused):
    """Each protocol tells its members from their look-alikes."""
    assert all(isinstance(x, protocol) for x in accepted)
    assert not any(isinstance(x, protocol) for x in refused)


def test_protocols_under_torch_compile():
    """A Protocol's own `__subclasscheck__` would crash the compiler."""
    protocols = (aa.DuckTypedArray, aa.SupportsDType, aa.Shape, aa.ExtendedDType, aa.SymbolicDim)

    def verdicts(x):
        return x + 1, [isinstance(item, kind) for item in (x, x.shape, 1) for kind in protocols]

    compiled = torch.compile(verdicts, fullgraph=True, backend="eager")
    assert compiled(torch.ones(2))[1] == verdicts(torch.ones(2))[1]
