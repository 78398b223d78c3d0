"""The conditions under which Python runs the engine's deep recursion well."""

import gc
import sys
from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")
_DEEPEST_STACK = 8000  # Python frames; each call that is followed takes a dozen.
_STACK_SLOTS = 1 << 17


def with_room(work: Callable[[], _T]) -> _T:
    """Do some work with a deep stack, and without the collector, which would rescan every tree."""
    limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _DEEPEST_STACK))
    gc.disable()
    try:
        return work()
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()


# CPython keeps frames in blocks of 16 kB, and maps and unmaps one whenever a call crosses the end
# of the last, which costs an eighth of a check. A large frame gets a block with room for the rest.
with_room.__code__ = with_room.__code__.replace(co_stacksize=_STACK_SLOTS)
