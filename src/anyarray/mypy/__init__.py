"""A mypy plugin that reports what `anyarray check` finds.

Turn it on with `plugins = ["anyarray.mypy"]`.

`_plugin` has the shape engine check each module as mypy reaches it. `_overruled` says which of
mypy's own errors the engine knows better, and `_staleness` keeps mypy's cache honest.
"""

import zlib as _zlib
from pathlib import Path as _Path

from mypy.errors import CompileError as _CompileError
from mypy.plugin import Plugin

__all__ = ["plugin"]

_OLDEST_MYPY = (1, 19)

# mypy drops its cache when this changes. By itself it would notice a change to this file alone.
_PACKAGE = _Path(__file__).parents[1]
_SOURCES = sorted(path for part in ("mypy", "_static") for path in (_PACKAGE / part).rglob("*.py"))
__version__: str = f"{_zlib.crc32(b''.join(path.read_bytes() for path in _SOURCES)):08x}"


def plugin(version: str) -> type[Plugin]:
    """The entry point, which mypy calls with its own version."""
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_MYPY:
        oldest = ".".join(map(str, _OLDEST_MYPY))
        raise _CompileError(
            [f"error: anyarray.mypy needs mypy {oldest} or later; this is {version}"]
        )
    from anyarray.mypy._plugin import ArrayPlugin  # It may not even import in an older mypy.

    return ArrayPlugin
