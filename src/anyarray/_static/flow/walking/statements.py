"""Statements that choose a path, or end one."""

import ast
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from anyarray._static.flow.walking.arguments import EXPECTATION
from anyarray._static.flow.walking.definitions import Definitions
from anyarray._static.libraries.python import operators
from anyarray._static.program import syntax
from anyarray._static.program.project import Project
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.journal import Changes
from anyarray._static.values.base import NONE, Constant, Value
from anyarray._static.values.data import Items
from anyarray._static.values.objects import Class, Instance, Reference

_EXITS = ("sys.exit", "exit", "quit", "os._exit", "pytest.skip", "pytest.fail", "assert_never")
_OF_SHAPE_ERRORS = re.compile(
    r"\b(Exception|BaseException|(Value|Runtime|Index|Lookup|Type|Assertion"
    r"|LinAlg|Axis|Einops|Shape|DType|Check)Error)$"
)


class Statements(Definitions):
    """A statement of the class `ast.If` is followed by the method `_If`, and so on."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._executors: dict[type, Callable[[Any], bool]] = {
            kind: getattr(self, f"_{kind.__name__}", lambda _: True)
            for kind in ast.stmt.__subclasses__()
        }
        self._executors[ast.Import] = self._executors[ast.ImportFrom] = self.import_names

    def execute(self, body: Sequence[ast.stmt]) -> bool:
        for node in body:  # noqa: SIM110  # A generator would make each level of nesting recurse in C.
            if not self._executors[type(node)](node):
                return False
        return True

    def _Expr(self, node: ast.Expr) -> bool:
        if isinstance(node.value, ast.Constant):
            return True
        self.evaluate(node.value)
        self.walk.outcome.losses.pop(node.value, None)  # Nothing uses the result.
        return not _is_exit(node.value)

    def _Return(self, node: ast.Return) -> bool:
        value = self.evaluate(node.value) if node.value else NONE
        self.frame.node = node.value or node
        self.leave(value)
        return False

    def _Raise(self, node: ast.Raise) -> bool:
        return False

    def _If(self, node: ast.If) -> bool:
        doubt = self.walk.doubt

        def taken() -> bool:
            if isinstance(node.body[0], ast.Raise) and self.walk.doubt == doubt:
                self._fail(node.test, "the function raises an error, since `{}` holds")
            return self.execute(node.body)

        return self.choose(node.test, taken, partial(self.execute, node.orelse))

    def _Assert(self, node: ast.Assert) -> bool:
        if (outcome := self.decide(node.test)) is False:
            self._fail(node.test, "the assertion `{}` fails")
        self.narrow(node.test, True)
        return outcome is not False

    def _fail(self, test: ast.expr, message: str) -> None:
        if syntax.tests_sizes(test) and not self.frame.scope.module.is_rules:
            self.frame.node = test
            self.report(ShapeConflict(message.format(ast.unparse(test)), *self.sizes_tested(test)))

    def _With(self, node: ast.With | ast.AsyncWith) -> bool:
        walk, mark = self.walk, self.journal.mark()
        expects = autocasts = False
        for item in node.items:
            manager, name = self.evaluate(item.context_expr), syntax.last_name(item.context_expr)
            suppressed = getattr(item.context_expr, "args", ()) if name == "suppress" else ()
            expects |= manager == EXPECTATION or any(map(self._covers_shape_errors, suppressed))
            expects |= "patch" in syntax.dotted(item.context_expr).split(
                "."
            )  # Anything may differ.
            autocasts |= name == "autocast"
            if isinstance(manager, Instance):
                self.forget_state(manager)
            if item.optional_vars:
                self.assign(item.optional_vars, None)
        walk.muted, walk.autocast = walk.muted + expects, walk.autocast + autocasts
        is_reached = self.execute(node.body)
        walk.muted, walk.autocast = walk.muted - expects, walk.autocast - autocasts
        if expects:
            self.journal.blur(mark)
        return is_reached or expects

    _AsyncWith = _With

    def _Try(self, node: ast.Try | ast.TryStar) -> bool:
        mark, catches = self.journal.mark(), any(map(self._recovers, node.handlers))
        earlier_exits = len(self.frame.exits)
        self.walk.muted += catches
        is_reached = self.execute(node.body)
        self.walk.muted -= catches
        body = self.journal.changes(mark)
        # A handler may start after any part of the body.
        self.journal.blur(mark)
        partial_body, ends = self.journal.changes(mark), []
        self.journal.join(mark, [body])
        if is_reached and self.execute(node.orelse):
            ends.append(self.journal.changes(mark))
        for handler in node.handlers:
            self.journal.join(mark, [partial_body])
            if handler.name:
                self.bind(handler.name, None)
            # What is imported in a `try` is what the code is written for.
            is_fallback = ends and "Import" in ast.dump(handler.type or node.body[0])
            if not is_fallback and self.branch([partial(self.execute, handler.body)], blind=True):
                ends.append(self.journal.changes(mark))
        self.journal.join(mark, ends or [partial_body])
        return self._finally(node.finalbody, self.frame.exits[earlier_exits:]) and bool(ends)

    _TryStar = _Try

    def _finally(self, body: list[ast.stmt], exits: list[tuple[Value, Changes]]) -> bool:
        """Follow a `finally`, whose changes also come after each `return` in its `try`."""
        mark = self.journal.mark()
        is_reached = self.execute(body)
        for _, changes in exits:
            changes.update(self.journal.changes(mark))
        return is_reached

    def _recovers(self, handler: ast.ExceptHandler) -> bool:
        """Whether the program goes on after a shape error in the `try` of this handler."""
        last = handler.body[-1]
        ends = isinstance(last, ast.Raise) or (isinstance(last, ast.Expr) and _is_exit(last.value))
        return not ends and (handler.type is None or self._covers_shape_errors(handler.type))

    def _covers_shape_errors(self, kinds: ast.expr) -> bool:
        value = self.evaluate(kinds)
        return any(
            _OF_SHAPE_ERRORS.search(kind.name)
            if isinstance(kind, Reference)
            else not isinstance(kind, Class)
            for kind in (value.values if isinstance(value, Items) else [value])
        )

    def _Match(self, node: ast.Match) -> bool:
        subject = self.evaluate(node.subject)
        paths: list[Callable[[], bool]] = []
        for case in node.cases:
            if (outcome := self._matches(case.pattern, subject)) is not False:
                paths.append(partial(self._case, case))
                if outcome and not case.guard:
                    return paths[0]() if len(paths) == 1 else self.branch(paths, blind=True)
        return self.branch([*paths, lambda: True], blind=True)

    def _matches(self, pattern: ast.pattern, subject: Value) -> bool | None:
        match pattern:
            case ast.MatchValue(value):
                return operators.compare("==", subject, self.evaluate(value))
            case ast.MatchSingleton(value):
                return operators.compare("is", subject, Constant(value))
            case ast.MatchAs(inner):
                return True if inner is None else self._matches(inner, subject)
            case ast.MatchOr(options):
                outcomes = [self._matches(option, subject) for option in options]
                return True if True in outcomes else None if None in outcomes else False
            case ast.MatchSequence(parts) if (
                isinstance(subject, Items) and (items := subject.each()) is not None
            ):
                if not any(isinstance(part, ast.MatchStar) for part in parts):
                    outcomes = [*map(self._matches, parts, items), len(parts) == len(items)]
                    return False if False in outcomes else None if None in outcomes else True
        operators.note_comparison(subject, None)
        return None

    def _case(self, case: ast.match_case) -> bool:
        for part in ast.walk(case.pattern):
            if name := getattr(part, "name", None) or getattr(part, "rest", None):
                self.bind(name, None)
        if case.guard and self.decide(case.guard) is False:
            return False
        return self.execute(case.body)


def _is_exit(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and syntax.dotted(node) in _EXITS
