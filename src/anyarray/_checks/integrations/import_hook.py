"""Decorating a package's functions and dataclasses as its modules are imported."""

import ast
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from anyarray._checks.integrations.jit_compilers import plain_definitions
from anyarray._contract.torch_compile import is_tracing

_DECORATOR = "__anyarray_checked__"


class CheckingFinder:
    """Finds the modules of some packages as Python would, and gives them a `_CheckingLoader`."""

    def __init__(self, packages: Sequence[str]) -> None:
        self._packages = packages

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not any(f"{name}.".startswith(f"{package}.") for package in self._packages):
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (one.find_spec(name, path, target) for one in others)), None)
        if spec is not None and type(spec.loader) is SourceFileLoader:
            spec.loader = _CheckingLoader(name, spec.loader.path)
        return spec

    def missing(self) -> list[str]:
        """The requested packages that cannot be imported, such as misspelt ones."""
        return [name for name in self._packages if not _exists(name)]


def _exists(name: str) -> bool:
    try:
        return importlib.util.find_spec(name) is not None
    except ImportError:
        return False


class _CheckingLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Compile the module with decorators added. No `.pyc` is written for other runs to find."""
        tree = ast.parse(self.get_data(self.path), self.path)
        for node in list(plain_definitions(tree)):
            if not isinstance(node, ast.ClassDef):
                # Innermost, where the annotations are true of the function.
                node.decorator_list.append(_decorator_at(node))
            elif node.decorator_list:
                node.decorator_list.insert(0, _decorator_at(node.decorator_list[0]))
        return compile(tree, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)[_DECORATOR] = _decorate
        super().exec_module(module)


def _decorator_at(node: ast.stmt | ast.expr) -> ast.expr:
    return ast.copy_location(ast.Name(_DECORATOR, ast.Load()), node)


def _decorate(definition: Any) -> Any:
    if is_tracing():  # Generating a wrapper would break the graph.
        return definition
    if isinstance(definition, type) and "__dataclass_fields__" not in vars(definition):
        return definition
    is_definition = isinstance(definition, type) or hasattr(definition, "__code__")
    from anyarray._checks.wrapping.decorator import checked  # Every pytest run loads this module.

    return checked(definition) if is_definition else definition
