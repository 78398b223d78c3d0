from collections.abc import Callable
from types import ModuleType
from typing import Any, Literal, Self, TypeVar, final

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from anyarray._kernels.interface import Operand

def convert(shape: tuple[int, ...], dst: Operand, src: Operand) -> None: ...
def translate(shape: tuple[int, ...], dst: Operand, src: Operand, table: Any) -> None: ...
def quantize(shape: tuple[int, ...], dst: Operand, src: Operand, scale: float) -> None: ...
def encode(
    shape: tuple[int, ...], dst: Operand, src: Operand, scale: float, steps: Any
) -> None: ...
def shorten(shape: tuple[int, ...], dst: Operand, src: Operand, scale: float) -> None: ...
def gather(shape: tuple[int, ...], dst: Operand, src: Operand, offsets: Any) -> None: ...
def scatter(shape: tuple[int, ...], dst: Operand, src: Operand, offsets: Any) -> None: ...
def reduce(
    shape: tuple[int, ...], dst: Operand, src: Operand, op: Literal["sum", "min", "max"]
) -> None: ...
def count(shape: tuple[int, ...], dst: Operand, src: Operand, pitch: int, first: int) -> None: ...
def dot(
    shape: tuple[int, ...],
    a: Operand,
    b: Operand,
    a_values: Any,
    b_values: Any,
    sums: Any,
    single: bool,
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

# The native array's view, and its small calls

_Holder = TypeVar("_Holder", bound=Holder)

@disjoint_base
class View:
    """Where each element of an array lies. It is immutable."""

    memory: Any
    offset: int  # bits
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # bits
    dtype: Any
    conjugated: bool  # Elements are the conjugates of what is stored.

    def __new__(
        cls,
        memory: Any,
        offset: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        dtype: Any,
        conjugated: bool = False,
    ) -> Self: ...
    def _replace(
        self,
        *,
        memory: Any = ...,
        offset: int = ...,
        shape: tuple[int, ...] = ...,
        strides: tuple[int, ...] = ...,
        dtype: Any = ...,
        conjugated: bool = ...,
    ) -> Self: ...
    def select(self, key: object, /) -> Self:
        """The part that a key of integers, slices, `None` and `...` selects, as in NumPy."""

@final
class Format:
    """How the elements of `dtype` become numbers, and an ndarray of the dtype `target`.

    An element has `parts` components, each stored as `src` and unpacked as `dst`. `route` names a
    `Route` of view.h, and `table` is as for `translate`. Unless `is_number` says that an element
    is what the kind of `src` says, `values` may give each code's number and `codes` the reverse.
    """

    dtype: Any

    def __new__(
        cls,
        dtype: Any,
        target: Any,
        parts: int,
        src: Operand,
        dst: Operand,
        route: str,
        table: Any,
        is_number: bool,
        values: tuple[float, ...] | None,
        codes: dict[float, int] | None,
    ) -> Self: ...

@disjoint_base
class Holder:
    """Holds a view. What it cannot do at once goes to its own `_get`, `_set` or `_to_numpy`."""

    _view: Any

    @classmethod
    def _of(cls, view: View, /) -> Self: ...
    def _number(self) -> Any:
        """The element of a 0-d array as a Python number, or `None` if that takes more work."""

    def __getitem__(self, key: Any, /) -> Self: ...
    def __setitem__(self, key: Any, values: Any, /) -> None: ...
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]: ...

def connect(
    numpy: ModuleType,
    host: object,
    memory_class: type,
    view_class: type[View],
    format_of: Callable[[Any], Format | None],
    unpack: Callable[[Any, Any], Any],
    /,
) -> None:
    """Hand over what the C needs from the Python above it."""

def terms_of(operands: tuple[Any, ...], limit: int, by_value: bool, /) -> tuple[Any, ...] | None:
    """The `Format` of each native array, the dtype of each ndarray, and the type of each number.

    With `by_value`, a Python integer stands for itself. Gives `None` if an operand is anything
    else or is not on the host, or if they broadcast to more than `limit` elements.
    """

def read_operands(
    operands: tuple[Any, ...], readers: tuple[Format | Callable[[Any], Any] | None, ...], /
) -> tuple[Any, ...]:
    """Each operand, unpacked by a `Format`, passed through a function, or as it is.

    An ndarray among them may borrow its operand's memory, and must not outlive the operand.
    """

def hold_result(like: _Holder, result: object, kept: Format | None, /) -> _Holder | None:
    """A fresh result of NumPy's as an array of the class of `like`, packed if there is a `kept`.

    Gives `None` for anything but a compact ndarray or a scalar that has a `Format`.
    """

def fold_whole(x: _Holder, name: str, int64: Format, /) -> _Holder | None:
    """The `sum`, `min` or `max` of all the integers of `x`; `None` for what kernels cannot fold."""
