"""`Checker`, which takes the calls of one function to the solver."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from anyarray._checks.calling.call_solver import CallSolver
from anyarray._checks.calling.rebuilding import is_being_rebuilt
from anyarray._checks.calling.switches import is_silenced
from anyarray._checks.solving.bindings import Key, restored
from anyarray._checks.solving.solver import Solver
from anyarray._contract.backend.registry import remember
from anyarray._contract.torch_compile import is_tracing, quickest_probe
from anyarray._spec.errors import CheckError
from anyarray._spec.formulas import Reference, follow


class Checker(CallSolver):
    """Decides the calls that a wrapper's fast path does not accept, and holds its tables."""

    __slots__ = ("is_tracing", "marks", "successors", "tables")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.is_tracing = quickest_probe()
        self.marks: Mapping[str, Any] = {}  # the wrapper's attributes
        # A wrapper reaches these through the checker, so that cloudpickle leaves them behind.
        # A method's go by the class of `self`, and it has none for a class with fields to check.
        self.tables: Any = self._tables() if self._signature.owner is None else {}
        self.successors: dict[type, Any] = {}  # wrappers that check more

    def __reduce__(self) -> tuple[Any, ...]:
        return Checker, (self.signature, self.policy, self._screens)

    def admit(self, cls: type) -> None:
        """Open a method's fast path to a class whose fields share no name with it."""
        if self.tables is not None:
            remember(self.tables, cls, self._tables())

    def watch(self) -> None:
        """Send every later call to the solver, since the function's body uses what it binds."""
        self.tables = None

    def resumed(self, arguments: Sequence[Any], found: dict[Key, Any]) -> Solver:
        """The state of a call that took the fast path, which bound the names in `found`."""
        return self._solver(self._finder(arguments), restored(found))

    def _tables(self) -> tuple[Any, ...]:
        return tuple(screen.table for screen in self._screens)

    def enter(self, arguments: Sequence[Any]) -> Any:
        """Check the arguments, and return the state of the call, to be passed to `leave`."""
        if is_tracing():
            from anyarray._checks.calling.torch_compile import checks

            return checks.enter(self.label, arguments)
        if self._is_off(arguments):
            return None
        solver = self.for_class(type(arguments[0])) if arguments else self
        return solver.solve_inputs(arguments, self._finder(arguments))

    def leave(self, call: Any, results: Mapping[int, Any]) -> None:
        """Check results, given by their positions."""
        if isinstance(call, Solver):
            if not is_silenced():
                self.solve_outputs(call, results)
        elif call is not None:
            from anyarray._checks.calling.torch_compile import checks

            checks.leave(call, results)

    def reconsider(
        self, arguments: Sequence[Any], found: dict[Key, Any], results: Mapping[int, Any]
    ) -> None:
        """Check results that the fast path doubted. `found` has the names that it bound."""
        if self._is_off(arguments):
            return
        try:
            self.solve_outputs(self.resumed(arguments, found), results)
            return
        except CheckError as error:
            kind, message = type(error), str(error)  # The error would keep this frame alive.
        # Solve again only for a message that names the arguments: the call may have changed them.
        try:
            solver = self.enter(arguments)
        except CheckError:
            raise kind(message) from None
        self.solve_outputs(solver, results)
        raise kind(message)

    def _is_off(self, arguments: Sequence[Any]) -> bool:
        if is_silenced() or self.marks.get("__no_type_check__"):
            return True
        return self.signature.builds and is_being_rebuilt(arguments[0])

    def _finder(self, arguments: Sequence[Any]) -> Callable[[Reference], Any]:
        position = self.signature.parameters.index
        return lambda reference: follow(arguments[position(reference.argument)], reference.path)
