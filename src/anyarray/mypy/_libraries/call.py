"""One call of a library's function or method, and ways to read its arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from anyarray._contract import markers
from anyarray.mypy._rules import dtypes
from anyarray.mypy._rules.dtypes import ANY_DTYPE, DTypes
from anyarray.mypy._rules.shapes import ANY_SHAPE, Run, Shape
from anyarray.mypy._values import (
    NONE,
    ArrayValue,
    Constant,
    DTypeValue,
    Integer,
    Items,
    Library,
    Value,
    as_dtype,
    as_int,
)


class Unsure(Exception):
    """An argument is unknown, and so the result is."""


@dataclass(frozen=True)
class Call:
    """A method's array comes first in `positional`. A run there is a `*args` of unknown length."""

    library: Library
    positional: tuple[Value | Run, ...]
    keywords: Mapping[str, Value] = field(default_factory=dict)
    more_keywords: bool = False

    def get(self, position: int | None, *names: str) -> Value:
        """An argument; one that was left out reads as the constant None."""
        for name in names:
            if name in self.keywords:
                return self.keywords[name]
        if position is not None:
            for place, value in enumerate(self.positional[: position + 1]):
                if isinstance(value, Run):
                    return None
                if place == position:
                    return value
        return None if self.more_keywords else NONE

    def array(self, position: int = 0) -> ArrayValue:
        value = self.get(position, *(["input"] if position == 0 else []))
        return self.as_array(None if value == NONE else value)

    def as_array(self, value: Value) -> ArrayValue:
        """What this call's library makes of an operand."""
        if isinstance(value, ArrayValue) and value.library is not Library.FOREIGN:
            narrowed = self.library is Library.JAX is not value.library
            return ArrayValue(value.library, ANY_DTYPE, value.shape) if narrowed else value
        if value is None:
            return ArrayValue(self.library)
        if not isinstance(value, ArrayValue) and (dtype := as_dtype(value)):
            return ArrayValue(self.library, dtype, ())
        raise Unsure

    def axes(self, position: int | None, *names: str) -> list[int] | None:
        """One axis or several, or None where they were left out."""
        value = self.get(position, *(names or ("axis", "dim")))
        return None if value == NONE else integers(value)

    def axis(self, position: int | None, *names: str, default: int | None = None) -> int:
        value = self.get(position, *(names or ("axis", "dim")))
        if (axis := default if value == NONE else as_int(value)) is None:
            raise Unsure
        return axis

    def flag(self, position: int | None, *names: str) -> bool:
        value = self.get(position, *names)
        if not isinstance(value, Constant):
            raise Unsure
        return bool(value.value)

    def spread(self, position: int, *names: str) -> Value:
        """A sequence that PyTorch's functions and NumPy's methods also take item by item."""
        rest = self.positional[position:]
        if len(rest) > 1 and not isinstance(rest[0], Items):
            return Items(rest)
        return Items(rest) if rest and isinstance(rest[0], Run) else self.get(position, *names)

    def dtype(self, position: int | None, default: DTypes) -> DTypes:
        """What a `dtype` argument asks for."""
        value = self.get(position, "dtype")
        if value == NONE:
            return default
        if isinstance(value, Items):
            raise Unsure  # `(np.float32, 2)` adds an axis.
        if isinstance(value, Constant) and (marker := _SPELLED.get(str(value.value).lstrip("<>="))):
            value = DTypeValue(dtypes.of(marker))
        if not isinstance(value, DTypeValue):
            return ANY_DTYPE
        if self.library is Library.JAX:
            return value.dtype | {_WITHOUT_X64[d] for d in value.dtype if d in _WITHOUT_X64}
        return value.dtype

    def result(self, dtype: DTypes, shape: Shape) -> ArrayValue:
        return ArrayValue(self.library, dtypes.of(*dtype), shape)


Operation: TypeAlias = Callable[[Call], Value]

_SPELLED = markers.MEMBERS | {
    f"{name[0]}{bits // 8}": markers.MEMBERS[f"{name}{bits}"]
    for name in ("int", "uint", "float", "complex")
    for bits in (8, 16, 32, 64, 128)
    if f"{name}{bits}" in markers.MEMBERS
}
"""Dtypes by their strings: `"float32"`, and NumPy's `"f4"`."""

_WITHOUT_X64: dict[type[markers.Marker], type[markers.Marker]] = {
    markers.Float64: markers.Float32,
    markers.Int64: markers.Int32,
    markers.UInt64: markers.UInt32,
    markers.Complex128: markers.Complex64,
}


def integers(value: Value) -> list[int]:
    items = value.values if isinstance(value, Items) else (value,)
    numbers = [number for item in items if (number := as_int(item)) is not None]
    if not numbers or len(numbers) < len(items):
        raise Unsure
    return numbers


def sizes(value: Value) -> Shape:
    """What a `shape` argument asks for."""
    if isinstance(value, Integer):
        return (value.size,)
    return value.as_shape() if isinstance(value, Items) else ANY_SHAPE
