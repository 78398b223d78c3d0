"""`Device`, the place where an array's memory lies."""

import functools
import re
from dataclasses import dataclass
from typing import Any

from anyarray._contract import plugins
from anyarray._contract.torch_compile import constant
from anyarray._contract.wording import show

HOST_SPACES = ("cpu", "cuda_host")
_SPELLING = re.compile(r"([a-z][a-z0-9_]*)(?::([0-9]{1,9}))?")
_DLPACK_SPACES = {1: "cpu", 2: "cuda", 3: "cuda_host", 4: "opencl", 13: "cuda_managed"}


@dataclass(frozen=True, slots=True, init=False, eq=False, repr=False)
class Device:
    """A memory space and, where there are several, which one.

    The spaces are `cpu` (also spelled `system`), `cuda`, `cuda_host` (pinned), `cuda_managed`,
    and any that a backend adds. `cuda` with no index asks for the current GPU.

    Examples
    --------
    >>> Device("cuda:1").index
    1
    >>> Device("system") == "cpu"
    True
    """

    __module__ = "anyarray"

    space: str
    index: int | None

    def __init__(self, device: object, /) -> None:
        space, index = constant(_read, str(device) if isinstance(device, Device) else device)
        object.__setattr__(self, "space", space)
        object.__setattr__(self, "index", index)

    def __str__(self) -> str:
        return self.space if self.index is None else f"{self.space}:{self.index}"

    def __repr__(self) -> str:
        return f"Device({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other) if isinstance(other, (Device, str)) else NotImplemented

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (str(self),)


def _read(device: object) -> tuple[str, int | None]:
    return _parse(device if isinstance(device, str) else str(_from_library(device)))


@functools.lru_cache(maxsize=256)
def _parse(text: str) -> tuple[str, int | None]:
    spelling = _SPELLING.fullmatch(re.sub(r"\s*:\s*", ":", text.strip().lower()))
    if spelling is None:
        raise ValueError(
            f"cannot read {show(text)} as a device; write a space and an optional "
            "index, such as 'cpu', 'cuda' or 'cuda:1'"
        )
    space = "cpu" if spelling[1] == "system" else spelling[1]
    index = None if spelling[2] is None else int(spelling[2])
    if space == "cuda_host" or (space, index) == ("cpu", 0):
        index = None  # There is one host.
    return space, index


def _from_library(device: object) -> Device:
    found: Device | None = plugins.ask(lambda backend: backend.read_device(device))
    if found is None:
        raise TypeError(
            f"expected a string such as 'cuda:0', or a library's device; got {show(device)}"
        )
    return found


def dlpack_device(x: Any) -> Device | None:
    """The device that `x.__dlpack_device__()` reports; `None` for a kind that we cannot name."""
    code, index = x.__dlpack_device__()
    space = _DLPACK_SPACES.get(code)
    return None if space is None else Device(f"{space}:{index or 0}")


CPU = Device("cpu")
