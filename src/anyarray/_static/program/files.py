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
        self._unsaved: dict[str, tuple[str, Source]] = {}
        """By the editor's path, the real path and the code that hides what is on the disk."""
        self._saved: dict[str, tuple[Stamp, Source]] = {}
        for path, text in (texts or {}).items():
            self.edit(os.path.abspath(path), Source(text.split("\n")))

    def edit(self, path: str, source: Source) -> None:
        """Put some code in the place of a file, by its absolute path and through any symlink."""
        self._unsaved[path] = os.path.realpath(path), source

    def discard(self, path: str) -> None:
        """Read a file from the disk again."""
        self._unsaved.pop(path, None)

    def stamp(self, path: str) -> Stamp:
        """The present version of a file."""
        if path in self._unsaved:
            return self._unsaved[path][1]
        try:
            if self._unsaved and (edited := self._through_links(path)):
                return edited
            status = os.stat(path)
        except (OSError, ValueError):
            return None
        return None if stat.S_ISDIR(status.st_mode) else (status.st_mtime_ns, status.st_size)

    def _through_links(self, path: str) -> Source | None:
        # Most paths are only guesses at where a module lies, and resolving each would be slow.
        name = os.path.basename(path)
        if any(real.endswith(name) for real, _ in self._unsaved.values()) or os.path.islink(path):
            return dict(self._unsaved.values()).get(os.path.realpath(path))
        return None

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
