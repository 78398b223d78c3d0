import itertools

import array_api_strict as strict
import dask.array as da
import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
import xarray as xr

import anyarray as aa
from anyarray import asarray, describe
from tests.libraries import HOST_BACKENDS, make, values_of

PAIRS = list(itertools.product(HOST_BACKENDS, repeat=2))


def aligned(values):
    """A copy that starts on a 64-byte boundary, as JAX needs in order to share it."""
    raw = np.zeros(values.nbytes + 64, "uint8")
    start = -raw.ctypes.data % 64
    copy = raw[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def read_only(values):
    values.flags.writeable = False
    return values


def grid(dtype="float32"):
    return aligned(np.arange(12).reshape(3, 4).astype(dtype))


INPUTS = {
    "plain": grid,
    "negative strides": lambda: grid()[::-1, ::-2],
    "read-only": lambda: read_only(grid()),
    "big-endian": lambda: grid(">f4"),
    "0-d": lambda: aligned(np.array(7, "int32")),
    "empty": lambda: np.zeros((0, 3), "float32"),
    "bfloat16": lambda: grid(ml_dtypes.bfloat16),
    "bool": lambda: grid(bool),
    "complex": lambda: grid("complex64"),
}
CANNOT_HOLD = {
    "negative strides": {"torch", "jax"},
    "read-only": {"torch"},
    "big-endian": {"torch", "jax", "array_api"},
    "bfloat16": {"array_api"},
}


def convert(x, target, **options):
    return asarray(x, like=make(target, np.ones(1, "float32")), **options)


def source_array(source, case):
    """The case in `source`, as nearly as that library can hold it."""
    values = INPUTS[case]()
    if source in CANNOT_HOLD.get(case, ()):
        plain = "float32" if case in ("big-endian", "bfloat16") else values.dtype
        values = aligned(values.astype(plain))
    if source == "numpy":
        return values
    return strict.asarray(values) if source == "array_api" else make(source, values)


def should_share(source, target, case):
    if source == target:
        return True
    if source == "dask":
        return False
    if source == "jax" and target == "torch":  # JAX's memory is read-only.
        return False
    holds = source not in CANNOT_HOLD.get(case, ())
    return not (holds and target in CANNOT_HOLD.get(case, ()))


@pytest.mark.parametrize("case", INPUTS)
@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_every_pair(source, target, case):
    """Values and dtype arrive intact, and `copy=` tells the truth about sharing."""
    x = source_array(source, case)
    expected = values_of(x)
    widened = target in CANNOT_HOLD.get(case, ()) and case in ("big-endian", "bfloat16")
    can_share = should_share(source, target, case)

    for copy in (None, True, False):
        share = can_share and (copy is False or target != "jax" or source == "jax")
        if copy is False and not share and (expected.size or source == "dask"):
            with pytest.raises(ValueError, match="copy=False"):
                convert(x, target, copy=False)
            continue
        result = convert(x, target, copy=copy)
        assert describe(result).backend == target
        got = values_of(result)
        assert got.dtype == ("float32" if widened else expected.dtype)
        np.testing.assert_array_equal(
            got.astype("complex64"), expected.astype("complex64"), strict=True
        )
        if "dask" not in (source, target) and expected.size:
            assert np.shares_memory(got, expected) == (share and not copy)


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_dtype_converts(source, target):
    """A new dtype needs a copy."""
    x = make(source, grid())
    np.testing.assert_array_equal(
        values_of(convert(x, target, dtype="int16")), grid("int16"), strict=True
    )
    with pytest.raises(ValueError, match="copy=False"):
        convert(x, target, dtype="int16", copy=False)


def test_read_only_stays_read_only():
    """JAX's memory cannot be written through NumPy."""
    assert not asarray(jnp.ones(2), backend="numpy").flags.writeable


@pytest.mark.parametrize("target", ["numpy", "jax", "array_api"])
def test_conjugation_is_resolved(target):
    """PyTorch conjugates and negates lazily; others must see the values."""
    x = torch.tensor([1 + 2j]).conj()
    assert values_of(convert(x, target)).tolist() == [1 - 2j]
    assert values_of(convert(x.imag, target)).tolist() == [-2]
    with pytest.raises(ValueError, match="copy=False"):
        convert(x, target, copy=False)


@pytest.mark.parametrize("wide", ["float64", "int64", "complex128"])
def test_precision_is_not_lost_unasked(wide):
    """JAX would narrow these silently."""
    x = np.ones(2, wide)
    with pytest.raises(ValueError, match=f"no dtype {wide} unless jax_enable_x64.*pass dtype="):
        asarray(x, backend="jax")
    with pytest.raises(ValueError, match="jax_enable_x64"):
        asarray(x, backend="jax", dtype=wide)
    assert asarray(x, backend="jax", dtype="complex64").dtype == "complex64"
    with jax.enable_x64():
        assert asarray(x, backend="jax").dtype == wide


@pytest.mark.parametrize("target", ["torch", "jax", "array_api"])
@pytest.mark.parametrize("wrap", [lambda x: x, da.from_array])
def test_a_mask_is_not_lost(wrap, target):
    """`np.asarray` would drop it."""
    with pytest.raises(ValueError, match=r"mask.*filled"):
        convert(wrap(np.ma.masked_array([1, 2], [0, 1], "int32")), target)


@pytest.mark.parametrize("target", ["numpy", "dask"])
def test_a_mask_is_kept_where_it_can_be(target):
    """NumPy and Dask have masks."""
    result = convert(np.ma.masked_array([1, 2], [0, 1]), target, dtype="float32", copy=True)
    assert asarray(result, backend="numpy").mask.tolist() == [False, True]


def test_padded_and_packed_values_arrive_unpacked():
    """PyTorch has no working int4."""
    x = jnp.array([-8, 7], jnp.int4)
    assert asarray(x, backend="numpy").dtype == ml_dtypes.int4
    result = asarray(x, backend="torch")
    assert (result.dtype, result.tolist()) == (torch.int8, [-8, 7])


def test_python_numbers(backend):
    """They take the widest dtype that the backend has, and never wrap."""
    assert describe(convert([1.5], backend)).dtype == (
        "float32" if backend in ("jax", "torch") else "float64"
    )
    assert values_of(convert([[1, 2]], backend, dtype="int8")).tolist() == [[1, 2]]
    with pytest.raises(OverflowError, match="300 is out of range for int8"):
        convert([300], backend, dtype="int8")
    with pytest.raises(ValueError, match="copy=False"):
        convert([1], backend, copy=False)


def test_staying_in_a_library_keeps_gradients():
    """No trip through the host is made."""
    x = torch.ones(2, requires_grad=True)
    assert asarray(x) is x
    assert asarray(x, dtype="float64").requires_grad
    gradient = jax.jit(jax.grad(lambda x: asarray(x, dtype="bfloat16", copy=True).sum()))
    assert gradient(jnp.ones(2)).tolist() == [1, 1]


def test_like_stands_for_the_device():
    """Pretend devices show it without a GPU."""
    there = strict.ones(1, device=strict.Device("device1"))
    for x in (np.ones(2), strict.ones(2)):
        assert asarray(x, like=there).device == there.device
    assert asarray(there, backend="numpy").tolist() == [1]
    assert asarray(np.ones(2), like=torch.ones(1, device="meta")).is_meta
    assert asarray(torch.ones(2), device=torch.device("meta")).is_meta


@pytest.mark.parametrize(
    ("options", "error", "wording"),
    [
        ({"backend": "troch"}, ValueError, "no backend is named 'troch'. Did you mean 'torch'"),
        ({"backend": np}, TypeError, "name of a backend"),
        ({"backend": "array_api"}, ValueError, "like="),
        ({"backend": "jax", "like": torch.ones(1)}, ValueError, "contradicts"),
        ({"like": [1]}, TypeError, "like= must be an array"),
        ({"device": "cuda"}, ValueError, "'cpu' only"),
        ({"backend": "jax", "device": "cpu:7"}, ValueError, "no device 'cpu:7'"),
        ({"backend": "torch", "device": "nowhere"}, ValueError, "no device 'nowhere'"),
        ({"backend": "torch", "dtype": "uint12"}, ValueError, "PyTorch has no dtype uint12"),
        ({"copy": "yes"}, TypeError, "True, False or None"),
    ],
)
def test_bad_options(options, error, wording):
    """Each names the value and the remedy."""
    with pytest.raises(error, match=wording):
        asarray(np.ones(2, "float32"), **options)


@pytest.mark.parametrize("obj", ["text", None, {1: 2}, [1, "a"]])
def test_what_is_not_numbers_is_refused(obj):
    """NumPy would make an array of objects or text."""
    with pytest.raises(TypeError, match="expected an array or numbers"):
        asarray(obj)


def test_namespace_and_backend_dtype(backend):
    """Portable code runs on every backend."""
    x = make(backend, grid())
    xp = aa.namespace(x, 2.0, None, x)
    result = xp.astype(xp.permute_dims(x, (1, 0)), aa.backend_dtype("int16", like=x))
    assert describe(result).backend == backend
    np.testing.assert_array_equal(values_of(result), grid("int16").T, strict=True)


def test_namespace_errors():
    """Libraries do not mix, and scalars alone name none."""
    with pytest.raises(TypeError, match="got numpy and torch"):
        aa.namespace(np.ones(1), torch.ones(1))
    with pytest.raises(TypeError, match="at least one array"):
        aa.namespace(1.0)
    with pytest.raises(TypeError, match="argument 1 of namespace"):
        aa.namespace(np.ones(1), [1])
    with pytest.raises(TypeError, match="no dtype uint12"):
        aa.backend_dtype("uint12", like=np.ones(1))


def test_the_copy_of_a_dask_array_is_lazy():
    """It reads the same source. A snapshot is a copy into NumPy."""
    source = np.zeros(2)
    lazy = asarray(source, backend="dask", copy=False)
    copy, snapshot = asarray(lazy, copy=True), asarray(lazy, backend="numpy", copy=True)
    copy[1] = 5
    source[0] = 9
    assert (lazy.compute().tolist(), copy.compute().tolist()) == ([9, 0], [9, 5])
    assert snapshot.tolist() == [0, 0]


def test_xarray_into_dask_is_lazy():
    """Nothing is read until the result is computed."""
    reads = []
    blocks = da.arange(4, chunks=2).map_blocks(lambda x: reads.append(x) or x, meta=np.arange(0))
    lazy = asarray(xr.DataArray(blocks), backend="dask")
    assert not reads
    assert lazy.compute().tolist() == [0, 1, 2, 3]
    held = xr.DataArray([5, 6])
    lazy, held[0] = asarray(held, backend="dask"), 0
    assert lazy.compute().tolist() == [5, 6]
    labelled = xr.DataArray([5, 6], {"x": [1, 0]}).to_series()
    assert asarray(labelled, backend="dask")[0].compute() == 5


@pytest.mark.parametrize("copy", [None, True])
def test_an_explicit_dtype_is_not_weak(copy):
    """A weak float32 would yield to float16."""
    weak = jnp.asarray(1.0)
    assert asarray(weak, copy=copy).weak_type
    assert not asarray(weak, dtype="float32", copy=copy).weak_type
    assert not jax.jit(lambda x: asarray(x, dtype="float32", copy=copy))(1.0).weak_type


def test_an_unknown_device_is_no_mismatch():
    """Lazy and traced arrays have no memory to move."""
    assert asarray(da.ones(2), device="cpu", copy=False).compute().tolist() == [1, 1]
    with pytest.raises(ValueError, match="'cpu' only"):
        asarray(da.ones(2), device="cuda", copy=False)
    here = jnp.ones(2)
    assert jax.jit(lambda x: asarray(x, like=here, copy=False))(here).tolist() == [1, 1]


def test_a_numpy_scalar_becomes_an_array(backend):
    """Whatever `copy` is, as in NumPy."""
    for copy in (None, True):
        result = convert(np.float32(2), backend, copy=copy)
        assert not isinstance(result, np.generic)
        assert values_of(result) == 2
    with pytest.raises(ValueError, match="no memory to share"):
        convert(np.float32(2), backend, copy=False)


def test_values_that_cannot_cross_say_why():
    """No dtype would help either of these."""
    with pytest.raises(ValueError, match="not numbers") as caught:
        asarray(np.array(["a"]), backend="torch")
    assert "dtype=" not in str(caught.value)
    with pytest.raises(TypeError, match="'meta' device, so it has no values"):
        asarray(torch.ones(1, device="meta"), backend="numpy")
