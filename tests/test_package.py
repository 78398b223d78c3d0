import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

import anyarray

ROOT = Path(__file__).parent.parent


def test_all_lists_every_public_name():
    """Nothing is exported by accident, and nothing listed is missing."""
    public = {name for name in dir(anyarray) if not name.startswith("_")}
    assert public - {"TYPE_CHECKING", "mypy", "native", "testing"} == set(anyarray.__all__)
    assert all(hasattr(anyarray, name) for name in anyarray.__all__)


def test_the_tour_runs_with_no_optional_library():
    """It is the README's first command."""
    blocked = "import sys, runpy; sys.modules.update(torch=None, jax=None, dask=None, cupy=None)"
    tour = f"{blocked}; runpy.run_path('docs/examples/tour.py', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", tour], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "ShapeError: bandpass(): `gain` axis 0 (Channel) is 64" in done.stdout


PAGES = [
    page for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")) if ">>>" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_in_the_manual(page, tmp_path, monkeypatch):
    """Each prints what the page says it does."""
    monkeypatch.chdir(tmp_path)
    text = re.sub(r"^```.*", "", page.read_text(), flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0
