"""Other libraries give for a packed array what they give for the unpacked one."""

import os
import subprocess
import sys
from pathlib import Path

import einops.array_api as einops
import numpy as np
import pytest
import torch
import xarray as xr

import anyarray
from anyarray import DType, native
from tests.libraries import run_python
from tests.native.cases import widened

ROOT = Path(__file__).parents[3]


def run(script, **variables):
    command = [sys.executable, ROOT / script]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture(params=["int4", DType.lookup([-3.25, -1, 1, 3.25])], ids=str)
def packed(request):
    return native.frombuffer(np.random.default_rng(0).bytes(60), request.param, (20, 6))


def test_scipy_and_scikit_learn():
    assert len(run("tests/native/integrations/with_scipy.py", SCIPY_ARRAY_API="1")) == 42


def test_einops(packed):
    for job, stays_packed in (
        (lambda x: einops.rearrange(x, "(a b) c -> c (b a)", a=4), True),
        (lambda x: einops.repeat(x, "t c -> t (c 2)"), True),
        (lambda x: einops.pack([x, x[:, 0]], "t *")[0], True),
        (lambda x: einops.reduce(x, "(t 2) c -> t", "max"), False),
    ):
        assert job(packed).tolist() == job(np.asarray(packed)).tolist()
        assert (job(packed).dtype == packed.dtype) == stays_packed


@pytest.mark.parametrize(
    "job",
    [
        lambda d: d.mean("time"),
        lambda d: d.std("time"),
        lambda d: d.median("channel"),
        lambda d: d.sum(),
        lambda d: d.argmax("time"),
        lambda d: d.sel(channel=[2, 4]).T,
        lambda d: np.sin(d) * d.isel(time=0),
        lambda d: d.coarsen(time=2).max(),
        lambda d: xr.concat([d, d], "time").cumsum("time"),
        lambda d: d.where(d > 0),
        lambda d: d.where(d > 0, 100),
        lambda d: d.shift(time=2),
        lambda d: d.rolling(time=3).mean(),
        lambda d: d.rolling(time=3, center=True, min_periods=1).sum(),
        lambda d: d.rolling(channel=2).std(),
        lambda d: d.rolling(time=3).max(),
        lambda d: d.rolling(time=3).construct("window"),
        lambda d: d.pad(time=1),
        lambda d: d.reindex(channel=[1, 9]),
        lambda d: d.sum("time", min_count=1),
    ],
)
def test_xarray(packed, job):
    def labelled(x):
        return xr.DataArray(x, dims=("time", "channel"), coords={"channel": range(6)})

    assert labelled(packed).data is packed
    ours, expected = job(labelled(packed)), job(labelled(widened(np.asarray(packed), packed.dtype)))
    assert isinstance(ours.data, native.NativeArray)
    assert ours.dims == expected.dims
    np.testing.assert_allclose(ours.values, expected.values, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("first", ["anyarray.native", "dask.array, xarray"])
def test_xarray_and_dask_take_a_packed_array_whichever_is_imported_first(first):
    printed = run_python(f"""
        import importlib.util, {first}
        importlib.util.find_spec("dask.array")
        import dask.array, xarray
        from anyarray import native
        x = native.asarray([0, 15], dtype="uint4")
        print(xarray.DataArray(x).shift(dim_0=1).values, (dask.array.from_array(x) - 8).compute())
    """)
    assert printed.strip() == "[nan  0.] [-8  7]"


def test_the_gguf_example():
    assert run("docs/examples/gguf_weights.py") == [
        f"{name}: (48, 64), equal to gguf's: True" for name in ("q4_0", "mxfp4")
    ]


PAIRS = torch.float4_e2m1fn_x2
FLOAT4 = [[0.5, 1, -6, 6], [0, 1.5, 2, -0.5]]
BYTES = [[0x21, 0x7F], [0x30, 0x94]]


@pytest.mark.parametrize("convert", [native.asarray, native.from_dlpack])
def test_pairs_of_float4_come_from_pytorch_in_place(convert):
    raw = torch.tensor(BYTES, dtype=torch.uint8)
    x = convert(raw.view(PAIRS))
    assert (x.dtype, x.tolist()) == ("float4_e2m1fn", FLOAT4)
    x[0, 0] = 0
    assert raw[0, 0] == 0x20


def test_pairs_of_float4_convert_to_any_backend():
    pairs = torch.tensor(BYTES, dtype=torch.uint8).view(PAIRS)
    assert anyarray.asarray(pairs) is anyarray.asarray(pairs, dtype=PAIRS) is pairs
    assert anyarray.asarray(pairs, dtype="float32").tolist() == FLOAT4
    assert anyarray.asarray(pairs, backend="numpy").tolist() == FLOAT4
    assert native.asarray(pairs.T).tolist() == [[0.5, 1, 0, 1.5], [-6, 6, 2, -0.5]]
    with pytest.raises(ValueError, match="copy=False"):
        native.asarray(pairs.T, copy=False)


def test_float4_goes_to_pytorch_as_pairs_when_asked():
    x = native.asarray(FLOAT4, dtype="float4_e2m1fn")
    pairs = anyarray.asarray(x, backend="torch", dtype=PAIRS, copy=False)
    assert (pairs.dtype, pairs.view(torch.uint8).tolist()) == (PAIRS, BYTES)
    x[0, 0] = 0
    assert pairs.view(torch.uint8)[0, 0] == 0x20
    inside = anyarray.asarray(x[:, 1:3], backend="torch", dtype=PAIRS)
    assert inside.view(torch.uint8).tolist() == [[0xF2], [0x43]]
    assert anyarray.asarray(torch.tensor(FLOAT4), dtype=PAIRS).view(torch.uint8).tolist() == BYTES
    assert anyarray.asarray(x, backend="torch").shape == (2, 4)
    with pytest.raises(ValueError, match=r"a byte holds 2 values.*\(2, 3\)"):
        anyarray.asarray(x[:, :3], backend="torch", dtype=PAIRS)


def test_the_stride_of_an_axis_of_length_one_forces_no_copy_of_pairs():
    column = torch.tensor(BYTES, dtype=torch.uint8).view(PAIRS)[:, ::2]
    assert native.asarray(column, copy=False).tolist() == [[0.5, 1], [0, 1.5]]
    row = native.frombuffer(bytearray(BYTES[0]), "float4_e2m1fn", (1, 2), bit_strides=(12, 4))
    pairs = anyarray.asarray(row, backend="torch", dtype=PAIRS, copy=False)
    assert pairs.view(torch.uint8).tolist() == [[0x21]]
