"""A walk over mypy's statements. Its own visitors are compiled, and cannot be subclassed."""

from collections.abc import Iterable, Iterator

from mypy import nodes as n


def statements_within(statements: Iterable[n.Statement | None]) -> Iterator[n.Statement]:
    """These statements and every one inside them, in functions and classes too."""
    for statement in statements:
        if statement is not None:
            yield statement
            yield from statements_within(_parts(statement))


def _parts(node: n.Statement) -> Iterable[n.Statement | None]:
    match node:
        case n.Block():
            return node.body
        case n.FuncDef() | n.WithStmt():
            return [node.body]
        case n.IfStmt():
            return [*node.body, node.else_body]
        case n.ForStmt() | n.WhileStmt():
            return [node.body, node.else_body]
        case n.TryStmt():
            return [node.body, *node.handlers, node.else_body, node.finally_body]
        case n.MatchStmt():
            return node.bodies
        case n.Decorator():
            return [node.func]
        case n.OverloadedFuncDef():
            return [*node.items, node.impl]
        case n.ClassDef():
            return [node.defs]
    return ()
