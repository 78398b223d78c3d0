"""Phrases that error messages share."""

import reprlib
from collections.abc import Iterable

from anyarray._contract.torch_compile import is_tracing

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 60


def show(value: object) -> str:
    """A value and its type, cut short: `[1, 2] (list)`."""
    if value is None or issubclass(type(value), type):
        return repr(value)
    if is_tracing() and not isinstance(value, (str, int)):  # The compiler cannot trace `reprlib`.
        return f"a value of type {type(value).__name__}"
    return f"{_short.repr(value)} ({type(value).__name__})"


def count_axes(axes: int) -> str:
    """`1 axis` or `2 axes`."""
    return "1 axis" if axes == 1 else f"{axes} axes"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice nearest to `word`, or nothing if none is near."""
    import difflib  # Only errors need it, and import time is precious.

    nearest = difflib.get_close_matches(word[:60].lower(), list(choices), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
