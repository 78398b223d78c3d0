"""Each folder imports only what the table on the architecture page allows."""

import ast
import re
from pathlib import Path

import pytest

import anyarray

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/anyarray"
ROWS = re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text(), re.M)
ALLOWED = {
    folder: set(anyarray.__all__) if text == "the public API" else set(re.findall(r"`(\w+)`", text))
    for folder, text in ROWS
}


def imported(source):
    """What follows `anyarray.` in each import of some code."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would slip past this test"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("anyarray.")}


def test_imports_are_found_in_each_spelling():
    source = "import anyarray.a\nfrom anyarray import b\ndef f():\n    from anyarray.c.d import e"
    assert imported(source) == {"a", "b", "c"}


def test_every_folder_is_in_the_table():
    assert set(ALLOWED) == {path.parent.name for path in SOURCE.glob("*/__init__.py")}


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_imports_only_what_it_may(folder):
    for path in [*(SOURCE / folder).rglob("*.py"), *(SOURCE / folder).rglob("*.pyi")]:
        assert imported(path.read_text()) <= ALLOWED[folder] | {folder}, path
