"""The solver: it decides whether values fit their specs, and says why not.

A union can fit in several ways that bind names differently, and only a later value tells which
way was right. So the solver carries every set of bindings that is still possible.
"""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from anyarray._checks.reading.classes import NOTHING, stored_value
from anyarray._checks.solving import pytrees, scopes
from anyarray._checks.solving.bindings import Binding, Bindings, Key, Scope
from anyarray._checks.solving.match_array import Call, match_array
from anyarray._checks.solving.match_shape import open_split
from anyarray._checks.solving.match_structure import match_structure
from anyarray._checks.solving.message import Mismatch, Place
from anyarray._checks.solving.non_arrays import can_revisit, is_other, shows_array
from anyarray._checks.solving.screens import speaks_for_its_class
from anyarray._contract.array.annotations import Array
from anyarray._contract.backend.describe import describe
from anyarray._contract.backend.registry import is_placeholder
from anyarray._contract.wording import show
from anyarray._spec import specs
from anyarray._spec.determinacy import undetermined_split
from anyarray._spec.errors import AnnotationError, CheckError, DTypeError, ShapeError
from anyarray._spec.specs import ArraySpec, Each, Fields, Instance, OneOf, Other, Record, Spec

# Of several failures, the one that got furthest is likeliest to be about what the caller meant.
_PROGRESS = {CheckError: 0, DTypeError: 1, ShapeError: 2}
_MOST_SOLUTIONS = 1024
_STACK = specs.Run("stacked", text="*stacked")


class Solver:
    """Checks values in turn, remembering what their names were bound to."""

    def __init__(self, call: Call, *solutions: Bindings) -> None:
        self.call = call
        self.solutions = list(solutions)
        self._entered: set[int] = set()  # the instances being checked, which may form a circle
        self._settled: dict[object, Bindings] = {}  # by `_kind_of`: bindings that it fits as is

    def require(self, spec: Spec, value: object, place: Place) -> None:
        """Keep the solutions under which `value` fits. Raises `Mismatch` if there are none."""
        self.solutions = self._narrow(self.solutions, spec, value, place)

    def conclude(self) -> Bindings:
        """A solution in which every shape has been checked. Call it after the last value."""
        splits = [open_split(solution) for solution in self.solutions]
        if None not in splits and splits[0] is not None:
            raise undetermined_split(splits[0].spec.axes)
        return self.solutions[splits.index(None)]

    def _narrow(
        self, solutions: list[Bindings], spec: Spec, value: object, place: Place
    ) -> list[Bindings]:
        survivors, failures = [], []
        for known in solutions:
            try:
                survivors += self._extend(known, spec, value, place)
            except Mismatch as failure:
                failures.append(failure.unlinked())
        if not survivors:
            raise failures[0]
        if len(survivors) > _MOST_SOLUTIONS:
            raise AnnotationError(
                f"{place.prose} fits its unions in more than {_MOST_SOLUTIONS} ways; annotate an "
                "earlier parameter with the axes that they use"
            )
        return survivors

    def _extend(self, known: Bindings, spec: Spec, value: Any, place: Place) -> list[Bindings]:
        if is_placeholder(value):
            return [known]
        match spec:
            case ArraySpec():
                return [self._match(known, spec, value, place)]
            case OneOf():
                return self._choose(known, spec, value, place)
            case specs.AllOf():
                solutions = [known]
                for part in spec.parts:
                    solutions = self._narrow(solutions, part, value, place)
                return solutions
            case specs.Constraint():
                solutions = self._extend(known, spec.spec, value, place)
                return [_commit_to(spec, found, place, self.call.scope) for found in solutions]
            case specs.Link():
                return self._extend(known, spec.target, value, place)
            case Each() | Fields() | Record():
                solutions = [known]
                for key, item_spec, item in _items(spec, value, place):
                    solutions = self._narrow(solutions, item_spec, item, place.item(key))
                return solutions
            case Instance() if id(value) not in self._entered:
                return self._instance(known, spec, value, place)
            case specs.Tree() if value is not None:
                return self._tree(known, spec, value, place)
            case specs.Unresolved() if shows_array(value):
                self.call.on_unresolved(spec.name, place)
        return [known]

    def _match(self, known: Bindings, spec: ArraySpec, value: Any, place: Place) -> Bindings:
        """Match one array. In a long list, items like one that bound nothing new are skipped."""
        kind = _kind_of(value, spec, self.call.scope) if self._settled else None
        if kind is not None and self._settled.get(kind) is known:
            return known
        found = match_array(spec, value, place, known, self.call)
        if "[" not in place.code or found != known:
            return found
        with contextlib.suppress(Exception):  # Attributes may raise anything.
            if (kind := _kind_of(value, spec, self.call.scope)) and speaks_for_its_class(
                value, describe(value)
            ):
                self._settled[kind] = known
        return known

    def _tree(self, known: Bindings, spec: specs.Tree, value: Any, place: Place) -> list[Bindings]:
        leaves, structure = pytrees.flatten(value, spec.leaf)
        outer = self.call.scope
        if spec.structure:
            known = match_structure(spec.structure, structure, place, known, outer.named)
        is_per_leaf = spec.structure and any(
            name.startswith(specs.PER_LEAF) for name in specs.names_of(spec.leaf)
        )
        solutions = [known]
        for position, where in enumerate(pytrees.places(structure, place)):
            with self._within(scopes.of_leaf(outer, spec, position) if is_per_leaf else outer):
                solutions = self._narrow(solutions, spec.leaf, leaves[position], where)
        return solutions

    def _instance(
        self, known: Bindings, spec: Instance, value: Any, place: Place
    ) -> list[Bindings]:
        private = f"{place.code}'s "
        is_node = pytrees.registering_backend(value.__class__) is not None
        # A transformation may put anything in a node, and `self` may be half built.
        is_lenient = is_node or spec.shared is None
        found = {
            name: field
            for name in spec.fields
            if (field := stored_value(value, name)) is not NOTHING
            and (not is_lenient or _has_arrays(field))
        }

        def solve(fields: dict[str, Spec]) -> list[Bindings]:
            solutions = [known]
            for name, field in found.items():
                solutions = self._narrow(solutions, fields[name], field, place.within(f".{name}"))
            return [{k: v for k, v in one.items() if private not in k.name} for one in solutions]

        self._entered.add(id(value))
        try:
            with self._within(scopes.of_instance(self.call.scope, spec, value, private)):
                try:
                    return solve(spec.fields)
                except Mismatch as failure:
                    if is_node and spec.shared is not None and failure.kind is ShapeError:
                        with contextlib.suppress(Mismatch):  # `vmap` and `scan` stack nodes.
                            return solve({name: _stacked(spec.fields[name]) for name in found})
                    raise
        finally:
            self._entered.remove(id(value))

    @contextlib.contextmanager
    def _within(self, scope: Scope) -> Iterator[None]:
        call, self.call = self.call, self.call._replace(scope=scope)
        try:
            yield
        finally:
            self.call = call

    def _choose(self, known: Bindings, union: OneOf, value: Any, place: Place) -> list[Bindings]:
        if any(isinstance(option, Other) and is_other(value, option) for option in union.options):
            return [known]
        solutions, failures = [], []
        for option in union.options:
            if isinstance(option, Other) or _is_another_class(option, value):
                continue
            try:
                solutions += self._extend(known, option, value, place)
            except Mismatch as failure:
                failures.append(failure.unlinked())
        if not (solutions or failures):  # Every member is a class, and only arrays are checked.
            return [known]
        if not solutions:
            nearest = max(failures, key=lambda one: (_PROGRESS[one.kind], not one.is_of_rank))
            if len(failures) > 1 or nearest.kind is CheckError:
                nearest.sentence += "; no other member of the union fits either"
            raise nearest
        # A solution that binds no new name subsumes the other solutions. Dropping them keeps the
        # number of solutions bounded by the names, however many items a list has.
        return [known] if any(found.keys() == known.keys() for found in solutions) else solutions


def _is_another_class(spec: Spec, value: object) -> bool:
    spec = spec.target if isinstance(spec, specs.Link) else spec
    return isinstance(spec, Instance) and not isinstance(value, spec.cls)


def _has_arrays(tree: object) -> bool:
    return any(isinstance(leaf, Array) for leaf in pytrees.flatten(tree, ArraySpec())[0])


def _stacked(spec: Spec) -> Spec:
    """`spec`, with the same leading axes on each array that has no run to take them."""

    def stack(array: ArraySpec) -> ArraySpec:
        has_run = any(isinstance(entry, specs.Run) for entry in array.axes)
        return array if has_run else array._replace(axes=(_STACK, *array.axes))

    return specs.with_arrays(spec, stack)


def _kind_of(value: Any, spec: ArraySpec, scope: Scope) -> object:
    """A cache key for matching an array: the spec, and its class, dtype, shape and device."""
    try:
        device = getattr(value, "device", None)
        kind = id(spec), scope, type(value), value.dtype, value.shape, device
        hash(kind)
    except Exception:  # It may be no array at all.
        return None
    return kind


def _commit_to(
    constraint: specs.Constraint, known: Bindings, place: Place, scope: Scope
) -> Bindings:
    key = Key("constraint", scope.named(constraint.variable))
    first = known.get(key, Binding(constraint.position, place.prose))
    if first.value != constraint.position:
        sentence = f"{place.prose} and {first.origin} meet different constraints of {key.name}"
        raise Mismatch(CheckError, sentence)
    return known | {key: first}


def _items(
    spec: Each | Fields | Record, value: Any, place: Place
) -> Iterable[tuple[Any, Spec, Any]]:
    container = Mapping if isinstance(spec, Record) else spec.container
    # An array is iterable, but walking it may compute, and `V | Iterable[V]` would be ambiguous.
    if not isinstance(value, container) or isinstance(value, Array | str):
        article = "an" if container.__name__[0] in "AEIOU" else "a"
        sentence = f"{place.prose} must be {article} {container.__name__}; got {show(value)}"
        raise Mismatch(CheckError, sentence)
    collection: Any = value
    if isinstance(spec, Record):
        if missing := spec.required - collection.keys():
            raise Mismatch(CheckError, f"{place.prose} must have the key {min(missing)!r}")
        return (
            (key, item, collection[key]) for key, item in spec.fields.items() if key in collection
        )
    if isinstance(spec, Each):
        if not can_revisit(collection):
            return ()
        pairs = collection.items() if spec.over_values else enumerate(collection)
        return ((key, spec.item, item) for key, item in pairs)

    slots = list(spec.items)
    if spec.rest is not None:
        slots[spec.rest : spec.rest + 1] = [slots[spec.rest]] * (len(collection) - len(slots) + 1)
    if len(slots) != len(collection):
        sentence = f"{place.prose} must have {len(slots)} items; got {len(collection)}"
        raise Mismatch(CheckError, sentence)
    return zip(range(len(slots)), slots, collection, strict=True)
