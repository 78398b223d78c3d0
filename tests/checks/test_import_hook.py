"""`pytest --anyarray-check`, on packages that have no decorators."""

import subprocess
import sys

import pytest

PACKAGE = """
from __future__ import annotations
import dataclasses, functools
from typing import Annotated
from anyarray import Array, Dims

Vector = Annotated[Array, Dims("n")]

@functools.singledispatch
def add(x: Vector, y: Vector) -> Vector:
    return x

@dataclasses.dataclass
class Pair:
    x: Vector
    y: Vector

    @property
    def outer(self) -> Vector:
        return self.x[:, None]

    @staticmethod
    def nested(x):
        def inner(x: Vector): ...
        inner(x)
"""
TESTS = """
import numpy as np
from shapes.core import Pair, add
x = np.ones(2)
def test_good(): add(Pair(x, x).x, x)
def test_function(): add(x, x[1:])
def test_dataclass(): Pair(x, x[1:])
def test_property(): Pair(x, x).outer
def test_nested(): Pair.nested(x[None])
"""


def run_pytest(folder, package, tests, *options):
    (folder / "shapes").mkdir(exist_ok=True)
    (folder / "shapes" / "__init__.py").touch()
    if not (core := folder / "shapes" / "core.py").exists():
        core.write_text(package)
    (folder / "conftest.py").write_text("import shapes.core")
    (folder / "test_shapes.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "-q", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("packages", "outcome"),
    [
        ("shapes", "4 failed, 1 passed"),
        ("shapes.core,json.tool", "4 failed, 1 passed"),
        ("shape", "no package named 'shape'"),
        ("os", "was imported before"),
    ],
)
def test_the_pytest_option_checks_a_whole_package(tmp_path, packages, outcome):
    """And leaves no checked bytecode behind."""
    assert outcome in run_pytest(tmp_path, PACKAGE, TESTS, f"--anyarray-check={packages}")
    assert "5 passed" in run_pytest(tmp_path, PACKAGE, TESTS)


COMPILED = """
from typing import Annotated
import numba as nb
from numba import njit
from anyarray import Array, Dims

Vector = Annotated[Array, Dims("n")]

@njit(cache=False)
def kernel(x: Vector) -> Vector:
    def inner(y):
        return y + 1
    return inner(x)

def slow(x: Vector) -> Vector:
    return x + 1

fast = nb.njit(slow)

def outer(x: Vector) -> Vector:
    def inner(y: Vector) -> Vector:
        return y + 1
    return inner(x)
"""
NUMBA = """
def njit(function=None, **options):
    if function is None:
        return njit
    assert function.__code__.co_filename.endswith("core.py") and not function.__code__.co_names
    return function
"""
COMPILED_TESTS = """
import numpy as np, pytest, torch
from anyarray import ShapeError
from shapes.core import fast, kernel, outer
def test_numba(): assert kernel(fast(np.ones(1))) == 3
def test_one_graph(): assert torch.compile(outer, fullgraph=True, backend="eager")(torch.ones(1))
def test_the_rest(): pytest.raises(ShapeError, outer, np.ones((1, 1)))
"""


def test_the_option_leaves_compilers_working(tmp_path):
    """Numba reads a function's code, and `torch.compile` traces nested definitions."""
    (tmp_path / "numba.py").write_text(NUMBA)  # a stand-in, as the tests do not depend on Numba
    assert "3 passed" in run_pytest(tmp_path, COMPILED, COMPILED_TESTS, "--anyarray-check=shapes")
