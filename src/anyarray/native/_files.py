"""Packed bytes in files: mapping them, and writing them out."""

import contextlib
import mmap
import os
import shutil
import uuid
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from anyarray._contract.wording import show
from anyarray.native._convert import unpack
from anyarray.native._layout import Layout
from anyarray.native._memory import HOST, Memory
from anyarray.native._tiles import tiles
from anyarray.native._transfer import assign, duplicate
from anyarray.native._view import View, dense_strides

FilePath: TypeAlias = str | os.PathLike[str]

_ACCESS = {"r": mmap.ACCESS_READ, "r+": mmap.ACCESS_WRITE, "c": mmap.ACCESS_COPY}
_LONG_MODES = {"readonly": "r", "readwrite": "r+", "copyonwrite": "c", "write": "w+"}
_CHUNK_BITS = 8 << 22
_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")  # They may lead to a file.

_writable_maps: weakref.WeakKeyDictionary[Memory, os.stat_result] = weakref.WeakKeyDictionary()


class Writable(Protocol):
    """A file that is open for writing bytes."""

    def write(self, data: memoryview, /) -> int | None:
        """Write some of `data`, and say how much."""


class MappedFile(NamedTuple):
    """The owner of mapped memory."""

    path: Path
    mode: str
    mapping: mmap.mmap | bytearray  # An empty file cannot be mapped.
    status: os.stat_result

    def is_shared(self) -> bool:
        """Whether another process that maps the path finds the same bytes."""
        is_there = self.mode != "c" and self.path.exists()
        return is_there and os.path.samestat(self.status, self.path.stat())

    def flush(self) -> None:
        """Write changes to the disk."""
        if self.mode == "r+" and isinstance(self.mapping, mmap.mmap):
            self.mapping.flush()


def map_file(path: FilePath, mode: str, layout: Layout) -> View:
    """A view of a file, in one of NumPy's modes."""
    mode = _LONG_MODES.get(mode, mode)
    if mode not in (*_ACCESS, "w+"):
        raise ValueError(f"mode must be 'r', 'r+', 'w+' or 'c'; got {show(mode)}")
    file_path = Path(path).absolute()
    if mode != "w+":
        with file_path.open("r+b" if mode == "r+" else "rb") as file:
            return _map(file, file_path, mode, layout)
    if layout.shape[:1] == (-1,):
        raise ValueError("mode='w+' makes a new file, so it needs a shape with no size of -1")
    with _replacing(file_path) as file:
        file.truncate(layout.nbytes())
        return _map(file, file_path, "r+", layout)


def _map(file: BinaryIO, path: Path, mode: str, layout: Layout) -> View:
    nbytes = file.seek(0, os.SEEK_END)
    mapping = mmap.mmap(file.fileno(), nbytes, access=_ACCESS[mode]) if nbytes else bytearray()
    address = np.frombuffer(mapping, np.uint8).ctypes.data
    mapped = MappedFile(path, mode, mapping, os.fstat(file.fileno()))
    memory = Memory(address, nbytes, mapped, mode == "r", HOST)
    if mode == "r+":
        _writable_maps[memory] = mapped.status
    return layout.over(memory, f"the file {str(path)!r}")


def write(view: View, destination: FilePath | Writable) -> None:
    """Write the packed bytes to a path or to an open file."""
    if isinstance(destination, str | os.PathLike):
        path = Path(destination)
        is_stream = str(path).startswith(_DESCRIPTORS) or (path.exists() and not path.is_file())
        with path.open("wb") if is_stream else _replacing(path) as file:
            write(view, file)
        return
    if not hasattr(destination, "write"):
        raise TypeError(f"expected a path or a binary file; got {show(destination)}")
    for chunk in packed_chunks(view):
        left = chunk.data
        while left:  # An unbuffered file may take only a part.
            written = destination.write(left)
            left = left[len(left) if written is None else written :]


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


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once all has gone well."""
    path = path.resolve()
    if path.exists():
        path.open("r+b").close()  # Renaming would get round the file's own permissions.
    elif not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {str(path)!r}: its folder does not exist")
    draft = path.with_name(f".anyarray-{uuid.uuid4().hex}")
    try:
        with draft.open("x+b") as file:
            yield file
        replaced = path.stat() if path.exists() else None
        if replaced:
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    for memory, mapped in _writable_maps.copy().items():
        if replaced and replaced.st_nlink == 1 and os.path.samestat(mapped, replaced):
            memory.readonly = True  # Its writes would go to a file that no longer has a name.
