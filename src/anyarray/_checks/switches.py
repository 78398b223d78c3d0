"""Turning `@checked` off: for a scope, or for a process."""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar

_silenced = ContextVar("anyarray.unchecked", default=False)

open_scopes: list[None] = []
"""One item for each open scope of any thread: unlike a context, a compiled graph can watch it."""


@contextlib.contextmanager
def unchecked() -> Iterator[None]:
    """Silence `@checked` within a `with` block, for this thread or task alone.

    `check` is not affected.
    """
    token = _silenced.set(True)
    open_scopes.append(None)
    try:
        yield
    finally:
        open_scopes.pop()
        _silenced.reset(token)


def is_silenced() -> bool:
    return _silenced.get()


def is_disabled() -> bool:
    return os.environ.get("ANYARRAY_CHECKS") == "0"
