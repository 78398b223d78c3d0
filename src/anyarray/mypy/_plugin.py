"""The hooks. They leave mypy's types as they are, and only tell when a body may hold arrays."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from mypy.checker import TypeChecker
from mypy.errorcodes import ErrorCode
from mypy.nodes import Decorator, FuncBase, MypyFile, SymbolNode, TypeInfo, Var
from mypy.nodes import TypeAlias as AliasNode
from mypy.options import Options
from mypy.plugin import (
    AnalyzeTypeContext,
    AttributeContext,
    FunctionContext,
    FunctionSigContext,
    MethodContext,
    Plugin,
)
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

from anyarray.mypy import _doorbell, _names
from anyarray.mypy._mentions import mentions_arrays

if TYPE_CHECKING:
    from anyarray.mypy._visits import Visits

# Making them is what registers them.
ErrorCode("array-shape", "Check the axes of arrays", "General")
ErrorCode("array-dtype", "Check the dtypes of arrays", "General")

_CallHook: TypeAlias = Callable[[FunctionContext | MethodContext], Type]


class ArrayPlugin(Plugin):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._visits: Visits | None = None
        self._module: MypyFile | None = None
        """The last one to be given doorbells."""
        self._reading_annotation = False

    def get_type_analyze_hook(self, fullname: str) -> Callable[[AnalyzeTypeContext], Type] | None:
        if self._reading_annotation:  # This is our own hook asking mypy for its reading.
            self._reading_annotation = False
            return None
        if fullname in (_names.ARRAY, _names.TYPED):
            return self._on_annotation
        alias = self._definition(fullname)
        if isinstance(alias, AliasNode) and mentions_arrays(alias.target):
            return self._on_annotation
        return None

    def get_function_hook(self, fullname: str) -> _CallHook | None:
        return self._on_call if _makes_arrays(fullname) or self._is_annotated(fullname) else None

    def get_method_hook(self, fullname: str) -> _CallHook | None:
        owner = fullname.rpartition(".")[0]
        wanted = owner == _names.NUMPY_CONSTRUCTOR or self._is_annotated(fullname)
        return self._on_call if wanted else None

    def get_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        wanted = fullname in (_doorbell.ATTRIBUTE, f"{_names.LAYER}.__call__")
        return self._on_attribute if wanted or self._is_annotated(fullname) else None

    def get_function_signature_hook(
        self, fullname: str
    ) -> Callable[[FunctionSigContext], CallableType] | None:
        wanted = fullname in ("builtins.len", "builtins.abs") and self._has_contract()
        return _admit_array if wanted else None

    def _has_contract(self) -> bool:
        return self._modules is not None and _names.CONTRACT in self._modules

    def _definition(self, fullname: str) -> SymbolNode | None:
        """The definition of a name, if it can have array annotations at all."""
        if not self._has_contract() or fullname.startswith(_names.UNANNOTATED):
            return None
        if symbol := self.lookup_fully_qualified(fullname):
            return symbol.node
        owner_name, _, name = fullname.rpartition(".")
        owner = self.lookup_fully_qualified(owner_name)
        inherited = owner.node.get(name) if owner and isinstance(owner.node, TypeInfo) else None
        return inherited.node if inherited else None

    def _is_annotated(self, fullname: str) -> bool:
        node = self._definition(fullname)
        if isinstance(node, TypeInfo):
            node = self._definition(f"{fullname}.__init__")
        return isinstance(node, FuncBase | Decorator | Var) and mentions_arrays(node.type)

    def _on_annotation(self, context: AnalyzeTypeContext) -> Type:
        assert isinstance(context.api, TypeAnalyser)
        analyzer = context.api.api
        if isinstance(analyzer, SemanticAnalyzer) and analyzer.cur_mod_node is not self._module:
            self._module = analyzer.cur_mod_node
            _doorbell.install(self._module)
        self._reading_annotation = True
        return context.api.visit_unbound_type_nonoptional(context.type, defining_literal=False)

    def _on_call(self, context: FunctionContext | MethodContext) -> Type:
        self._visit(context.api)
        return context.default_return_type

    def _on_attribute(self, context: AttributeContext) -> Type:
        self._visit(context.api)
        return context.default_attr_type

    def _visit(self, checker: object) -> None:
        assert isinstance(checker, TypeChecker)
        if checker.path in checker.errors.ignored_files or not checker.in_checked_function():
            return
        if self._visits is None:
            from anyarray.mypy._visits import Visits  # Many runs never need it.

            self._visits = Visits(checker.errors)
        self._visits.visit(checker)


def _makes_arrays(fullname: str) -> bool:
    return fullname.startswith(_names.LIBRARIES) and fullname.rpartition(".")[2] in _names.CREATORS


def _admit_array(context: FunctionSigContext) -> CallableType:
    """Let `len` and `abs` take an `Array`, which the stub has no way to say."""
    signature = context.default_signature
    if [len(arguments) for arguments in context.args] != [1]:
        return signature
    with context.api.msg.filter_errors(filter_revealed_type=True):
        given = get_proper_type(context.api.get_expression_type(context.args[0][0]))
    cls = get_proper_type(given.upper_bound) if isinstance(given, TypeVarType) else given
    if not (
        isinstance(cls, Instance) and cls.type.fullname in (_names.ARRAY, _names.ARRAY_T_BOUND)
    ):
        return signature
    if signature.name == "len":
        return signature.copy_modified(arg_types=[given])
    result = given if isinstance(given, TypeVarType) else AnyType(TypeOfAny.special_form)
    return signature.copy_modified(arg_types=[given], ret_type=result, variables=[])
