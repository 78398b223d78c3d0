"""Memory that is a map of a file, and which other memory is the same file's."""

from __future__ import annotations

import contextlib
import mmap
import os
import weakref
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class MappedFile(NamedTuple):
    """The owner of memory that `memmap` has mapped."""

    path: Path
    mode: str
    mapping: mmap.mmap | bytearray  # An empty file cannot be mapped.
    status: os.stat_result
    writers: weakref.WeakSet[Any]  # what keeps alive each writable export, to NumPy or by DLPack

    def is_shared(self) -> bool:
        """Whether another process that maps the path finds the same bytes."""
        is_there = self.mode != "c" and self.path.exists()
        return is_there and os.path.samestat(self.status, self.path.stat())

    def flush(self) -> None:
        """Write changes to the disk."""
        if self.mode == "r+" and isinstance(self.mapping, mmap.mmap):
            self.mapping.flush()


class Origin(NamedTuple):
    """The map that some memory lies in."""

    mapping: mmap.mmap
    status: os.stat_result | None  # of its file, if that is known
    start: int | None  # the address of the file's first byte, if that is known

    def may_be_of(self, status: os.stat_result) -> bool:
        """Whether this may be a map of that file. A bare `mmap` tells only its file's size."""
        if self.status is not None:
            return os.path.samestat(self.status, status)
        return self.file_size() == status.st_size

    def may_share_file(self, other: Origin) -> bool:
        """Whether the two may be different maps of one file."""
        if self.mapping is other.mapping:
            return False
        if self.status is not None and other.status is not None:
            return os.path.samestat(self.status, other.status)
        return self.file_size() == other.file_size() is not None

    def file_size(self) -> int | None:
        """`None` for a map of no file."""
        try:
            return self.mapping.size()
        except (OSError, ValueError):
            return None


def origin_of(owner: Any) -> Origin | None:
    """The map at the end of a chain of owners, views and buffers, if that is where it ends."""
    status = None
    while owner is not None:
        if isinstance(owner, MappedFile):
            if not isinstance(owner.mapping, mmap.mmap):
                return None
            return Origin(owner.mapping, owner.status, _address(owner.mapping))
        if isinstance(owner, mmap.mmap):
            return Origin(owner, status, None)
        if isinstance(owner, np.memmap) and owner.filename is not None:
            with contextlib.suppress(OSError):  # It may have been removed.
                status = os.stat(owner.filename)
        if isinstance(owner, np.ndarray | memoryview):
            owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
        else:  # Only our own wrappers are looked into.
            is_ours = type(owner).__module__.startswith("anyarray.native._")
            owner = getattr(owner, "owner", None) if is_ours else None
    return None


def _address(mapping: mmap.mmap) -> int:
    address: int = np.frombuffer(mapping, np.uint8).ctypes.data
    return address
