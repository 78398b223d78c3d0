"""`FilePart`, which names elements in a file so that another process can map them for itself."""

from __future__ import annotations

import os
import platform
from typing import Literal, NamedTuple

from anyarray.native._files import map_file
from anyarray.native._layout import Layout
from anyarray.native._maps import MappedFile
from anyarray.native._view import View


class FilePart(NamedTuple):
    """A view of a file, without the mapping."""

    path: str
    layout: Layout
    conjugated: bool
    nbytes: int  # of the whole file, when it was first mapped
    host: str
    inode: int

    @staticmethod
    def of(view: View) -> FilePart | None:
        """`None` unless the file at some path holds just what the view does."""
        file = view.memory.owner
        if not isinstance(file, MappedFile) or not file.is_shared():
            return None
        layout = Layout(view.offset, view.shape, view.strides, view.dtype, fills_memory=False)
        place = platform.node(), file.status.st_ino
        return FilePart(str(file.path), layout, view.conjugated, view.memory.nbytes, *place)

    def map(self, mode: Literal["r", "r+"]) -> View:
        """The view, of the file as this process finds it."""
        here = platform.node()
        if mode == "r+" and here != self.host:
            raise OSError(
                f"{self.path!r} was mapped on {self.host!r}, and cannot be written from {here!r}: "
                "machines write whole pages back, and would undo each other's writes"
            )
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            raise FileNotFoundError(
                f"{self.path!r} is missing on {here!r}; every worker must find a memmap's file "
                "at the same path"
            ) from None
        if status.st_size < self.nbytes:
            raise OSError(
                f"{self.path!r} has {status.st_size} bytes on {here!r}, but had {self.nbytes} "
                "when it was mapped"
            )
        if here == self.host and status.st_ino != self.inode:
            raise OSError(f"{self.path!r} has been replaced since it was mapped; map it again")
        return map_file(self.path, mode, self.layout)._replace(conjugated=self.conjugated)
