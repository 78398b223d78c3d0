"""The function under test: its specs, the arguments that it already has, and a checked call."""

import asyncio
import functools
import inspect
import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from anyarray._checks.calling.call_solver import CallSolver
from anyarray._checks.calling.ledger import Policy
from anyarray._checks.calling.signature import NOTHING, WHOLE, YIELDED, function_reader
from anyarray._checks.reading.annotations import Reader
from anyarray._checks.reading.deferred import signature_of
from anyarray._checks.reading.scope import resolver_for
from anyarray._checks.solving.solver import Solver
from anyarray._contract.wording import did_you_mean, show
from anyarray._spec.formulas import follow, names_in
from anyarray._spec.specs import ArraySpec, Spec, Tree, Unresolved, walk

_MOST_YIELDS = 16  # A generator may never end.


class Arguments(dict[str, Any]):
    """Arguments by name. `args` and `kwargs` split them for a function that needs positions."""

    def __init__(self, values: Mapping[str, Any], declared: inspect.Signature) -> None:
        super().__init__(values)
        self._declared = declared

    @property
    def args(self) -> tuple[Any, ...]:
        return self._split()[0]

    @property
    def kwargs(self) -> dict[str, Any]:
        return self._split()[1]

    def _split(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        args: list[Any] = []
        kwargs, parameters = dict(self), self._declared.parameters.values()
        has_rest = any(one.kind is one.VAR_POSITIONAL and one.name in self for one in parameters)
        for one in parameters:
            if one.kind is one.VAR_POSITIONAL:
                args += kwargs.pop(one.name, ())
            elif one.kind is one.POSITIONAL_ONLY or (has_rest and one.kind < one.VAR_POSITIONAL):
                args.append(kwargs.pop(one.name, one.default))
        return tuple(args), kwargs


class Subject:
    """A callable, read as the function behind it. `bound` has `self`, or a partial's values."""

    def __init__(self, target: Callable[..., Any]) -> None:
        if not callable(target):
            raise TypeError(f"expected a function or another callable; got {show(target)}")
        function, args, keywords = _unbound(target)
        declared = signature_of(function)
        self.target, self.parameters = target, declared.parameters
        self.bound = dict(declared.bind_partial(*args, **keywords).arguments)
        self._open = declared.replace(
            parameters=[one for name, one in self.parameters.items() if name not in self.bound]
        )
        self._checker = CallSolver(function_reader(function, declared, None)(), Policy(False))
        if args:
            self._checker = self._checker.for_class(type(args[0]))
        signature = self._checker.signature
        self.name = signature.name
        self.inputs = {signature.parameters[n]: slot for n, slot in signature.inputs.items()}
        self.outputs = [slot.spec for slot in signature.outputs.values()]
        self.specs = signature.specs
        self.reader = Reader(
            resolver_for(function, [x.annotation for x in self.parameters.values()])
        )
        self._require_arrays()

    def _require_arrays(self) -> None:
        parts = [part for spec in self.specs for part in walk(spec, into_instances=True)]
        if not any(isinstance(part, ArraySpec | Tree) for part in parts):
            remedy = "annotate a parameter, as in Annotated[Array, Floating, Dims('b n')]"
            if undefined := [part.name for part in parts if isinstance(part, Unresolved)]:
                remedy = f"import `{undefined[0]}` outside TYPE_CHECKING"
            raise TypeError(f"{self.name}() has no array annotation to draw from; {remedy}")

    def require_parameters(self, names: Collection[str]) -> None:
        """Refuse any name that is not a parameter still to be given."""
        self._require(names, list(self._open.parameters), "parameter")

    def require_axes(self, names: Collection[str]) -> None:
        """Refuse any name that is neither an axis nor a run."""
        entries = [entry for array in arrays_in(self.specs) for entry in array.axes]
        known = {name for one in entries for name in (one.name, *names_in(one.formula)) if name}
        self._require(names, sorted(known), "axis")

    def _require(self, names: Collection[str], known: list[str], noun: str) -> None:
        for name in names:
            if name not in known:
                raise TypeError(
                    f"{self.name}() has no {noun} named {name!r}.{did_you_mean(str(name), known)} "
                    f"It has: {', '.join(known) or 'none'}."
                )

    def spread(self, values: Mapping[str, Any]) -> Arguments:
        """The values as keywords, so that the items of `**kwargs` stand by themselves."""
        keywords: dict[str, Any] = {}
        for name, one in self._open.parameters.items():
            if name in values:
                keywords |= values[name] if one.kind is one.VAR_KEYWORD else {name: values[name]}
        return Arguments(keywords, self._open)

    def check(self, values: Mapping[str, Any]) -> Solver:
        """Check arguments as `@checked` does."""
        known = {name: one.default for name, one in self.parameters.items()} | self.bound
        known |= values
        return self._checker.solve_inputs(
            [known.get(name, NOTHING) for name in self.parameters],
            lambda reference: follow(known[reference.argument], reference.path),
        )

    def call(self, values: Mapping[str, Any]) -> Any:
        """The checked result, awaited if need be. A generator's is a list of its first items."""
        solver, arguments = self.check(values), self.spread(values)
        result = self.target(*arguments.args, **arguments.kwargs)
        if inspect.iscoroutine(result):
            result = asyncio.run(result)
        if inspect.isasyncgen(result):
            result = iter(asyncio.run(_first_items(result)))
        self._checker.solve_outputs(solver, {WHOLE: result})
        if not isinstance(result, Iterator):
            return result
        items = list(itertools.islice(result, _MOST_YIELDS))
        for item in items:
            self._checker.solve_outputs(solver, {YIELDED: item})
        return items


def arrays_in(specs: Collection[Spec]) -> list[ArraySpec]:
    """Every array that some specs mention, in the fields of instances too."""
    parts = (part for spec in specs for part in walk(spec, into_instances=True))
    return [part for part in parts if isinstance(part, ArraySpec)]


def _unbound(target: Any) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The function that a callable runs, and the arguments that the callable adds."""
    if isinstance(target, functools.partial):
        function, args, keywords = _unbound(target.func)
        return function, args + target.args, keywords | target.keywords
    if hasattr(target, "__func__") and hasattr(target, "__self__"):
        return target.__func__, (target.__self__,), {}
    call = type(target).__call__
    if isinstance(target, type) or hasattr(target, "__wrapped__") or not inspect.isfunction(call):
        return target, (), {}
    # A network's `__call__` takes anything, and hands it to `forward`.
    is_relay = any(one.kind is one.VAR_POSITIONAL for one in signature_of(call).parameters.values())
    if is_relay and hasattr(target, "forward"):
        return _unbound(target.forward)
    return call, (target,), {}


async def _first_items(stream: Any) -> list[Any]:
    items = []
    async for item in stream:
        items.append(item)
        if len(items) == _MOST_YIELDS:
            break
    return items
