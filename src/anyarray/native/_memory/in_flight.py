"""Keeps alive the buffers of work that a GPU has yet to finish.

There is no lock, since a destructor calls `hold` and can interrupt either function.
"""

from typing import Any

_held: dict[Any, object] = {}  # by the CUDA event that follows their last use


def hold(buffers: object, *, until: Any) -> None:
    """Keep `buffers` until a new event has happened. They go at the first `release` after it."""
    _held[until] = buffers
    release()


def release(*, wait: bool = False) -> bool:
    """Let go of the buffers that are done with, and say whether there were any."""
    any_released = False
    for event in _held.copy():
        if wait:
            event.synchronize()
        if event.done:
            _held.pop(event, None)
            any_released = True
    return any_released
