"""Checks under `torch.compile`, which are decided while it traces and cost its graph nothing.

The compiler traces only the freezing of values into constants and a list of sizes. The solver then
runs untraced, on stand-ins. Comparing their symbolic sizes leaves guards, so a call that would
fail a check also fails a guard, is traced again, and is refused.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.comptime import comptime
from torch.fx import Proxy
from torch.fx.experimental.symbolic_shapes import statically_known_true

from anyarray._checks.calling import switches
from anyarray._checks.calling.call_solver import CallSolver, by_label
from anyarray._checks.calling.signature import Slot
from anyarray._checks.calling.torch_compile.frozen import Frozen, Wanted, freeze, thaw, wanted_by
from anyarray._checks.reading.callables import WRAPPER_FILE, body_of
from anyarray._checks.solving.non_arrays import holds_array
from anyarray._checks.solving.one_value import check_now, read_spec
from anyarray._checks.solving.solver import Solver
from anyarray._contract.metadata.size import Size
from anyarray._contract.torch_compile import is_tracing, untraced
from anyarray._spec.errors import AnnotationError, CheckError
from anyarray._spec.formulas import Reference, follow
from anyarray._spec.specs import references_in

_Path = tuple[int, str, tuple[str | int, ...]]  # a parameter's position, and a `Reference` to it
_Watched = tuple[tuple[int, ...], tuple[_Path, ...], Wanted]  # what to freeze of a call

# One thread compiles at a time, so these need no lock.
_captured: list[list[Any]] = []  # sizes on their way from `_capture` to the next untraced call
_enclosing: list[Any] = []  # likewise, from `_capture_call`
_labels: dict[Frozen, str] = {}
_filed: dict[str, Frozen] = {}


def enter(label: str, arguments: Sequence[Any]) -> Any:
    """Check the arguments of a traced call to the function `label`. Returns state for `leave`."""
    sizes: list[Any] = []
    if arguments:
        label = _for_class(label, type(arguments[0]))
    inputs = _freeze_all(_watched(label, True), arguments, arguments, sizes)
    _decide(label, inputs, None, sizes)
    return label, arguments, inputs, sizes


def leave(call: Any, results: Mapping[int, Any]) -> None:
    """Check a traced call's results. The graph may have broken since `enter`, so start afresh."""
    label, arguments, inputs, sizes = call
    sizes = sizes.copy()
    positions, paths, wanted = _watched(label, False)
    present = tuple(position for position in positions if position in results)
    _decide(label, inputs, _freeze_all((present, paths, wanted), results, arguments, sizes), sizes)


def check(spec: object, x: object, given: dict[str, Any]) -> dict[str, Any]:
    """`anyarray.check`, on a traced value."""
    sizes: list[Any] = []
    frozen = freeze((x, given), sizes, _wanted_by_one(spec))
    comptime(_capture)
    comptime(_capture_call)
    found = {}
    for name, is_run, sources in _check_value(spec, frozen):
        values = [size if position is None else sizes[position] for position, size in sources]
        found[name] = tuple(values) if is_run else values[0]
    return found


def _freeze_all(watched: _Watched, values: Any, arguments: Any, sizes: list[Any]) -> str:
    positions, paths, wanted = watched
    references = []
    for position, argument, path in paths:
        try:  # noqa: SIM105
            references.append((argument, path, freeze(follow(arguments[position], path), sizes)))
        except (AttributeError, LookupError, TypeError):
            pass  # The solver reports a missing reference if it needs one.
    frozen = tuple((n, freeze(values[n], sizes, wanted)) for n in positions)
    return _file((frozen, tuple(references)))


@untraced
def _file(frozen: Frozen) -> str:
    """Store `frozen` under a string label. Unlike integers, strings survive a graph break."""
    label = _labels.setdefault(frozen, str(len(_labels)))
    _filed[label] = frozen
    return label


def _decide(label: str, inputs: str, outputs: str | None, sizes: list[Any]) -> None:
    if not is_tracing():  # The compiler gave up on what follows a graph break.
        check_call = torch.compiler.disable(_check_call)  # type: ignore[no-untyped-call]
        check_call(label, inputs, outputs, sizes)
        return
    comptime(_capture)
    if not _check_call(label, inputs, outputs, None) and not switches.open_scopes:
        raise AssertionError  # Never reached: reading `open_scopes` adds a guard on it.


def _capture(context: Any) -> None:
    """Take the local variable `sizes` out of the frame being traced."""
    _captured.append(_sizes_in(context.get_local("sizes")))


def _capture_call(context: Any) -> None:
    """Take the state of the checked call, if any, from whose body `check` is being traced."""
    body = context._i_will_not_complain_if_bc_breaks_InstructionTranslator().parent.parent
    wrapper = body and body.parent
    while wrapper is not None and wrapper.f_code.co_filename != WRAPPER_FILE:
        wrapper = wrapper.parent
    state = None
    if wrapper is not None and body_of(wrapper.f_globals["function"]) is body.f_code:
        name = max(
            (name for name in wrapper.symbolic_locals if name.rstrip("_") == "call"), key=len
        )
        label, _, inputs, sizes = wrapper.symbolic_locals[name].items
        state = by_label[label.as_python_constant()], inputs.as_python_constant(), _sizes_in(sizes)
    _enclosing.append(state)


def _sizes_in(variable: Any) -> list[Any]:
    proxies = variable.as_proxy()
    return [one.node.meta["example_value"] if isinstance(one, Proxy) else one for one in proxies]


@untraced
def _for_class(label: str, cls: type) -> str:
    return by_label[label].for_class(cls).label


@untraced
def _watched(label: str, of_inputs: bool) -> _Watched:
    signature = by_label[label].signature
    slots = signature.inputs if of_inputs else signature.outputs
    specs = [slot.spec for slot in slots.values()]
    paths = tuple((signature.parameters.index(one[0]), *one) for one in references_in(specs))
    return tuple(slots), paths, wanted_by(specs)


@untraced
def _wanted_by_one(spec: object) -> Wanted:
    try:
        return wanted_by([read_spec(spec)])
    except AnnotationError:  # `_check_value` raises it in a form that the compiler lets through.
        return (), False


@untraced
def _check_call(name: str, inputs: str, outputs: str | None, sizes: list[Any] | None) -> bool:
    """Whether the call was checked, rather than silenced."""
    sizes = _captured.pop() if sizes is None else sizes
    if not switches.is_silenced():
        _solve(functools.partial(_solve_call, by_label[name], inputs, outputs), sizes)
    return not switches.is_silenced()


def _solve_call(checker: CallSolver, inputs: str, outputs: str | None, sizes: list[Any]) -> Solver:
    given: dict[Reference, Any] = {}

    def thawed(label: str, slots: dict[int, Slot]) -> dict[int, Any]:
        values, references = _filed[label]
        given.update({Reference(*one[:2]): thaw(one[2], sizes) for one in references})
        return {n: _or_exempt(thaw(value, sizes), slots[n]) for n, value in values}

    solver = checker.solve_inputs(thawed(inputs, checker.signature.inputs), given.__getitem__)
    if outputs is not None:
        checker.solve_outputs(solver, thawed(outputs, checker.signature.outputs))
    return solver


def _or_exempt(value: Any, slot: Slot) -> Any:
    """The slot's exempt default if the stand-in `value` has that default's class, else `value`."""
    return slot.exempt if value.__class__ is type(slot.exempt) and not holds_array(value) else value


@untraced
def _check_value(spec: object, frozen: Frozen) -> tuple[Any, ...]:
    """Each size that `check` found: its position among the sizes, or else its value."""
    sizes, enclosing = _captured.pop(), _enclosing.pop()
    if enclosing is None or switches.is_silenced():
        enclosing = None, "", []
    checker, inputs, outer = enclosing

    def solve(both: list[Any]) -> dict[str, Any]:
        call = checker and _solve_call(checker, inputs, None, both[len(sizes) :])
        x, given = thaw(frozen, both)
        return check_now(spec, x, given, call)

    def source(size: Any) -> tuple[int | None, int | None]:
        # A size of the call's is found among the value's own, or reading it would pin it.
        alike = (n for n, other in enumerate(sizes) if statically_known_true(other == size))
        position = next(alike, None)
        return position, int(size) if position is None else None

    found = _solve(solve, [*sizes, *outer])
    return tuple(
        (name, isinstance(one, Size), tuple(map(source, one if isinstance(one, Size) else [one])))
        for name, one in found.items()
    )


def _solve(solve: Callable[[list[Any]], Any], sizes: list[Any]) -> Any:
    try:
        return solve(sizes)
    except (AnnotationError, CheckError) as symbolic:
        error = symbolic
    try:  # once more, for a message with this call's sizes in place of their symbols
        solve([size.node.hint if isinstance(size, torch.SymInt) else size for size in sizes])
    except CheckError as concrete:
        error = concrete
    # The compiler lets an AssertionError through, and reports other errors as its own bugs.
    kind = type(
        type(error).__name__, (type(error), AssertionError), {"__module__": error.__module__}
    )
    raise kind(*error.args)
