"""The adapter for Dask."""

import itertools
import math
from typing import Any

import dask.array as da
import dask.config
import numpy as np
from dask.array.core import normalize_chunks
from dask.tokenize import tokenize
from dask.utils import parse_bytes
from numpy.typing import NDArray

from anyarray._backends.dask_packed import computing_as, shown_dtype
from anyarray._backends.numpy import host_dtype, require_host
from anyarray._contract.backend.describe import describe
from anyarray._contract.backend.groups import Split
from anyarray._contract.backend.interface import Backend
from anyarray._contract.backend.registry import backend_of
from anyarray._contract.dtypes import DType
from anyarray._contract.metadata.device import Device
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._contract.metadata.size import Size


class DaskBackend(Backend):
    """Lazy arrays. They lie on no one device, and some of their sizes may be unknown."""

    name = "dask"
    array_types = (da.Array,)
    takes_numpy = True

    def describe(self, x: Any) -> ArrayInfo:
        shape = [None if math.isnan(size) else size for size in x.shape]
        return ArrayInfo(shape, x.dtype, backend=self.name)

    def to_host(self, x: Any) -> NDArray[Any]:
        return _to_host(x.compute())

    def from_host(self, values: NDArray[Any], *, device: Device | None, like: Any) -> Any:
        require_host(self.name, device)
        return self.defer(values)

    def defer(self, x: Any) -> Any:
        blocks = _HostBlocks(x)
        dtype = getattr(x, "dtype", None)
        if not isinstance(dtype, DType):
            return _lazy(x, blocks, blocks.dtype.itemsize)
        return computing_as(dtype, _lazy(x, blocks, shown_dtype(dtype).itemsize))

    def cut_like(self, x: Any, model: Any) -> Any:
        return x.rechunk(model.chunks)

    def has_mask(self, x: Any) -> bool:
        return isinstance(x._meta, np.ma.MaskedArray)

    def copy(self, x: Any, *, dtype: DType, device: Device | None) -> Any:
        require_host(self.name, device)
        return x.astype(self.own_dtype(dtype)).copy()

    def own_dtype(self, dtype: DType) -> np.dtype[Any]:
        return host_dtype(self.name, dtype)


def _lazy(x: Any, blocks: "_HostBlocks", itemsize: int) -> Any:
    """A Dask array of `x`, in blocks of Dask's usual size, at `itemsize` bytes for each element."""
    elements = max(parse_bytes(dask.config.get("array.chunk-size")) // max(itemsize, 1), 1)
    source = backend_of(x)
    if source is not None and (split := source.split(x, elements)) is not NotImplemented:
        return _from_split(source.name, split, blocks.meta)
    chunks: Any = -1
    if not (blocks.dtype.hasobject or 0 in blocks.shape):
        chunks = normalize_chunks("auto", blocks.shape, elements, np.dtype("u1"))  # type: ignore[no-untyped-call]
    # A name of Dask's choosing would hash every value, and go stale when one changed.
    return da.from_array(  # type: ignore[no-untyped-call]
        blocks, chunks, name=False, asarray=False, fancy=False, meta=blocks.meta
    )


def _from_split(library: str, split: Split, meta: NDArray[Any]) -> Any:
    token, chunks, readers = split
    name = f"{library}-{tokenize(token, chunks)}"
    keys = itertools.product([name], *(range(len(lengths)) for lengths in chunks))
    graph = {key: (reader,) for key, reader in zip(keys, readers, strict=True)}
    return da.Array(graph, name, chunks, meta=meta)  # type: ignore[no-untyped-call]


class _HostBlocks:
    """Serves any library's array to Dask as NumPy blocks. Dask would copy an unwrapped array."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.shape = Size(describe(source).shape).concrete()
        self.ndim = len(self.shape)
        if backend_of(source) is None:  # Even an empty slice of it may start a computation.
            dtype = source.dtype.unpacked if isinstance(source.dtype, DType) else source.dtype
            self.meta = np.empty((0,) * self.ndim, dtype)
        else:
            self.meta = self[(slice(0, 0),) * self.ndim]
        self.dtype = self.meta.dtype

    def __getitem__(self, key: tuple[Any, ...]) -> NDArray[Any]:
        # The source sees slices alone, as pandas would take an integer for a label.
        slices = tuple(part if isinstance(part, slice) else slice(part, part + 1) for part in key)
        kept = tuple(slice(None) if isinstance(part, slice) else 0 for part in key)
        # The ellipses keep a 0-d result an array.
        return _to_host(self.source[slices or ...])[(*kept, ...)]


def _to_host(x: Any) -> NDArray[Any]:
    backend = backend_of(x)
    return np.asanyarray(x) if backend is None else backend.to_host(x)
