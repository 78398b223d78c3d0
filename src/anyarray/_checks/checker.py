"""`Checker`, which takes the calls of one function to the solver."""

import sys
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from anyarray._checks.bindings import Bindings, Key, restored
from anyarray._checks.errors import AnnotationError, CheckError
from anyarray._checks.fast.screens import Screen
from anyarray._checks.formulas import Reference, follow
from anyarray._checks.match_array import Call
from anyarray._checks.message import Mismatch, Place
from anyarray._checks.signature import NOTHING, Signature, Slot
from anyarray._checks.solver import Solver
from anyarray._checks.switches import is_silenced
from anyarray._contract.info import ArrayInfo
from anyarray._contract.tracing import is_tracing, quickest_probe

Values = Sequence[Any] | Mapping[int, Any]

by_label: "weakref.WeakValueDictionary[str, Checker]" = weakref.WeakValueDictionary()
"""Before PyTorch 2.13 a checker is no constant to the compiler, but its label is."""


class Checker:
    """Decides whatever a wrapper's fast path does not accept, and holds that path's tables."""

    __slots__ = (
        *("_reread", "_screens", "_signature", "is_tracing"),
        *("__weakref__", "label", "same_device", "successor", "tables", "warned"),
    )

    def __init__(
        self,
        signature: Signature,
        same_device: bool,
        screens: Sequence[Screen] = (),
        reread: Callable[[], Signature] | None = None,
    ) -> None:
        self._signature, self._reread, self._screens = signature, reread, screens
        self.same_device = same_device
        self.warned: set[str] = set()
        self.label = str(id(self))
        by_label[self.label] = self
        # A wrapper reaches these through us, so that cloudpickle leaves them behind.
        self.tables = tuple(screen.table for screen in screens)
        self.is_tracing = quickest_probe()
        self.successor: Callable[..., Any] | None = None  # a wrapper for the reread signature

    def __reduce__(self) -> tuple[Any, ...]:
        return Checker, (self.signature, self.same_device, self._screens)

    @property
    def signature(self) -> Signature:
        """Forward references are resolved on first use."""
        if (reread := self._reread) is not None:
            self._signature, self._reread = reread(), None
        return self._signature

    def enter(self, arguments: Sequence[Any]) -> Any:
        """Check the arguments, and return what `leave` needs."""
        if is_tracing():
            from anyarray._checks import dynamo

            return dynamo.enter(self, arguments)
        return None if is_silenced() else self.solve_inputs(arguments, self._finder(arguments))

    def leave(self, call: Any, results: Mapping[int, Any]) -> None:
        """Check results, given by their positions."""
        if isinstance(call, Solver):
            if not is_silenced():
                self.solve_outputs(call, results)
        elif call is not None:
            from anyarray._checks import dynamo

            dynamo.leave(self, call, results)

    def reconsider(
        self, arguments: Sequence[Any], found: dict[Key, Any], results: Mapping[int, Any]
    ) -> None:
        """Check results against what a fast path `found` in the arguments."""
        if is_silenced():
            return
        try:
            self.solve_outputs(self._solver(self._finder(arguments), restored(found)), results)
            return
        except CheckError as error:
            kind, message = type(error), str(error)  # Kept whole, it would hold this frame.
        # The arguments say who set each size, but cannot decide: the call may have changed them.
        try:
            solver = self.enter(arguments)
        except CheckError:
            raise kind(message) from None
        self.solve_outputs(solver, results)
        raise kind(message)

    def solve_inputs(self, arguments: Values, look_up: Callable[[Reference], Any]) -> Solver:
        solver, signature = self._solver(look_up, {}), self.signature
        slots = [(slot, arguments[position]) for position, slot in signature.inputs.items()]
        self._require(solver, slots, is_last=not signature.outputs)
        return solver

    def solve_outputs(self, solver: Solver, results: Mapping[int, Any]) -> None:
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

    def _finder(self, arguments: Sequence[Any]) -> Callable[[Reference], Any]:
        position = self.signature.parameters.index
        return lambda reference: follow(arguments[position(reference.argument)], reference.path)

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
