"""Checking the value that is assigned to an annotated variable."""

import re
import sys
from types import FrameType
from typing import Any

from anyarray._checks.calling.body import call_around
from anyarray._checks.calling.call_solver import unresolved
from anyarray._checks.calling.ledger import Site
from anyarray._checks.calling.switches import is_silenced
from anyarray._checks.reading.annotations import Reader
from anyarray._checks.reading.scope import evaluate
from anyarray._checks.solving.bindings import Bindings, Scope
from anyarray._checks.solving.match_array import Call
from anyarray._checks.solving.message import Mismatch, Place
from anyarray._checks.solving.one_value import shared_names
from anyarray._checks.solving.solver import Solver
from anyarray._spec.determinacy import require_determined
from anyarray._spec.errors import AnnotationError
from anyarray._spec.formulas import Reference, follow
from anyarray._spec.specs import Other, Spec, references_in

Earlier = dict[int, Bindings]
"""For one run of a function, the names that each assignment has bound, by its number."""


class Variable:
    """One annotated assignment. Python does not evaluate a local's annotation, so it is text."""

    def __init__(self, number: int, site: Site, target: str, annotation: str) -> None:
        self._number = number
        self._site, self._place, self._annotation = site, Place.argument(target), annotation
        self._spec: Spec | None = None

    def check(self, value: object, earlier: Earlier | None) -> None:
        """Check a value, with the names of the call and of the `earlier` assignments in it."""
        if isinstance(self._spec, Other) or is_silenced():
            return
        frame = sys._getframe(2)
        function = frame.f_code.co_qualname.rpartition("<locals>.")[2]
        try:
            if not isinstance(spec := self._spec or self._read(frame), Other):
                self._solve(spec, value, frame, function, {} if earlier is None else earlier)
        except Mismatch as mismatch:
            error = mismatch.to_error(None if function == "<module>" else function)
            if not self._site.ledger.reports_only:
                raise error from None
            self._site.fail(self._place.code, error)
        except AnnotationError as error:
            self._site.skip("", f"{function}(): in the annotation of {self._place.prose}: {error}")

    def _read(self, frame: FrameType) -> Spec:
        code = frame.f_code
        variables = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
        unquoted = re.sub(r"(?<!f)(\"[^\"]*\"|'[^']*')", "", self._annotation.strip("'\""))
        is_local = not variables.isdisjoint(re.findall(r"\w+", unquoted))
        names = dict(frame.f_locals) if is_local else {}  # Reading them keeps them alive.
        try:
            reader = Reader(lambda text: evaluate(text, frame.f_globals, names))
            spec = reader.read(self._annotation)
        except Exception as error:
            self._spec = Other(Any)
            raise AnnotationError(str(error)) from None
        if isinstance(spec, Other) or not is_local:
            self._spec = spec  # It means the same each time.
        return spec

    def _solve(
        self, spec: Spec, value: object, frame: FrameType, function: str, earlier: Earlier
    ) -> None:
        def look_up(reference: Reference) -> Any:
            scope = frame.f_locals if reference.argument in frame.f_locals else frame.f_globals
            return follow(scope[reference.argument], reference.path)

        def on_unresolved(name: str, place: Place) -> None:
            self._site.skip("", unresolved(function, name, place))

        own = {key: one for bindings in earlier.values() for key, one in bindings.items()}
        call = call_around(frame)
        solutions = [own | one for one in (shared_names(call) if call else [{}])]
        arguments = [reference.argument for reference in references_in([spec])]
        require_determined([spec], arguments=arguments, given=[key.name for key in solutions[0]])
        solver = Solver(Call(Scope(look_up), on_unresolved), *solutions)
        solver.require(spec, value, self._place)
        first, *others = shared_names(solver)
        earlier[self._number] = {} if others else first
