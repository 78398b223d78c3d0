"""`CallSolver`, which holds the arguments and results of one function against its signature."""

import sys
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from anyarray._checks.calling.signature import NOTHING, Signature, Slot
from anyarray._checks.solving.bindings import Bindings
from anyarray._checks.solving.match_array import Call
from anyarray._checks.solving.message import Mismatch, Place
from anyarray._checks.solving.screens import Screen
from anyarray._checks.solving.solver import Solver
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
    same_device: bool
    _screens: Sequence[Screen] = ()
    _reread: Callable[[], Signature] | None = None  # set while forward references are unresolved

    def __post_init__(self) -> None:
        self.warned: set[str] = set()
        self.label = str(id(self))
        by_label[self.label] = self

    @property
    def signature(self) -> Signature:
        """The function's specs. Forward references are resolved on first use."""
        if (reread := self._reread) is not None:
            self._signature, self._reread = reread(), None
        return self._signature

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
        try:
            for slot, value in slots:
                if value is not slot.exempt and value is not NOTHING:
                    solver.require(slot.spec, value, slot.place)
            if is_last:
                solver.conclude()
        except Mismatch as mismatch:
            raise mismatch.to_error(self.signature.name) from None
        except AnnotationError as error:
            raise AnnotationError(f"{self.signature.name}(): {error}") from error.__cause__

    def _solver(self, look_up: Callable[[Reference], Any], known: Bindings) -> Solver:
        return Solver(Call(look_up, self._warn_unresolved, self._learn, self.same_device), known)

    def _learn(self, value: Any, info: ArrayInfo) -> None:
        for screen in self._screens:
            screen.learn(value, info)

    def _warn_unresolved(self, name: str, place: Place) -> None:
        if name not in self.warned:
            self.warned.add(name)
            warnings.warn(
                f"{self.signature.name}(): {place.prose} is not checked, because its annotation "
                f"uses `{name}`, which is not defined at run time. Import it outside "
                "TYPE_CHECKING.",
                RuntimeWarning,
                stacklevel=_callers_level(),
            )


def _callers_level() -> int:
    """The `stacklevel` of the nearest frame that is neither ours nor a wrapper's."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", __name__).startswith("anyarray."):
        level, frame = level + 1, frame.f_back
    return level
