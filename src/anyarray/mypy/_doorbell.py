"""Makes mypy call the plugin at the start of each function.

mypy has hooks for calls and attributes, but none for a function or a `return`, so it would check
`def f(x: Typed[...]) -> Typed[...]: return x` without a word to the plugin. So in a module with
array annotations, we put the statement `(0).denominator` first in mypy's copy of every function.
It means nothing, but it has a hook.
"""

from mypy.nodes import Block, ExpressionStmt, FuncDef, IntExpr, MemberExpr, MypyFile, ReturnStmt
from mypy.semanal import is_trivial_body

from anyarray.mypy._syntax import statements_within

ATTRIBUTE = "builtins.int.denominator"


def install(module: MypyFile) -> None:
    for function in statements_within(module.defs):
        if isinstance(function, FuncDef) and _needs_one(block := function.body):
            zero = IntExpr(0)
            doorbell = ExpressionStmt(member := MemberExpr(zero, "denominator"))
            for node in (zero, member, doorbell):
                node.set_line(block.body[0])
            # A new list, since mypy may be going through the old one.
            block.body = [doorbell, *block.body]


def _needs_one(block: Block) -> bool:
    match block.body:
        case [ExpressionStmt(expr=MemberExpr(expr=IntExpr(), name="denominator")), *_]:
            return False
        # mypy knows a stub, and the empty generator `return; yield`, by their exact statements.
        case [] | [ReturnStmt(expr=None), *_]:
            return False
    return not is_trivial_body(block)
