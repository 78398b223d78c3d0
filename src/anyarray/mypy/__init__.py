"""A mypy plugin that follows dtypes and axes through function bodies.

Turn it on with `plugins = ["anyarray.mypy"]`.

`_plugin` hears of each function from the `_doorbell`, and skips one that `_mentions` no arrays.
`_visits` has `_flow` walk the `_syntax` of the rest. That reads `_annotations`, known by their
`_names`, into `_values`, and applies the `_rules` that `_libraries` gives for each call.
"""

import zlib as _zlib
from pathlib import Path as _Path

from mypy.errors import CompileError as _CompileError
from mypy.plugin import Plugin

__all__ = ["plugin"]

_OLDEST_MYPY = (1, 19)

# mypy drops its cache when this changes. By itself it would notice a change to this file alone.
_SOURCES = sorted(_Path(__file__).parent.rglob("*.py"))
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
