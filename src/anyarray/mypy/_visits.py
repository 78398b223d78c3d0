"""Follows each body once while mypy checks it, and hands the findings to mypy."""

from dataclasses import dataclass

from mypy.binder import ConditionalTypeBinder
from mypy.checker import TypeChecker
from mypy.errorcodes import error_codes
from mypy.errors import ErrorInfo, Errors, ErrorWatcher
from mypy.nodes import FuncItem, LambdaExpr
from mypy.types import AnyType, TypeOfAny

from anyarray.mypy._flow.findings import Findings
from anyarray.mypy._flow.statements import Body
from anyarray.mypy._flow.variables import Variables


@dataclass(frozen=True)
class _Visit:
    checker: TypeChecker
    function: FuncItem | None
    """None is the top of the module."""
    binder: ConditionalTypeBinder
    """mypy makes a new one each time that it checks a body, as the daemon does again and again."""
    body: Body


class Visits:
    def __init__(self, errors: Errors) -> None:
        self._errors = errors
        self._open: list[_Visit] = []
        """The body being checked, after those that enclose it."""
        self._filter = ErrorWatcher(errors, filter_errors=self._is_overruled)

    def visit(self, checker: TypeChecker) -> None:
        """Follow the body that mypy is in, unless that has been done."""
        function = checker.scope.current_function()
        if isinstance(function, LambdaExpr) or (function is None and checker.tscope.function):
            return  # A lambda is part of its function, and a signature is no part of the module.
        scopes = [None, *checker.scope.stack]
        while self._open and not (
            (last := self._open[-1]).checker is checker
            and last.function in scopes
            and (last.function is not function or last.binder is checker.binder)
        ):
            self._close(self._open.pop())
        if self._open and self._open[-1].function is function:
            return

        outer = self._open[-1] if self._open and self._open[-1].function else None
        body = Body(checker.modules, Variables(outer.body.variables if outer else None))
        self._open.append(_Visit(checker, function, checker.binder, body))
        if function is None:
            body.run(checker.tree.defs, body.variables.state)
        else:
            # mypy checks a copy for each value of a constrained TypeVar.
            checked = function.expanded[-1] if function.expanded else function
            body.enter(checked)
            body.run(checked.body.body, body.variables.state)
        self._hand_over(body.findings, checker)

    def _hand_over(self, findings: Findings, checker: TypeChecker) -> None:
        # A hook may run while mypy tries an overload, and would take any error for a misfit.
        watchers, self._errors._watchers = self._errors._watchers, []
        for message in findings.messages:
            if message.code is None:
                checker.note(message.text, message.place)
            else:
                checker.fail(message.text, message.place, code=error_codes[message.code])
        # At the bottom, our filter sees only the errors that mypy has resolved to report.
        self._errors._watchers = watchers if self._filter in watchers else [self._filter, *watchers]

        unknown = AnyType(TypeOfAny.special_form)
        for name in findings.outdated:
            checker.expr_checker.type_overrides[name] = checker._type_maps[0][name] = unknown
        for name_of_definition in findings.consulted:
            dependents = checker.tree.plugin_deps.setdefault(f"<{name_of_definition}>", set())
            dependents.add(checker.tscope.current_target())

    def _close(self, visit: _Visit) -> None:
        for name in visit.body.findings.outdated:
            visit.checker.expr_checker.type_overrides.pop(name, None)

    def _is_overruled(self, file: str, error: ErrorInfo) -> bool:
        return error.code is not None and any(
            (error.line, error.code.code) in visit.body.findings.overruled
            and visit.checker.tscope is self._errors.scope
            and visit.binder is visit.checker.binder
            for visit in self._open
        )
