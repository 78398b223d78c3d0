"""The values of global names, and of the attributes of modules, arrays and objects."""

from collections.abc import Mapping
from dataclasses import dataclass

from mypy.expandtype import expand_type_by_instance
from mypy.maptype import map_instance_to_supertype
from mypy.nodes import (
    Decorator,
    FuncDef,
    MypyFile,
    OverloadedFuncDef,
    SymbolNode,
    TypeInfo,
    Var,
)
from mypy.server.subexpr import get_subexpressions
from mypy.types import CallableType, FunctionLike, Instance, Type, get_proper_type

from anyarray._contract import markers
from anyarray.mypy._annotations import Function, Object, Reader
from anyarray.mypy._libraries import table
from anyarray.mypy._libraries.call import Operation
from anyarray.mypy._rules import dtypes, shapes
from anyarray.mypy._values import ArrayValue, DTypeValue, Integer, Items, Known, Library, Value


@dataclass(frozen=True)
class Namespace(Known):
    """A module of `table.MODULES`, or the result of `namespace(x)`."""

    name: str


@dataclass(frozen=True)
class LibraryFunction(Known):
    operation: Operation
    library: Library
    receiver: tuple[ArrayValue, ...] = ()


@dataclass(frozen=True)
class Class(Known):
    info: TypeInfo


def definition(node: SymbolNode | None, modules: Mapping[str, MypyFile]) -> Value:
    """What a name that is no local variable stands for."""
    if node is None:
        return None
    if isinstance(node, MypyFile):
        return Namespace(node.fullname) if node.fullname in table.MODULES else None
    for module in table.MODULES_OF_PACKAGE.get(node.fullname.partition(".")[0], ()):
        exported = modules[module].names.get(node.name) if module in modules else None
        if (
            exported
            and exported.node is node
            and (found := attribute(Namespace(module), node.name))
        ):
            return found
    if isinstance(node, TypeInfo):
        is_marker = node.module_name == markers.__name__
        return DTypeValue(dtypes.of(getattr(markers, node.name))) if is_marker else Class(node)
    if isinstance(node, Var):
        return _variable(node, node.type)
    return _function(_signature(node))


def attribute(owner: Value, name: str) -> Value:
    match owner:
        case Namespace(module):
            library, functions = table.MODULES[module]
            if name in table.DTYPES:  # `torch.long` is a dtype, though `x.long` is a method.
                return DTypeValue(dtypes.of(table.DTYPES[name]))
            return LibraryFunction(functions[name], library) if name in functions else None
        case ArrayValue():
            return _of_array(owner, name)
        case Items(values, _, fields) if name in fields:
            found = values[fields.index(name)]
            return None if isinstance(found, shapes.Run) else found
        case Object(instance):
            return _of_instance(instance, name)
        case Class(info) if (symbol := info.get(name)) and isinstance(symbol.node, Decorator):
            method = symbol.node
            if (method.func.is_static or method.func.is_class) and not info.is_generic():
                return _function(_signature(method), skipped=int(method.func.is_class))
    return None


def declared_attribute(instance: Instance, name: str) -> Type | None:
    """The annotation that a value stored in an attribute must fit."""
    symbol = instance.type.get(name)
    if symbol and isinstance(var := symbol.node, Var) and not (var.is_inferred or var.is_property):
        return _as_member(var.type, instance, name)
    return None


def _of_array(array: ArrayValue, name: str) -> Value:
    if name == "shape":
        return Items.of_shape(array.shape)
    if name == "dtype":
        return DTypeValue(array.dtype)
    operation = table.METHODS[array.library].get(name)
    return LibraryFunction(operation, array.library, (array,)) if operation else None


def _of_instance(instance: Instance, name: str) -> Value:
    symbol = instance.type.get(name)
    node = symbol.node if symbol else None
    if isinstance(node, Var):
        value = _variable(node, _as_member(node.type, instance, name))
        is_descriptor = isinstance(value, Object) and value.type.type.get("__get__")
        return None if is_descriptor else value
    if isinstance(node, OverloadedFuncDef) and node.is_property:
        node = node.items[0]
    signature = get_proper_type(_as_member(_signature(node), instance, name))
    if isinstance(node, Decorator) and node.func.is_property:
        if isinstance(signature, CallableType):
            return Reader([variable.id for variable in signature.variables]).value(
                signature.ret_type
            )
        return None
    function = node.func if isinstance(node, Decorator) else node
    is_static = isinstance(function, FuncDef | OverloadedFuncDef) and function.is_static
    return _function(signature, skipped=int(not is_static))


def _variable(var: Var, declared: Type | None) -> Value:
    if type(var.final_value) is int:
        return Integer(var.final_value)
    return Reader(arrays=not var.is_inferred).value(declared)


def _signature(node: SymbolNode | None) -> Type | None:
    if isinstance(node, Decorator):
        parts = [part for decorator in node.decorators for part in get_subexpressions(decorator)]
        if any(getattr(part, "name", None) in table.ADD_AXES for part in parts):
            return None
        # At the top of a module, mypy may not have applied the decorators yet.
        names = {getattr(decorator, "fullname", None) for decorator in node.decorators}
        return node.var.type or (node.func.type if names <= {table.CHECKED} else None)
    return node.type if isinstance(node, FuncDef | OverloadedFuncDef) else None


def _function(signature: Type | None, skipped: int = 0) -> Value:
    proper = get_proper_type(signature)
    return Function(proper, skipped) if isinstance(proper, FunctionLike) else None


def _as_member(declared: Type | None, instance: Instance, name: str) -> Type | None:
    """A member's type, with the instance's arguments for its class's variables."""
    owner = instance.type.get_containing_type_info(name)
    if declared is None or owner is None or not owner.is_generic():
        return declared
    return expand_type_by_instance(declared, map_instance_to_supertype(instance, owner))
