"""The code of each file, from the disk or from an editor."""

import os
import stat
from collections.abc import Mapping
from typing import TypeAlias

from anyarray._static.program import sources
from anyarray._static.program.sources import Source

Stamp: TypeAlias = Source | tuple[int, int] | None
"""Something that changes when a file does. It is `None` where there is no file."""


class Files:
    """Reads and parses each version of a file once, however many checkers ask for it.

    Parameters
    ----------
    texts
        By path, the text of files that are not saved yet.
    """

    def __init__(self, texts: Mapping[str, str] | None = None) -> None:
        self.unsaved = {os.path.abspath(p): Source(t.split("\n")) for p, t in (texts or {}).items()}
        """By absolute path, the code that takes the place of what is on the disk."""
        self._saved: dict[str, tuple[Stamp, Source]] = {}

    def stamp(self, path: str) -> Stamp:
        """The present version of a file."""
        if path in self.unsaved:
            return self.unsaved[path]
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return None
        return None if stat.S_ISDIR(status.st_mode) else (status.st_mtime_ns, status.st_size)

    def source(self, path: str) -> Source:
        """The present code of a file. Raises `Unreadable`."""
        if isinstance(stamp := self.stamp(path), Source):
            return stamp
        if path not in self._saved or self._saved[path][0] != stamp:
            self._saved[path] = stamp, sources.read(path)
        return self._saved[path][1]

    def have_changed(self, stamps: Mapping[str, Stamp]) -> bool:
        """Whether any of some files has been edited, made or removed since it was stamped."""
        return any(self.stamp(path) != stamp for path, stamp in stamps.items())
