"""Where following starts: at the top of a module, and at each function that it defines."""

import ast
import os
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from anyarray._spec.specs import Axis, axes_in
from anyarray._static.flow.state.machine import Frame, NeedsNetworks, Node, Outcome, Walk
from anyarray._static.flow.walking.statements import Statements
from anyarray._static.program import syntax
from anyarray._static.program.project import Project
from anyarray._static.program.sources import Unreadable
from anyarray._static.rules.matching import TRUSTED, Bindings
from anyarray._static.rules.shapes import elements
from anyarray._static.sizes.facts import CURRENT
from anyarray._static.values.base import Value, present
from anyarray._static.values.data import ArrayValue
from anyarray._static.values.objects import Function, Instance, Module, Scope

_IMPLICIT_CLASSMETHODS = ("__new__", "__init_subclass__", "__class_getitem__")


class Interrupted(BaseException):
    """The result is no longer wanted. The interpreter that raises this cannot be used again."""


class Interpreter(Statements):
    """A function is followed with any arguments that fit its annotations."""

    def __init__(self, project: Project, is_unwanted: Callable[[], bool] = lambda: False) -> None:
        super().__init__(project)
        self._is_unwanted = is_unwanted

    def follow(self, module: Module) -> Outcome:
        """Follow all the code of a module."""
        with self._after_top(module) as top:
            self._follow_definitions(top)
        return top.outcome

    def follow_each(self, module: Module, functions: Iterable[Node]) -> Generator[Outcome]:
        """Follow a module's own code, then some of its functions. Yields after each of those."""
        with self._after_top(module) as top:
            for node in functions:
                chosen = [pair for pair in top.definitions if pair[0].node is node]
                self._follow_definitions(replace(top, definitions=chosen))
                yield top.outcome

    @contextmanager
    def _after_top(self, module: Module) -> Iterator[Walk]:
        token, mark = CURRENT.set(self.facts), self.journal.mark()
        scope, start = Scope(module), (*module.tree.body, ast.Pass(lineno=1, col_offset=0))[0]
        top = Walk(module, Outcome(), [Frame(scope, self.journal.mark(), start)])
        try:
            self._guarded(top, start, partial(self.run_module, scope, "__main__"))
            yield top
        finally:
            self.journal.undo(mark)  # What it changes in other modules is not so for the next file.
            CURRENT.reset(token)

    def run(self, function: Function, values: dict[str, Value], bindings: Bindings) -> Value:
        if self._is_unwanted():
            raise Interrupted
        return super().run(function, values, bindings)

    def _guarded(self, walk: Walk, node: Node, work: Callable[[], object]) -> None:
        outer, self.walk, conditions = self.walk, walk, self.facts.conditions
        try:
            work()
            if walk.effort.is_spent:
                walk.outcome.losses.setdefault(node, "is too long for all its calls to be followed")
        except NeedsNetworks:
            raise
        except Unreadable as error:
            walk.outcome.skipped[node] = str(error)
        except RecursionError:
            walk.outcome.skipped[node] = "it nests too deeply"
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{os.path.basename(where.filename)}:{where.lineno}"
            walk.outcome.skipped[node] = f"of a bug in anyarray ({error!r} at {place})"
        finally:
            self.walk, self.facts.open_loops, self.facts.conditions = outer, 0, conditions

    def _follow_definitions(self, outer: Walk) -> None:
        for function, earlier in {f.node: (f, then) for f, then in outer.definitions}.values():
            is_nested = function.scope.parent is not None and function.node in outer.meant_to_fail
            if is_nested or any(
                syntax.last_name(x) in ("xfail", "expectedFailure")
                for x in getattr(function.node, "decorator_list", ())
            ):
                continue
            try:
                self._follow_function(function, earlier, outer, unbuilt=set())
            except NeedsNetworks:
                self._follow_function(function, earlier, outer, unbuilt=None)

    def _follow_function(
        self,
        function: Function,
        earlier: dict[str, Value],
        outer: Walk,
        unbuilt: set[Instance] | None,
    ) -> None:
        mark, effort = self.journal.mark(), outer.effort.for_next_function()
        # The variables of an enclosing function that it later rebinds may hold either value.
        for name, value in earlier.items():
            if function.scope.variables.get(name, value) is not value:
                self.journal.set(function.scope.variables, name, None)
        walk = Walk(outer.module, outer.outcome, effort=effort, unbuilt=unbuilt)
        try:
            self._guarded(walk, function.node, partial(self._enter, function))
        finally:
            self.journal.undo(mark)
            outer.effort.steps += effort.steps

    def finish_entry(self) -> None:
        if self.walk.module:
            self._follow_definitions(self.walk)

    def _enter(self, function: Function) -> None:
        node, cls = function.node, function.owner
        assert not isinstance(node, ast.Lambda)
        # Annotations are read in a frame of the function's own scope.
        self.walk.frames.append(Frame(function.scope, self.journal.mark(), node))
        receiver: Value = None
        if cls and function.role != "staticmethod":
            takes_class = function.role == "classmethod" or node.name in _IMPLICIT_CLASSMETHODS
            receiver = cls if takes_class else self._assume_self(function)
        values, bindings = self.assume_arguments(function, receiver, 0)
        if isinstance(receiver, Instance):  # Its fields set names too.
            for name in receiver.cls.fields:
                for axis in axes_in(self.declaration(receiver.cls, name)):
                    if axis.name and axis.name not in bindings.sizes and isinstance(axis, Axis):
                        bindings.sizes[axis.name] = elements(receiver.fields.shape([axis])), TRUSTED
        for parameter in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
            self.spec_of(parameter.annotation, function.scope)  # to list one that is unreadable
            if isinstance(array := present(values[parameter.arg]), ArrayValue):
                self.observe(parameter, array)
        self.spec_of(node.returns, function.scope)
        self.walk.frames.clear()
        if not syntax.is_stub(node):
            self.run(function, values, bindings)

    def _assume_self(self, method: Function) -> Value:
        cls = method.owner
        assert cls
        if cls.record == "NamedTuple":
            return self.assume(
                self.reader(cls.scope).read(cls), Bindings(owner=0, origin=self.place()), "self"
            )
        instance = self.assume_instance(cls, "self", ())
        if isinstance(instance, Instance) and method.name.endswith(("__init__", "__post_init__")):
            unbuilt = Instance(cls, "self", instance.fields)
            unbuilt.is_pending, unbuilt.type_arguments = False, instance.type_arguments
            return unbuilt
        return instance
