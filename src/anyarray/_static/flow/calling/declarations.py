"""Annotations: the value that one promises, and whether a value keeps that promise."""

import ast
from abc import abstractmethod
from dataclasses import replace
from functools import partial

from anyarray._contract import markers
from anyarray._spec import formulas
from anyarray._spec.errors import AnnotationError
from anyarray._spec.specs import ArraySpec, Each, Fields, OneOf, Other, Record, Spec, walk
from anyarray._static.flow.state.names import Names
from anyarray._static.libraries.call import sizes
from anyarray._static.libraries.python import containers
from anyarray._static.libraries.python.functions import ARRAY_CLASSES
from anyarray._static.program.annotations import Reader
from anyarray._static.program.project import Project
from anyarray._static.rules import dtypes, shapes
from anyarray._static.rules.matching import Bindings
from anyarray._static.rules.shapes import ANY_SHAPE, Run, Shape
from anyarray._static.sizes.algebra import Place, as_name
from anyarray._static.sizes.conflicts import Conflict
from anyarray._static.sizes.facts import resolved
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Constant, Maybe, Value, either, present
from anyarray._static.values.data import (
    ArrayValue,
    Entries,
    Integer,
    Items,
    Keyed,
    Library,
    Many,
    Mutable,
    Number,
    Opaque,
)
from anyarray._static.values.objects import Class, Reference, Scope, origin_and_arguments

_NUMBERS = {
    "builtins.float": dtypes.of(markers.Real),
    "builtins.complex": dtypes.of(markers.Number),
    "builtins.bool": dtypes.BOOL,
}


class Declarations(Names):
    """Each annotation is read once."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._specs: dict[ast.expr, tuple[Spec, str]] = {}

    @abstractmethod
    def assume_instance(self, cls: Class, label: str, type_arguments: tuple[Value, ...]) -> Value:
        """Some object of a class, whose making is not seen."""

    def reader(self, scope: Scope) -> Reader:
        """What reads the annotations of a scope."""
        return Reader(self._evaluate_in, scope)

    def _evaluate_in(self, node: ast.expr, scope: Scope) -> Value:
        with self.aside(scope):
            return self.evaluate(node)

    def spec_of(self, node: ast.expr | None, scope: Scope) -> Spec:
        """What an annotation demands."""
        if node is None:
            return Other(None)
        if (found := self._specs.get(node)) is None:
            try:
                found = self.reader(scope).read_node(node), ""
            except AnnotationError as error:
                found = Other(None), str(error)
            self._specs[node] = found
        if found[1] and scope.module is self.walk.module:
            self.walk.outcome.losses[node] = found[1]
        return found[0]

    def new_bindings(self, scope: Scope, line: int, values: dict[str, Value]) -> Bindings:
        """Bindings for the annotations at a line, where `{name}` stands for one of `values`."""
        origin = None if scope.module.is_rules else Place(scope.module.path, line)
        return Bindings(partial(self._referenced, values), origin)

    def _referenced(self, values: dict[str, Value], reference: formulas.Reference) -> Shape:
        value = values.get(reference.argument)
        for step in reference.path:
            if step == formulas.LENGTH:
                value = self.invoke(Reference("builtins.len"), value)
            elif isinstance(step, str):
                value = self.attribute(value, step)
            else:
                value = containers.subscript(value, Integer(step))
        return sizes(value)

    # From an annotation to a value

    def assume(self, spec: Spec, bindings: Bindings, label: str) -> Value:
        """A value that fits `spec`. One without a `label` stands for many, and so has no name."""
        match spec:
            case ArraySpec(axes, allowed, variable, (library,)):
                dtype = dtypes.of(*allowed) if allowed else dtypes.ANY_DTYPE
                array = ArrayValue(library, bindings.dtype(dtype, variable), bindings.shape(axes))
                if not label or bindings.owner is None:
                    return array
                # Its `...` stands for the same axes wherever it turns up.
                own = (Run(None, self.facts.new_owner()) if x == Run() else x for x in array.shape)
                named = replace(array, shape=tuple(own)) if len(axes) > 1 else array
                return self.with_named_sizes(named, label, bindings.origin)
            case OneOf(options):
                return data.any_of(self.assume(option, bindings, label) for option in options)
            case Each(container, item):
                typical = self.assume(item, bindings, "")
                if container is dict:
                    return Mutable(Keyed(typical), is_list=False)
                return Mutable(Many(typical)) if container is list else Many(typical)
            case Fields(items, _, container):
                cls = container if isinstance(container, Class) else None
                names = [*cls.fields] if cls else [*map(str, range(len(items)))]
                parts = (
                    self.assume(x, bindings, label and f"{label}.{n}")
                    for x, n in zip(items, names, strict=True)
                )
                return Items(tuple(parts), tuple(names) if cls else (), cls)
            case Record(fields):
                entries = {
                    k: self.assume(x, bindings, label and f"{label}.{k}") for k, x in fields.items()
                }
                return Mutable(Entries(dict(entries.items())), is_list=False)
            case Other(annotation):
                return self._assume_other(annotation, bindings, label)
        return None

    def with_named_sizes(self, array: ArrayValue, name: str, place: Place | None) -> ArrayValue:
        """An array with a symbol for each unknown size, so that `x[1:]` is shorter than `x`."""
        if None not in array.shape:
            return array
        first = 0 if shapes.fixed(array.shape) is not None else -len(array.shape)
        sizes = (
            self.facts.variable(f"{name}.shape[{axis}]", place) if size is None else size
            for axis, size in enumerate(array.shape, first)
        )
        return replace(array, shape=tuple(sizes))

    def _assume_other(self, annotation: Value, bindings: Bindings, label: str) -> Value:
        origin, arguments = origin_and_arguments(annotation)
        match origin:
            case Constant(None):
                return NONE
            case Class():
                return self.assume_instance(origin, label, arguments)
            case Reference("builtins.int"):
                size = self.facts.variable(label, bindings.origin, bindings.family)
                return Integer(size if label else None)
            case Reference(name) if name in _NUMBERS:
                return Number(_NUMBERS[name])
            case Reference(name) if name in ARRAY_CLASSES:
                return ArrayValue(ARRAY_CLASSES[name])
            case Reference("torch.Size"):
                return Items((Run(),))
        is_named = label and not self.facts.open_loops
        return Opaque(label, bindings.origin, owner=bindings.family) if is_named else None

    def refined(self, value: Value, spec: Spec, bindings: Bindings, label: str) -> Value:
        """A value that fits `spec`, with what the annotation adds to it."""
        if isinstance(value, Opaque) and spec == Other(Reference("builtins.int")):
            return Integer(value.size)
        if data.is_unknown(value):
            promised = self.assume(spec, bindings, label)
            return value if data.is_unknown(promised) else promised
        if isinstance(spec, Other) or not has_arrays(spec):
            return value
        return _best(value, self.assume(spec, bindings, label))

    # From a value to bindings

    def holds(
        self, value: Value, spec: Spec, bindings: Bindings, place: str, context: str = ""
    ) -> bool:
        """Whether a value may fit `spec`. If not, that is reported."""
        try:
            self.match(value, spec, bindings, place)
            bindings.finish()
        except Conflict as conflict:
            self.report(conflict.within(context))
            return False
        return True

    def match(self, value: Value, spec: Spec, bindings: Bindings, place: str) -> None:
        """Hold a value against `spec`, and bind its names. Raises a `Conflict`."""
        content = data.content_of(value)
        match spec, content:
            case OneOf(options), _:
                self._match_any(value, options, bindings, place)
            case ArraySpec(axes, allowed, variable), ArrayValue(_, dtype, shape):
                try:
                    bindings.match_shape(axes, shape, place)
                    wanted = dtypes.of(*allowed) if allowed else dtypes.ANY_DTYPE
                    bindings.match_dtype(wanted, variable, dtype, place)
                except Conflict as conflict:
                    raise conflict.within("", f"; got {content}") from None
            case ArraySpec(axes), _ if content != NONE:
                bindings.match_shape(axes, ANY_SHAPE, place)
            case Each(_, item), Many(typical) | Keyed(typical):
                self.match(typical, item, bindings, f"an item of {place}")
            case Each(_, item, False), Items(values):
                for position, part in enumerate(values):
                    self.match(
                        None if isinstance(part, Run) else part,
                        item,
                        bindings,
                        f"{place} item {position}",
                    )
            case Each(_, item, True), Entries(entries):
                for key, part in entries.items():
                    self.match(part, item, bindings, f"{place}[{key!r}]")
            case Fields(items), Items() if len(parts := content.each() or ()) == len(items):
                for position, (part, item) in enumerate(zip(parts, items, strict=True)):
                    self.match(part, item, bindings, f"{place} item {position}")
            case Record(fields), Entries(entries):
                for key in fields.keys() & entries.keys():
                    self.match(entries[key], fields[key], bindings, f"{place}[{key!r}]")

    def _match_any(
        self, value: Value, options: tuple[Spec, ...], bindings: Bindings, place: str
    ) -> None:
        content = data.content_of(value)
        kinds = ArraySpec if isinstance(content, ArrayValue) else (Each, Fields, Record)
        candidates = [option for option in options if isinstance(option, kinds)]
        if data.is_unknown(content) or not candidates or any(map(_takes_anything, options)):
            return
        fitting, conflicts = [], []
        for option in candidates if len(candidates) > 1 else ():
            mark, trial = self.journal.mark(), bindings.copy()
            try:
                self.match(value, option, trial, place)
                fitting.append(option)
            except Conflict as conflict:
                conflicts.append(conflict)
            self.journal.undo(mark)
        if conflicts and not fitting:
            # An option with the right rank is the one that was meant.
            raise next((c for c in conflicts if c.sizes), conflicts[-1])
        if len(fitting) <= 1:
            self.match(value, (fitting or candidates)[0], bindings, place)


def has_arrays(spec: Spec) -> bool:
    """Whether a spec demands anything of an array."""
    return any(isinstance(part, ArraySpec) for part in walk(spec))


def _takes_anything(option: Spec) -> bool:
    """Whether a member of a union may take an array, without saying of which shape."""
    if not isinstance(option, Other) or option.annotation == NONE:
        return False
    return not (
        isinstance(named := option.annotation, Reference)
        and named.name.startswith("builtins.")
        and named.name != "builtins.object"
    )


def _best(value: Value, promised: Value) -> Value:
    """What is known of a value from itself and from its annotation."""
    match value, present(promised):
        case None | Opaque(), _:
            return promised or value
        case Maybe(inner), other:
            return either(_best(inner, other), NONE)
        case ArrayValue() as own, ArrayValue() as other:
            library = other.library if own.library is Library.PORTABLE else own.library
            dtype = dtypes.common(own.dtype, other.dtype) or other.dtype
            return ArrayValue(library, dtype, _best_shape(own.shape, other.shape))
        case Items() as own, Items() as other if (
            len(mine := own.each() or ()) == len(theirs := other.each() or ()) > 0
        ):
            return replace(own, values=tuple(map(_best, mine, theirs)))
    return value


def _best_shape(own: Shape, promised: Shape) -> Shape:
    if shapes.fixed(own) is None or shapes.fixed(promised) is None or len(own) != len(promised):
        return max(
            own,
            promised,
            key=lambda shape: (shapes.fixed(shape) is not None, Run() not in shape, len(shape)),
        )
    # A name says more than a variable that has been found equal to it.
    pairs = zip(shapes.leading(own), shapes.leading(promised), strict=True)
    return tuple(
        b
        if a is None or (as_name(b) and not isinstance(a, int) and resolved(a) == resolved(b))
        else a
        for a, b in pairs
    )
