"""Keeps alive the buffers of copies that a GPU has yet to finish."""

import threading
from typing import Any

_held: list[tuple[Any, object]] = []  # each with the CUDA event that follows its last use
_lock = threading.Lock()


def hold(buffers: object, *, until: Any) -> None:
    """Keep `buffers` until an event has happened. They go at the first `release` after it."""
    with _lock:
        _held.append((until, buffers))
    release()


def release(*, wait: bool = False) -> bool:
    """Let go of the buffers that are done with, and say whether there were any."""
    with _lock:
        entries = _held.copy()  # so that no destructor runs under the lock
        if wait:
            for event, _ in entries:
                event.synchronize()
        _held[:] = [entry for entry in entries if not entry[0].done]
        return len(_held) < len(entries)
