"""Calls of functions whose source is read: checked against their annotations, then followed."""

import ast
from typing import NamedTuple, cast

from anyarray._spec.specs import Each, Spec
from anyarray._static.flow.calling.declarations import has_arrays
from anyarray._static.flow.calling.instances import Instances
from anyarray._static.flow.state.machine import Frame, NeedsNetworks
from anyarray._static.libraries.call import Arguments
from anyarray._static.program import syntax
from anyarray._static.program.project import Project
from anyarray._static.rules.matching import Bindings
from anyarray._static.rules.shapes import Run
from anyarray._static.sizes.conflicts import Conflict
from anyarray._static.values import data, trees
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import Entries, Items, Many, Mutable
from anyarray._static.values.objects import Bound, Function, FunctionNode, Instance, Scope


class Signature(NamedTuple):
    """The annotations of a function."""

    parameters: dict[str, Spec]
    returns: Spec
    checked: list[str]
    """The parameters that demand something of an array."""
    gives_arrays: bool
    unused_names: Bindings | None
    """Bindings for all its calls to share, if it has no array annotations to set any."""


class Functions(Instances):
    """A call is followed while it promises to tell something about arrays."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._signatures: dict[FunctionNode, Signature] = {}

    def signature(self, function: Function) -> Signature:
        """A function's annotations, read."""
        node, scope = function.node, function.scope
        if node not in self._signatures:
            given = node.args
            named = (*given.posonlyargs, *given.args, *given.kwonlyargs)
            specs = {x.arg: self.spec_of(x.annotation, scope) for x in named}
            for x, container in (given.vararg, tuple), (given.kwarg, dict):
                if x is not None:
                    specs[x.arg] = Each(
                        container, self.spec_of(x.annotation, scope), container is dict
                    )
            returns = self.spec_of(getattr(node, "returns", None), scope)
            checked = [name for name, spec in specs.items() if has_arrays(spec)]
            shared = (
                None
                if checked or has_arrays(returns)
                else self.new_bindings(scope, node.lineno, {})
            )
            self._signatures[node] = Signature(specs, returns, checked, has_arrays(returns), shared)
        return self._signatures[node]

    def call_function(self, function: Function, arguments: Arguments) -> Value:
        """The result of a call."""
        if function.overloads and any(self.signature(x).checked for x in function.overloads):
            return self._call_overloaded(function, arguments)
        values, signature = _bind(function, arguments), self.signature(function)
        if values is None:
            return None
        bindings = signature.unused_names or self.bindings_for(function, values)
        try:
            if signature.checked:
                self._match_arguments(function, values, bindings)
        except Conflict as conflict:
            self.report(conflict)
            return None
        if self.walk.muted:
            self.walk.meant_to_fail.add(function.node)
        label = f"{function.name}()"
        effort, is_shaped = self.walk.effort, any(map(trees.has_shape, values.values()))
        if not self._is_worth_following(function, values, is_shaped=is_shaped):
            for value in values.values():
                self.escape(value)
                if (
                    isinstance(value, Instance)
                    and not value.label
                    and self.changes_objects(function)
                ):
                    self.forget_everything(value)
            self.escape(Bound(function, tuple(values.values())[:1]))
            result = self.assume(signature.returns, bindings, label)
            if not trees.has_shape(result) and is_shaped and not syntax.is_stub(function.node):
                self.lose(f"{label} was not followed")
            return None if result == NONE else result
        for name, value in values.items():
            if value is None or name in signature.checked or type(value) is data.Opaque:
                values[name] = self.refined(value, signature.parameters[name], bindings, name)
        start, result = (effort.steps, effort.arrays), self.run(function, values, bindings)
        effort.judge(function, start, result, is_shaped=is_shaped)
        is_open = result is None or signature.gives_arrays
        return self.refined(result, signature.returns, bindings, label) if is_open else result

    def bindings_for(self, function: Function, values: dict[str, Value]) -> Bindings:
        """The names that are set before any argument is: those of a generic class."""
        bindings = self.new_bindings(function.scope, function.node.lineno, values)
        receiver = next(iter(values.values()), None)
        if function.owner and isinstance(receiver, Instance) and receiver.type_arguments:
            bindings.sizes.update(receiver.type_arguments.sizes)
        return bindings

    def _match_arguments(
        self, function: Function, values: dict[str, Value], bindings: Bindings
    ) -> None:
        signature = self.signature(function)
        try:
            for name in signature.checked:
                self.match(values[name], signature.parameters[name], bindings, f"`{name}`")
            bindings.finish()
        except Conflict as conflict:
            is_private = function.scope.module.is_rules and function.name.startswith("_")
            raise conflict.within("" if is_private else f"{function.name}(): ") from None

    def _call_overloaded(self, function: Function, arguments: Arguments) -> Value:
        results, conflicts = [], []
        for overload in function.overloads:
            if (values := _bind(overload, arguments)) is not None:
                mark, bindings = self.journal.mark(), self.bindings_for(overload, values)
                try:
                    self._match_arguments(overload, values, bindings)
                    results.append(self.assume(self.signature(overload).returns, bindings, ""))
                except Conflict as conflict:
                    conflicts.append(conflict)
                self.journal.undo(mark)
        if conflicts and not results:
            self.report(conflicts[0])
        return data.any_of(results)

    def _is_worth_following(
        self, function: Function, values: dict[str, Value], *, is_shaped: bool
    ) -> bool:
        frames, node, given = self.walk.frames, function.node, values.values()
        receiver = next(iter(given), None) if function.owner else None
        is_use = not function.scope.module.is_rules or function.name.endswith("__call__")
        if is_use and isinstance(receiver, Instance) and receiver in (self.walk.unbuilt or ()):
            raise NeedsNetworks
        # A script's closing `main()` would only repeat the check of that function.
        last_line = function.scope.module.tree.body[-1].end_lineno
        is_on_its_own = not values and function.scope.module is self.walk.module
        if is_on_its_own and not self.frame.function and self.frame.node.lineno == last_line:
            return False
        is_admitted = self.walk.effort.admits(function, given, len(frames), is_shaped=is_shaped)
        if syntax.is_stub(node) or function.is_overridden or not is_admitted:
            return False
        return not any(
            f.function
            and f.function.node is node
            and f.receiver is receiver
            and f.function.scope is function.scope
            for f in frames
        )

    def run(self, function: Function, values: dict[str, Value], bindings: Bindings) -> Value:
        """Follow a function's body."""
        node, walk, mark = function.node, self.walk, self.journal.mark()
        scope = Scope(function.scope.module, function.scope)
        scope.variables.update(values)
        receiver = next(iter(values.values()), None) if function.owner else None
        signature = self.signature(function)
        returns = signature.returns if signature.gives_arrays else None
        frame = Frame(scope, mark, node, function, receiver, bindings, returns)
        walk.frames.append(frame)
        doubt = walk.doubt
        try:
            if isinstance(node, ast.Lambda):
                return self.evaluate(node.body)
            if self.execute(node.body):
                frame.exits.append((NONE, self.journal.changes(mark)))
            if len(walk.frames) == 1:
                steps = walk.effort.steps
                self.finish_entry()
                walk.effort.steps = steps
        finally:
            walk.frames.pop()
            walk.doubt = doubt
        if frame.exits:
            self.journal.join(mark, [changes for _, changes in frame.exits])
        if frame.yields or isinstance(node, ast.AsyncFunctionDef):
            self.journal.blur(mark)  # Its caller may go on when any part of it has run.
        self.journal.release(mark)
        if frame.yields:
            is_counted = frame.yields_are_counted and len(frame.yields) <= data.LONGEST
            return Items(tuple(frame.yields)) if is_counted else Many(data.any_of(frame.yields))
        return data.any_of(value for value, _ in frame.exits)

    def finish_entry(self) -> None:
        """Called at the end of the first frame, while its variables are still there."""

    def leave(self, value: Value) -> None:
        """Follow a `return`."""
        frame = self.frame
        if frame.returns and frame.function and not frame.yields:
            bindings, context = frame.bindings.copy(), f"{frame.function.name}(): "
            # After a test, a result of fixed size may be just what the test has called for.
            bindings.for_every_size = len(self.walk.frames) == 1 and not frame.has_branched
            if not self.holds(value, frame.returns, bindings, "the result", context):
                value = None
        frame.exits.append((value, self.journal.changes(frame.mark)))

    def produce(self, value: Value) -> None:
        """Follow a `yield`."""
        frame = self.frame
        if isinstance(frame.returns, Each) and frame.function:
            context = f"{frame.function.name}(): "
            self.holds(value, frame.returns.item, frame.bindings.copy(), "a yielded value", context)
        frame.yields.append(value)
        frame.yields_are_counted &= not (self.facts.open_loops or frame.has_branched)


def _bind(function: Function, arguments: Arguments) -> dict[str, Value] | None:
    """The value of each parameter, or `None` if the call does not fit the signature."""
    given, positional = function.node.args, arguments.positional
    names = [x.arg for x in (*given.posonlyargs, *given.args)]
    kinds = [*map(type, positional)]
    known = kinds.index(Run) if Run in kinds else len(positional)
    if known > len(names) and not given.vararg:
        return None
    values = cast("dict[str, Value]", dict(zip(names[:known], positional, strict=False)))
    keywords = {**arguments.keywords}
    for name in (*names[known:], *(x.arg for x in given.kwonlyargs)):
        is_unsure = arguments.more_keywords or (known < len(positional) and name in names)
        values[name] = keywords.pop(name, None if is_unsure else function.defaults.get(name))
    if given.vararg:
        rest = positional[min(len(names), known) :]
        if known < len(names) and rest:  # The run may or may not reach this far.
            rest = (Run(),)
        if arguments.spread and known >= len(names) and kinds.count(Run) == 1:
            parts = (arguments.spread if isinstance(x, Run) else Items((x,)) for x in rest)
            values[given.vararg.arg] = data.chained(*parts)
        else:
            values[given.vararg.arg] = Items(rest)
    if given.kwarg:
        entries = None if arguments.more_keywords else Entries(dict(keywords.items()))
        values[given.kwarg.arg] = Mutable(entries, is_list=False)
    return values if given.kwarg or not keywords else None
