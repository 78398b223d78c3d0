"""The examples in the README and the manual do what the pages say."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OPENCL = "".join(path.read_text() for path in ROOT.glob("docs/examples/anyarray-opencl/**/*.py"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    # tests/cuda runs the examples of that page.
    [page for page in PAGES if blocks(page, "python") and page.name != "cuda.md"],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """Those with prompts print what the page shows."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        if block.startswith(">>>"):
            examples = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert runner.run(examples, clear_globs=False).failed == 0
            names = examples.globs
        elif block not in OPENCL:  # That package has tests of its own.
            exec(block, names)


def mypy(folder, page, plugins):
    """The page's first example, and mypy's messages on it by line."""
    code = blocks(ROOT / page, "python")[0]
    (folder / "example.py").write_text(code)
    (folder / "mypy.ini").write_text(f"[mypy]\nplugins = {plugins}\n")
    command = [sys.executable, "-m", "mypy", "example.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return code, re.findall(r"^example.py:(\d+): (.*)", done.stdout, re.MULTILINE)


def test_the_plugin_says_what_the_page_shows(tmp_path):
    _, messages = mypy(tmp_path, "docs/mypy-plugin.md", "anyarray.mypy")
    said = [text for _, text in messages if not text.startswith("note: Revealed type")]
    assert said == blocks(ROOT / "docs/mypy-plugin.md", "text")[0].splitlines()


@pytest.mark.parametrize("page", ["README.md", "docs/anyarray-check.md"])
def test_the_command_prints_what_the_page_shows(page, tmp_path):
    command, *shown = blocks(ROOT / page, "console")[0].splitlines()
    _, *words = command.split()
    (tmp_path / words[-1]).write_text(blocks(ROOT / page, "python")[0])
    done = subprocess.run(
        [sys.executable, "-m", *words], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines() == shown


def test_mypy_alone_rejects_the_lines_that_the_page_says(tmp_path):
    code, messages = mypy(tmp_path, "docs/static-checking.md", "")
    marked = {n for n, line in enumerate(code.splitlines(), start=1) if "# rejected" in line}
    assert {int(line) for line, text in messages if text.startswith("error")} == marked
