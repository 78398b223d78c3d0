"""What can be told of a body from its statements alone."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from anyarray._static.libraries.table import CHANGE_SHAPE
from anyarray._static.values.objects import FunctionNode

_HOLDERS: list[type[ast.AST]] = [*ast.stmt.__subclasses__(), ast.ExceptHandler, ast.match_case]
_BLOCKS = {
    kind: [x for x in ("body", "orelse", "finalbody", "handlers", "cases") if x in kind._fields]
    for kind in _HOLDERS
}
_MUTATORS = frozenset(
    [
        "append",
        "extend",
        "insert",
        "pop",
        "remove",
        "clear",
        "update",
        "setdefault",
        "reverse",
        "sort",
        "add_module",
    ]
)
_OF_SHAPES = frozenset({"shape", "ndim", "size", "dim", "numel", "ndimension"})


class Writes(NamedTuple):
    """The places that some code changes, as dotted names such as `self.cache`."""

    rebound: set[str]
    mutated: set[str]
    """Those whose items it changes."""
    outer: set[str]
    """Those that it declares `global` or `nonlocal`."""
    declared: dict[str, ast.expr]
    """The annotation of each that has one."""
    called: set[str]
    """What its statements call for the effect."""


_module_writes = WeakKeyDictionary[ast.Module, Writes]()


def statements_within(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every statement, at any depth. This is several times faster than `ast.walk`."""
    waiting = [*body]
    while waiting:
        yield (node := waiting.pop())
        for name in _BLOCKS.get(type(node), ()):
            waiting += getattr(node, name)


def writes_in_module(tree: ast.Module) -> Writes:
    """What a module changes. The answer lasts as long as the tree, which outlives a checker."""
    if tree not in _module_writes:
        _module_writes[tree] = writes_in(tree.body)
    return _module_writes[tree]


def writes_in(body: Iterable[ast.AST]) -> Writes:
    """What some statements change."""
    found = Writes(set(), set(), set(), {}, set())
    for node in statements_within(body):
        targets: list[ast.expr] = []
        match node:
            case ast.Assign():
                targets += node.targets
            case ast.AnnAssign(target, annotation):
                targets.append(target)
                found.declared[dotted(target)] = annotation
            case ast.AugAssign(target) | ast.For(target):
                targets.append(target)
            case ast.Global(names) | ast.Nonlocal(names):
                found.outer.update(names)
            case ast.Expr(ast.Call(ast.Name(name))):
                found.called.add(name)
            case ast.Expr(ast.Call(ast.Attribute(owner, method) as function, arguments)):
                found.called.add(dotted(function))
                if method in _MUTATORS:
                    found.mutated.add(dotted(owner))
                if method in CHANGE_SHAPE:
                    found.rebound.add(dotted(owner))
                match arguments:
                    case [ast.Constant(str(name)), *_] if method.startswith("register_"):
                        found.rebound.add(f"{dotted(owner)}.{name}")
        while targets:
            match target := targets.pop():
                case ast.Tuple(parts) | ast.List(parts):
                    targets += parts
                case ast.Subscript(container):
                    found.mutated.add(dotted(container))
                case _:
                    found.rebound.add(dotted(target))
    return found


def dotted(node: ast.expr) -> str:
    """A name and its attributes, without any call or subscript after them."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name):
            return f"{dotted(owner)}.{name}"
        case ast.Call(inner) | ast.Subscript(inner) | ast.Starred(inner):
            return dotted(inner)
    return ""


def last_name(node: ast.expr) -> str:
    """The last part of a dotted name: `field` for `dataclasses.field(...)`."""
    return dotted(node).rpartition(".")[2]


def is_stub(function: FunctionNode) -> bool:
    """Whether a function only holds the place of an implementation."""
    if isinstance(function, ast.Lambda) or len(function.body) > 2:
        return False
    return all(
        isinstance(node, ast.Pass | ast.Raise)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        for node in function.body
    )


def tests_sizes(test: ast.expr) -> bool:
    """Whether a condition is about an array's shape, or about what divides a size."""
    return any(
        isinstance(node, ast.Mod) or (isinstance(node, ast.Attribute) and node.attr in _OF_SHAPES)
        for node in ast.walk(test)
    )
