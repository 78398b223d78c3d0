"""Cutting an array into blocks that other processes can read, and naming its contents."""

import hashlib
import itertools
import math
import os
from collections.abc import Iterator

from anyarray.native._file_parts import FilePart
from anyarray.native._files import MappedFile, packed_chunks
from anyarray.native._tiles import Tile
from anyarray.native._view import View


def cut(view: View, elements: int) -> tuple[tuple[int, ...], ...]:
    """The lengths of the blocks along each axis, for blocks of about so many elements.

    The outermost axis in memory is cut first, so a frame is split only if it is too large itself.
    """
    lengths: list[tuple[int, ...]] = [(size,) for size in view.shape]
    inner = view.size
    for axis in view.memory_order():
        if inner <= elements:
            break
        size, stride = view.shape[axis], view.strides[axis]
        inner //= size
        step = 8 // math.gcd(stride, 8)  # After this many, the position in a byte repeats.
        length = max(elements // inner, 1)
        length = length // step * step or length
        # If the array starts inside a byte, the first block ends early, on a byte.
        edge = view.offset + (stride < 0) * -stride
        early = next((n for n in range(step) if (edge - n * stride) % 8 == 0), 0)
        first = length - early if early < length else length
        cuts = [0, *range(first, size, length), size]
        lengths[axis] = tuple(stop - start for start, stop in itertools.pairwise(cuts))
    return tuple(lengths)


def windows(lengths: tuple[tuple[int, ...], ...]) -> Iterator[Tile]:
    """Each block, in C order."""
    edges = (itertools.pairwise([0, *itertools.accumulate(axis)]) for axis in lengths)
    return itertools.product(*([slice(*pair) for pair in axis] for axis in edges))


def fingerprint(view: View) -> str:
    """The same text, in any process, for the same values. A file is not read for it."""
    digest = hashlib.sha256(repr((view.shape, view.dtype, view.conjugated)).encode())
    if (part := FilePart.of(view)) and isinstance(file := view.memory.owner, MappedFile):
        file.flush()  # which also makes the next write to a page change the file's time
        status = os.stat(part.path)
        place = part.path, view.offset, view.strides
        digest.update(repr((place, status.st_ino, status.st_size, status.st_mtime_ns)).encode())
    else:
        for chunk in packed_chunks(view.distinct().stored()):
            digest.update(chunk.data)
        digest.update(repr(view.distinct().shape).encode())
    return digest.hexdigest()[:32]
