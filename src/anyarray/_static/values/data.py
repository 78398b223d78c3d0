"""Arrays, numbers and containers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import reduce

from anyarray._static.rules import dtypes, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE, DTypes
from anyarray._static.rules.shapes import ANY_SHAPE, Run, Shape
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Kind, Place, Size, Symbol
from anyarray._static.sizes.facts import CURRENT, resolved
from anyarray._static.sizes.journal import Journal
from anyarray._static.values.base import Constant, Known, Store, Value, either, present

LONGEST = 64
"""The most items that are followed one by one."""


class Library(Enum):
    """Whose meaning an operation's name has."""

    NUMPY = "NumPy, CuPy, Dask or the native array"
    JAX = "JAX"
    TORCH = "PyTorch"
    PORTABLE = "any of those: `Array` or `ArrayT`"
    FOREIGN = "a class whose operations may mean anything, such as `np.matrix`"

    __hash__ = object.__hash__  # Enum's own is slow, and this is part of every rule's key.


@dataclass(slots=True)
class ArrayValue(Known):
    """An array."""

    library: Library
    dtype: DTypes = ANY_DTYPE
    shape: Shape = ANY_SHAPE

    def __str__(self) -> str:
        return dtypes.spell(self.dtype) + shapes.spell(self.shape)

    def join(self, other: ArrayValue) -> Value:
        dtype, shape = dtypes.of(*self.dtype, *other.dtype), shapes.either(self.shape, other.shape)
        return ArrayValue(shared_library(self, other), dtype, shape)


@dataclass(slots=True)
class Integer(Known):
    """A Python int."""

    size: Size = None

    def join(self, other: Integer) -> Value:
        return self if resolved(self.size) == resolved(other.size) else Integer()

    def widened(self) -> Value:
        return Number(dtypes.INTEGER)


@dataclass(slots=True)
class Number(Known):
    """A Python float, complex or bool."""

    dtype: DTypes
    value: float | None = None

    def join(self, other: Number) -> Value:
        return Number(dtypes.of(*self.dtype, *other.dtype))


class Opaque(Known):
    """Something unknown that has a name, so that as a size it is the same at each use."""

    __slots__ = ("_origin", "_owner", "_size", "attributes", "label")

    def __init__(
        self, label: str, origin: Place | None = None, size: Size = None, owner: int = 0
    ) -> None:
        self.label, self._origin, self._size, self._owner = label, origin, size, owner
        self.attributes = Store()

    @property
    def size(self) -> Size:
        """Its value, should it be an integer."""
        if self._size is None:
            symbol = Symbol(self.label, Kind.VARIABLE, self._owner or CURRENT.get().new_owner())
            self._size = algebra.of(symbol, self._origin)
        return self._size

    def attribute(self, name: str) -> Value:
        """An attribute, which is as unknown until the code sets it."""
        if name not in self.attributes:
            self.attributes[name] = Opaque(f"{self.label}.{name}", self._origin)
        value: Value = self.attributes[name]
        return value


@dataclass(slots=True)
class Slice(Known):
    """Start, stop and step."""

    parts: tuple[Value, Value, Value]


@dataclass(slots=True)
class DTypeValue(Known):
    """A dtype."""

    dtype: DTypes


@dataclass(slots=True)
class Many(Known):
    """A sequence or an iterator whose items are all alike."""

    item: Value
    length: Size = None
    are_pieces: bool = field(default=False, compare=False)
    """Whether they were cut from one array, so that their number is a matter of shapes."""

    def join(self, other: Many) -> Value:
        if 0 in (self.length, other.length):
            return Many(other.item if self.length == 0 else self.item)
        length = self.length if self.length == other.length else None
        return Many(either(self.item, other.item), length)


@dataclass(slots=True)
class Items(Known):
    """A tuple, item by item. A run stands for any number of items, as in a shape."""

    values: tuple[Value | Run, ...]
    fields: tuple[str, ...] = ()
    cls: Value = None
    """The class of a NamedTuple."""
    is_shape: bool = field(default=False, compare=False)
    """Whether it is an array's shape, so that a wrong index into it is a finding."""
    are_pieces: bool = field(default=False, compare=False)
    weight: int = field(default=1, compare=False)
    """How many values are written inside it, at any depth."""

    @staticmethod
    def of_shape(shape: Shape) -> Items:
        """The value of `x.shape`."""
        sizes = (size if isinstance(size, Run) else Integer(size) for size in shape)
        return Items(tuple(sizes), is_shape=True)

    @staticmethod
    def of_sizes(sizes: Iterable[Size]) -> Items:
        """A tuple of integers."""
        return Items(tuple(map(Integer, sizes)))

    def as_shape(self) -> Shape:
        """The items, as the sizes of a shape."""
        return tuple(item if isinstance(item, Run) else as_size(item) for item in self.values)

    def each(self) -> list[Value] | None:
        """The items, if their number is known."""
        values = [item for item in self.values if not isinstance(item, Run)]
        return values if len(values) == len(self.values) else None

    def join(self, other: Items) -> Value:
        left, right = self.each(), other.each()
        if left is None or right is None or len(left) != len(right):
            return self.widened().join(other.widened())
        joined = tuple(map(either, left, right))
        return replace(self, values=joined) if self.fields == other.fields else Items(joined)

    def widened(self) -> Many:
        items = self.each()
        return Many(None) if items is None else Many(any_of(items), len(items))


@dataclass(slots=True)
class Entries(Known):
    """A mapping whose keys are all known strings or integers."""

    values: dict[str | int, Value]

    def join(self, other: Entries) -> Value:
        if self.values.keys() != other.values.keys():
            return None
        return Entries({key: either(mine, other.values[key]) for key, mine in self.values.items()})


@dataclass(slots=True)
class Keyed(Known):
    """A mapping whose values are all alike."""

    item: Value


class Mutable(Known):
    """A list or a dict. Its content lies in a store, so that every alias sees a change."""

    __slots__ = ("is_list", "sources", "store")

    def __init__(self, content: Value, *, is_list: bool = True) -> None:
        self.store, self.is_list = Store(), is_list
        self.store["content"] = content
        self.sources: tuple[Mutable, ...] = ()
        """The containers that it may really be, if it is a join of those."""

    def join(self, other: Mutable) -> Value:
        if self.is_list != other.is_list:
            return None
        joined = Mutable(either(content_of(self), content_of(other)), is_list=self.is_list)
        joined.sources = tuple(dict.fromkeys([self, other, *self.sources, *other.sources]))[
            -LONGEST:
        ]
        return joined

    def replace_content(self, content: Value, journal: Journal) -> None:
        """Follow a change. Of the containers that this may be, any may have changed."""
        journal.set(self.store, "content", content)
        for source in self.sources:
            journal.set(source.store, "content", None)

    def widened(self) -> Value:
        return content_of(self)


def content_of(value: Value) -> Value:
    """What a list or a dict holds now. Any other value is its own content."""
    value = present(value)
    return value.store["content"] if type(value) is Mutable else value


def is_empty(value: Value) -> bool:
    """Whether a value is a container that is known to hold nothing."""
    return content_of(value) in (Items(()), Entries({}))


def is_unknown(value: Value) -> bool:
    """Whether nothing is known of a value's class."""
    return value is None or type(value) is Opaque


def any_of(values: Iterable[Value]) -> Value:
    """What holds of each of some values."""
    first, *others = [*values] or [None]
    return reduce(either, others, first)


def shared_library(*arrays: ArrayValue) -> Library:
    """The library of a result that may come from any of these arrays."""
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


def as_size(value: Value) -> Size:
    """A value that stands where only an integer can."""
    value = present(value)
    return value.size if isinstance(value, Integer | Opaque) else None


def as_int(value: Value | Run) -> int | None:
    """The number, of an integer that is known."""
    return size if isinstance(value, Integer) and isinstance(size := value.size, int) else None


def as_key(value: Value) -> str | int | None:
    """A value as a key of `Entries`."""
    match value:
        case Constant(str(text)):
            return text
    return as_int(value)


def as_element(part: ArrayValue) -> Value:
    """What indexing gives: one element of a NumPy array of objects or records may be anything."""
    return None if part == ArrayValue(Library.NUMPY, ANY_DTYPE, ()) else part


def as_sequence(value: Value) -> Items | Many | None:
    """What iterating over a container or an array gives."""
    match value := content_of(value):
        case Items() | Many():
            return value
        case Entries(values):
            return Items(tuple(Integer(k) if isinstance(k, int) else Constant(k) for k in values))
        case ArrayValue(library, dtype, (first, *rest)) if library is not Library.FOREIGN:
            if isinstance(first, Run):
                return Many(ArrayValue(library, dtype) if dtype != ANY_DTYPE else None)
            return Many(as_element(ArrayValue(library, dtype, tuple(rest))), first)
    return None


def as_many(sequence: Items | Many | None) -> Many:
    """A sequence, as its typical item and its length."""
    return sequence.widened() if isinstance(sequence, Items) else sequence or Many(None)


def listed(sequence: Items | Many | None) -> list[Value] | None:
    """The items of a sequence, if their number is known and small."""
    if isinstance(sequence, Many):
        count = resolved(sequence.length)
        return [sequence.item] * count if isinstance(count, int) and count <= LONGEST else None
    return sequence.each() if sequence else None


def chained(*sequences: Items | Many | None) -> Items | Many:
    """Several sequences, one after another."""
    match sequences:
        case [Items(only)] if len(only) <= LONGEST and Run not in map(type, only):  # as for `*args`
            return Items(only)
    parts = [Items(tuple(items)) if (items := listed(s)) is not None else s for s in sequences]
    values = [x for part in parts for x in (part.values if isinstance(part, Items) else [Run()])]
    # Sizes keep their places from either end, as in `(*lead, n)`.
    is_shape = all(isinstance(x, Integer | Opaque | Run) for x in values) and not any(
        isinstance(part, Many) and not isinstance(part.item, Integer | None) for part in parts
    )
    if len(values) <= 4 * LONGEST and (is_shape or Run() not in values):
        return Items(tuple(values))
    filled = [many for part in parts if (many := as_many(part)).length != 0]
    return Many(any_of(many.item for many in filled), algebra.total(many.length for many in filled))
