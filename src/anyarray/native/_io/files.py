"""Packed bytes in files: mapping them, and writing them out."""

import errno
import io
import mmap
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from anyarray._contract.wording import show
from anyarray.native._copy.assign import assign, duplicate
from anyarray.native._copy.convert import unpack
from anyarray.native._io import replacing
from anyarray.native._layout.bounds import Layout
from anyarray.native._layout.tiles import tiles
from anyarray.native._layout.view import View, dense_strides
from anyarray.native._memory.file_maps import MappedFile, origin_of
from anyarray.native._memory.space import HOST, Memory

FilePath: TypeAlias = str | os.PathLike[str]

_ACCESS = {"r": mmap.ACCESS_READ, "r+": mmap.ACCESS_WRITE, "c": mmap.ACCESS_COPY}
_LONG_MODES = {"readonly": "r", "readwrite": "r+", "copyonwrite": "c", "write": "w+"}
_CHUNK_BITS = 8 << 22
_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")  # They may lead to a file.


class Writable(Protocol):
    """A file that is open for writing bytes."""

    def write(self, data: memoryview, /) -> int | None:
        """Write some of `data`, and say how much."""


def map_file(path: FilePath, mode: str, layout: Layout) -> View:
    """A view of a file, in one of NumPy's modes."""
    mode = _LONG_MODES.get(mode, mode)
    if mode not in (*_ACCESS, "w+"):
        raise ValueError(f"mode must be 'r', 'r+', 'w+' or 'c'; got {show(mode)}")
    file_path = _file_path(path).absolute()
    if file_path.is_fifo() or file_path.is_socket():  # Opening a pipe would wait for a writer.
        raise ValueError(
            f"cannot map {str(path)!r}, which is a pipe or a socket; read it, and call frombuffer()"
        )
    if mode != "w+":
        with file_path.open("r+b" if mode == "r+" else "rb") as file:
            return _map(file, file_path, mode, layout)
    if layout.shape[:1] == (-1,):
        raise ValueError("mode='w+' makes a new file, so it needs a shape with no size of -1")
    if not replacing.must_stay(file_path):
        with replacing.replacing(file_path) as file:
            file.truncate(layout.nbytes())
            return _map(file, file_path, "r+", layout)
    layout.within(layout.nbytes(), f"the file {str(file_path)!r}")  # while nothing is lost yet
    replacing.require_unmapped(file_path, "empty it")
    with file_path.open("w+b") as file:
        file.truncate(layout.nbytes())
        return _map(file, file_path, "r+", layout)


def _file_path(path: FilePath) -> Path:
    if os.path.basename(path) in ("", "."):  # `Path` would drop that ending.
        raise IsADirectoryError(errno.EISDIR, "expected a file, but this names a folder", path)
    return Path(path)


def _map(file: BinaryIO, path: Path, mode: str, layout: Layout) -> View:
    nbytes = file.seek(0, os.SEEK_END)
    mapping = mmap.mmap(file.fileno(), nbytes, access=_ACCESS[mode]) if nbytes else bytearray()
    address = np.frombuffer(mapping, np.uint8).ctypes.data
    mapped = MappedFile(path, mode, mapping, os.fstat(file.fileno()), weakref.WeakSet())
    memory = Memory(address, nbytes, mapped, mode == "r", HOST)
    replacing.note_map(memory, mapped)
    return layout.over(memory, f"the file {str(path)!r}")


def write(view: View, destination: FilePath | Writable) -> None:
    """Write the packed bytes to a path or to an open file."""
    if not isinstance(destination, str | os.PathLike):
        if not hasattr(destination, "write"):
            raise TypeError(f"expected a path or a binary file; got {show(destination)}")
        _write_open(view, destination)
        return
    with _opened_for(view, _file_path(destination)) as file:
        _write_chunks(view, file)


def _opened_for(view: View, path: Path) -> AbstractContextManager[BinaryIO]:
    if path.exists() and not path.is_file():  # a pipe or a device
        return path.open("wb")
    if str(path).startswith(_DESCRIPTORS):
        return replacing.overwriting(path) if _is_map_of(view, path.stat()) else path.open("wb")
    return replacing.overwriting(path) if replacing.must_stay(path) else replacing.replacing(path)


def _write_open(view: View, file: Any) -> None:
    try:
        status = os.fstat(file.fileno())
    except (AttributeError, OSError):  # It is no file of the system's.
        status = None
    if status is None or not _is_map_of(view, status):
        _write_chunks(view, file)
        return
    with tempfile.TemporaryFile() as draft:  # or the view would read bytes just written
        _write_chunks(view, draft)
        draft.seek(0)
        shutil.copyfileobj(draft, file)


def _is_map_of(view: View, status: os.stat_result) -> bool:
    """Whether the view may be of that file. If the file no longer holds it, that is an error."""
    origin = origin_of(view.memory.owner, view.memory.address)
    if origin is None or not origin.may_be_of(status):
        return False
    if status.st_size < len(origin.mapping):
        raise OSError(
            f"this {view} array is a map of the file that it is to be written to, which has been "
            f"cut to {status.st_size} bytes, as opening it with 'wb' does; pass the path instead"
        )
    return True


def _write_chunks(view: View, file: Writable) -> None:
    done = 0
    for chunk in packed_chunks(view):
        left = chunk.data
        while left:  # An unbuffered file may take only a part.
            written = file.write(left)
            if written is None and not isinstance(file, io.RawIOBase):
                written = len(left)  # as from a writer that does not count
            if not written:
                message = f"the file is non-blocking, and is full after {done} bytes of {view}"
                raise BlockingIOError(
                    errno.EAGAIN, f"{message}; call os.set_blocking() first", done
                )
            left, done = left[written:], done + written


def packed_chunks(view: View) -> Iterator[NDArray[np.uint8]]:
    """The elements in C order with no gaps, a few megabytes at a time."""
    bits, phase, unfinished = view.dtype.bits, 0, 0
    limit = view.space.tile_size if view.conjugated else _CHUNK_BITS // bits
    for tile in tiles(view.shape, limit):
        part = view.window(tile)
        whole_bytes, end_phase = divmod(phase + part.size * bits, 8)
        chunk = np.zeros(whole_bytes + 1, np.uint8)
        chunk[0] = unfinished
        memory = Memory(chunk.ctypes.data, len(chunk), chunk, False, HOST)
        dense = View(memory, phase, part.shape, dense_strides(part.shape, bits), view.dtype)
        assign(dense, part)
        if view.conjugated:
            _require_exact(dense, part)
        yield chunk[:-1]
        phase, unfinished = end_phase, chunk[-1]
    if phase:
        yield np.array([unfinished], np.uint8)


def _require_exact(stored: View, conjugated: View) -> None:
    wanted = unpack(duplicate(conjugated, space=HOST))
    if not np.array_equal(unpack(stored), wanted, equal_nan=True):
        raise OverflowError(
            f"{stored.dtype} cannot hold the conjugates of some elements; "
            "convert to a wider dtype with astype(), or saturate with quantize()"
        )
