"""`FileStamp`, which tells whether a file has been written since a lazy array was made of it."""

from __future__ import annotations

import contextlib
import os
import time
from pathlib import Path
from typing import NamedTuple

from anyarray._contract.regions import regions

_TICK = 0.02  # seconds; a file's time moves in steps of at most this on local file systems


class FileStamp(NamedTuple):
    """A file, and the time of its last write."""

    path: str
    inode: int
    modified: int  # nanoseconds

    @staticmethod
    def of(path: str) -> FileStamp | None:
        """`None` if this process could write to the file and leave its time as it is."""
        status = os.stat(path)
        if not _times_mapped_writes(status.st_dev) and any(
            one.permissions == "rw-s" and one.is_of(status) for one in regions()
        ):
            return None
        # Through a map, only a write to a clean page moves the time. Not every file can be synced.
        with open(path, "rb") as file, contextlib.suppress(OSError):
            os.fsync(file.fileno())
        status = os.stat(path)
        if 0 <= (age := time.time() - status.st_mtime) < _TICK:
            time.sleep(_TICK - age)  # or the next write could be given the same time
        return FileStamp(path, status.st_ino, status.st_mtime_ns)

    def require_unchanged(self) -> None:
        """Another machine's own copy of the file has another inode, and its time says nothing."""
        try:
            status = os.stat(self.path)
        except FileNotFoundError:  # A map outlives the name.
            return
        if status.st_ino == self.inode and status.st_mtime_ns != self.modified:
            raise OSError(
                f"{self.path!r} has changed since a lazy array was made of it; make the array "
                "again, or pass copy=True for a snapshot, or copy=False to read what is there"
            )


def _times_mapped_writes(device: int) -> bool:
    """Whether a write through a map moves the file's time. On Linux's tmpfs it does not."""
    mounts = Path("/proc/self/mountinfo")
    if not mounts.exists():
        return True
    number = f"{os.major(device)}:{os.minor(device)}"
    lines = mounts.read_text(errors="replace").splitlines()
    return not any(line.split()[2] == number and " - tmpfs " in line for line in lines)
