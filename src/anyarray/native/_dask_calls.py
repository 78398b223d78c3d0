"""Keeping the writes of `dask.array.store` from being lost.

Dask hashes and pickles a target like any other argument, and has no hook to tell one by, so the
stack is read to learn who is calling.
"""

import sys
import uuid
import weakref
from collections.abc import Iterator
from types import FrameType

from anyarray.native._fingerprint import fingerprint
from anyarray.native._memory import Memory
from anyarray.native._view import View

sent_copies: weakref.WeakSet[Memory] = weakref.WeakSet()
"""The memory of arrays that Dask has copied into this process."""


def token(view: View) -> str:
    """Dask's name for an array. Two targets of one name would have only one of them written."""
    return uuid.uuid4().hex if _is_within("store") else fingerprint(view)


def require_original(view: View) -> None:
    """Refuse to let Dask store into a copy that it has made itself."""
    if sent_copies and view.memory in sent_copies and _is_within("load_store_chunk"):
        raise ValueError(
            f"Dask would store into its own copy of this {view} array, and the writes would be "
            "lost; store into a memmap of mode 'r+' or 'w+', or pass scheduler='threads'"
        )


def is_dask_pickling() -> bool:
    """Whether it is Dask that asks for a pickle."""
    packages = (module.partition(".")[0] for module, _ in _callers())
    between = ("anyarray", "cloudpickle", "pickle")
    return next((name for name in packages if name not in between), "") in ("dask", "distributed")


def _is_within(function: str) -> bool:
    return ("dask.array.core", function) in _callers()


def _callers() -> Iterator[tuple[str, str]]:
    """The module and the function of each frame, from the innermost."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame.f_globals.get("__name__", ""), frame.f_code.co_name
        frame = frame.f_back
