"""What `ArrayBase` promises beyond NumPy's values: its contract, exports, gradients and hooks."""

import contextlib

import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import anyarray
from anyarray import Array, ArrayBase, ArrayInfo
from tests.libraries import HOST_BACKENDS, make
from tests.ops.boxed import ARRAYS, Boxed, assert_matches, box, evaluate

F = ARRAYS["f"]
PRIMITIVES = ("shape", "dtype", "unwrap", "wrap")


@pytest.mark.parametrize("missing", PRIMITIVES)
def test_a_subclass_needs_every_primitive(missing):
    """The error names the one that it lacks."""
    members = {name: vars(Boxed)[name] for name in PRIMITIVES if name != missing}
    with pytest.raises(TypeError, match=rf"abstract.*\b{missing}\b"):
        type("Partial", (ArrayBase,), members)()


def test_a_subclass_is_an_array(backend):
    """It is recognised and described, and like an ndarray it has no hash."""
    x = box(backend, F)
    assert isinstance(x, Array)
    assert x.aval == ArrayInfo((2, 3), "float32")
    assert x.weak_type is False
    assert anyarray.describe(x).shape == (2, 3)
    with pytest.raises(TypeError, match="unhashable"):
        hash(x)


def test_exports(backend):
    """NumPy reads the values through `__array__` and DLPack."""
    x = box(backend, F)
    np.testing.assert_array_equal(np.asarray(x), F, strict=True)
    np.testing.assert_array_equal(np.asarray(x, "float64"), F.astype("float64"), strict=True)
    np.testing.assert_array_equal(np.from_dlpack(x), F, strict=True)
    assert tuple(x.__dlpack_device__()) == (1, 0)


@pytest.mark.parametrize("backend", ["numpy", "torch", "array_api"])
def test_memory_is_shared_unless_a_copy_is_asked_for(backend):
    """Writing to a copy must not reach the original."""
    x = box(backend, F)
    memory = np.asarray(x, copy=False)
    for view in (x[0], x.T, x.view(), x.reshape(6, copy=False), x.astype("f4", copy=False)):
        assert np.shares_memory(np.from_dlpack(view), memory)
    for copy in (np.array(x), x.copy(), x.flatten(), x.reshape(6, copy=True), x.astype("f4")):
        assert not np.shares_memory(np.asarray(copy), memory)
    with pytest.raises(ValueError, match=r"copy|view size"):
        x.T.reshape(6, copy=False)


def test_a_lazy_array_has_no_memory_to_export():
    """`copy=False` is refused instead of ignored."""
    with pytest.raises(BufferError, match="no memory"):
        np.from_dlpack(box("dask", F), copy=False)
    with pytest.raises(ValueError, match="copy=False"):
        np.asarray(box("dask", F), copy=False)


@pytest.mark.parametrize("other", HOST_BACKENDS)
def test_an_operand_may_be_of_any_library(backend, other):
    """Boxed or bare, it is brought to the library of the array on the left."""
    x = box(backend, F)
    assert_matches((x + make(other, F), x + box(other, F)), (F + F, F + F), backend)


def test_an_unknown_operand_gets_its_turn():
    """Python falls back on its reflected operator."""

    class Unit:
        def __rmul__(self, other):
            return "quantity"

        __rdivmod__ = __rmul__

    x = box("numpy", F)
    assert (x * Unit(), divmod(x, Unit())) == ("quantity", "quantity")


def test_augmented_assignment_and_round_make_new_arrays(backend):
    """`ArrayBase` has no way to write, and `round` has no Python integer to give."""
    x = y = box(backend, F)
    y += 1
    assert_matches((x, y, round(x)), (F, F + 1, F.round()), backend)


def test_out_receives_the_result(backend):
    """It is returned too, and may be of another library."""
    out = np.zeros(3)
    assert box(backend, F).sum(0, out=out) is out
    assert out.tolist() == F.sum(0).tolist()


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("f.sum(0, out=np.zeros((2, 3)))", ValueError, "shape of the result"),
        ("f.sum(0, out=np.zeros(3, int))", TypeError, "same_kind"),
        ("f.clip(0, out=f)", TypeError, "can be written to"),
        ("f.sum(dtype='int4_be')", TypeError, "cannot compute in int4_be"),
        ("f.view(type=np.ndarray)", TypeError, "keeps its class"),
        ("k.choose(3)", TypeError, "sequence of arrays"),
        ("float(c[0, 0])", TypeError, "complex"),
        ("(i ** -1).tolist()", ValueError, "negative"),
        ("(2 ** i).tolist()", ValueError, "negative"),
        ("f.at[2].set(0)", IndexError, "out of bounds"),
        ("f.at[[0, -3]].add(1)", IndexError, "out of bounds"),
        ("f.at[0].add([1, 2])", ValueError, "broadcast"),
        ("f.at[0].set(None)", TypeError, "got None"),
        ("s.at[0].set([1, 2, 128])", OverflowError, "128 is out of range"),
        ("list(f.at)", TypeError, "not iterable"),
    ],
)
def test_errors(backend, expression, error, message):
    """Each says what is wrong."""
    with pytest.raises(error, match=f"(?i){message}"):
        evaluate(expression, backend)


def test_unwrap_must_give_an_array():
    """The error points at the subclass."""
    with pytest.raises(TypeError, match=r"the result of unwrap\(\) must be an array"):
        Boxed([1, 2]).sum()


def test_jax_does_not_narrow_silently():
    """A dtype that was asked for, or an integer that needs it, is refused."""
    with pytest.raises(TypeError, match="float64"):
        evaluate("f.sum(dtype='float64')", "jax")
    with pytest.raises(OverflowError, match="out of range for int32"):
        evaluate("i + np.array([2**40])", "jax")


DIFFERENTIABLE = [
    "(2 - x) * x / 3 + abs(-x) ** 2",
    "x @ x.T + x.dot(x.T) + x.trace()",
    "x.sum(0) * x.mean() + x.std(0) + x.var(ddof=1, where=[True, False, True])",
    "x.max(1) * x.prod(1) + x.ptp() + x[0, 0].sum()",
    "x[::-1, [2, 0, 0]] * x.take([1, 1, 0], 1) * x.repeat(2)[:3]",
    "x.sort(0).cumsum(1) * x.clip(-1, 1).copy().real",
    "x.at[[0, 0]].add(x).at[1].multiply(x[0]).at[0, 1].set(7)",
]


def _in_torch(function):
    x = torch.tensor(F, requires_grad=True)
    function(x).backward()
    return x.grad


@pytest.mark.parametrize("expression", DIFFERENTIABLE)
@pytest.mark.parametrize(
    "gradient", [_in_torch, lambda function: jax.jit(jax.grad(function))(F)], ids=["torch", "jax"]
)
def test_gradients_survive(gradient, expression):
    """They equal NumPy's finite differences, under `jit` too."""

    def total(values):
        return eval(expression, {"x": Boxed(values)}).sum().unwrap()

    steps = 1e-6 * np.eye(F.size).reshape(-1, *F.shape)
    slopes = [(total(F + step) - total(F - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(np.asarray(gradient(total)).ravel(), slopes, rtol=1e-4, atol=1e-4)


def test_a_gradient_is_never_dropped():
    """What only NumPy can compute is refused while the values need a gradient."""
    with pytest.raises(TypeError, match="would lose the gradient"):
        Boxed(torch.ones(2, 3, requires_grad=True)).ravel("K")


@pytest.mark.parametrize("error", [RuntimeError, TypeError, AttributeError, OverflowError])
def test_a_librarys_own_error_is_not_hidden_by_computing_on_the_host(error):
    """Running out of a GPU's memory, say, must not silently move the work."""

    class Failing(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            if function.__name__ in ("sum", "neg"):
                raise error("out of memory")
            return super().__torch_function__(function, types, args, kwargs)

    x = Boxed(torch.ones(3).as_subclass(Failing))
    for job in (x.sum, x.__neg__):
        with pytest.raises(error, match="out of memory"):
            job()


def test_jax_indices_and_exponents_may_be_traced():
    """They have no values to check, which must not stop the trace."""

    @jax.jit
    def pick(x, k):
        return (Boxed(x).take(k, 1).at[k[0, 1]].add(1) ** Boxed(k)).unwrap()

    expected = ARRAYS["i"].take(ARRAYS["k"], 1)
    expected[0] += 1
    result = pick(jnp.array(ARRAYS["i"]), jnp.array(ARRAYS["k"]))
    np.testing.assert_array_equal(result, expected ** ARRAYS["k"])


def test_dask_stays_lazy():
    """No block is read until the values are asked for."""
    reads = []
    blocks = da.from_array(F, chunks=(1, 2)).map_blocks(lambda b: reads.append(b) or b, meta=F[:0])
    result = (Boxed(blocks) ** 2).T[[2, 0]].at[0].add(1).cumsum(0).std(1)
    assert not reads
    expected = ((F**2).T[[2, 0]] + np.float32([[1], [0]])).cumsum(0).std(1)
    assert_matches(result, expected, "dask")


class Hooked(Boxed):
    def __init__(self, values):
        super().__init__(values)
        self.depth = 0

    @contextlib.contextmanager
    def _computing(self):
        self.depth += 1
        yield
        self.depth -= 1

    def unwrap(self):
        assert self.depth
        return self.values

    def _operand(self, other):
        return other * 10

    def _wrap_moved(self, values):
        return Hooked(values)

    def _reduce(self, name, **options):
        self.reduced = name, options
        return np.float32(7)


def test_hooks():
    """A subclass sees each operand, each reduction, and which results were only moved."""
    x = Hooked(F)
    assert_matches(x + 1, F + 10, "numpy")
    assert {type(moved) for moved in (x.T, x.copy(), x.sort(), x.ravel())} == {Hooked}
    assert_matches(x.var(axis=0, ddof=0, keepdims=False), np.float32(7), "numpy")
    assert x.reduced == ("var", {"axis": 0})
    assert x.tolist() == F.tolist()
