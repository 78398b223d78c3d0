"""`CallSolver`, which holds the arguments and results of one function against its signature."""

import sys
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from anyarray._checks.calling.ledger import Policy
from anyarray._checks.calling.rebuilding import is_ours
from anyarray._checks.calling.signature import NOTHING, Signature, Slot, with_self
from anyarray._checks.solving.bindings import Bindings, Scope
from anyarray._checks.solving.match_array import Call
from anyarray._checks.solving.message import RESULT, Mismatch, Place
from anyarray._checks.solving.screens import Screen
from anyarray._checks.solving.solver import Solver
from anyarray._contract.backend.registry import is_cacheable, remember
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._spec.errors import AnnotationError
from anyarray._spec.formulas import Reference

Values = Sequence[Any] | Mapping[int, Any]

by_label: "weakref.WeakValueDictionary[str, CallSolver]" = weakref.WeakValueDictionary()
"""Every solver by its label. A compiler can treat a string as a constant, but not an object."""


@dataclass(eq=False, repr=False)
class CallSolver:
    """Solves each call afresh, and records the arrays that pass in the fast path's screens."""

    _signature: Signature
    policy: Policy
    _screens: Sequence[Screen] = ()
    _reread: Callable[[], Signature] | None = None  # set while forward references are unresolved

    def __post_init__(self) -> None:
        self.warned: set[str] = set()
        self._by_class: dict[type, CallSolver | None] = {}
        self.label = str(id(self))
        by_label[self.label] = self

    @property
    def signature(self) -> Signature:
        """The function's specs. Forward references are resolved on first use."""
        if (reread := self._reread) is not None:
            self._signature, self._reread = reread(), None
        return self._signature

    def for_class(self, cls: type) -> "CallSolver":
        """The solver for a method whose `self` is of this class. A `def` cannot see any class."""
        if self.signature.owner is None or not is_cacheable(cls):
            return self
        if cls not in self._by_class:
            tied = with_self(self.signature, cls, self.policy.site)
            remember(
                self._by_class, cls, CallSolver(tied, self.policy) if 0 in tied.inputs else None
            )
        return self._by_class.get(cls) or self

    def solve_inputs(self, arguments: Values, look_up: Callable[[Reference], Any]) -> Solver:
        """Check the arguments, and return the solver with the sizes and dtypes that they bound."""
        solver, signature = self._solver(look_up, {}), self.signature
        slots = [(slot, arguments[position]) for position, slot in signature.inputs.items()]
        self._require(solver, slots, is_last=not signature.outputs)
        return solver

    def solve_outputs(self, solver: Solver, results: Mapping[int, Any]) -> None:
        """Check results, given by their positions, against what the arguments bound."""
        outputs = self.signature.outputs
        slots = [
            (outputs[position], results[position]) for position in results if position in outputs
        ]
        self._require(solver, slots, is_last=True)

    def _require(self, solver: Solver, slots: list[tuple[Slot, Any]], *, is_last: bool) -> None:
        for slot, value in slots:
            if value is not slot.exempt and value is not NOTHING:
                self._attempt(slot.place, solver.require, slot.spec, value, slot.place)
        if is_last:
            self._attempt(RESULT, solver.conclude)

    def _attempt(self, place: Place, step: Callable[..., object], *arguments: object) -> None:
        name, site = self.signature.name, self.policy.site
        try:
            step(*arguments)
        except Mismatch as mismatch:
            if site is None or not site.ledger.reports_only:
                raise mismatch.to_error(name) from None
            site.fail(place.code, mismatch.to_error(name))
        except AnnotationError as error:
            if site is None:
                raise AnnotationError(f"{name}(): {error}") from error.__cause__
            site.skip(place.code, f"{name}(): {error}")

    def _solver(self, look_up: Callable[[Reference], Any], known: Bindings) -> Solver:
        call = Call(Scope(look_up), self._warn_unresolved, self._learn, self.policy.same_device)
        return Solver(call, known)

    def _learn(self, value: Any, info: ArrayInfo) -> None:
        for screen in self._screens:
            screen.learn(value, info)

    def _warn_unresolved(self, name: str, place: Place) -> None:
        if name in self.warned:
            return
        self.warned.add(name)
        message = unresolved(self.signature.name, name, place)
        if self.policy.site is not None:
            self.policy.site.skip(place.code, message)
        else:
            warnings.warn(message, RuntimeWarning, stacklevel=_callers_level())


def unresolved(function: str, name: str, place: Place) -> str:
    """The message for an array that goes unchecked, as its annotation uses an undefined name."""
    return (
        f"{function}(): {place.prose} is not checked, because its annotation uses `{name}`, "
        "which is not defined at run time. Import it outside TYPE_CHECKING."
    )


def _callers_level() -> int:
    """The `stacklevel` of the nearest frame that is neither ours nor a wrapper's."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and is_ours(frame):
        level, frame = level + 1, frame.f_back
    return level
