"""Modules, functions, classes and their instances, and the objects of `typing`."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from anyarray._static.rules.matching import Bindings
from anyarray._static.rules.shapes import Run
from anyarray._static.sizes.journal import ABSENT
from anyarray._static.values.base import Known, Store, Value, either
from anyarray._static.values.data import LONGEST

FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_NO_NAMES = Bindings()  # Only an object from an annotation sets names.


@dataclass(eq=False)
class Module:
    """A file of source."""

    path: str
    root: str
    """The folder from which its absolute imports are found."""
    tree: ast.Module
    is_rules: bool = False
    """Whether it stands in for a library, so that messages point to its caller."""


@dataclass(eq=False, repr=False, slots=True)
class Scope:
    """The variables of a module, a class body, a function call or a comprehension."""

    module: Module
    parent: Scope | None = None
    variables: Store = field(default_factory=Store)
    outer_names: dict[str, Scope] = field(default_factory=dict)
    """Where each name that is declared `global` or `nonlocal` lives."""
    starred: list[Reference] = field(default_factory=list)
    """The modules of its `import *`."""
    rebound: set[str] = field(default_factory=set)
    """Of a module, the variables that have had more than one value."""
    owner: Class | None = None
    """The class whose body it is."""


@dataclass(slots=True)
class Reference(Known):
    """A module, or something in one whose source is not read, by its dotted name."""

    name: str
    root: str = field(default="", compare=False)


@dataclass(eq=False)
class Function(Known):
    """A function or a lambda."""

    node: FunctionNode
    scope: Scope
    defaults: dict[str, Value]
    owner: Class | None = None
    role: str = "function"
    """Or the decorator that says how it binds: `staticmethod`, `classmethod` or `property`."""
    overloads: tuple[Function, ...] = ()
    is_overload: bool = False
    is_overridden: bool = False
    """Whether a subclass's method may run in its place."""

    @property
    def name(self) -> str:
        """Its name in messages."""
        own = "lambda" if isinstance(self.node, ast.Lambda) else self.node.name
        return f"{self.owner.node.name}.{own}" if self.owner else own


@dataclass(eq=False, repr=False)
class Class(Known):
    """A class whose source is read."""

    node: ast.ClassDef
    scope: Scope
    """That of its body."""
    bases: list[Value]
    record: str = ""
    """`dataclass`, `NamedTuple` or `TypedDict`, if its fields make its constructor."""
    parameters: tuple[str, ...] = ()
    """The names of its type parameters."""
    descendants: list[Class] = field(default_factory=list)
    """Its subclasses that are defined beside it."""
    hands_down_record: bool = False
    """Whether its subclasses are records too, without saying so."""

    def find(self, name: str, after: Class | None = None) -> Any:
        """An attribute of the class, or of its ancestors past `after`. It may be `ABSENT`."""
        ancestors = self.ancestors
        for cls in ancestors[ancestors.index(after) + 1 :] if after in ancestors else ancestors:
            if name in cls.scope.variables:
                return cls.scope.variables[name]
        return ABSENT

    def is_from_rules(self, name: str) -> bool:
        """Whether an attribute is that of a library's class."""
        definers = (cls for cls in self.ancestors if name in cls.scope.variables)
        return next((cls.scope.module.is_rules for cls in definers), False)

    @cached_property
    def fields(self) -> dict[str, tuple[Class, ast.AnnAssign]]:
        """The attributes that it and its ancestors annotate, each with the class that does so."""
        return {
            node.target.id: (cls, node)
            for cls in reversed(self.ancestors)
            for node in cls.node.body
            if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
        }

    @property
    def maker(self) -> Value:
        """Its `__init__`, or the record whose fields stand for one."""
        own = self.find("__init__")
        for cls in self.ancestors:
            if "__init__" in cls.scope.variables:
                break
            if cls.record and (own is ABSENT or not cls.hands_down_record):
                return cls
        return None if own is ABSENT else own or Reference("an unknown constructor")

    @cached_property
    def ancestors(self) -> list[Class]:
        """The classes in which attributes are looked up, starting with this one."""
        lines = [base.ancestors for base in self.bases if isinstance(base, Class)]
        last_first = [cls for line in reversed(lines) for cls in reversed(line)]
        return [self, *reversed(dict.fromkeys(last_first))]

    @cached_property
    def is_layer(self) -> bool:
        """Whether it derives from a library's class, as a neural network does."""
        return any(cls.scope.module.is_rules for cls in self.ancestors)

    @cached_property
    def is_open(self) -> bool:
        """Whether it has a base that is not read, and so attributes that are not known."""
        return any(not isinstance(base, Class) or base.is_open for base in self.bases)


class Instance(Known):
    """An object of a class whose source is read."""

    __slots__ = (
        "_joined",
        "attributes",
        "cls",
        "fields",
        "is_pending",
        "label",
        "sources",
        "type_arguments",
    )

    def __init__(self, cls: Class, label: str = "", fields: Bindings | None = None) -> None:
        self.cls, self.attributes = cls, Store()
        self.label = label
        """The name of an object that is taken from an annotation, and whose making is not seen."""
        self.is_pending = bool(label)
        """Whether its `__init__` is yet to be followed."""
        self.fields = fields or _NO_NAMES
        """The sizes of the names in its attributes' annotations."""
        self.type_arguments: Bindings | None = None
        self.sources: tuple[Instance, ...] = ()
        """The objects that it may really be, if it is a join of those."""
        self._joined: Instance | None = None

    def join(self, other: Instance) -> Value:
        if self.cls is not other.cls or self.label or other.label:
            return None
        if self._joined is not None:  # One of its attributes leads back to it.
            return self._joined
        self._joined = joined = Instance(self.cls)
        for name in self.attributes | other.attributes:  # in order, which is that of a Sequential
            joined.attributes[name] = either(self.attributes.get(name), other.attributes.get(name))
        self._joined = None
        joined.sources = tuple(dict.fromkeys([self, other, *self.sources, *other.sources]))[
            -LONGEST:
        ]
        return joined


@dataclass(slots=True)
class Super(Known):
    """What `super()` gives in a method of `after`."""

    after: Class
    receiver: Value


@dataclass(slots=True)
class Bound(Known):
    """A callable with its first arguments: a method, or a `functools.partial`."""

    function: Value
    positional: tuple[Value | Run, ...]
    keywords: dict[str, Value] = field(default_factory=dict)


@dataclass(slots=True)
class Wrapped(Known):
    """What a decorator has made of a method, which still takes its object first."""

    function: Value


@dataclass(slots=True)
class TypeVariable(Known):
    """A TypeVar, a TypeVarTuple or a NewType."""

    name: str
    form: str
    limits: tuple[Value, ...] = ()
    """Its bound, its constraints, or a NewType's supertype."""
    scope: Scope | None = field(default=None, compare=False)


@dataclass(slots=True)
class Applied(Known):
    """A subscripted type, such as `Array[Float32, N]`. Its quotes are read in `scope`."""

    origin: Value
    arguments: tuple[Value, ...]
    scope: Scope | None = field(default=None, compare=False)


def origin_and_arguments(value: Value) -> tuple[Value, tuple[Value, ...]]:
    """A type without its subscript, and what that subscript holds."""
    return (value.origin, value.arguments) if isinstance(value, Applied) else (value, ())


@dataclass(eq=False, repr=False)
class Alias(Known):
    """A type alias that is evaluated when it is used, as `type` statements and quotes are."""

    node: ast.expr
    scope: Scope
    parameters: tuple[str, ...] | None = None
