"""Packed arrays in Dask, in threads and on a cluster of two processes."""

import os
import pickle
import platform
import time
from pathlib import Path
from typing import TypeVar

import dask
import dask.array as da
import ml_dtypes
import numpy as np
import pytest
import xarray as xr
from dask.base import tokenize
from distributed import Client, LocalCluster
from distributed.protocol.pickle import dumps
from hypothesis import given
from hypothesis import strategies as st

import anyarray
from anyarray import Array, DType, Floating, Real, checked, native
from tests.libraries import run_python
from tests.native import exact
from tests.native.cases import cases

Time, Channel = TypeVar("Time"), TypeVar("Channel")
LEVELS = DType.lookup([-3.25, -1, 1, 3.25])


def lazy(x, nbytes=4096, copy=None):
    with dask.config.set({"array.chunk-size": nbytes}):
        return anyarray.asarray(x, backend="dask", copy=copy)


def framed(path, mode="r"):
    """Frames of a 3-byte header and 100 samples."""
    return native.memmap(path, LEVELS, (-1, 100), mode=mode, offset=3, bit_strides=(224, 2))


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "frames").write_bytes(np.random.default_rng(0).bytes(28 * 400))
    return path


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        LocalCluster(**options, processes=True, dashboard_address="127.0.0.1:0") as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


@given(cases(tame=True), st.sampled_from([1, 7, 40, 10**6]))
def test_any_layout_in_any_blocks(case, nbytes):
    x = lazy(case.array, nbytes)
    graph = pickle.loads(pickle.dumps(x))
    np.testing.assert_array_equal(
        graph.compute(scheduler="sync").astype(case.values().dtype), case.values()
    )


def test_blocks_follow_frames_and_bytes(path):
    assert lazy(framed(path)).chunks == ((10,) * 40, (100,))
    assert lazy(framed(path).T).chunks == ((100,), (10,) * 40)
    assert lazy(framed(path), 120).chunks == ((1,) * 400, (28, 28, 28, 16))
    assert lazy(native.zeros((30, 3), "uint2"), 8 * 30).chunks == ((8, 8, 8, 6), (3,))
    assert lazy(native.zeros(30, "uint2")[1:], 8 * 9, copy=False).chunks == ((7, 8, 8, 6),)


def test_a_task_carries_a_path_or_else_its_packed_block(path):
    def task_bytes(x):
        return len(pickle.dumps(next(iter(dict(lazy(x, 80_000).dask).values()))))

    assert task_bytes(framed(path)) < 600
    assert 5000 < task_bytes(framed(path).copy()) < 5600


def test_a_map_that_differs_from_its_file_is_carried(path):
    private, removed = framed(path, "c"), framed(path)
    private[0, 0] = -private[0, 0]
    assert lazy(private).compute().tolist() == private.tolist()
    path.unlink()
    assert lazy(removed).compute().tolist() == removed.tolist()


def test_tokens_are_the_same_in_another_process(path):
    code = f"""
        from dask.base import tokenize
        import anyarray
        from anyarray import DType, native
        levels = DType.lookup([-3.25, -1, 1, 3.25])
        x = native.memmap({str(path)!r}, levels)
        print(*(anyarray.asarray(y, backend="dask").name for y in (x, x.copy())), tokenize(levels))
    """
    x = native.memmap(path, LEVELS)
    names = [anyarray.asarray(y, backend="dask").name for y in (x, x.copy())]
    assert run_python(code).split() == [*names, tokenize(LEVELS)]


def test_tokens_differ_where_values_may(path):
    x, other_levels = framed(path), DType.lookup([-3, -1, 1, 3])
    held = x.copy()
    variants = [x, x[1:], x[:-1], x[::-1], x.view(other_levels), held, held.view(other_levels)]
    names = {lazy(variant).name for variant in variants}
    held[0, 0] = -held[0, 0]
    os.utime(path, ns=(0, 0))
    assert len(names | {lazy(held).name, lazy(x).name}) == len(variants) + 2


@checked
def bandpass(samples: Array[Real, Time, Channel]) -> Array[Floating, Channel]:
    return (samples**2).mean(axis=0)


def test_a_checked_function_on_a_cluster_that_loses_a_worker(cluster, path, tmp_path):
    expected = bandpass(np.asarray(framed(path)))
    whole = cluster.compute(bandpass(lazy(framed(path)))).result()
    np.testing.assert_allclose(whole, expected, rtol=1e-5)

    def dies_once(block, block_id=None):
        if block_id == (20, 0) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return block

    @checked
    def square(block: Array[Floating, Time, Channel]) -> Array[Floating, Time, Channel]:
        return block**2

    samples = lazy(framed(path)).map_blocks(dies_once, dtype=np.float32)
    after = cluster.compute(samples.map_blocks(square, dtype=np.float32).mean(axis=0)).result()
    assert (tmp_path / "died").exists()
    np.testing.assert_array_equal(after, whole)
    cluster.wait_for_workers(2)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (Path.unlink, "is missing on"),
        (lambda path: os.truncate(path, 11000), "has 11000 bytes on .*, but had 11200"),
        (lambda path: native.zeros(11200, "uint8").tofile(path), "has been replaced"),
    ],
)
def test_a_damaged_file_is_an_error_on_the_worker(cluster, path, damage, message):
    source = framed(path)
    total = lazy(source).sum()
    damage(path)
    with pytest.raises(OSError, match=message):
        cluster.compute(total).result()


@pytest.mark.parametrize("scheduler", ["threads", "processes", "cluster"])
@pytest.mark.parametrize("spell", [native.StoreTarget, lambda x: x], ids=["explicit", "bare"])
def test_store_where_blocks_meet_inside_a_byte(request, tmp_path, scheduler, spell):
    values = np.random.default_rng(0).integers(0, 4, (3000, 7), np.uint8)
    target = native.memmap(tmp_path / "out", "uint2", values.shape, mode="w+")
    scheduler = request.getfixturevalue("cluster") if scheduler == "cluster" else scheduler
    da.store(
        da.from_array(values, chunks=(1001, 1)), spell(target), lock=False, scheduler=scheduler
    )
    assert target.tolist() == values.tolist()
    assert (tmp_path / "out").read_bytes() == native.asarray(values, dtype="uint2").tobytes()


@pytest.mark.parametrize("scheduler", ["processes", "cluster"])
@pytest.mark.parametrize("mode", ["memory", "c", "r"])
def test_a_store_that_cannot_reach_its_target_is_refused(request, path, scheduler, mode):
    target = framed(path).copy() if mode == "memory" else framed(path, mode)
    scheduler = request.getfixturevalue("cluster") if scheduler == "cluster" else scheduler
    with pytest.raises(ValueError, match="read-only" if mode == "r" else "writes would be lost"):
        da.store(da.ones(target.shape), target, lock=False, scheduler=scheduler)


@pytest.mark.parametrize("spell", [lambda x: x, dask.delayed], ids=["bare", "delayed"])
def test_each_way_to_call_store_refuses_to_lose_writes(cluster, spell):
    source, target = da.ones(3), native.zeros(3, "uint2")
    for job in (
        lambda: source.store(spell(target), lock=False, scheduler=cluster),
        lambda: da.store(sources=[source], targets=(spell(target),), lock=False, scheduler=cluster),
    ):
        with pytest.raises(ValueError, match="writes would be lost"):
            job()


@pytest.mark.parametrize("scheduler", ["processes", "cluster"])
@pytest.mark.parametrize("chunks", [1, 3])  # With one block, Dask fuses the target into its task.
def test_a_target_that_a_task_computes_cannot_lose_writes(request, scheduler, chunks):
    source, target = da.ones(3, chunks=chunks), native.zeros(4, "uint2")
    scheduler = request.getfixturevalue("cluster") if scheduler == "cluster" else scheduler
    with pytest.raises(ValueError, match="writes would be lost"):
        source.store(dask.delayed(target)[1:], lock=False, scheduler=scheduler)
    source.store(dask.delayed(target)[1:], scheduler="threads")
    assert target.tolist() == [0, 1, 1, 1]


def test_a_task_may_open_the_target(cluster, tmp_path):
    target = native.memmap(tmp_path / "out", "uint2", 6, mode="w+")
    opened = dask.delayed(native.memmap)(tmp_path / "out", "uint2", 6, mode="r+")
    da.ones(6, chunks=1).store(opened, lock=False, scheduler=cluster)
    assert target.all()


def test_a_computed_target_of_another_library_needs_no_anyarray_on_the_worker():
    target = np.zeros(4)
    job = da.ones(3).store(dask.delayed(target)[1:], lock=False, compute=False)
    code = f"""
        import pickle, sys
        pickle.loads({dumps(job)!r}).compute()
        print("anyarray" in sys.modules)
    """
    assert run_python(code).strip() == "False"
    job.compute(scheduler="threads")
    assert target.tolist() == [0, 1, 1, 1]


def test_a_store_that_was_imported_first_refuses_too():
    code = """
        from dask.array import ones, store
        from anyarray import native
        try:
            store(ones(3), native.zeros(3, "uint2"), lock=False, scheduler="processes")
        except ValueError as error:
            print(error)
    """
    assert "writes would be lost" in run_python(code)


def test_a_task_cannot_write_to_its_copy_of_a_writable_map(cluster, path):
    """The scheduler unpickles and pickles it again on the way."""
    with pytest.raises(ValueError, match=r"pickled copy of a memmap.*StoreTarget"):
        cluster.submit(lambda x: x.fill(1), framed(path, "r+")).result()


@pytest.mark.parametrize("mode", ["r", "r+", "c"])
def test_a_pickle_is_the_same_whoever_asks(path, mode):
    x = framed(path, mode)
    assert dumps(x, protocol=4) == pickle.dumps(x, protocol=4)
    copy = pickle.loads(dumps(x))
    assert (copy.tolist(), copy.readonly) == (x.tolist(), mode == "r+")


def test_a_store_target_is_sent_as_its_path(path, monkeypatch):
    x = framed(path, "r+")
    sent = pickle.dumps(pickle.loads(pickle.dumps(native.StoreTarget(x))))
    assert len(sent) < 1000
    pickle.loads(sent)[...] = 1
    assert x.min() == 1
    assert pickle.loads(pickle.dumps(native.StoreTarget(framed(path)))).array.readonly
    monkeypatch.setattr(platform, "node", lambda: "elsewhere")
    with pytest.raises(OSError, match="cannot be written from 'elsewhere'"):
        pickle.loads(sent)[...] = 1


def test_what_is_stored_can_be_read_back(tmp_path):
    target = native.memmap(tmp_path / "out", "uint2", 6, mode="w+")
    stored = da.store(da.arange(6, chunks=2) % 4, target, return_stored=True, scheduler="threads")
    assert stored.compute().tolist() == target.tolist() == [0, 1, 2, 3, 0, 1]


def test_a_task_may_write_to_the_copy_that_it_is_sent(cluster):
    def marked(x):
        x[0] = 3
        return x

    result = cluster.submit(marked, native.zeros(3, "uint2")).result()
    result[1] = 2
    assert result.tolist() == [3, 2, 0]


def test_targets_that_start_out_equal_are_all_written():
    source, targets = da.ones(9, chunks=2), [native.zeros(9, "uint2") for _ in range(2)]
    assert tokenize(targets[0]) == tokenize(targets[1])
    dask.compute(da.store([source, source], targets, compute=False), scheduler="threads")
    assert [target.tolist() for target in targets] == [[1] * 9] * 2


@pytest.mark.parametrize("dtype", ["uint2", "float32"])
def test_an_operator_between_a_lazy_array_and_a_native_one_is_lazy(dtype):
    x, tens = native.asarray([1, 2, 3], dtype=dtype), da.full(3, 10.0)
    results = [tens - x, x - tens, tens > x]
    assert all(isinstance(result, da.Array) for result in results)
    assert [r.compute().tolist() for r in results] == [[9, 8, 7], [-9, -8, -7], [True] * 3]


@pytest.mark.parametrize("key", [..., np.arange(100_000)], ids=["slice", "indices"])
def test_writers_in_two_processes_lose_no_bits(cluster, tmp_path, key):
    """Each writes every other element, over and over, and looks whether its last write held."""
    target = native.memmap(tmp_path / "out", "uint4", (100_000, 2), mode="w+")

    def lost_writes(mine, start):
        time.sleep(max(0, start - time.time()))
        lost = 0
        for value in range(2000 if key is ... else 300):
            mine[key] = value % 16
            lost += bool((mine.array != value % 16).any())
        return lost

    start = time.time() + 0.5
    jobs = [
        cluster.submit(lost_writes, native.StoreTarget(target[:, column]), start, workers=[worker])
        for column, worker in enumerate(cluster.nthreads())
    ]
    assert cluster.gather(jobs) == [0, 0]


def test_an_operator_in_place_computes_its_lazy_operand():
    x = native.ones((2, 2), "int4")
    x += da.ones(2, dtype=np.int8)
    x @= da.ones((2, 2), dtype=np.int8)
    assert (x.dtype, x.tolist()) == ("int4", [[4, 4], [4, 4]])


@pytest.mark.parametrize("chunks", ["auto", 3, (2, -1)])
def test_from_array_takes_a_packed_array(chunks):
    values = np.arange(16).reshape(4, 4)
    x = da.from_array(native.asarray(values, dtype="uint4"), chunks=chunks)
    assert x.chunks == da.from_array(values, chunks=chunks).chunks
    assert ((x - 8).compute().tolist(), (~x).max().compute()) == ((values - 8).tolist(), 15)
    assert pickle.loads(pickle.dumps(da.from_array)) is da.from_array


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float16"])
def test_small_floats_are_summed_as_float32(dtype):
    x = anyarray.asarray(native.ones((3000, 2), dtype), backend="dask")
    assert (x.mean().compute(), x.sum(axis=0).compute().tolist()) == (1, [3000, 3000])


@pytest.mark.parametrize(
    "job",
    [
        lambda x: ~x[::-1].T.reshape(-1),
        lambda x: ~np.concatenate([x, x]),
        lambda x: ~(x & x[0]) >> 1,
        lambda x: ~pickle.loads(pickle.dumps(x)),
        lambda x: x * np.float32(0.1),
        lambda x: np.sqrt(x),
        lambda x: x * np.ones(3, ml_dtypes.bfloat16),
        lambda x: np.dot(x, np.ones(3, np.float32)),
        lambda x: ~dask.persist(x)[0],
        lambda x: x.sum(axis=0) - 100,
        lambda x: x.max() - 100,
        lambda x: x.T @ x,
        lambda x: np.dot(x.T, x),
        lambda x: np.diff(x),
        lambda x: x.var(axis=1),
        lambda x: anyarray.scan(x),
        lambda x: native.asarray([15, 3, 0], dtype="uint4") - x,
    ],
)
def test_dask_gives_the_numbers_of_the_native_array(job):
    x = native.asarray([[0, 15, 7], [15, 15, 1]], dtype="uint4")
    result, expected = job(lazy(x, 16)), np.asarray(job(x))
    assert result.dtype == (np.int64 if expected.dtype.kind in "iu" else expected.dtype)
    assert result.compute().dtype == result.dtype
    np.testing.assert_allclose(result.compute(), expected, rtol=1e-15)


def test_the_parts_of_a_complex_integer_are_integers_in_dask():
    x = lazy(native.asarray([-32767 - 32768j], dtype="complex_int16"))
    assert (x.real**2 + np.imag(x) ** 2).compute().tolist() == [32767**2 + 32768**2]


def test_a_packed_dask_array_that_is_assigned_to_holds_int64():
    x = lazy(native.asarray([1, 2], dtype="uint2"))
    x[0] = 100
    assert [y.compute().tolist() for y in (x + 1, x[:1], x.sum())] == [[101, 3], [100], 102]


def test_writing_to_a_narrow_copy_leaves_the_packed_array():
    x = lazy(native.asarray([1, 2], dtype="uint2"))
    x.astype("uint8")[0] = 200
    assert x.sum().compute() == 3


def test_a_store_refuses_a_block_that_does_not_fit():
    target = native.zeros(6, "uint2")
    with pytest.raises(OverflowError, match=r"4 is out of range for uint2 .* at index 4"):
        da.store(da.from_array(np.array([1, 2, 3, 3, 4, 3]), chunks=3), target)
    assert target[3:].tolist() == [0, 0, 0]


def test_a_labelled_packed_array_goes_in_lazily(path):
    source = framed(path, "r+")
    x = anyarray.asarray(xr.DataArray(source), backend="dask", copy=False)
    source[...] = 1
    assert (x.dtype, x.min().compute()) == (np.float32, 1)


@pytest.mark.parametrize("name", exact.OPERATIONS)
def test_packed_arithmetic_is_pythons(name):
    def place(x):
        return anyarray.asarray(x, backend="dask")

    with dask.config.set(scheduler="synchronous"):
        for dtype in ("uint2", "int7", "uint12_be", "complex_uint8", exact.INTEGERS[-1]):
            exact.check_routes(name, dtype, place)
            if name not in ("lt", "eq"):
                exact.check_chains(name, dtype, place, ("sub", "mul", "invert"))
