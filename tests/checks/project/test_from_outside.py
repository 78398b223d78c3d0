"""`check_imports`, `anyarray run`, pytest's options and IPython, on code with no decorators."""

import importlib
import subprocess
import sys
import textwrap

import pytest

from anyarray import ShapeError, check_imports
from tests.checks.build import ones, verdict

CORE = '''\
from __future__ import annotations
import dataclasses, enum, typing, weakref
import numpy as np
from jaxtyping import Float
if typing.TYPE_CHECKING:
    from elsewhere import Hidden

def odd(
    x: Float[np.ndarray, "n"],
    y: Float[np.ndarray, "abs(n)"],
    z: Float[np.ndarray, "a*b"] = None,
): ...
def guarded(hidden: Hidden): ...

def local(x: Float[np.ndarray, "n"], first, second, rows=()):
    """Its docstring."""
    later: Float[np.ndarray, "n"] = None
    a: Float[np.ndarray, "n m"] = first
    b: Float[np.ndarray, "m {len(rows)}"] = second
    for row in rows:
        c: Float[np.ndarray, "k"] = row
        d: Float[np.ndarray, "k"] = row
    count: int = len(rows)
    return count

def snapshot(x):
    y: Float[np.ndarray, f"{len(x)}"] = x
    return sorted(locals())

def alternating():
    for n in 1, 2:
        if n % 2:
            a: Float[np.ndarray, "t"] = np.ones(n)
        else:
            b: Float[np.ndarray, "t"] = np.ones(n)
    large = np.ones(2)
    watcher: typing.Any = weakref.ref(large)
    del large
    return watcher()

from typing import no_type_check as exempt
@exempt
def aliased(x):
    y: Float[np.ndarray, "n"] = x

class Layer:
    w: Float[np.ndarray, "i o"]

    def __init__(self, w, b):
        self.w = w
        self.b: Float[np.ndarray, "o"] = b

    def apply(self, x: Float[np.ndarray, "i"]): ...

@typing.no_type_check
class Legacy:
    def apply(self, x: Float[np.ndarray, "i"]):
        y: Float[np.ndarray, "i"] = x

class Colour(enum.Enum):
    RED: int = 1

class Options(typing.TypedDict):
    x: Float[np.ndarray, "n"]

class Shaped(typing.Protocol):
    x: Float[np.ndarray, "n"]
'''
OLD = "import numpy\nfrom jaxtyping import Float\ndef f(x: Float[numpy.ndarray, 'n']): ...\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    for name, text in {"__init__": "", "core": CORE, "old": OLD}.items():
        (tmp_path / f"lab/{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in [name for name in sys.modules if name.partition(".")[0] == "lab"]:
        del sys.modules[name]


def load(**options):
    with check_imports("lab", **options) as ledger:
        return importlib.import_module("lab.core"), importlib.import_module("lab.old"), ledger


def test_an_unreadable_annotation_is_listed_and_the_others_are_checked(project, capsys):
    core, _, ledger = load()
    listing = capsys.readouterr().err
    assert f"{project}/lab/core.py:10: odd(): in the annotation of `y`: cannot read" in listing
    assert [verdict(core.odd, x, "y", ones(6)) for x in (ones(2), ones())] == [
        None,
        ShapeError,
    ]
    assert verdict(core.odd, ones(2), "y", ones(2, 3)) is ShapeError
    core.guarded(ones(1))
    assert [entry.line for entry in ledger.skipped] == [10, 11, 13]
    assert "core.py:13: guarded(): `hidden` is not checked" in ledger.news()
    assert "in the annotation of `z`: nothing sets `a`" in ledger.skipped[1].message


def test_annotated_variables(project):
    """They share names with the call and with each other, but not with a loop's earlier rounds."""
    core, _, _ = load()
    rows = [ones(5), ones(6)]
    assert core.local(ones(2), ones(2, 3), ones(3, 2), rows) == 2
    with pytest.raises(
        ShapeError, match=r"local\(\): `a` axis 0 \(n\) is 4, but `x` axis 0 set n = 2"
    ):
        core.local(ones(2), ones(4, 3), ones(3, 0))
    assert verdict(core.local, ones(2), ones(2, 3), ones(4, 0)) is ShapeError
    assert verdict(core.local, ones(2), ones(2, 3), ones(3, 1)) is ShapeError
    assert core.alternating() is core.aliased(ones()) is None
    assert core.local.__doc__ == "Its docstring."
    assert core.snapshot(ones(2)) == core.snapshot(ones(3)) == ["x", "y"]


def test_classes_exclusions_and_no_type_check(project):
    core, old, _ = load(exclude=["lab.old"])
    assert (
        verdict(core.Layer, ones(2), ones(2))
        is verdict(core.Layer, ones(2, 3), ones())
        is ShapeError
    )
    assert verdict(core.Layer(ones(2, 3), ones(3)).apply, ones(3)) is ShapeError
    assert verdict(core.Legacy().apply, ones()) is verdict(old.f, ones()) is None


def test_report_lists_each_failure_once_and_raises_none(project):
    core, old, ledger = load(report=True)
    for n in (2, 3):
        old.f(ones(n, n))
    core.local(ones(), ones(2), ones(2))
    found = [(entry.line, times) for entry, times in ledger.failures.items()]
    assert found == [(3, 2), (15, 1), (18, 1), (19, 1)]
    assert "old.py:3: ShapeError: f(): `x` has 2 axes" in ledger.news()


def test_a_package_that_cannot_be_checked_is_an_error(project):
    with (
        pytest.raises(ModuleNotFoundError, match="no package named 'Lab'"),
        check_imports("lab, Lab"),
    ):
        pass
    importlib.import_module("lab")
    with pytest.raises(ImportError, match="lab was imported before"), check_imports(["lab"]):
        pass


SCRIPT = """\
import sys, numpy as np, lab.old
from jaxtyping import Float
print(__name__, sys.argv[1:])
lab.old.f(np.ones((2, 2)))
x: Float[np.ndarray, "3"] = np.ones(2)
sys.exit(7)
"""


@pytest.mark.parametrize(
    ("options", "status", "wording"),
    [
        ("main.py", 1, "ShapeError: f(): `x` has 2 axes"),
        ("--exclude lab.old -m main", 1, "ShapeError: `x` axis 0 is 2, but must be 3"),
        ("--report main.py", 7, "failures (2)"),
        ("absent.py", 2, "no file 'absent.py'"),
    ],
)
def test_anyarray_run(project, options, status, wording):
    (project / "main.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "anyarray", "run", *options.split(), "--report", "-m"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert (done.returncode, wording in done.stderr) == (status, True), done.stderr
    assert done.stdout == "__main__ ['--report', '-m']\n" * (status != 2)


@pytest.mark.parametrize("workers", ["0", "1"])
def test_pytest_lists_entries_at_the_end(project, workers):
    tests = "import numpy, lab.core, lab.old\ndef test(): lab.old.f(numpy.ones(()))"
    (project / "test_lab.py").write_text(tests)
    options = ["--anyarray-check=lab", "--anyarray-report", "-n", workers]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options], cwd=project, capture_output=True, text=True
    )
    for wording in "1 passed", "core.py:10: odd()", "old.py:3: ShapeError":
        assert wording in done.stdout


def test_ipython(tmp_path):
    code = f"""
        from IPython import InteractiveShell
        shell = InteractiveShell(ipython_dir={str(tmp_path)!r})
        shell.showtraceback = lambda *_, **__: None
        bad = "f(numpy.ones(()))"
        for cell in [
            "%load_ext anyarray", {OLD!r}, bad, "x: Float[numpy.ndarray, '2'] = numpy.ones(1)",
            "%anyarray report", bad, bad, "%unload_ext anyarray", {OLD!r}, "%anyarray raise", bad,
        ]:
            print(type(shell.run_cell(cell, store_history=True).error_in_exec).__name__)
    """
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True
    )
    assert done.stdout.split() == ["NoneType"] * 2 + ["ShapeError"] * 2 + ["NoneType"] * 7, (
        done.stderr
    )
    assert done.stderr.count("In[2]:3: ShapeError: f()") == 2
