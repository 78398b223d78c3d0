"""`Checker`, which takes the calls of one function to the solver."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from anyarray._checks.calling.call_solver import CallSolver
from anyarray._checks.calling.rebuilding import is_being_rebuilt
from anyarray._checks.calling.switches import is_silenced
from anyarray._checks.solving.bindings import Key, restored
from anyarray._checks.solving.solver import Solver
from anyarray._contract.torch_compile import is_tracing, quickest_probe
from anyarray._spec.errors import CheckError
from anyarray._spec.formulas import Reference, follow


class Checker(CallSolver):
    """Decides the calls that a wrapper's fast path does not accept, and holds its tables."""

    __slots__ = ("is_tracing", "is_watched", "marks", "successor", "tables")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.is_tracing = quickest_probe()
        self.successor: Callable[..., Any] | None = None  # a wrapper for the grown signature
        self.marks: Mapping[str, Any] = {}  # the wrapper's attributes
        self.is_watched = False
        self.open_fast_path()

    def __reduce__(self) -> tuple[Any, ...]:
        signature = self.signature
        return Checker, (signature, self.policy, self._screens, None, self.is_outgrown)

    def open_fast_path(self) -> None:
        """Give the wrapper its tables, unless the fast path would miss something."""
        is_shut = self.is_outgrown or self.is_watched or self._signature.owner is not None
        # A wrapper reaches these through the checker, so that cloudpickle leaves them behind.
        self.tables = None if is_shut else tuple(screen.table for screen in self._screens)

    def watch(self) -> None:
        """Send every later call to the solver, since the function's body uses what it binds."""
        self.is_watched, self.tables = True, None

    def enter(self, arguments: Sequence[Any]) -> Any:
        """Check the arguments, and return the state of the call, to be passed to `leave`."""
        if is_tracing():
            from anyarray._checks.calling.torch_compile import checks

            return checks.enter(self.label, arguments)
        if self._is_off(arguments):
            return None
        if arguments:
            self.meet(type(arguments[0]))
        return self.solve_inputs(arguments, self._finder(arguments))

    def leave(self, call: Any, results: Mapping[int, Any]) -> None:
        """Check results, given by their positions."""
        if isinstance(call, Solver):
            if not is_silenced():
                self.solve_outputs(call, results)
        elif call is not None:
            from anyarray._checks.calling.torch_compile import checks

            checks.leave(self.label, call, results)

    def reconsider(
        self, arguments: Sequence[Any], found: dict[Key, Any], results: Mapping[int, Any]
    ) -> None:
        """Check results that the fast path doubted. `found` has the names that it bound."""
        if self._is_off(arguments):
            return
        try:
            self.solve_outputs(self._solver(self._finder(arguments), restored(found)), results)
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
