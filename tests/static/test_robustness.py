"""Whatever the source, the engine ends soon, with messages or with unknowns. It runs none of it."""

import subprocess
import sys

import pytest

from anyarray._static.checker import Checker
from anyarray._static.flow.state import effort

BUG = "\nnp.ones((2, 3)) @ np.ones((2, 3))\n"


def check(folder, text, **others):
    for name, source in {"main": f"import numpy as np\n{text}", **others}.items():
        (folder / f"{name}.py").write_text(source)
    return Checker().check(str(folder / "main.py"))


def calls(count):
    """Functions of which each calls the next twice."""
    step = "def f{0}(x): return f{1}(x) + f{1}(x + 1)\n"
    return "".join(step.format(n, n + 1) for n in range(count)) + f"def f{count}(x): return x\n"


def nested(opener, depth, innermost):
    lines = [" " * level + opener for level in range(1, depth + 1)]
    return "\n".join(["def f(x, n):", *lines, " " * (depth + 1) + innermost, ""])


HARD = {
    "recursion": "def f(x): return f(x[None]) + g(x)\ndef g(x): return f(x)\nf(np.ones(2))",
    "an endless tree": "class T:\n def __init__(s, n): s.a, s.b = T(-n), T(-n)\nT(np.ones(1))",
    "exponentially many calls": "def main():\n f0(np.ones(2))\n" + calls(30),
    "an endless loop": "def f():\n x = np.ones(2)\n while True:\n  x = x[None]",
    "nested loops": nested("for i in range(60):", 12, "x = np.ones(i).sum() + x"),
    "nested open loops": nested("for i in range(n):", 12, "x = [np.ones(i), x]; n = np.ones(n)"),
    "nested comprehensions": "y = " + "[" * 8 + "np.ones(2)" + " for _ in range(60)]" * 8,
    "huge numbers": "n = 10**10**10\nnp.ones((n, 1 << 10**9, 2**63, 9**99))[::n] + [0] * 10**12",
    "growing polynomials": "def f(a: int, b: int):\n" + " a = (a + b) * (a - 1) // b\n" * 99,
    "growing tuples": "t = (np.ones(2),)\n" + "t = (t, t)\n" * 99 + "print(t); np.array(t); t == t",
    "growing text": "s = 'ab'\n" + "s = s + s\n" * 99,
    "growing ranks": "x = np.ones(2)\n" + "x = np.ones(x.shape + x.shape)\n" * 99,
    "a list in itself": "a = [np.ones(2)]\na.append(a)\nb = a if n else [a, a]\nnp.array(a)",
    "objects in a ring": "class A: ...\na, b = A(), A()\na.x, b.x = b, a\nc = a if n else b\nc.x.x",
    "a missing import": "from absent import f\nimport nowhere.at.all as g\ng.h(f(np.ones(2)))",
    "imports in a ring": "from ring import x\nfrom broken import *\nx + y",
    "an alias of itself": "A = 'A'\nB = list['B']\ndef f(a: A, b: B): return a + b",
    "a long table": "TABLE = [" + "(1, 2.5, 'a'), " * 20_000 + "]",
}


@pytest.mark.parametrize("name", HARD)
def test_hard_code_is_followed_to_its_end(tmp_path, monkeypatch, name):
    """The bug comes last, so finding it shows that nothing before it stopped the engine."""
    monkeypatch.setattr(effort, "MOST_STEPS", 10_000)
    report = check(tmp_path, HARD[name] + BUG, ring="from main import x", broken="def (")
    assert [message.code for message in report.messages] == ["array-shape"]


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("def f(:\n", "syntax", "invalid syntax"),
        ("x = 1\0\n", "syntax", "null bytes"),
        ("x = " + "(" * 500 + ")" * 500, "syntax", "too many nested"),
        ("x = 1" + " + 1" * 100_000, "syntax", "cannot parse"),
        ("x = 1\n" * 1_100_000, "syntax", "over 5,000,000 characters"),
        ("def f(x): return x" + " + x" * 5000, "unchecked", "`f` was not checked"),
    ],
    ids=lambda value: value[:12],
)
def test_what_cannot_be_checked_is_said(tmp_path, text, code, words):
    (message,) = check(tmp_path, text).messages
    assert message.code == code
    assert words in message.text


def test_no_code_is_run_and_no_array_library_is_imported(tmp_path):
    (tmp_path / "helper").mkdir()
    (tmp_path / "helper/__init__.py").write_text("open('ran', 'w')\nfrom helper.inner import x")
    (tmp_path / "helper/inner.py").write_text("import torch\nx = torch.ones(2)")
    (tmp_path / "main.py").write_text(
        "from helper import x\nfrom torch import nn\n"
        "def f(y: \"open('ran', 'w')\"): ...\nnn.Linear(3, 3)(x)"
    )
    program = (
        "import sys; from anyarray._cli.main import main; main(['check', 'main.py'])\n"
        "print(sorted({'numpy', 'torch', 'mypy', 'helper'} & sys.modules.keys()))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert "2 is not 3" in done.stdout
    assert done.stdout.endswith("[]\n")
    assert not (tmp_path / "ran").exists()
