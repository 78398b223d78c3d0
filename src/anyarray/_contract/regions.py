"""The files that this process has mapped, by any library. Only Linux tells."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

_WORTH_A_LOOK = 1 << 20  # bytes; less is copied in the time that the list takes to read


class Region(NamedTuple):
    """Addresses that are a map of a file."""

    addresses: range
    permissions: str  # as "rw-s", where "s" means that writes reach the file
    inode: int
    path: str

    def is_of(self, status: os.stat_result) -> bool:
        """The list's device numbers are not those of `stat` on every file system."""
        with contextlib.suppress(OSError):
            return self.inode == status.st_ino and os.path.samestat(os.stat(self.path), status)
        return False


def regions() -> list[Region]:
    """In the order of their addresses."""
    if not (listing := Path("/proc/self/maps")).exists():
        return []
    rows = (line.split(maxsplit=5) for line in os.fsdecode(listing.read_bytes()).split("\n"))
    return [
        Region(range(*(int(end, 16) for end in row[0].split("-"))), row[1], int(row[4]), row[5])
        for row in rows
        if len(row) == 6 and row[4] != "0"
    ]


def file_behind(address: int, nbytes: int) -> str | None:
    """The path of the file that a large array is a shared map of."""
    for region in regions() if nbytes >= _WORTH_A_LOOK else ():
        if address in region.addresses and "s" in region.permissions:
            is_there = os.path.isfile(region.path) and region.is_of(os.stat(region.path))
            return region.path if is_there else None
    return None
