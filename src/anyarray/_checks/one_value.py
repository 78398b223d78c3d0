"""`check`, which holds one value against one annotation."""

from collections.abc import Mapping
from typing import Any, NoReturn

from anyarray._checks.annotations import Reader
from anyarray._checks.bindings import Bindings, found_sizes, given_sizes
from anyarray._checks.determinacy import require_determined
from anyarray._checks.dims import Dims, parse_dims
from anyarray._checks.errors import AnnotationError
from anyarray._checks.formulas import follow
from anyarray._checks.match_array import Call
from anyarray._checks.message import Mismatch, Place
from anyarray._checks.solver import Solver
from anyarray._checks.spec import ArraySpec, Other, Spec, references_in
from anyarray._contract.tracing import is_tracing
from anyarray._contract.wording import show


def check(x: object, spec: object, /, **sizes: Any) -> dict[str, Any]:
    """Check one value against a dims string or an annotation, and return its named sizes.

    Keywords state sizes that are known already, and the values of `{arguments}`.

    Examples
    --------
    >>> import numpy as np
    >>> check(np.ones((2, 3, 5)), "*batch n+1")
    {'batch': Size([2, 3]), 'n': 4}
    """
    if is_tracing():
        from anyarray._checks import dynamo

        return dynamo.check(spec, x, sizes)
    return check_now(spec, x, sizes)


def check_now(spec: object, x: object, sizes: Mapping[str, Any]) -> dict[str, Any]:
    parsed = read_spec(spec)
    require_determined([parsed], arguments=sizes.keys(), given=sizes.keys())
    known = given_sizes(sizes, parsed, {one.argument for one in references_in([parsed])})
    return found_sizes(solve(parsed, x, Place("the value", "value"), known, sizes, caller="check"))


def read_spec(spec: object) -> Spec:
    """What a dims string or an annotation demands, where there is no scope for quoted names."""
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
