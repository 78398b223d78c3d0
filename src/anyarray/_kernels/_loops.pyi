from typing import Any, Literal

from anyarray._kernels.interface import Operand

def convert(shape: tuple[int, ...], dst: Operand, src: Operand) -> None: ...
def translate(shape: tuple[int, ...], dst: Operand, src: Operand, table: Any) -> None: ...
def quantize(shape: tuple[int, ...], dst: Operand, src: Operand, scale: float) -> None: ...
def gather(shape: tuple[int, ...], dst: Operand, src: Operand, offsets: Any) -> None: ...
def scatter(shape: tuple[int, ...], dst: Operand, src: Operand, offsets: Any) -> None: ...
def reduce(
    shape: tuple[int, ...], dst: Operand, src: Operand, op: Literal["sum", "min", "max"]
) -> None: ...
def fits(shape: tuple[int, ...], dst: Operand, src: Operand, converts: bool) -> bool:
    """Whether the integers of `dst`, of under 64 bits, can hold each of those of `src`.

    `dst` is only a format unless it `converts`. Then it is of another width than `src`, and is
    written whatever the answer, which costs less than checking first.
    """

def scan(
    op: str,
    dtype: str,
    shape: tuple[int, int, int],
    dst: int,
    src: int,
    starts: int,
    starts_per_lane: bool,
    reverse: bool,
    identity: bytes | None,
    /,
) -> None:
    """The `Scan` of scan.h. The arrays are addresses, and 0 stands for no `starts`."""

def address_of(array: object, /) -> int:
    """The address of the element at index 0 of an array in host memory."""

def paths() -> list[str]:
    """The names of the paths that this processor can run, slowest first."""

def current_path() -> str:
    """The name of the path in use."""

def use_path(name: str, /) -> None:
    """Use one of `paths()` from now on, in every thread."""

def use_threads(limit: int, /) -> None:
    """Share each large job among at most `limit` threads from now on."""
