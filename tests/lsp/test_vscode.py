"""The extension for VS Code, against a mock of the editor."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("vscode.js")
EXTENSION = Path(__file__).parents[2] / "editors/vscode/extension.js"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_named_interpreter_is_tried_without_the_python_extension_and_errors_are_shown():
    printed = subprocess.check_output(["node", SCRIPT, EXTENSION], text=True, timeout=60)
    assert "command anyarray.restart" in printed
    assert "The Python extension did not start: Error: no Python" in printed
    assert "anyarray did not start (spawn /project$&/python ENOENT)" in printed
