"""A mypy plugin that follows dtypes and axes through function bodies.

Turn it on with `plugins = ["anyarray.mypy"]`.
"""

from mypy.plugin import Plugin

from anyarray.mypy._plugin import ArrayPlugin as _ArrayPlugin

__all__ = ["plugin"]


def plugin(version: str) -> type[Plugin]:
    """The entry point, which mypy calls with its own version."""
    return _ArrayPlugin
