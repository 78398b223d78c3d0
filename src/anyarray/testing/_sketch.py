"""Laying out a value for a spec: its containers and dtypes are decided, and its sizes are not."""

import enum
import functools
import inspect
import itertools
from collections import abc, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args, get_origin

from anyarray._checks.reading.annotations import Reader
from anyarray._checks.reading.classes import NOTHING, has_declared_fields
from anyarray._checks.reading.deferred import signature_of
from anyarray._checks.reading.scope import module_resolver, undefined
from anyarray._checks.solving import pytrees, scopes
from anyarray._checks.solving.bindings import Key, Scope
from anyarray._checks.solving.message import class_name, dtype_names
from anyarray._contract.backend.interface import Backend
from anyarray._contract.dtypes import DType
from anyarray._spec import specs
from anyarray._spec.dtype_families import DTypeNames
from anyarray._spec.specs import ArraySpec, Other, Spec
from anyarray.testing._arrays import admits_backend, dtypes_for, own_backend
from anyarray.testing._choices import ByRule, Choices

_LENGTHS = (2, 1, 3)  # of a collection. Few functions take an empty one.
_DEEPEST = 2  # expansions of a recursive annotation
_AXIS_PARAMETERS = ("axis", "dim")  # An int of such a name is 0, which every rank but 0 has.
_PAIR = pytrees.Node(list, (0, 1), (None, None))
_STRUCTURES = (
    pytrees.Node(dict, ("a", "b"), (None, _PAIR)),
    None,
    _PAIR._replace(cls=tuple),
)


class CannotDraw(TypeError):
    """A value cannot be made from its annotation. The arguments are its label, and why."""


@dataclass(eq=False)
class Blank:
    """An array that must fit all of `specs`."""

    label: str
    specs: list[ArraySpec]
    scope: Scope
    dtype: DType
    backend: Backend


class Integer(NamedTuple):
    """An `int`, which is a size if a formula refers to it."""

    label: str


@dataclass
class Assembly:
    """A container or an instance, which `build` makes from the finished `parts`."""

    label: str
    build: Callable[[dict[Any, Any]], Any]
    parts: dict[Any, Any]
    defaults: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class Sketcher:
    """Turns specs into `Blank`s, `Integer`s, `Assembly`s and finished values, for one call."""

    choices: Choices
    backend: Backend
    decided: dict[Key, Any] = field(default_factory=dict)  # dtypes, constraints, structures, ranks
    dtypes: Sequence[DType] = ()  # those to use, where an annotation admits them
    fixed: Collection[str] = ()  # the axes whose sizes were given
    blanks: list[Blank] = field(default_factory=list)
    _depth: int = 0

    def sketch(self, spec: Spec, label: str, scope: Scope, keys: Spec | None = None) -> Any:
        """The layout of a value. If it is a mapping, `keys` may say what its keys are."""
        parts = list(self._settle(spec, label, scope))
        if len(arrays := [part for part in parts if isinstance(part, ArraySpec)]) == len(parts):
            return self._blank(arrays, label, scope)
        match parts:
            case [specs.Link() as link] if self._depth <= 2 * _DEEPEST:
                self._depth += 1
                value = self.sketch(link.target, label, scope)
                self._depth -= 1
                return value
            case [specs.Each() as each]:
                return self._collection(each, label, scope, keys)
            case [specs.Fields(items, rest, container)]:
                slots = list(items)
                if rest is not None:
                    slots[rest : rest + 1] *= self._length(slots[rest], label)
                return self._assemble(container, dict(enumerate(slots)), label, scope)
            case [specs.Record(fields, required)]:
                optional = (key for key in fields if key not in required)
                absent = {x for x in optional if self.choices.pick(f"{label}.{x}?", (False, True))}
                present = {key: item for key, item in fields.items() if key not in absent}
                return self._assemble(dict, present, label, scope)
            case [specs.Instance() as instance]:
                return self._instance(instance, label, scope)
            case [specs.Tree() as tree]:
                return self._tree(tree, label, scope)
            case [Other(annotation)]:
                return self._plain(annotation, label, scope)
            case [specs.Unresolved(name)]:
                raise CannotDraw(label, f"its annotation uses `{name}`, undefined at run time")
        raise CannotDraw(
            label, "its annotation has no end, or makes several demands of a container"
        )

    def _settle(self, spec: Spec, label: str, scope: Scope) -> Iterator[Spec]:
        """The demands on one value, once a member of each union is chosen."""
        match spec:
            case specs.OneOf(options) | Other(options=[_, *_] as options):
                fit = {n: self._fitness(one, label, scope) for n, one in enumerate(options)}
                best = [options[n] for n in fit if fit[n] == max(fit.values())]
                if any(map(_is_random_key, options)):
                    # Its raw forms follow, and only the first suits the default generator.
                    arrays = [option for option in best if isinstance(option, ArraySpec)]
                    best = [option for option in best if option not in arrays[1:]]
                best.sort(key=lambda option: isinstance(option, Other))
                yield from self._settle(self.choices.pick(f"{label}|", best), label, scope)
            case specs.AllOf(parts):
                for part in parts:
                    yield from self._settle(part, label, scope)
            case specs.Constraint(variable, position, inner):
                self.decided[Key("constraint", scope.named(variable))] = position
                yield from self._settle(inner, label, scope)
            case _:
                yield spec

    def _fitness(self, option: Spec, label: str, scope: Scope) -> int:
        """0 for a union's member that cannot be drawn, 1 if only on another backend, or else 2."""
        if isinstance(option, specs.Constraint):
            key = Key("constraint", scope.named(option.variable))
            if self.decided.get(key, option.position) != option.position:
                return 0
        if _recurs(option):
            return 2 * (self._depth < _DEEPEST)
        trial = Sketcher(ByRule(), self.backend, dict(self.decided))
        try:
            trial.sketch(option, label, scope)
        except CannotDraw:
            return 0
        return 1 + all(blank.backend is self.backend for blank in trial.blanks)

    def _blank(self, arrays: list[ArraySpec], label: str, scope: Scope) -> Blank:
        backend = self.backend
        for array in arrays:
            if not admits_backend(array, backend):
                if (own := own_backend(array)) is None:
                    raise CannotDraw(label, f"no backend makes a {class_name(array.classes[0])}")
                backend = own
        keys = [Key("dtype", scope.named(x.dtype_variable)) for x in arrays if x.dtype_variable]
        options = [self.decided[key] for key in keys if key in self.decided]
        if not (options := options or dtypes_for(arrays, backend, self.dtypes)):
            wanted = " or ".join(name for one in arrays for name in dtype_names(one.dtypes))
            raise CannotDraw(label, f"the {backend.name!r} backend has no {wanted}; try another")
        blank = Blank(label, arrays, scope, self.choices.dtype(options), backend)
        self.decided |= dict.fromkeys(keys, blank.dtype)
        self.blanks.append(blank)
        return blank

    def _length(self, item: Spec, label: str) -> int:
        if self._depth >= _DEEPEST and _recurs(item):
            return 0
        rank: int | None = self.decided.get(Key("rank", f"{{{label}}}"))
        return self.choices.pick(f"len({label})", _LENGTHS) if rank is None else rank

    def _collection(
        self, each: specs.Each, label: str, scope: Scope, keys: Spec | None
    ) -> Assembly:
        if issubclass(each.container, abc.Set) or issubclass(each.container, abc.Mapping) != (
            each.over_values
        ):
            raise CannotDraw(label, "sets and keys are not drawn")
        positions: Collection[Any] = range(self._length(each.item, label))
        if each.over_values and keys != Other(int):
            named = isinstance(keys, Other) and _constants(keys.annotation)
            positions = named or [f"key{position}" for position in positions]
        container = each.container
        if inspect.isabstract(container):
            container = dict if each.over_values else list
        return self._assemble(container, dict.fromkeys(positions, each.item), label, scope)

    def _assemble(self, cls: type, items: dict[Any, Spec], label: str, scope: Scope) -> Assembly:
        parts = {key: self.sketch(item, f"{label}[{key!r}]", scope) for key, item in items.items()}
        names = dict(zip(getattr(cls, "_fields", ()), parts.values(), strict=False))
        return Assembly(label, functools.partial(_container, cls), parts, names)

    def _instance(self, spec: specs.Instance, label: str, outer: Scope) -> Assembly:
        private = scopes.naming(outer.named, spec, f"{label}'s ")

        def named(name: str) -> str:
            is_tied = name in self.fixed or (self.choices.is_cautious and name[0] != "{")
            return (
                outer.named(name) if is_tied and name not in (spec.shared or ()) else private(name)
            )

        made = Assembly(label, lambda parts: spec.cls(**parts), {}, defaults := {})
        scope = Scope(lambda _: made, named)
        reader = Reader(module_resolver(spec.cls, undefined))
        for name, one in signature_of(spec.cls).parameters.items():
            if one.default is not NOTHING and name not in spec.fields:
                defaults[name] = one.default
            elif one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
                item = spec.fields.get(name) or reader.read(one.annotation)
                made.parts[name] = self.sketch(item, f"{label}.{name}", scope)
        return made

    def _tree(self, tree: specs.Tree, label: str, scope: Scope) -> Any:
        leaf = ArraySpec() if tree.leaf == Other(Any) else tree.leaf
        layers = []
        for word in tree.structure or ["..."]:
            key = Key("structure", label if word == "..." else scope.named(word))
            if key not in self.decided:
                self.decided[key] = self.choices.pick(f"{key.name} tree", _STRUCTURES)
            layers.append(self.decided[key])
        positions = itertools.count()

        def grow(node: pytrees.Structure, label: str) -> Any:
            if node is None:
                return self.sketch(leaf, label, scopes.of_leaf(scope, tree, next(positions)))
            if node.cls is type(None):
                return None
            if not issubclass(node.cls, tuple | list | dict):
                raise CannotDraw(label, f"it must be a {node.cls.__name__}, as in another tree")
            pairs = zip(node.keys, node.children, strict=True)
            parts = {key: grow(child, f"{label}[{key!r}]") for key, child in pairs}
            return Assembly(label, functools.partial(_container, node.cls), parts)

        return grow(functools.reduce(pytrees.composed, layers), label)

    def _plain(self, annotation: Any, label: str, scope: Scope) -> Any:
        """The layout of a value with no arrays in it."""
        cls, args = get_origin(annotation) or annotation, get_args(annotation)
        read = Reader(undefined).read
        if constants := _constants(annotation):
            return self.choices.pick(label, constants)
        if cls is int:
            return 0 if label in _AXIS_PARAMETERS else Integer(label)
        if cls is float or cls is complex:
            return cls(self.choices.real())
        if cls is tuple and args and ... not in args:
            return self.sketch(specs.Fields(tuple(map(read, args))), label, scope)
        if cls in (tuple, list, abc.Sequence) and args:
            return self.sketch(specs.Each(cls, read(args[0])), label, scope)
        is_record = has_declared_fields(cls) or (isinstance(cls, type) and hasattr(cls, "_fields"))
        if is_record and label.count(".") <= 2 * _DEEPEST:
            return self._instance(specs.Instance(cls, {}, {}), label, scope)
        if annotation is NOTHING:
            raise CannotDraw(label, "it has no annotation and no default")
        name = inspect.formatannotation(annotation)
        raise CannotDraw(label, f"its annotation, {name}, does not say which values would do")


def _constants(annotation: Any) -> list[Any]:
    """All the values of an annotation, if it has only a few."""
    if annotation is None or annotation is type(None):
        return [None]
    if annotation is bool:
        return [False, True]
    if isinstance(annotation, enum.EnumType):
        return list(annotation)
    return list(get_args(annotation)) if get_origin(annotation) is Literal else []


def _is_random_key(spec: Spec) -> bool:
    families = spec.dtypes if isinstance(spec, ArraySpec) else ()
    return any(isinstance(one, DTypeNames) and one.names == ("prng_key",) for one in families)


def _recurs(spec: Spec) -> bool:
    return any(isinstance(part, specs.Link) for part in specs.walk(spec, into_instances=True))


def _container(cls: Any, parts: dict[Any, Any]) -> Any:
    if issubclass(cls, abc.Mapping):
        return cls(None, parts) if cls is defaultdict else cls(parts)
    return cls(*parts.values()) if hasattr(cls, "_fields") else cls(parts.values())
