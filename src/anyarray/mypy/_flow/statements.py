"""Control flow: branches are followed apart and merged, and loops until nothing changes."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field

from mypy import nodes as n
from mypy.server.subexpr import get_subexpressions

from anyarray.mypy._flow.assignments import Assignments
from anyarray.mypy._flow.calls import NoReturn
from anyarray.mypy._flow.expressions import truth
from anyarray.mypy._flow.variables import State, Variables, merge
from anyarray.mypy._libraries import table
from anyarray.mypy._syntax import statements_within
from anyarray.mypy._values import Integer, Items, Value, item_of


@dataclass
class _Jumps:
    """The states in which a loop's body was left early."""

    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)


class Body(Assignments):
    def __init__(self, modules: Mapping[str, n.MypyFile], variables: Variables) -> None:
        super().__init__(modules, variables)
        self._loops: list[_Jumps] = []

    def run(self, statements: Iterable[n.Statement], state: State | None) -> State | None:
        """The state after `statements`, or None if their end is never reached."""
        for statement in statements:
            if state is None:
                break
            self.variables.state = state
            state = self._statement(statement, state)
        return state

    def _block(self, block: n.Block | None, state: State | None) -> State | None:
        if state is None or (block and block.is_unreachable):
            return None
        return self.run(block.body if block else (), dict(state))

    def _statement(self, node: n.Statement, state: State) -> State | None:
        match node:
            case n.AssignmentStmt():
                self._assignment(node)
            case n.ExpressionStmt():
                return None if self.evaluate(node.expr) == NoReturn() else state
            case n.ReturnStmt():
                self.returned(self.evaluate(node.expr), node)
                return None
            case n.IfStmt():
                return self._if(node, state)
            case n.RaiseStmt():
                return None
            case n.OperatorAssignmentStmt():
                self.update(node)
            case n.AssertStmt():
                return None if truth(self.evaluate(node.expr)) is False else state
            case n.ForStmt():
                item = item_of(self.evaluate(node.expr))
                return self._loop(node, state, lambda: self.assign(node.index, item, node.index))
            case n.WhileStmt():
                return self._loop(node, state, lambda: self.evaluate(node.expr))
            case n.BreakStmt() | n.ContinueStmt() if self._loops:
                jumps = self._loops[-1]
                (jumps.breaks if isinstance(node, n.BreakStmt) else jumps.continues).append(state)
                return None
            case n.WithStmt():
                return self._with(node, state)
            case n.TryStmt():
                return self._try(node, state)
            case n.MatchStmt():
                return self._match(node, state)
            case n.FuncDef() | n.Decorator() | n.OverloadedFuncDef() | n.ClassDef():
                for inner in statements_within([node]):
                    if isinstance(inner, n.NonlocalDecl | n.GlobalDecl):
                        self.variables.share(inner.names)
        return state

    def _assignment(self, node: n.AssignmentStmt) -> None:
        if node.is_alias_def:
            return
        if node.unanalyzed_type is not None and node.type is not None:
            self.declare(node.lvalues[-1], node.type)
        if not isinstance(node.rvalue, n.TempNode):  # That stands in for the value in `x: int`.
            value = self.evaluate(node.rvalue)
            for target in node.lvalues:
                self.assign(target, value, node.rvalue)

    def _if(self, node: n.IfStmt, state: State) -> State | None:
        self.has_branched = True
        ends = []
        for condition, block in zip(node.expr, node.body, strict=True):
            self.variables.state = state
            known = truth(self.evaluate(condition))
            if known is not False:
                ends.append(self._block(block, state))
            if known:
                return merge(*ends)
        return merge(*ends, self._block(node.else_body, state))

    def _loop(
        self, node: n.ForStmt | n.WhileStmt, start: State, step: Callable[[], Value]
    ) -> State | None:
        self.has_branched = True
        reported = len(self.findings.messages)
        while True:  # Each round only forgets, so this ends.
            self._loops.append(jumps := _Jumps())
            self.variables.state = top = dict(start)
            end = None if truth(step()) is False else self._block(node.body, top)
            self._loops.pop()
            again = merge(start, end, *jumps.continues) or {}
            if again == start:
                return merge(self._block(node.else_body, merge(start, top)), *jumps.breaks)
            start = again
            # What is wrong in the first round alone may be guarded, by `if i > 0` for one.
            del self.findings.messages[reported:]

    def _with(self, node: n.WithStmt, state: State) -> State | None:
        names = set()
        for manager, target in zip(node.expr, node.target, strict=True):
            self.evaluate(manager)
            if target is not None:
                self.assign(target, None, target)
            if isinstance(manager, n.CallExpr):
                names.add(getattr(manager.callee, "name", None))
        self.autocast |= "autocast" in names
        if not names & table.EXPECTS_ERRORS:
            return self._block(node.body, state)
        with self.findings.discarded():
            return merge(*self._guarded(node.body, state))

    def _guarded(self, block: n.Block, state: State) -> tuple[State | None, State]:
        """The state at the end of a block, and that at any point where it may raise."""
        self.variables.trails.append(dict(state))
        end = self._block(block, state)
        return end, self.variables.trails.pop()

    def _try(self, node: n.TryStmt, state: State) -> State | None:
        self.has_branched = True
        self.variables.trails.append(dict(state))
        end, raised = self._guarded(node.body, state)
        ends = [self._block(node.else_body, end)]
        for name, handler in zip(node.vars, node.handlers, strict=True):
            self.variables.state = caught = dict(raised)
            if name is not None:
                self.assign(name, None, name)
            ends.append(self._block(handler, caught))
        self._block(node.finally_body, self.variables.trails.pop())
        with self.findings.discarded():
            return self._block(node.finally_body, merge(*ends))

    def _match(self, node: n.MatchStmt, state: State) -> State | None:
        self.has_branched = True
        subject = self.evaluate(node.subject)
        sizes = subject.values if isinstance(subject, Items) else [subject]
        self.variables.doubt(*(size.size for size in sizes if isinstance(size, Integer)))
        ends = [state]
        for pattern, guard, block in zip(node.patterns, node.guards, node.bodies, strict=True):
            self.variables.state = matched = dict(state)
            for name in get_subexpressions(pattern):
                if isinstance(name, n.NameExpr) and name.node in matched:
                    self.assign(name, None, name)
            self.evaluate(guard)
            # A case for another rank is dead code, which only the pattern shows.
            with (
                self.findings.discarded() if isinstance(subject, Items | Integer) else nullcontext()
            ):
                ends.append(self._block(block, matched) or state)
        return merge(*ends)
