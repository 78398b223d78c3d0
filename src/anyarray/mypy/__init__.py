"""A mypy plugin that follows dtypes and axes through function bodies.

Turn it on with `plugins = ["anyarray.mypy"]`.
"""

import zlib as _zlib
from pathlib import Path as _Path

from mypy.plugin import Plugin

from anyarray.mypy._plugin import ArrayPlugin as _ArrayPlugin

__all__ = ["plugin"]

# mypy drops its cache when this changes. By itself it would notice a change to this file alone.
_SOURCES = sorted(_Path(__file__).parent.rglob("*.py"))
__version__: str = f"{_zlib.crc32(b''.join(path.read_bytes() for path in _SOURCES)):08x}"


def plugin(version: str) -> type[Plugin]:
    """The entry point, which mypy calls with its own version."""
    return _ArrayPlugin
