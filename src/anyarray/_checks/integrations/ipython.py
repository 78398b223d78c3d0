"""`%load_ext anyarray`, which checks the code of each later cell."""

import ast
import os
from typing import Any

from anyarray._checks.calling.ledger import Ledger
from anyarray._checks.integrations.import_hook import PACKAGE, print_news
from anyarray._checks.integrations.instrumenting import HOOKS, Hooks

_MODES = {"raise": False, "report": True}


class _Cells:
    """Instruments each cell, and lists what was skipped or reported once it has run."""

    def __init__(self, shell: Any) -> None:
        self._shell, self._ledger = shell, Ledger()
        self._hooks = Hooks(self._ledger)

    def visit(self, tree: ast.Module) -> ast.Module:
        if os.environ.get("ANYARRAY_CHECKS") == "0":
            return tree
        self._shell.user_global_ns[HOOKS] = self._hooks  # `%reset` removes it.
        return self._hooks.instrument(tree, f"In[{len(self._shell.user_ns.get('In', 'x')) - 1}]")

    def after_cell(self, result: object) -> None:
        print_news(self._ledger)
        self._ledger.forget_failures()  # or a cell that is run again would look fixed

    def set_mode(self, line: str) -> None:
        """`%anyarray report` lists failed checks after each cell. `%anyarray raise` raises them."""
        if (mode := line.strip().lstrip("-").lower()) not in _MODES:
            raise ValueError(f"%anyarray takes 'raise' or 'report'; got {line!r}")
        self._ledger.reports_only = _MODES[mode]


def load_ipython_extension(shell: Any) -> None:
    # Functions of earlier cells find their hooks by number, so a reload keeps the same ones.
    cells = vars(shell).setdefault("_anyarray_cells", _Cells(shell))
    shell.ast_transformers.append(cells)
    shell.events.register("post_run_cell", cells.after_cell)
    shell.register_magic_function(cells.set_mode, magic_name=PACKAGE)


def unload_ipython_extension(shell: Any) -> None:
    shell.ast_transformers.remove(shell._anyarray_cells)
    shell.events.unregister("post_run_cell", shell._anyarray_cells.after_cell)
