import pickle
from types import SimpleNamespace

import array_api_strict as strict
import dask.array as da
import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
import xarray

import anyarray as aa
from anyarray import ArrayInfo, Size, describe
from tests.libraries import make


def test_each_backend(backend):
    """Shape, dtype, device and backend come out in our own terms."""
    info = describe(make(backend, np.ones((2, 3), "int16")))
    device = None if backend == "dask" else "cpu"
    assert info == ArrayInfo((2, 3), "int16", device=device, backend=backend)
    assert (type(info.shape), type(info.dtype)) == (Size, aa.DType)
    assert describe(info) is info
    assert pickle.loads(pickle.dumps(info)) == info


def test_a_list_is_refused():
    """The error names the value and the remedy."""
    with pytest.raises(TypeError, match=r"got \[1, 2\] \(list\).*asarray"):
        describe([1, 2])


@pytest.mark.parametrize("spec", [object, "U3", "S2", "M8[s]", "m8[s]", [("a", "i4")], "T"])
def test_dtypes_without_numbers(spec):
    """They are reported under their own name, and match no marker."""
    x = np.zeros(2, spec)
    found = describe(x).dtype
    assert (found.name, found.kind) == (str(x.dtype), "V")
    assert found == x.dtype
    assert not found.matches(aa.Number | aa.Bool)
    assert pickle.loads(pickle.dumps(found)) == found
    with pytest.raises(TypeError, match="numbers or booleans"):
        aa.dtype(x.dtype)


def test_ml_dtypes():
    """Their `kind` is mostly V, and int4 takes a byte; we report the values."""
    found = describe(np.zeros(3, ml_dtypes.int4)).dtype
    assert (found.name, found.bits, found.kind) == ("int4", 4, "i")
    assert describe(np.zeros(3, ml_dtypes.bfloat16)).dtype.matches(aa.Floating)


def test_prng_keys():
    """NumPy cannot read their dtype."""
    info = describe(jax.random.split(jax.random.key(0), 3))
    assert (info.shape, info.dtype.name, info.dtype.kind) == ((3,), "key<fry>", "V")
    assert info.device == "cpu"


def test_jax_weak_types_and_deleted_arrays():
    """A deleted array still has a shape, but no device."""
    assert describe(jnp.asarray(1.0)).weak_type
    x = jnp.ones(3)
    x.delete()
    assert describe(x) == ArrayInfo((3,), "float32", backend="jax")


def test_dask_unknown_sizes():
    """NaN becomes None, and nothing is computed."""

    def explode(block):
        raise AssertionError("computed")

    x = da.ones((4, 3)).map_blocks(explode, meta=np.ones((0, 0)))
    assert describe(x[x[:, 0] > 0]).shape == (None, 3)


@pytest.mark.filterwarnings("ignore:.*nested tensors.*prototype")
@pytest.mark.parametrize("layout", [torch.strided, torch.jagged])
def test_nested_tensors(layout):
    """A ragged axis is unknown."""
    x = torch.nested.nested_tensor([torch.ones(2, 3), torch.ones(4, 3)], layout=layout)
    assert describe(x).shape == (2, None, 3)


def test_uninitialised_parameters():
    """One is an array, but has no rank to report."""
    weight = torch.nn.LazyLinear(2).weight
    assert isinstance(weight, aa.Array)
    with pytest.raises(ValueError, match="no shape yet"):
        describe(weight)


def test_symbolic_torch_sizes_stay_symbolic():
    """Describing a traced tensor does not pin its sizes."""

    class Probe(torch.nn.Module):
        def forward(self, x):
            assert isinstance(describe(x).shape[0], torch.SymInt)
            assert isinstance(describe(x).shape.numel(), torch.SymInt)
            return x * 2

    batch = {"x": {0: torch.export.Dim("batch")}}
    exported = torch.export.export(Probe(), (torch.ones(4, 3),), dynamic_shapes=batch)
    assert exported.module()(torch.ones(9, 3)).shape == (9, 3)


def test_an_xarray_coordinate_is_no_device():
    """xarray serves coordinates as attributes."""
    x = xarray.DataArray([1, 2], dims="device", coords={"device": ["cuda", "cpu"]})
    assert describe(x) == ArrayInfo((2,), "int64")


def test_duck_typed_objects():
    """Any shape and dtype will do, and a device is read where there is one."""
    duck = SimpleNamespace(shape=[2, None], dtype=torch.int8, device="cuda:1")
    assert describe(duck) == ArrayInfo((2, None), "int8", device="cuda:1")
    assert describe(jax.ShapeDtypeStruct((2,), "f4", weak_type=True)).weak_type


def test_devices_that_dlpack_cannot_tell_apart():
    """They are named after their library."""
    x = strict.ones(2, device=strict.Device("device1"))
    assert describe(x).device == "array_api_strict:1" == aa.Device(x.device)
    assert describe(torch.ones(1, device="meta")).device == "meta"
