"""One call of a library's function or method, and ways to read its arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias, cast

from anyarray._contract import markers
from anyarray._static.rules import combining, dtypes, rearranging
from anyarray._static.rules.dtypes import ANY_DTYPE, DTypes
from anyarray._static.rules.shapes import ANY_SHAPE, Run, Shape
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.journal import Journal
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Constant, Maybe, Value
from anyarray._static.values.data import ArrayValue, DTypeValue, Integer, Items, Library, Many
from anyarray._static.values.objects import Reference


class Unsure(Exception):
    """An argument is unknown, and so the result is."""


class Engine(Protocol):
    """What a rule may ask of the code that follows the program."""

    journal: Journal

    def invoke(self, function: Value, /, *positional: Value | Run, **keywords: Value) -> Value: ...
    def apply(self, function: Value, arguments: "Arguments") -> Value: ...
    def attribute(self, owner: Value, name: str) -> Value: ...
    def set_attribute(self, owner: Value, name: str | None, value: Value) -> None: ...
    def operate(self, symbol: str, a: Value, b: Value) -> Value: ...
    def iterate(self, value: Value) -> Items | Many | None: ...
    def for_any_round(self, body: Callable[[], Value]) -> Value: ...


@dataclass(slots=True)
class Arguments:
    """A method's object comes first in `positional`. A run there is a `*args` of unknown length."""

    positional: tuple[Value | Run, ...] = ()
    keywords: Mapping[str, Value] = field(default_factory=dict)
    more_keywords: bool = False
    """Whether there is a `**kwargs` with unknown keys."""
    spread: Many | None = None
    """What the run stands for."""

    def values(self) -> list[Value]:
        """Every argument that is written out."""
        return [x for x in (*self.positional, *self.keywords.values()) if not isinstance(x, Run)]


@dataclass(slots=True)
class Call:
    """A call of the function that its library calls `name`."""

    engine: Engine
    library: Library
    name: str
    arguments: Arguments
    is_method: bool = False

    @property
    def count(self) -> int:
        """The number of positional arguments."""
        if Run in map(type, self.arguments.positional):
            raise Unsure
        return len(self.arguments.positional)

    @property
    def is_torch(self) -> bool:
        """Whether PyTorch's conventions hold."""
        return self.library is Library.TORCH

    @property
    def may_be_torch(self) -> bool:
        """Whether PyTorch's conventions may hold."""
        return self.library in (Library.TORCH, Library.PORTABLE)

    def raw(self, position: int | None, *names: str) -> Value:
        """An argument as it was passed. One that was left out reads as the constant None."""
        keywords = self.arguments.keywords
        for name in names:
            if name in keywords:
                return keywords[name]
        if position is not None:
            so_far = self.arguments.positional[: position + 1]
            if Run in map(type, so_far):
                return None
            if position < len(so_far):
                return cast("Value", so_far[position])
        return None if self.arguments.more_keywords else NONE

    def get(self, position: int | None, *names: str) -> Value:
        """An argument, with a list as its items."""
        value = self.raw(position, *names)
        if isinstance(value, Maybe) and not isinstance(value.value, ArrayValue):
            return None  # As an axis or a dtype, None has a meaning.
        return None if data.is_unknown(value) else data.content_of(value)

    def has(self, position: int | None, *names: str) -> bool:
        """Whether an argument is given, and is not None."""
        value = self.raw(position, *names)
        if data.is_unknown(value) or isinstance(value, Maybe):
            raise Unsure
        return value != NONE

    def is_given(self, position: int | None, *names: str) -> bool:
        """Whether an argument is written out, if only as None."""
        if any(name in self.arguments.keywords for name in names):
            return True
        if self.arguments.more_keywords:
            raise Unsure
        return position is not None and position < self.count

    def without(self, *names: str) -> None:
        """Give up on a call with any of these options, which change the result's shape."""
        if any(self.raw(None, name) != NONE for name in names):
            raise Unsure

    def array(self, position: int | None = 0, *names: str) -> ArrayValue:
        """An argument that is an array, or that the library makes into one."""
        value = self.get(position, *(names or (_FIRST if position == 0 else _SECOND)))
        return self.as_array(None if value == NONE else value)

    def optional_array(self, position: int | None, *names: str) -> ArrayValue | None:
        """An argument that is known to be an array."""
        value = self.get(position, *names)
        return value if isinstance(value, ArrayValue) else None

    def arrays(self, value: Value) -> tuple[list[ArrayValue], Size]:
        """A sequence of arrays and its length. One array may stand for all."""
        sequence = self.engine.iterate(value)
        if isinstance(sequence, Items) and (items := sequence.each()):
            return [self.as_array(item) for item in items], len(items)
        if not isinstance(sequence, Many) or sequence.length == 0:
            raise Unsure
        return [self.as_array(sequence.item)], sequence.length

    def as_array(self, value: Value) -> ArrayValue:
        """What this call's library makes of an operand."""
        value = data.content_of(value)
        if isinstance(value, ArrayValue) and value.library is not Library.FOREIGN:
            may_narrow = self.library is Library.JAX and value.library is not Library.JAX
            return ArrayValue(value.library, ANY_DTYPE, value.shape) if may_narrow else value
        if data.is_unknown(value):
            return ArrayValue(self.library)
        if isinstance(value, Items | Many):
            if value == Items(()):
                return ArrayValue(self.library, ANY_DTYPE, (0,))
            parts, count = self.arrays(value)
            kinds = {part.dtype for part in parts}
            items = data.listed(value) or [data.as_many(value).item]
            if self.is_torch and any(map(_may_be_tensor, items)):
                # In a list, PyTorch reads a tensor of one element as a number.
                are_scalars = all(part.shape == () for part in parts)
                shape: Shape = (count,) if are_scalars else (count, Run())
            else:
                shape = combining.stack([part.shape for part in parts], 0, count)
            return ArrayValue(self.library, kinds.pop() if len(kinds) == 1 else ANY_DTYPE, shape)
        if not isinstance(value, ArrayValue) and (dtype := data.as_dtype(value)):
            return ArrayValue(self.library, dtype, ())
        raise Unsure

    def axes(self, position: int | None, *names: str) -> list[int] | None:
        """One axis or several, or None where they were left out."""
        value = self.get(position, *(names or ("axis", "dim")))
        return None if value == NONE else integers(value)

    def axis(self, position: int | None, *names: str, default: int | None = None) -> int:
        """An integer that has to be known."""
        value = self.get(position, *(names or ("axis", "dim")))
        if (axis := default if value == NONE else data.as_int(value)) is None:
            raise Unsure
        return axis

    def along(self, shape: Shape, position: int) -> tuple[Shape, int]:
        """A shape and an axis of it. Without an axis, the array is flattened first."""
        if self.has(position, "axis", "dim"):
            return shape, self.axis(position)
        return rearranging.flatten(shape), 0

    def size(self, position: int | None, *names: str, default: Size = None) -> Size:
        """An argument that can only be an integer."""
        value = self.raw(position, *names)
        return default if value == NONE else None if type(value) is Maybe else data.as_size(value)

    def shape(self, position: int | None, *names: str, spread: bool = False) -> Shape:
        """A `shape` argument. PyTorch's functions and NumPy's methods also take it `spread`."""
        rest = self.arguments.positional[position:] if spread else ()
        if rest and (len(rest) > 1 or isinstance(rest[0], Run)):
            return Items(rest).as_shape()
        return sizes(self.get(position, *(names or ("shape", "size"))))

    def flag(self, position: int | None, *names: str, default: bool = False) -> bool:
        """A bool that has to be known."""
        return bool(self.option(position, *names, default=default))

    def option(self, position: int | None, *names: str, default: object = None) -> object:
        """A string, a bool or an integer that has to be known."""
        value = self.get(position, *names)
        if isinstance(value, Constant):
            return default if value == NONE else value.value
        return self.axis(position, *names)

    def dtype(self, position: int | None, default: DTypes) -> DTypes:
        """What a `dtype` argument asks for."""
        value = self.get(position, "dtype")
        if value == NONE:
            return default
        if isinstance(value, Items):
            raise Unsure  # `(np.float32, 2)` adds an axis.
        dtype = named_dtype(value) or ANY_DTYPE
        if self.library is Library.JAX:
            return dtype | {_WITHOUT_X64[d] for d in dtype if d in _WITHOUT_X64}
        return dtype

    def result(self, dtype: DTypes, shape: Shape) -> ArrayValue:
        """An array of this call's library. Its dtype may be one that a keyword has asked for."""
        if "dtype" in (keywords := self.arguments.keywords):
            dtype |= self.dtype(None, dtype)
        if keywords.get("out", NONE) != NONE:
            dtype = ANY_DTYPE
        return ArrayValue(self.library, dtypes.of(*dtype), shape)

    def reshaped(self, rule: Callable[[Shape], Shape]) -> ArrayValue:
        """The first argument, with the shape that `rule` makes of its own."""
        x = self.array()
        return self.result(x.dtype, rule(x.shape))


Operation: TypeAlias = Callable[[Call], Value]

_FIRST = ("input", "a", "x", "x1", "array", "tensor", "arr", "ary", "m", "A")
_SECOND = ("other", "b", "y", "x2")
_SPELLED = markers.MEMBERS | {
    f"{name[0]}{bits // 8}": markers.MEMBERS[f"{name}{bits}"]
    for name in ("int", "uint", "float", "complex")
    for bits in (8, 16, 32, 64, 128)
    if f"{name}{bits}" in markers.MEMBERS
}
"""Dtypes by their strings: `"float32"`, and NumPy's `"f4"`."""
_ATTRIBUTES = markers.MEMBERS | {
    "bool_": markers.Bool,
    "half": markers.Float16,
    "single": markers.Float32,
    "float": markers.Float32,
    "double": markers.Float64,
    "short": markers.Int16,
    "int": markers.Int32,
    "long": markers.SignedInteger,  # NumPy's is C's.
    "intp": markers.SignedInteger,
    "cfloat": markers.Complex64,
    "cdouble": markers.Complex128,
}
"""The dtypes that the libraries' modules name."""
_BUILTIN = {
    "builtins.int": markers.SignedInteger,
    "builtins.float": markers.Float64,
    "builtins.complex": markers.Complex128,
}
_WITHOUT_X64: dict[type[markers.Marker], type[markers.Marker]] = {
    markers.Float64: markers.Float32,
    markers.Int64: markers.Int32,
    markers.UInt64: markers.UInt32,
    markers.Complex128: markers.Complex64,
}


def _may_be_tensor(value: Value) -> bool:
    return isinstance(value, ArrayValue) and value.library is not Library.NUMPY


def named_dtype(value: Value) -> DTypes | None:
    """The dtype that a value such as `np.float32`, `"f4"` or `x.dtype` stands for."""
    marker = None
    match value:
        case DTypeValue(dtype):
            return dtype
        case Constant(str(text)):
            marker = _SPELLED.get(text.lstrip("<>="))
        case Reference(name):
            marker = _BUILTIN.get(name) or _ATTRIBUTES.get(name.rpartition(".")[2])
    return dtypes.of(marker) if marker else None


def integers(value: Value) -> list[int]:
    """One integer or several, which have to be known."""
    items = value.values if isinstance(value, Items) else (value,)
    numbers = [number for item in items if (number := data.as_int(item)) is not None]
    if not numbers or len(numbers) < len(items):
        raise Unsure
    return numbers


def sizes(value: Value) -> Shape:
    """One size or several."""
    value = data.content_of(value)
    if isinstance(value, Integer):
        return (value.size,)
    if isinstance(value, Many) and (items := data.listed(value)) is not None:
        value = Items(tuple(items))
    return value.as_shape() if isinstance(value, Items) else ANY_SHAPE


def per_axis(value: Value, count: int, default: Size = None) -> tuple[Size, ...]:
    """An option that is one integer for all of `count` axes, or one for each."""
    if value == NONE:
        return (default,) * count
    given = [None if isinstance(size, Run) else size for size in sizes(value)]
    if isinstance(value, data.Opaque) and count == 1:
        return (value.size,)
    return tuple(
        given if len(given) == count else given * count if len(given) == 1 else [None] * count
    )
