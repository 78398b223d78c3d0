"""Compiling one instance of the templates, and launching it."""

import functools
import struct
from importlib import resources
from typing import Any

import numpy as np

from anyarray._kernels.cu.layout import WIDEST_ACCESS, Job, Side

OPTIONS = ("--std=c++17",)

_HEADERS = ("bits", "job", "operations", "general", "dense", "indexed", "reduce", "dot")
_KINDS = {"u": "UNSIGNED", "i": "SIGNED", "f": "FLOATING"}  # in the order of `enum Kind`
_MOST_AXES = 66
_BLOCK = 256  # threads
_MOST_BLOCKS = 8192  # enough to fill any GPU several times; beyond that, each thread loops


def group_type(length: int, unit: int, side: Side) -> str:
    """The C++ name of a group of the dense path."""
    return f"Group<{length:d}, {unit:d}, {side.width:d}, {side.big:d}, {_KINDS[side.kind]}>"


def source(work: str) -> str:
    """The whole program for the C++ type `work`.

    Headers are pasted in, not included, because CuPy's disk cache would not see them change.
    """
    headers = "".join(read_source(f"{header}.cuh") for header in _HEADERS)
    return f"{headers}using Work = {work};\n#define NAME {_name(work)}\n{read_source('kernel.cu')}"


def launch(work: str, fields: bytes, job: Job, items: int) -> None:
    """Queue `items` calls, at least one, of an instance of `work` that holds `fields`."""
    _kernel(work)(*grid(items), (by_value(_pack(job, items)), by_value(fields)))


def address_of(array: Any, count: int) -> int:
    """Where a table lies, which must have `count` entries of 64 bits."""
    if (array.size, array.itemsize, array.flags.c_contiguous) != (count, 8, True):
        raise ValueError(f"expected {count} contiguous 64-bit entries")
    return int(array.data.ptr)


def grid(items: int) -> tuple[tuple[int], tuple[int]]:
    """The blocks to launch for so many items, and the threads in each."""
    return (min(-(-items // _BLOCK), _MOST_BLOCKS),), (_BLOCK,)


def words(*values: int) -> bytes:
    """Fields of 8 bytes each."""
    return struct.pack(f"{len(values)}q", *values)


@functools.cache
def _kernel(work: str) -> Any:
    import cupy

    return cupy.RawKernel(source(work), _name(work), OPTIONS)


def _name(work: str) -> str:
    return f"anyarray_{work.partition('<')[0].lower()}"


def read_source(name: str) -> str:
    """A file of this folder, marked so that the compiler's messages name it."""
    return f'#line 1 "{name}"\n{resources.files(__package__).joinpath(name).read_text("utf-8")}'


def _pack(job: Job, items: int) -> bytes:
    """The `Job` of job.cuh."""
    axes = words(*(number for axis in job.axes for number in axis)).ljust(24 * _MOST_AXES, b"\0")
    return _pack_side(job.dst) + _pack_side(job.src) + words(items, len(job.axes)) + axes


def _pack_side(side: Side) -> bytes:
    bit = side.bit % WIDEST_ACCESS
    return words((side.bit - bit) // 8, bit, side.width, side.big, list(_KINDS).index(side.kind))


def by_value(fields: bytes) -> Any:
    """Bytes as a one-element array, which CuPy passes as a C++ struct, of at least one byte."""
    fields = fields or b"\0"
    return np.frombuffer(fields, f"V{len(fields)}")
