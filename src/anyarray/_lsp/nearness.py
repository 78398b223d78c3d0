"""Which functions are likeliest to show the effect of an edit.

This only orders the work. A wrong guess delays a finding until the whole file is checked.
"""

import ast
import re
from collections.abc import Collection, Iterable
from typing import TypeAlias

from anyarray._static.program.sources import Source

_Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef
_Definition: TypeAlias = _Function | ast.ClassDef
_MOST = 8  # Each delays the check of the whole file, which repeats its work.
_CALL_METHODS = ("forward", "__call__")


def functions_near(line: int, source: Source, suspects: Collection[int]) -> list[_Function]:
    """The function that holds a line, then those that use it, in the order in which to check them.

    Of the users, those come first that hold one of `suspects`: lines that led to an error, which
    the edit may have fixed. Next come the outermost, such as a script's `main`, since they give the
    sizes that annotations leave open. The other methods of the edited class come last.
    """
    definitions = [node for node in source.tree.body if isinstance(node, _Definition)]
    home = next((node for node in definitions if line in lines_of(node)), None)
    if home is None:
        return []
    users = _users(home, definitions, source)
    edited = [node for node in _functions_in([home]) if line in lines_of(node)]
    suspected = [
        node for node in _functions_in(users) if any(x in lines_of(node) for x in suspects)
    ]
    outermost = _functions_in(node for node in users if not users[node] and node is not home)
    methods = sorted(_functions_in([home]), key=lambda node: node.name not in _CALL_METHODS)
    return [*dict.fromkeys([*edited, *suspected, *outermost, *methods])][:_MOST]


def lines_of(node: ast.stmt) -> range:
    """The lines of a statement, with its decorators."""
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or node.lineno) + 1)


def _functions_in(nodes: Iterable[ast.stmt]) -> list[_Function]:
    members = (
        x for node in nodes for x in (node.body if isinstance(node, ast.ClassDef) else [node])
    )
    return [member for member in members if isinstance(member, _Function)]


def _users(
    home: _Definition, definitions: list[_Definition], source: Source
) -> dict[_Definition, list[_Definition]]:
    """For a definition and for each that leads to it, the others that mention its name."""
    words = {
        node: set(re.findall(r"\w+", " ".join(source.lines[node.lineno - 1 : node.end_lineno])))
        for node in definitions
    }
    users, waiting = {}, [home]
    for used in waiting:
        if used not in users:
            users[used] = [node for node in words if used.name in words[node] and node is not used]
            waiting += users[used]
    return users
