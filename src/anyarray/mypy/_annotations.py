"""Read mypy's types: as the values that they promise, and as patterns that values must match."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce

from mypy.erasetype import erase_typevars
from mypy.types import (
    FunctionLike,
    Instance,
    LiteralType,
    NoneType,
    ProperType,
    TupleType,
    Type,
    TypeAliasType,
    TypeVarId,
    TypeVarTupleType,
    TypeVarType,
    UnionType,
    UnpackType,
    flatten_nested_tuples,
    get_proper_type,
)

from anyarray._contract import markers
from anyarray.mypy._names import ARRAY, ARRAY_CLASSES, TYPED
from anyarray.mypy._rules import dtypes
from anyarray.mypy._rules.axes import Axis, named
from anyarray.mypy._rules.conflicts import Conflict
from anyarray.mypy._rules.dtypes import ANY_DTYPE, DTypes
from anyarray.mypy._rules.shapes import Entry, Run
from anyarray.mypy._rules.unify import Bindings, Pattern, RunSlot, Slot
from anyarray.mypy._values import (
    NONE,
    ArrayValue,
    Constant,
    Holder,
    Integer,
    Items,
    Known,
    Library,
    Number,
    Value,
    either,
    item_of,
)

NUMBERS: dict[str, Value] = {
    "builtins.int": Integer(),
    "builtins.bool": Number(dtypes.BOOL),
    "builtins.float": Number(dtypes.FLOATING),
    "builtins.complex": Number(dtypes.COMPLEX),
}
_HOLDERS = {
    "builtins.list",
    "builtins.tuple",
    "builtins.range",
    "typing.Sequence",
    "typing.Iterable",
    "typing.Iterator",
    "typing.Generator",
    "typing.AsyncIterator",
    "typing.AsyncGenerator",
    "typing.Awaitable",
    "typing.Coroutine",
}


@dataclass(frozen=True)
class Object(Known):
    """An instance of any other class. It matters for its annotated attributes and methods."""

    type: Instance


@dataclass(frozen=True)
class Function(Known):
    """A callable with a signature. `skipped` parameters are taken by its object or class."""

    type: FunctionLike
    skipped: int = 0


@dataclass(frozen=True)
class _ArrayAnnotation:
    cls: ProperType
    dtype: DTypes
    dtype_name: str | None
    pattern: Pattern


class Reader:
    """Reads the types of one signature, whose own type `variables` are bound by matching."""

    def __init__(self, variables: Collection[TypeVarId] = (), *, arrays: bool = True) -> None:
        """Without `arrays`, dtypes and axes read as unknown: an inferred type promises nothing."""
        self.bindings = Bindings()
        self._variables = set(variables)
        self._libraries: dict[TypeVarId, Library] = {}
        self._arrays = arrays

    def value(self, declared: Type | None) -> Value:
        if declared is None:
            return None
        if array := self._array(declared := _unalias(declared)):
            library = self._library(array.cls) or Library.FOREIGN
            if not self._arrays:
                return ArrayValue(library)
            dtype = self.bindings.dtype(array.dtype, array.dtype_name)
            return ArrayValue(library, dtype, self.bindings.shape(array.pattern))
        if isinstance(declared, TypeAliasType):  # It is recursive.
            return None
        proper = get_proper_type(declared)
        if known := self._library(proper):
            return ArrayValue(known)
        if (size := self._size(proper)) is not None:
            return Integer(self.bindings.size(size))
        match proper:
            case NoneType():
                return NONE
            case LiteralType(value=bool() | str() as constant) if not proper.is_enum_literal():
                return Constant(constant)
            case UnionType(items=[_, *_] as options):
                return reduce(either, map(self.value, options))
            case TupleType() if proper.partial_fallback.type.is_named_tuple:
                names = proper.partial_fallback.type.metadata.get("namedtuple", {}).get(
                    "fields", ()
                )
                return Items(tuple(map(self.value, proper.items)), fields=tuple(names))
            case TupleType():
                return Items(tuple(map(self._item, flatten_nested_tuples(proper.items))))
            case TypeVarType() if proper.id not in self._variables:
                return self.value(proper.upper_bound) if proper.id.is_self() else None
            case FunctionLike() if self._arrays and not (proper.is_type_obj() or self._variables):
                return Function(proper)
            case Instance():
                return self._instance(proper)
        return None

    def match(self, declared: Type, value: Value, place: str) -> None:
        """Raise a `Conflict` if `value` cannot be what is declared."""
        if array := self._array(declared := _unalias(declared)):
            if isinstance(value, ArrayValue):
                self._note_library(array.cls, value)
                try:
                    self.bindings.match_dtype(array.dtype, array.dtype_name, value.dtype, place)
                    self.bindings.match_shape(array.pattern, value.shape, place)
                except Conflict as conflict:
                    raise type(conflict)(f"{conflict}; got {value}") from None
            return
        if value is None or isinstance(declared, TypeAliasType):
            return
        match proper := get_proper_type(declared), value:
            case UnionType() as union, _:
                self._match_any(union, value, place)
            case _, ArrayValue() as array_value:
                self._note_library(proper, array_value)
            case _, Integer(size) if isinstance(slot := self._size(proper), Slot):
                # An integer only lends its size: `@checked` does not compare it.
                self.bindings.sizes.setdefault(slot.name, (size, place))
            case TupleType(items=types), Items() as items if len(types) == len(items.each() or ()):
                if not any(isinstance(item, UnpackType) for item in types):
                    for number, item in enumerate(items.each() or ()):
                        self.match(types[number], item, f"{place} item {number}")
            case Instance() as holder, Items(values) if held := _held(holder):
                for number, entry in enumerate(values):
                    if not isinstance(entry, Run):
                        self.match(held, entry, f"{place} item {number}")
            case Instance() as holder, Holder() if held := _held(holder):
                self.match(held, item_of(value), f"an item of {place}")

    def _match_any(self, union: UnionType, value: Value, place: str) -> None:
        options = [item for item in union.items if not isinstance(get_proper_type(item), NoneType)]
        if len(options) == 1:
            return self.match(options[0], value, place)
        # Which option holds may depend on what is unknown, so none of them binds a name.
        conflicts, before = [], self.bindings
        for option in options:
            expected = Reader().value(option)
            if isinstance(value, ArrayValue) and isinstance(expected, Integer | Number | Constant):
                continue
            self.bindings = before.copy()
            try:
                return self.match(option, value, place)
            except Conflict as conflict:
                conflicts.append(conflict)
            finally:
                self.bindings = before
        if conflicts:
            raise conflicts[0]
        return None

    def _item(self, declared: Type) -> Value | Run:
        return Run() if isinstance(declared, UnpackType) else self.value(declared)

    def _instance(self, instance: Instance) -> Value:
        if instance.type.fullname in NUMBERS:
            return NUMBERS[instance.type.fullname]
        if instance.type.has_base("numpy.number"):
            return ArrayValue(Library.NUMPY, shape=())
        if held := _held(instance):
            return Holder(self.value(held))
        # The signature's variables mean nothing outside it.
        erased = get_proper_type(erase_typevars(instance, self._variables))
        return Object(erased if isinstance(erased, Instance) else instance)

    def _array(self, declared: Type) -> _ArrayAnnotation | None:
        if isinstance(declared, TypeAliasType):
            if declared.alias is None or declared.alias.fullname != TYPED or not declared.args:
                return None
            cls, arguments = get_proper_type(declared.args[0]), declared.args[1:]
        elif (
            isinstance(proper := get_proper_type(declared), Instance)
            and proper.type.fullname == ARRAY
        ):
            cls, arguments = proper, list(proper.args)
        else:
            return None
        if not arguments:
            return None
        dtype, name = get_proper_type(arguments[0]), None
        if isinstance(dtype, TypeVarType) and dtype.id in self._variables:
            name = dtype.name
        pattern = tuple(map(self._entry, flatten_nested_tuples(arguments[1:])))
        return _ArrayAnnotation(cls, _dtypes(dtype), name, pattern)

    def _entry(self, declared: Type) -> Entry | Slot | RunSlot:
        if isinstance(declared, UnpackType):
            if not isinstance(run := get_proper_type(declared.type), TypeVarTupleType):
                return Run()
            return RunSlot(_short(run)) if run.id in self._variables else Run(_short(run))
        if isinstance(axis := get_proper_type(declared), TypeVarType):
            return self._variable(axis)
        return self._size(axis)

    def _size(self, declared: ProperType) -> Axis | Slot:
        """The axis that the type of an integer names."""
        match declared:
            case LiteralType(value=int(number)) if not isinstance(number, bool):
                return number
            case Instance() if declared.type.is_newtype and declared.type.has_base("builtins.int"):
                return Slot(declared.type.name, nominal=True)
            case TypeVarType() if self.value(declared.upper_bound) == Integer():
                return self._variable(declared)
        return None

    def _variable(self, axis: TypeVarType) -> Axis | Slot:
        return Slot(_short(axis)) if axis.id in self._variables else named(_short(axis))

    def _library(self, cls: ProperType) -> Library | None:
        if isinstance(cls, TypeVarType):
            bound = self._library(get_proper_type(cls.upper_bound))
            return bound and self._libraries.get(cls.id, bound)
        if isinstance(cls, Instance) and cls.type.fullname in ARRAY_CLASSES:
            return ARRAY_CLASSES[cls.type.fullname]
        if isinstance(cls, UnionType):
            libraries = {self._library(get_proper_type(item)) for item in cls.items}
            return None if None in libraries else Library.PORTABLE
        return None

    def _note_library(self, cls: ProperType, value: ArrayValue) -> None:
        if isinstance(cls, TypeVarType) and cls.id in self._variables:
            self._libraries.setdefault(cls.id, value.library)


def _unalias(declared: Type) -> Type:
    """Expand aliases, up to `Typed`: it is one too, and expanding it would lose its arguments."""
    while (
        isinstance(declared, TypeAliasType)
        and declared.alias is not None
        and declared.alias.fullname != TYPED
        and not declared.is_recursive
    ):
        declared = declared._expand_once()
    return declared


def _short(variable: TypeVarType | TypeVarTupleType) -> str:
    return variable.name.rpartition(".")[2]  # One used as `module.B` has that for its name.


def _held(instance: Instance) -> Type | None:
    if instance.type.fullname not in _HOLDERS:
        return None
    if instance.type.fullname == "typing.Coroutine":
        return instance.args[-1]
    return instance.args[0] if instance.args else instance.type.bases[0].args[0]


def _dtypes(declared: ProperType) -> DTypes:
    match declared:
        case Instance() if declared.type.module_name == markers.__name__:
            return dtypes.of(getattr(markers, declared.type.name))
        case UnionType(items=items) | TypeVarType(values=[_, *_] as items):
            return dtypes.of(*(d for item in items for d in _dtypes(get_proper_type(item))))
        case TypeVarType():
            return _dtypes(get_proper_type(declared.upper_bound))
    return ANY_DTYPE
