"""What the README and the manual say that the type checkers find."""

import ast
import re

from anyarray._static.checker import Checker
from tests.stubs.checkers import CASES, ROOT, expected_errors, pyright

CHECKERS = ("pyright", "mypy", "ty", "pyrefly")


def test_the_table_of_bugs_has_what_each_checker_finds():
    """`test_static_typing.py` holds the checkers to the marks that this reads."""
    path = CASES / "twelve_bugs.py"
    found = [expected_errors(checker) for checker in CHECKERS]
    found.append({f"{path.name}:{x.line}" for x in Checker().check(str(path)).messages})
    functions = [x for x in ast.parse(path.read_text()).body if isinstance(x, ast.FunctionDef)]
    rows = [
        [bug, *("yes" if f"{path.name}:{x.end_lineno}" in places else "no" for places in found)]
        for x in functions
        if (bug := ast.get_docstring(x))
    ]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    assert len(rows) == 12
    assert table in (ROOT / "docs/static-checking.md").read_text()


def test_pyright_with_no_settings_rejects_the_readmes_example(tmp_path):
    readme = (ROOT / "README.md").read_text()
    code, shown = re.search(
        r"```python\n([^`]*def bandpass[^`]*)```.*?```text\n(.*?)\n", readme, re.S
    ).groups()
    (tmp_path / "example.py").write_text(code)
    said = [message for _, _, rule, message in pyright(tmp_path) if rule == "reportOperatorIssue"]
    assert [f"error: {message.splitlines()[0]}" for message in said] == [shown]
