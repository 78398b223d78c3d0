"""Writers whose elements meet inside a byte take turns, since each rewrites the whole byte."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from anyarray.native._files import MappedFile
from anyarray.native._view import View

_threads = threading.Lock()

if sys.platform != "win32":
    import fcntl

    os.register_at_fork(
        before=_threads.acquire, after_in_parent=_threads.release, after_in_child=_threads.release
    )


def _has_whole_bytes(view: View) -> bool:
    return not any(bits % 8 for bits in (view.dtype.bits, view.offset, *view.strides))


def fills_its_bytes(view: View) -> bool:
    """Whether every byte that the view reaches into is the view's alone."""
    if _has_whole_bytes(view):
        return True
    run = view.dtype.bits
    steps = sorted(
        (abs(stride), size) for size, stride in zip(view.shape, view.strides, strict=True)
    )
    for stride, size in steps:
        if stride == run:
            run *= size
        elif stride % 8 and size > 1:
            return False
    return run % 8 == 0 and view.extent()[0] % 8 == 0


@contextlib.contextmanager
def _turn(view: View) -> Iterator[None]:
    file = view.memory.owner
    with _threads, contextlib.ExitStack() as stack:
        if sys.platform != "win32" and isinstance(file, MappedFile) and file.is_shared():
            # Opened anew, since forked processes would share the lock of an older descriptor.
            fcntl.flock(stack.enter_context(file.path.open("r+b")), fcntl.LOCK_EX)
        yield


def turn_to_write(view: View) -> contextlib.AbstractContextManager[None]:
    """Keep other threads, and other processes that map the same file, off the view's bytes."""
    is_alone = not view.space.on_host or fills_its_bytes(view)
    return contextlib.nullcontext() if is_alone else _turn(view)


def turn_to_scatter(view: View) -> contextlib.AbstractContextManager[None]:
    """The same, for a write to only some of the view's elements."""
    is_alone = not view.space.on_host or _has_whole_bytes(view)
    return contextlib.nullcontext() if is_alone else _turn(view)
