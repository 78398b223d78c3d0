"""Giving a file new contents, so that a failure keeps the old ones and no later write is lost."""

import contextlib
import errno
import fcntl
import gc
import mmap
import os
import shutil
import stat
import tempfile
import uuid
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from anyarray._contract.mapped_files import regions
from anyarray.native._memory.file_maps import MappedFile, origins
from anyarray.native._memory.space import Memory

_maps: weakref.WeakKeyDictionary[Memory, None] = weakref.WeakKeyDictionary()


def note_map(memory: Memory, file: MappedFile) -> None:
    """Remember a map for as long as it lives."""
    if isinstance(file.mapping, mmap.mmap):
        _maps[memory], origins[file.mapping] = None, (file.status, memory.address)


def _writable_maps(status: os.stat_result) -> list[tuple[Memory, MappedFile]]:
    return [
        (memory, file)
        for memory in _maps.copy()
        if isinstance(file := memory.owner, MappedFile)
        and not memory.readonly
        and file.mode == "r+"
        and os.path.samestat(file.status, status)
    ]


def lock(file: BinaryIO, path: Path, operation: int) -> None:
    """Take or release, without waiting, the `flock` that a `Writer` holds on its file."""
    try:
        fcntl.flock(file, operation | fcntl.LOCK_NB)
    except BlockingIOError:
        raise OSError(errno.EBUSY, "another writer has locked the file", str(path)) from None
    except OSError:  # Some network file systems have no locks.
        pass


def require_free(path: Path) -> None:
    """Refuse a file that a `Writer` has, or whose permissions a rename would get round."""
    with contextlib.suppress(FileNotFoundError), path.open("r+b") as file:
        lock(file, path, fcntl.LOCK_SH)
        lock(file, path, fcntl.LOCK_UN)  # A forked child would keep the lock.


def must_stay(path: Path) -> bool:
    """Whether the file must be overwritten in place, as handles or exports still refer to it."""
    if not path.exists():
        return False
    status = path.stat()
    if not status.st_size or any(file.writers for _, file in _writable_maps(status)):
        return True
    # Each map holds a descriptor of its own.
    return (count := _descriptors(status)) > 0 and count > _map_count(status)


@contextlib.contextmanager
def overwriting(path: Path) -> Iterator[BinaryIO]:
    """Yield a draft that is copied into the file at `path` on success, keeping its inode."""
    require_free(path)
    with path.open("r+b") as file:
        if os.fstat(file.fileno()).st_size:
            with tempfile.TemporaryFile(dir=path.resolve().parent) as draft:
                yield draft
                require_free(path)
                if (nbytes := draft.seek(0, os.SEEK_END)) < path.stat().st_size:
                    require_unmapped(path, f"shorten it to {nbytes} bytes")
                draft.seek(0)
                shutil.copyfileobj(draft, file)
                file.truncate(nbytes)
            return
        try:  # There is nothing to protect.
            yield file
        except BaseException:
            file.truncate(0)
            raise


def require_unmapped(path: Path, action: str) -> None:
    """Refuse to cut or rearrange a file under a map, which would misread it, or be killed."""
    status = path.stat()
    if not _map_count(status):
        return
    gc.collect()  # An unreachable map has no reader, so free any first.
    if _map_count(status):
        raise OSError(
            errno.EBUSY,
            f"the file is mapped, and also open or shared with another library, so cannot {action}"
            "; close it or delete those arrays first, or write to another path",
            str(path),
        )


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once all has gone well."""
    path = path.resolve()
    replaced = path.stat() if path.exists() else None
    require_free(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {str(path)!r}: its folder does not exist")
    draft = path.with_name(f".anyarray-{uuid.uuid4().hex}")
    mode = 0o600 if replaced else 0o666  # A killed process leaves the draft behind.
    try:
        with open(draft, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        if replaced:
            draft.chmod(stat.S_IMODE(replaced.st_mode))
        require_free(path)  # A writer may have come meanwhile.
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if replaced and replaced.st_nlink == 1:
        for memory, _ in _writable_maps(replaced):
            memory.readonly = True  # Its writes would go to a file that no longer has a name.


def _map_count(status: os.stat_result) -> int:
    ours = sum(os.path.samestat(its, status) for its, _ in origins.copy().values())
    return max(ours, sum(region.is_of(status) for region in regions()))


def _descriptors(status: os.stat_result) -> int:
    """How many of this process's descriptors lead to a file."""
    count = 0
    for name in os.listdir("/dev/fd"):
        with contextlib.suppress(OSError):  # The one that listed them is closed by now.
            count += os.path.samestat(os.fstat(int(name)), status)
    return count
