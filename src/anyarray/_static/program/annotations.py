"""Reading annotations into the specs that the run-time checks use.

Where those hold a class, these hold a `Library`, a `Class`, or the value that stood there.
"""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from anyarray._contract import markers
from anyarray._spec.dims import parse_dims
from anyarray._spec.specs import ArraySpec, Axis, Each, Fields, OneOf, Other, Record, Run, Spec
from anyarray._static.libraries.call import named_dtype
from anyarray._static.libraries.python.functions import ARRAY_CLASSES
from anyarray._static.program.sources import Source, Unreadable
from anyarray._static.rules.matching import Nominal
from anyarray._static.values.base import NONE, Constant, Value
from anyarray._static.values.data import Integer, Library
from anyarray._static.values.objects import (
    Alias,
    Applied,
    Class,
    Reference,
    Scope,
    TypeVariable,
    origin_and_arguments,
)

UNION, UNPACK = Reference("typing.Union"), Reference("typing.Unpack")
ANY = Reference("typing.Any")

_DEEPEST = 16
_TRANSPARENT = {"Final", "Required", "NotRequired", "ReadOnly", "ClassVar", "InitVar", "Awaitable"}
_SEQUENCES = {"Sequence", "Iterable", "Iterator", "Collection", "Generator", "AsyncIterator"}
_MAPPINGS = {"dict", "Dict", "Mapping", "MutableMapping", "OrderedDict"}
MARKERS = {
    name: marker
    for name, marker in vars(markers).items()
    if isinstance(marker, type) and issubclass(marker, markers.Marker)
}
JAXTYPING_DTYPES = {
    **{name: (marker,) for name, marker in MARKERS.items() if name[-1].isdigit()},
    "Shaped": (),
    "Key": (),
    "Bool": (markers.Bool,),
    "Num": (markers.Number,),
    "Real": (markers.Real,),
    "Inexact": (markers.Floating, markers.ComplexFloating),
    "Float": (markers.Floating,),
    "Complex": (markers.ComplexFloating,),
    "Integer": (markers.Integer,),
    "Int": (markers.SignedInteger,),
    "UInt": (markers.UnsignedInteger,),
}


@dataclass(frozen=True)
class Reader:
    """Reads the annotations of one scope."""

    evaluate: Callable[[ast.expr, Scope], Value]
    scope: Scope
    within: tuple[object, ...] = ()
    """The definitions being read, of which one may refer to itself."""

    def read_node(self, node: ast.expr) -> Spec:
        """What an annotation demands. Raises `AnnotationError` for a dims string it cannot read."""
        return self.read(self.evaluate(node, self.scope))

    def read(self, value: Value) -> Spec:
        """What the value of an annotation demands."""
        if len(self.within) > _DEEPEST or any(value is outer for outer in self.within):
            return Other(None)
        inner = replace(self, within=(*self.within, value))
        match value:
            case Constant(str()) | Alias() | Applied(Alias() | Applied()):
                return inner.read(self._expanded(value))
            case Applied(Reference(name), arguments, scope):
                return replace(inner, scope=scope or self.scope)._read_applied(
                    name, arguments, value
                )
            case Reference("anyarray.Array" | "anyarray.ArrayT"):
                return ArraySpec(classes=(Library.PORTABLE,))
            case Reference("jaxtyping.Scalar"):
                return ArraySpec((), classes=(Library.JAX,))
            case TypeVariable(limits=(limit,), scope=scope):
                return replace(inner, scope=scope or self.scope).read(limit)
            case Class(record="NamedTuple" | "TypedDict") | Applied(
                Class(record="NamedTuple" | "TypedDict")
            ):
                return inner._read_record(value)
        return Other(value)

    def _expanded(self, value: Value, depth: int = 0) -> Value:
        """What a quote or an alias stands for."""
        if depth > _DEEPEST:
            return None
        match value:
            case Constant(str(text)):
                try:
                    (statement,) = Source([f"({text}\n)"]).tree.body
                except (Unreadable, ValueError):
                    return None
                if isinstance(statement, ast.Expr):
                    return self.evaluate(statement.value, self.scope)
                return None
            case Alias(node, scope):
                return Applied(UNION, (self.evaluate(node, scope),), scope)
            case Applied(Alias() | Applied() as alias, arguments):
                body = self._expanded(alias, depth + 1)
                own = alias.parameters if isinstance(alias, Alias) else None
                return _substituted(
                    body, _paired(own or [*dict.fromkeys(_variables(body))], arguments)
                )
        return value

    def _members(self, value: Value, depth: int = 0) -> list[Value]:
        """The members of a union, or the limits of a TypeVar."""
        if depth > _DEEPEST:
            return [None]
        match value:
            case Constant(str()) | Alias() | Applied(Alias()):
                parts: tuple[Value, ...] = (self._expanded(value),)
            case Applied(Reference("typing.Union"), arguments):
                parts = arguments
            case Applied(Reference("typing.Optional"), arguments):
                parts = (*arguments, NONE)
            case TypeVariable(limits=limits):
                parts = limits or (ANY,)
            case _:
                return [value]
        return [member for part in parts for member in self._members(part, depth + 1)]

    def _read_applied(self, name: str, arguments: tuple[Value, ...], whole: Value) -> Spec:
        module, _, form = name.rpartition(".")
        first, *rest = arguments or (None,)
        if name == "anyarray.Array":
            return self._read_array(Library.PORTABLE, first, rest)
        if name == "anyarray.Typed":
            library = self._library(first)
            dtype, *entries = rest or [ANY, None]
            return self._read_array(library, dtype, entries)
        if module == "jaxtyping":
            return self._read_jaxtyping(form, first, rest)
        if form == "Annotated":
            return self._read_annotated(first, rest)
        if form in ("Union", "Optional"):
            parts = [self.read(part) for part in (*arguments, *[NONE] * (form == "Optional"))]
            options = [
                x for part in parts for x in (part.options if isinstance(part, OneOf) else [part])
            ]
            return options[0] if len(options) == 1 else OneOf(tuple(options))
        if form in ("tuple", "Tuple"):
            if rest == [Constant(...)]:
                return Each(tuple, self.read(first))
            is_starred = any(isinstance(x, Applied) and x.origin == UNPACK for x in arguments)
            return Other(None) if is_starred else Fields(tuple(map(self.read, arguments)))
        if form in ("list", "List") or form in _SEQUENCES:
            return Each(list if form.lower() == "list" else tuple, self.read(first))
        if form in _MAPPINGS and rest:
            return Each(dict, self.read(rest[0]), over_values=True)
        return self.read(first) if form in _TRANSPARENT else Other(whole)

    def _library(self, cls: Value) -> Library:
        libraries = set()
        for member in self._members(cls):
            origin = member.origin if isinstance(member, Applied) else member
            name = origin.name if isinstance(origin, Reference) else ""
            if name in ("typing.Any", "jaxtyping.ArrayLike", "anyarray.ArrayLike"):
                libraries.add(Library.PORTABLE)
            elif member != NONE:
                libraries.add(ARRAY_CLASSES.get(name, Library.FOREIGN))
        if len(libraries) == 1:
            return libraries.pop()
        return Library.FOREIGN if Library.FOREIGN in libraries else Library.PORTABLE

    def _dtypes(self, dtype: Value) -> tuple[Any, ...] | None:
        """The markers that an annotation's dtype admits, or `None` if it is no dtype."""
        found: list[Any] = []
        for member in self._members(dtype):
            module, _, name = (
                member.name.rpartition(".") if isinstance(member, Reference) else "   "
            )
            if module == "anyarray" and name in MARKERS:
                found.append(MARKERS[name])
            elif isinstance(member, Reference) or not (exact := named_dtype(member)):
                return None
            else:
                found += exact
        return tuple(found)

    def _read_array(self, library: Library, dtype: Value, entries: list[Value]) -> Spec:
        axes = tuple(axis for entry in entries for axis in self.read_axes(entry))
        variable = dtype.name if isinstance(dtype, TypeVariable) else None
        return ArraySpec(axes, self._dtypes(dtype) or (), variable, (library,), subscripted=True)

    def read_axes(self, entry: Value) -> Iterator[Axis | Run]:
        match entry:
            case Alias():
                yield from self.read_axes(
                    self.evaluate(entry.node, entry.scope) if entry not in self.within else None
                )
            case TypeVariable(name, form):
                yield Axis(Nominal(name) if form == "NewType" else name)
            case Applied(Reference("typing.Literal"), (Integer(int(size)),)):
                yield Axis(formula=int(size))
            case Applied(Reference("typing.Unpack"), (TypeVariable(name),)):
                yield Run(name)
            case Applied(Reference("typing.Unpack"), (Applied(_, inner),)) if (
                Constant(...) not in inner
            ):
                for part in inner:
                    yield from self.read_axes(part)
            case Reference() | Class() | Applied(Reference("typing.Literal")):
                yield Axis()
            case _:  # An entry that cannot be read may stand for any number of axes.
                yield Run()

    def _read_annotated(self, cls: Value, metadata: list[Value]) -> Spec:
        spec = ArraySpec(classes=(self._library(cls),))
        for item in metadata:
            match item:
                case Applied(Reference("anyarray.Dims"), (Constant(str(text)),)):
                    spec = spec._replace(axes=parse_dims(text), subscripted=True)
                case Constant():
                    pass
                case _ if dtypes := self._dtypes(item):
                    variable = item.name if isinstance(item, TypeVariable) else None
                    spec = spec._replace(dtypes=dtypes, dtype_variable=variable)
        if not (spec.subscripted or spec.dtypes):
            return self.read(cls)
        spec = spec._replace(subscripted=False)
        return OneOf((spec, Other(NONE))) if NONE in self._members(cls) else spec

    def _read_jaxtyping(self, form: str, cls: Value, rest: list[Value]) -> Spec:
        match rest:
            case [Constant(str(text))] if form != "PyTree":
                spec = ArraySpec(
                    parse_dims(text), JAXTYPING_DTYPES.get(form, ()), None, (self._library(cls),)
                )
                inner = self.read(cls) if isinstance(cls, Applied | Alias) else None
                if isinstance(inner, ArraySpec):  # `Float[Image, "batch"]` adds an axis in front.
                    return inner._replace(
                        axes=spec.axes + inner.axes, dtypes=inner.dtypes or spec.dtypes
                    )
                return OneOf((spec, Other(NONE))) if NONE in self._members(cls) else spec
        return Other(None)

    def _read_record(self, value: Value) -> Spec:
        cls, arguments = origin_and_arguments(value)
        assert isinstance(cls, Class)
        given = dict(zip(cls.parameters, ((x,) for x in arguments), strict=False))
        fields = {
            name: replace(self, scope=owner.scope).read(
                _substituted(self.evaluate(node.annotation, owner.scope), given)
            )
            for name, (owner, node) in cls.fields.items()
        }
        if cls.record == "TypedDict":
            return Record(fields, frozenset())
        return Fields(tuple(fields.values()), container=cls)


def _variables(value: Value) -> Iterator[str]:
    """The type parameters in an annotation, in order. A TypeVarTuple's has its star."""
    if isinstance(value, TypeVariable) and value.form != "NewType":
        yield "*" * (value.form == "TypeVarTuple") + value.name
    for argument in value.arguments if isinstance(value, Applied) else ():
        yield from _variables(argument)


def _paired(parameters: Sequence[str], arguments: Sequence[Value]) -> dict[str, tuple[Value, ...]]:
    given, paired = [*arguments], {}
    for position, name in enumerate(parameters):
        count = max(len(given) - len(parameters[position + 1 :]), 0) if name[0] == "*" else 1
        paired[name.lstrip("*")], given = tuple(given[:count]) or (ANY,) * count, given[count:]
    return paired


def _substituted(value: Value, given: Mapping[str, tuple[Value, ...]]) -> Value:
    if isinstance(value, TypeVariable) and len(given.get(value.name, ())) == 1:
        return given[value.name][0]
    if not isinstance(value, Applied):
        return value
    arguments: list[Value] = []
    for argument in value.arguments:
        match argument:
            case Applied(Reference("typing.Unpack"), (TypeVariable(name),)) if name in given:
                arguments += given[name]
            case _:
                arguments.append(_substituted(argument, given))
    return replace(value, arguments=tuple(arguments))
