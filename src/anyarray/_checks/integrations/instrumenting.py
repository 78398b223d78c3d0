"""Adding checks to a syntax tree: on its functions, its classes and its annotated variables."""

import ast
import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from anyarray._checks.calling.ledger import Ledger, Policy, Site
from anyarray._checks.integrations.exemptions import Definition, exempt_definitions
from anyarray._contract.torch_compile import is_tracing

if TYPE_CHECKING:
    from anyarray._checks.integrations.local_variables import Earlier, Variable

HOOKS = "__anyarray__"  # the global through which instrumented code finds its `Hooks`
_EARLIER = "__anyarray_sizes__"


class Hooks:
    """What instrumented code calls, with the number of the definition or assignment it is at."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._sites: list[Site] = []
        self._variables: list[Variable] = []

    def instrument(self, tree: ast.Module, file: str) -> ast.Module:
        """Change a tree in place. The namespace that runs it must have these hooks as `HOOKS`."""
        exempt = exempt_definitions(tree)

        def visit(scope: ast.Module | Definition) -> None:
            statements = list(_statements(scope))
            if not isinstance(scope, ast.ClassDef):
                self._check_variables(scope, statements, file)
            for node in statements:
                if isinstance(node, Definition) and node not in exempt:
                    self._decorate(node, file)
                    visit(node)

        visit(tree)
        return ast.fix_missing_locations(tree)

    def _decorate(self, node: Definition, file: str) -> None:
        self._sites.append(Site(self._ledger, file, node.lineno, dict(_annotated_lines(node))))
        decorator = _hook("decorator", ast.Constant(len(self._sites) - 1))
        if isinstance(node, ast.ClassDef):  # outermost, where the class is finished
            node.decorator_list.insert(
                0, ast.copy_location(decorator, [*node.decorator_list, node][0])
            )
        else:  # innermost, where the annotations are true of the function
            node.decorator_list.append(ast.copy_location(decorator, node))

    def _check_variables(
        self, scope: ast.Module | Definition, statements: list[ast.stmt], file: str
    ) -> None:
        from anyarray._checks.integrations.local_variables import Variable

        # A variable of ours would show in `locals()`.
        names = {node.id for node in ast.walk(scope) if isinstance(node, ast.Name)}
        shares = not isinstance(scope, ast.Module) and not names & {"locals", "vars"}
        numbers: dict[ast.AST, int] = {}
        for node in statements:
            # `x: Array = None` declares a variable that is set later.
            if isinstance(node, ast.AnnAssign) and not isinstance(node.value, ast.Constant | None):
                number = numbers[node] = len(self._variables)
                texts = ast.unparse(node.target), ast.unparse(node.annotation)
                site = Site(self._ledger, file, node.lineno, {})
                self._variables.append(Variable(number, site, *texts))
                earlier = _earlier() if shares else ast.Constant(None)
                check = _hook("assigned", node.value, ast.Constant(number), earlier)
                node.value = ast.copy_location(check, node)
        if not (shares and numbers):
            return
        for loop in (x for x in statements if isinstance(x, ast.For | ast.AsyncFor | ast.While)):
            if inside := [numbers[node] for node in _statements(loop) if node in numbers]:
                _insert(loop, 0, ast.Expr(_hook("next_round", ast.Constant(inside[0]), _earlier())))
        fresh = ast.Assign([ast.Name(_EARLIER, ast.Store())], ast.Dict([], []))
        _insert(scope, int(ast.get_docstring(scope) is not None), fresh)

    def next_round(self, first: int, earlier: "Earlier") -> None:
        """Forget what a loop's assignments have bound, since its sizes may differ this time."""
        for number in [number for number in earlier if number >= first]:
            del earlier[number]

    def decorator(self, number: int) -> Callable[[Any], Any]:
        if is_tracing():  # Generating a wrapper would break the graph.
            return _unchanged
        return functools.partial(_check, self._sites[number])

    def assigned(self, value: Any, number: int, earlier: "Earlier | None") -> Any:
        if not is_tracing():
            self._variables[number].check(value, earlier)
        return value


def _hook(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name(HOOKS, ast.Load()), name, ast.Load()), [*arguments], [])


def _earlier() -> ast.expr:
    return ast.Name(_EARLIER, ast.Load())


def _insert(block: Any, position: int, statement: ast.stmt) -> None:
    block.body.insert(position, ast.copy_location(statement, block.body[position]))


def _statements(scope: ast.AST) -> Iterator[ast.stmt]:
    """The statements of one scope, at any depth of its blocks."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, ast.expr | Definition):
            yield from _statements(node)


def _annotated_lines(node: Definition) -> Iterator[tuple[str, int]]:
    if isinstance(node, ast.ClassDef):
        fields = (one for one in _statements(node) if isinstance(one, ast.AnnAssign))
        yield from ((ast.unparse(field.target), field.lineno) for field in fields)
        for member in node.body:
            if isinstance(member, ast.FunctionDef) and member.name == "__init__":
                yield from (one for one in _annotated_lines(member) if one[0] != "return")
        return
    yield from ((one.arg, one.lineno) for one in ast.walk(node.args) if isinstance(one, ast.arg))
    if node.returns is not None:
        yield "return", node.returns.lineno


def _unchanged(definition: Any) -> Any:
    return definition


def _check(site: Site, definition: Any) -> Any:
    from anyarray._checks.wrapping.callables import check_callable
    from anyarray._checks.wrapping.classes import check_fields

    try:
        if isinstance(definition, type):  # Its methods have decorators of their own.
            check_fields(definition, Policy(site=site))
        elif hasattr(definition, "__code__"):
            return check_callable(definition, Policy(site=site))
    except Exception as error:  # A metaclass may refuse anything, and the import must go on.
        site.skip("", f"{definition.__qualname__} cannot be checked: {error!r}")
    return definition
