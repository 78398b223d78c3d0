"""What the plugin knows of an expression's value. `None` stands for knowing nothing."""

from dataclasses import dataclass
from functools import reduce
from types import EllipsisType
from typing import TypeAlias

from anyarray.mypy._names import Library as Library
from anyarray.mypy._rules import dtypes, shapes
from anyarray.mypy._rules.axes import Axis, names_in
from anyarray.mypy._rules.dtypes import ANY_DTYPE, DTypes
from anyarray.mypy._rules.shapes import ANY_SHAPE, Run, Shape


class Known:
    """The base of every kind of value."""


Value: TypeAlias = Known | None


@dataclass(frozen=True)
class ArrayValue(Known):
    library: Library
    dtype: DTypes = ANY_DTYPE
    shape: Shape = ANY_SHAPE

    def __str__(self) -> str:
        return dtypes.spell(self.dtype) + shapes.spell(self.shape)


@dataclass(frozen=True)
class Integer(Known):
    size: Axis = None


@dataclass(frozen=True)
class Number(Known):
    """A Python float, complex or bool."""

    dtype: DTypes


@dataclass(frozen=True)
class Constant(Known):
    value: bool | str | EllipsisType | None


@dataclass(frozen=True)
class Slice(Known):
    """Start, stop and step."""

    parts: tuple[Value, Value, Value]


@dataclass(frozen=True)
class DTypeValue(Known):
    dtype: DTypes


@dataclass(frozen=True)
class NumberType(DTypeValue):
    """`int` or one of its kin: a dtype too, but a call of it gives no NumPy scalar."""


@dataclass(frozen=True)
class Items(Known):
    """A tuple or a list, item by item. A run stands for any number of items, as in a shape."""

    values: tuple[Value | Run, ...]
    is_list: bool = False
    fields: tuple[str, ...] = ()

    @staticmethod
    def of_shape(shape: Shape) -> "Items":
        return Items(tuple(size if isinstance(size, Run) else Integer(size) for size in shape))

    def as_shape(self) -> Shape:
        return tuple(
            item if isinstance(item, Run) else item.size if isinstance(item, Integer) else None
            for item in self.values
        )

    def each(self) -> list[Value] | None:
        """The items, if their number is known."""
        values = [item for item in self.values if not isinstance(item, Run)]
        return values if len(values) == len(self.values) else None


@dataclass(frozen=True)
class Holder(Known):
    """A sequence, iterator or awaitable of values that are all alike."""

    item: Value


NONE = Constant(None)


def either(a: Value, b: Value) -> Value:
    """What holds of a value that is one of two."""
    match a, b:
        case _ if a == b:
            return a
        case ArrayValue() as a, ArrayValue() as b:
            dtype = dtypes.of(*a.dtype, *b.dtype)
            return ArrayValue(shared_library(a, b), dtype, shapes.either(a.shape, b.shape))
        case (other, Constant(None)) | (Constant(None), other):
            # Code that goes on to use an optional object has ruled None out, or mypy objects.
            # But as an axis, an index or a dtype, None has a meaning.
            return (
                None
                if isinstance(other, Integer | Items | Constant | Slice | DTypeValue)
                else other
            )
        case Integer(), Integer():
            return Integer()
        case Items() as a, Items() as b:
            left, right = a.each(), b.each()
            if left is not None and right is not None and len(left) == len(right):
                return Items(tuple(map(either, left, right)), a.is_list or b.is_list)
    return None


def shared_library(*arrays: ArrayValue) -> Library:
    libraries = {array.library for array in arrays}
    if len(libraries) == 1:
        return libraries.pop()
    return Library.FOREIGN if Library.FOREIGN in libraries else Library.PORTABLE


def as_dtype(value: Value) -> DTypes | None:
    """The dtype of an array or of a Python number."""
    match value:
        case ArrayValue(dtype=dtype) | Number(dtype):
            return dtype
        case Integer():
            return dtypes.INTEGER
        case Constant(bool()):
            return dtypes.BOOL
    return None


def as_int(value: Value | Run) -> int | None:
    return value.size if isinstance(value, Integer) and isinstance(value.size, int) else None


def axis_names(*values: Value | Run) -> set[str]:
    arrays = [value for value in values if isinstance(value, ArrayValue)]
    return {name for array in arrays for size in array.shape for name in names_in(size)}


def as_element(part: Value) -> Value:
    """What indexing gives: one element of a NumPy array of objects or records may be anything."""
    return None if part == ArrayValue(Library.NUMPY, ANY_DTYPE, ()) else part


def item_of(value: Value) -> Value:
    """What iterating over `value` gives."""
    match value:
        case Holder(item):
            return item
        case ArrayValue(library, dtype, (first, *rest)) if library is not Library.FOREIGN:
            shape = ANY_SHAPE if isinstance(first, Run) else tuple(rest)
            return as_element(ArrayValue(library, dtype, shape))
        case Items() if items := value.each():
            return reduce(either, items)
    return None
