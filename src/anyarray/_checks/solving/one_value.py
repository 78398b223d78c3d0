"""Solving for one value and one annotation, outside any call."""

from collections.abc import Collection, Mapping
from typing import Any, NoReturn

from anyarray._checks.reading.annotations import Reader
from anyarray._checks.solving.bindings import Bindings, Scope, found_sizes, given_sizes
from anyarray._checks.solving.match_array import Call
from anyarray._checks.solving.message import Mismatch, Place
from anyarray._checks.solving.solver import Solver
from anyarray._contract.wording import show
from anyarray._spec.determinacy import require_determined
from anyarray._spec.dims import Dims, parse_dims
from anyarray._spec.errors import AnnotationError
from anyarray._spec.formulas import Reference, follow
from anyarray._spec.specs import ArraySpec, Other, Spec, names_of, references_in

_VALUE = Place("the value", "value")


def check_now(
    spec: object, x: object, sizes: Mapping[str, Any], call: Solver | None = None
) -> dict[str, Any]:
    """Run `anyarray.check` eagerly, with the names of the checked `call` that it is part of."""
    parsed = read_spec(spec)
    references = {one.argument for one in references_in([parsed])}
    solutions = [{}] if call is None else shared_names(call, but=sizes)
    given = {key.name for solution in solutions for key in solution} | sizes.keys()
    require_determined([parsed], arguments=references if call else sizes.keys(), given=given)
    known = given_sizes(sizes, parsed, references)

    def look_up(reference: Reference) -> Any:
        if call is None or reference.argument in sizes:
            return follow(sizes[reference.argument], reference.path)
        return call.call.scope.look_up(reference)

    solver = Solver(Call(Scope(look_up), _refuse_text), *(one | known for one in solutions))
    return found_sizes(_conclude(solver, parsed, x, _VALUE, "check"), names_of(parsed))


def shared_names(call: Solver, *, but: Collection[str] = ()) -> list[Bindings]:
    """What a call has bound so far, for a check in its body."""
    return [
        {key: one for key, one in known.items() if key.kind != "waiting" and key.name not in but}
        for known in call.solutions
    ]


def read_spec(spec: object) -> Spec:
    """The spec of a dims string or an annotation. Quoted names are refused: there is no scope."""
    if isinstance(spec, str | Dims):
        return ArraySpec(parse_dims(spec if isinstance(spec, str) else spec.text))
    parsed = Reader(_refuse_text).read(spec)
    if isinstance(parsed, Other):
        raise AnnotationError(
            "check() needs an array annotation, such as Array[Float32, B, N], or a dims string, "
            f"such as 'b n'; got {show(spec)}"
        )
    return parsed


def solve(
    spec: Spec,
    value: object,
    place: Place,
    known: Bindings,
    arguments: Mapping[str, Any],
    *,
    caller: str | None,
) -> Bindings:
    """The bindings under which a value fits. Raises `CheckError` if there are none."""
    scope = Scope(lambda one: follow(arguments[one.argument], one.path))
    return _conclude(Solver(Call(scope, _refuse_text), known), spec, value, place, caller)


def _conclude(
    solver: Solver, spec: Spec, value: object, place: Place, caller: str | None
) -> Bindings:
    try:
        solver.require(spec, value, place)
    except Mismatch as mismatch:
        raise mismatch.to_error(caller) from None
    return solver.conclude()


def _refuse_text(text: str, *_: object) -> NoReturn:
    raise AnnotationError(f"check() does not evaluate text; write {text!r} without the quotes")
