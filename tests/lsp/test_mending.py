"""Half-typed code is made to parse, and draws no false errors."""

import random
from pathlib import Path

import pytest

from anyarray._lsp.mending import mended
from anyarray._static.checker import Checker
from anyarray._static.program.files import Files
from anyarray._static.program.sources import Source

PROGRAMS = Path(__file__).parents[1] / "static/corpus/programs"


@pytest.mark.parametrize(
    ("typed", "stand_in"),
    [
        ("a, self.b = x.", "a, self.b = ?(x)"),
        ("a = b[i == 1] = f(k=1, s='(", "a = b[i == 1] = ?(f, k, s)"),
        ("a: T = stack.pop( # )", "a: T = ?(stack, stack.pop)"),
        ("a >>= 1 +", "a >>= ?()"),
        ("a = f(\n    b,\n    c.,\n)", "a = ?(b, c, f)\n\n\n"),
        ("a = f(\n    g(b,\n)", "a = ?(b, f, g)\n\n"),
        ("a = (1,\n2)\nb = a.", "a = (1,\n2)\nb = ?(a)"),
        ("a = 1 +\nb = [", "a = ?()\nb = ?()"),
        ("self.layers.append(Up(", "self.layers.append(*?(Up))"),
        ("x.", "?(x)"),
        ("return x if", "return ?(x)"),
        ("from numpy import", "pass"),
        ("while x <", "pass"),
        ("def f(x):", "def f(*_, **__): return ?()"),
        ("class A(nn.", "class A(?()): pass"),
        ("y = x \\", "y = ?(x)"),
        ("y = x + \\\n    w.", "y = ?(w, x)\n"),
        ("x. = 3", "x = ?(x)"),
        ("y = (n := ", "y = ?(n); n = ?()"),
        ("y = x² + a.if", "y = ?(a)"),
        ("await f(", "?(f)"),
        ("raise ValueError(", "raise ?(ValueError)"),
        ("match x:", "?(match, x)"),
        ("for i, (x, y) in z.", "pass; i = x = y = ?()"),
        ("with f(a) as x, ", "pass; x = ?()"),
        ("from m import x,", "pass; x = ?()"),
        ("import torch.", "pass"),
    ],
)
def test_a_broken_statement_keeps_its_targets_and_its_lines(typed, stand_in):
    source = mended(Source(f"'''(\n'''\n{typed}\nz = (1)".split("\n")))
    assert "\n".join(source.lines[2:]).replace("_half_typed_", "?") == f"{stand_in}\nz = (1)"


@pytest.mark.parametrize(
    "typed",
    [
        *("if x.ndim ==:\n    pass", "if f(x:\n    pass", "if x: return y.", "def f(x,\n    pass"),
        *("assert x.shape ==", "x.y return x", "@f(", "  x = 1", "'''", "x = 1\0"),
    ],
)
def test_code_has_no_stand_in_if_what_follows_may_rely_on_it(typed):
    assert mended(Source(f"a = 1\n{typed}\nz = 1".split("\n"))) is None


@pytest.mark.parametrize(
    ("cell", "known"),
    [
        ("some scratch notes here", "xy"),
        ("y = np.\n!ls", "x"),
        ("for y in \n%ls", "x"),
        ("if f(x:\n    y = 1", "x"),
        ("assert x ==\nfrom m import (\n    y,\n)", "x"),
        ("y = \n" * 9, "x"),
        ("'''", "xy"),
    ],
)
def test_a_broken_cell_only_makes_what_it_assigns_unknown(cell, known, tmp_path):
    lines = ["import numpy as np; x = y = np.ones(2)", *cell.split("\n")]
    cells = (1, 1), (2, 2), (len(lines) + 1, 3)
    lines += ["x + np.ones(3)", "y + np.ones(3)"]
    (files := Files()).edit(path := str(tmp_path / "a.ipynb"), mended(Source(lines, cells)))
    messages = Checker(files=files).check(path).messages
    assert "".join(lines[message.line - 1][0] for message in messages) == known


def test_cutting_a_line_of_a_correct_program_short_causes_no_error():
    rng, files, checked = random.Random(0), Files(), 0
    for path in sorted(PROGRAMS.glob("*.py")):
        lines = path.read_text().split("\n")
        for number in rng.sample([n for n, line in enumerate(lines) if "(" in line], 5):
            cut = lines[number][: rng.randint(lines[number].index("(") + 1, len(lines[number]))]
            typed = [*lines[:number], cut, *lines[number + 1 :]]
            if (source := mended(Source(typed))) and source.lines != typed:
                files.edit(str(path), source)
                checked += 1
                assert Checker(files=files).check(str(path)).messages == [], (path, cut)
    assert checked > 30
