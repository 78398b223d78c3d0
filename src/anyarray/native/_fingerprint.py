"""Naming the contents of an array."""

import hashlib
import os

from anyarray.native._file_parts import FilePart
from anyarray.native._files import packed_chunks
from anyarray.native._maps import MappedFile
from anyarray.native._view import View


def fingerprint(view: View) -> str:
    """The same text, in any process, for the same values. A file is not read for it."""
    digest = hashlib.sha256(repr((view.shape, view.dtype, view.conjugated)).encode())
    if (part := FilePart.of(view)) and isinstance(file := view.memory.owner, MappedFile):
        file.flush()  # which also makes the next write to a page change the file's time
        status = os.stat(part.path)
        place = part.path, view.offset, view.strides
        digest.update(repr((place, status.st_ino, status.st_size, status.st_mtime_ns)).encode())
    else:
        for chunk in packed_chunks(view.distinct().stored()):
            digest.update(chunk.data)
        digest.update(repr(view.distinct().shape).encode())
    return digest.hexdigest()[:32]
