"""The hooks. They leave mypy's types as they are."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from mypy.errorcodes import ErrorCode
from mypy.errors import CompileError
from mypy.nodes import Context
from mypy.options import Options
from mypy.plugin import AnalyzeTypeContext, FunctionSigContext, Plugin, ReportConfigContext
from mypy.semanal import SemanticAnalyzer
from mypy.typeanal import TypeAnalyser
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    Type,
    TypeOfAny,
    TypeVarType,
    get_proper_type,
)

from anyarray._static.settings import Settings, SettingsError
from anyarray.mypy._staleness import Dependencies

if TYPE_CHECKING:
    from anyarray._static.checker import Checker

_CODES = {
    "array-shape": ErrorCode("array-shape", "Check the axes of arrays", "General"),
    "array-dtype": ErrorCode("array-dtype", "Check the dtypes of arrays", "General"),
}
_CONTRACT = "anyarray._contract.array.annotations"
_ARRAYS = (f"{_CONTRACT}.Array", f"{_CONTRACT}._SameClass")


class ArrayPlugin(Plugin):
    """mypy has no hook for a module. But it starts each one by reading `__name__: str`."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        try:
            settings = Settings.find(os.getcwd())
        except SettingsError as error:
            raise CompileError([f"error: {error}"]) from None
        roots = (*settings.import_paths, *map(os.path.abspath, options.mypy_path))
        self._settings = settings._replace(import_paths=roots)
        self._dependencies = Dependencies(options, self._settings)
        self._checker: Checker | None = None
        self._overruled: dict[str, dict[int, list[str]]] = {}
        self._is_reading = False

    def get_type_analyze_hook(self, fullname: str) -> Callable[[AnalyzeTypeContext], Type] | None:
        if fullname != "builtins.str":
            return None
        # When our own hook asks mypy for its reading, it must not be called again.
        was_reading, self._is_reading = self._is_reading, False
        return None if was_reading else self._on_str

    def get_function_signature_hook(
        self, fullname: str
    ) -> Callable[[FunctionSigContext], CallableType] | None:
        wanted = fullname in ("builtins.len", "builtins.abs") and _CONTRACT in (self._modules or ())
        return _admit_array if wanted else None

    def report_config_data(self, ctx: ReportConfigContext) -> object:
        return self._dependencies.fingerprint(ctx.id, ctx.path)

    def _on_str(self, context: AnalyzeTypeContext) -> Type:
        assert isinstance(context.api, TypeAnalyser)
        analyzer = context.api.api
        if isinstance(analyzer, SemanticAnalyzer) and "__name__" not in analyzer.cur_mod_node.names:
            self._check(analyzer)
        self._is_reading = True
        return context.api.visit_unbound_type_nonoptional(context.type, defining_literal=False)

    def _check(self, analyzer: SemanticAnalyzer) -> None:
        module, errors = analyzer.cur_mod_node, analyzer.errors
        if module.is_stub or not os.path.isfile(module.path):
            return
        self._dependencies.publish(module, analyzer)
        if errors.file in errors.ignored_files or self._settings.excludes(module.path):
            return
        # A run that finds everything in the cache never needs these.
        from anyarray._static.checker import Checker
        from anyarray.mypy._overruled import overruled_lines

        is_daemon = self.options.fine_grained_incremental
        if self._checker is None or (is_daemon and self._checker.is_outdated()):
            self._checker = Checker(self._settings)
        report = self._checker.check(module.path)
        self._dependencies.record(module, report.dependencies, analyzer.modules)
        ignored = errors.ignored_lines.setdefault(errors.file, {})
        for line, codes in self._overruled.pop(errors.file, {}).items():  # of the daemon's last run
            if ignored.get(line) is codes:
                del ignored[line]
        for message in report.messages:
            place = Context(message.line, message.column - 1)
            place.end_line, place.end_column = message.end_line, message.end_column - 1
            code = _CODES.get(message.code)
            if code:
                analyzer.msg.fail(message.text, place, code=code)
            for note in message.notes if code else [message.text]:
                analyzer.msg.note(note, place, code=code)
        added = self._overruled[errors.file] = {}
        for line, codes in overruled_lines(report).items():
            if line not in ignored:
                ignored[line] = added[line] = [*codes, "unused-ignore"]


def _admit_array(context: FunctionSigContext) -> CallableType:
    """Let `len` and `abs` take an `Array`, which the stub has no way to say."""
    signature = context.default_signature
    if [len(arguments) for arguments in context.args] != [1]:
        return signature
    with context.api.msg.filter_errors(filter_revealed_type=True):
        given = get_proper_type(context.api.get_expression_type(context.args[0][0]))
    cls = get_proper_type(given.upper_bound) if isinstance(given, TypeVarType) else given
    if not (isinstance(cls, Instance) and cls.type.fullname in _ARRAYS):
        return signature
    if signature.name == "len":
        return signature.copy_modified(arg_types=[given])
    result = given if isinstance(given, TypeVarType) else AnyType(TypeOfAny.special_form)
    return signature.copy_modified(arg_types=[given], ret_type=result, variables=[])
