"""Solving for one value and one annotation, outside any call."""

from collections.abc import Mapping
from typing import Any, NoReturn

from anyarray._checks.reading.annotations import Reader
from anyarray._checks.solving.bindings import Bindings, found_sizes, given_sizes
from anyarray._checks.solving.match_array import Call
from anyarray._checks.solving.message import Mismatch, Place
from anyarray._checks.solving.references import follow
from anyarray._checks.solving.solver import Solver
from anyarray._contract.wording import show
from anyarray._spec.determinacy import require_determined
from anyarray._spec.dims import Dims, parse_dims
from anyarray._spec.errors import AnnotationError
from anyarray._spec.specs import ArraySpec, Other, Spec, references_in


def check_now(spec: object, x: object, sizes: Mapping[str, Any]) -> dict[str, Any]:
    """Run `anyarray.check` eagerly, outside `torch.compile`."""
    parsed = read_spec(spec)
    require_determined([parsed], arguments=sizes.keys(), given=sizes.keys())
    known = given_sizes(sizes, parsed, {one.argument for one in references_in([parsed])})
    return found_sizes(solve(parsed, x, Place("the value", "value"), known, sizes, caller="check"))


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
    call = Call(lambda one: follow(arguments[one.argument], one.path), _refuse_text)
    solver = Solver(call, known)
    try:
        solver.require(spec, value, place)
    except Mismatch as mismatch:
        raise mismatch.to_error(caller) from None
    return solver.conclude()


def _refuse_text(text: str, *_: object) -> NoReturn:
    raise AnnotationError(f"check() does not evaluate text; write {text!r} without the quotes")
