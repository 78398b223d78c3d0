"""Turning arrays into the bytes of a file, where elements follow each other in C order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from anyarray._contract.dtypes import DType
from anyarray.native._copy.assign import assign, duplicate
from anyarray.native._copy.convert import unpack
from anyarray.native._layout.bounds import Layout, read_shape
from anyarray.native._layout.tiles import tiles
from anyarray.native._layout.view import View, dense_strides, reach
from anyarray.native._memory.space import HOST, Memory

Chunks: TypeAlias = Iterator[NDArray[np.uint8]]

_CHUNK_BITS = 8 << 22


class Contents(NamedTuple):
    """The array that a file holds."""

    dtype: DType
    shape: tuple[int, ...]
    pad_rows: bool = False  # Each run of the last axis is filled up to a byte with zeros.
    conjugated: bool = False  # Elements are the conjugates of what is stored.

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}{' with padded rows' * self.pad_rows}"

    @property
    def strides(self) -> tuple[int, ...]:
        """The bits from one element to the next along each axis."""
        bits = self.dtype.bits
        if not self.pad_rows:
            return dense_strides(self.shape, bits)
        return (*dense_strides(self.shape[:-1], (self.shape[-1] * bits + 7) // 8 * 8), bits)

    @property
    def nbits(self) -> int:
        """The bit at which a further element would start."""
        end = reach(self.shape, self.strides, self.dtype.bits)[1]
        return end + -end % 8 * self.pad_rows

    @property
    def nbytes(self) -> int:
        """The bytes that the array takes."""
        return (self.nbits + 7) // 8

    def with_length(self, length: int) -> Contents:
        """The same with another size for the first axis."""
        return self._replace(shape=read_shape((length, *self.shape[1:]), self.dtype))

    def layout(self, offset: int) -> Layout:
        """Where the elements lie, after `offset` bytes."""
        return Layout(8 * offset, self.shape, self.strides, self.dtype, fills_memory=False)


@dataclass
class Packer:
    """Packs one array after another with no gap, in the dtype and padding of `form`."""

    form: Contents
    phase: int = 0  # the bits of the unfinished byte that are in use
    unfinished: int = 0

    def whole_bytes(self, view: View) -> Chunks:
        """The bytes that `view` completes, a few megabytes at a time."""
        dtype, _, pad_rows, conjugated = self.form
        widest = max(dtype.bits, view.dtype.bits, 8 * pad_rows)
        limit = view.space.tile_size if view.conjugated else _CHUNK_BITS // widest
        for tile in tiles(view.shape, limit):
            part = view.window(tile)
            ends_padded = pad_rows and tile[-1].stop == view.shape[-1]
            strides = self.form._replace(shape=part.shape).strides
            end = self.phase + reach(part.shape, strides, dtype.bits)[1]
            nbytes, end_phase = divmod(end + -end % 8 * ends_padded, 8)
            chunk = np.zeros(nbytes + 1, np.uint8)
            chunk[0] = self.unfinished
            memory = Memory(chunk.ctypes.data, len(chunk), chunk, False, HOST)
            stored = View(memory, self.phase, part.shape, strides, dtype, conjugated)
            assign(stored, part)
            if view.conjugated and view.dtype == dtype:
                _require_exact(stored, part)
            self.phase, self.unfinished = end_phase, int(chunk[-1])
            yield chunk[:-1]

    def last_byte(self) -> Chunks:
        """The unfinished byte, if there is one."""
        if self.phase:
            yield np.array([self.unfinished], np.uint8)

    def all_bytes(self, view: View) -> Chunks:
        """The whole bytes, and then the unfinished one."""
        yield from self.whole_bytes(view)
        yield from self.last_byte()


def _require_exact(stored: View, conjugated: View) -> None:
    wanted = unpack(duplicate(conjugated, space=HOST))
    if not np.array_equal(unpack(stored), wanted, equal_nan=True):
        raise OverflowError(
            f"{stored.dtype} cannot hold the conjugates of some elements; "
            "convert to a wider dtype with astype(), or saturate with quantize()"
        )
