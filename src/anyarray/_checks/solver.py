"""The solver: it decides whether values fit their specs, and says why not.

A union can fit in several ways that bind names differently, and only a later value tells which
way was right. So the solver carries every set of bindings that is still possible.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_origin

from anyarray._checks.bindings import Bindings
from anyarray._checks.errors import CheckError, DTypeError, ShapeError
from anyarray._checks.match_array import match_array
from anyarray._checks.message import Mismatch, Place
from anyarray._checks.spec import ArraySpec, Each, Fields, OneOf, Other, Spec, Unresolved
from anyarray._contract.array import Array
from anyarray._contract.wording import show

# Of several failures, the one that got furthest is likeliest to be about what the caller meant.
_PROGRESS = {CheckError: 0, DTypeError: 1, ShapeError: 2}
_NUMERIC_TOWER = {float: (int, float), complex: (int, float, complex)}


class Solver:
    """Checks values in turn, remembering what their names were bound to."""

    def __init__(self, on_unresolved: Callable[[str, Place], None], known: Bindings) -> None:
        self._on_unresolved = on_unresolved
        self.solutions = [known]

    def require(self, spec: Spec, value: object, place: Place) -> None:
        """Keep the solutions under which `value` fits. Raises `Mismatch` if there are none."""
        self.solutions = self._narrow(self.solutions, spec, value, place)

    def _narrow(
        self, solutions: list[Bindings], spec: Spec, value: object, place: Place
    ) -> list[Bindings]:
        survivors, failures = [], []
        for known in solutions:
            try:
                survivors += self._extend(known, spec, value, place)
            except Mismatch as failure:
                failures.append(failure)
        if not survivors:
            raise failures[0]
        return survivors

    def _extend(self, known: Bindings, spec: Spec, value: Any, place: Place) -> list[Bindings]:
        match spec:
            case ArraySpec():
                return [match_array(spec, value, place, known)]
            case OneOf():
                return self._choose(known, spec, value, place)
            case Each() | Fields():
                solutions = [known]
                for key, item_spec, item in _items(spec, value, place):
                    solutions = self._narrow(solutions, item_spec, item, place.item(key))
                return solutions
            case Unresolved() if _holds_array(value):
                self._on_unresolved(spec.name, place)
        return [known]

    def _choose(self, known: Bindings, union: OneOf, value: Any, place: Place) -> list[Bindings]:
        if any(isinstance(option, Other) and _is_other(value, option) for option in union.options):
            return [known]
        solutions, failures = [], []
        for option in union.options:
            if not isinstance(option, Other):
                try:
                    solutions += self._extend(known, option, value, place)
                except Mismatch as failure:
                    failures.append(failure)
        if not solutions:
            nearest = max(failures, key=lambda failure: _PROGRESS[failure.kind])
            if len(failures) > 1 or nearest.kind is CheckError:
                nearest.sentence += "; no other member of the union fits either"
            raise nearest
        # A way to fit that binds nothing allows all that the others do. Dropping those keeps the
        # number of solutions bounded by the names, however many items a list has.
        return [known] if any(len(found) == len(known) for found in solutions) else solutions


def _items(spec: Each | Fields, value: Any, place: Place) -> Iterable[tuple[Any, Spec, Any]]:
    container = spec.container if isinstance(spec, Each) else tuple
    if not isinstance(value, container) or isinstance(value, Array | str):
        sentence = f"{place.prose} must be a {container.__name__}; got {show(value)}"
        raise Mismatch(CheckError, sentence)
    collection: Any = value
    if isinstance(spec, Each):
        pairs = collection.items() if issubclass(container, Mapping) else enumerate(collection)
        return ((key, spec.item, item) for key, item in pairs)

    specs = list(spec.items)
    if spec.rest is not None:
        specs[spec.rest : spec.rest + 1] = [specs[spec.rest]] * (len(collection) - len(specs) + 1)
    if len(specs) != len(collection):
        sentence = f"{place.prose} must have {len(specs)} items; got {len(collection)}"
        raise Mismatch(CheckError, sentence)
    return zip(range(len(specs)), specs, collection, strict=True)


def _is_other(value: object, other: Other) -> bool:
    """Whether `value` belongs to a union's member that is not about arrays."""
    cls = get_origin(other.annotation) or other.annotation
    if cls is Any:
        return True
    if cls is None:
        return value is None
    try:
        if not isinstance(value, _NUMERIC_TOWER.get(cls, cls)):
            return False
    except TypeError:  # It is no class that isinstance takes, so all we know is "not an array".
        pass
    else:
        if cls is other.annotation or isinstance(value, Array):
            return True
    # `list[int]` must not swallow the arrays meant for `list[Array[...]]` beside it.
    return not _holds_array(value)


def _holds_array(value: object) -> bool:
    items = value.values() if isinstance(value, dict) else value
    return isinstance(value, Array) or (
        isinstance(value, tuple | list | dict) and any(isinstance(item, Array) for item in items)  # type: ignore[attr-defined]
    )
