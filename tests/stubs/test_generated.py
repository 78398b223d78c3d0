"""The generated stubs against the engine, against NumPy, and against the standard."""

import ast
import inspect
import random
import re

import array_api_strict
import numpy as np
import pytest

from tests.stubs import generate
from tests.stubs.checkers import pyright

SIZES = {"One": 1, "P": 5, "Q": 7, "R": 11}
NAMES = {size: name for name, size in SIZES.items()}
PREAMBLE = """from typing import Any, Literal, NewType, TypeVar
from anyarray import Array, Floating, namespace
P = NewType("P", int)
Q = NewType("Q", int)
R = TypeVar("R")
One = Literal[1]
e: Any = eval("1")
"""


@pytest.mark.parametrize("name", generate.STUBS)
def test_the_committed_stub_is_what_the_rules_give(name):
    """If not, run `python -m tests.stubs.generate`."""
    is_current = (generate.SOURCE / name).read_text() == generate.text_of(name)
    assert is_current


def some_case(rng):
    """The axes of `x` and `y`, and an expression in them."""
    x = rng.choices([*SIZES], k=rng.randint(1, 4))
    y = [rng.choice([name] * 5 + [*SIZES]) for name in x[rng.randrange(len(x)) :]]
    x, y = rng.sample([x, y], 2)
    axis, keeps = rng.randint(-len(x) - 1, len(x)), rng.random() < 0.5
    entries = rng.choice([["0", ":", ":"], ["None", ":", ":"], ["0", ":", "1:"], [":", "e:"]])
    key = [*["..."] * (rng.random() < 0.2), *rng.choices(entries, k=rng.randint(1, 3))]
    expressions = [
        *(f"x {operator} y" for operator in ("+", "**", "<", "==")),
        "x @ y",
        "x @ y.mT" if len(y) > 1 else "y @ x",
        "x.T",
        f"x.sum(axis={axis}, keepdims={keeps})",
        f"x.any({axis})",
        f"xp.max(x, axis={axis}, keepdims={keeps})",
        "xp.maximum(x, y)",
        *[f"x[{', '.join(key)}]"] * 2,
    ]
    return x, y, rng.choice(expressions)


def true_axes(x, y, expression):
    arrays = {name: np.ones([SIZES[n] for n in axes]) for name, axes in (("x", x), ("y", y))}
    try:
        return [NAMES.get(size) for size in eval(expression, {"xp": np, "e": 1, **arrays}).shape]
    except (IndexError, ValueError):
        return None


def test_pyright_agrees_with_numpy_on_random_operations(tmp_path):
    """It refuses nothing that runs, names no wrong axis, and tells or refuses nearly everything."""
    rng = random.Random(0)
    cases = [some_case(rng) for _ in range(600)]
    lines = [
        f"def f{number}(x: Array[Floating, {', '.join(x)}], y: Array[Floating, {', '.join(y)}]):"
        f" xp = namespace(x); reveal_type({expression})\n"
        for number, (x, y, expression) in enumerate(cases)
    ]
    (tmp_path / "cases.py").write_text(PREAMBLE + "".join(lines))
    refused, revealed = set(), {}
    for _, line, code, message in pyright(tmp_path):
        number = line - PREAMBLE.count("\n") - 1
        if found := re.search(r' is "Array\[[^,]+, (.*)\]"$', message):
            names = re.sub(r"@\w+", "", found[1]).replace("Literal[1]", "One")
            revealed[number] = names.split(", ")
        elif "AxisOutOfRange" in message or code not in ("", "reportInvalidTypeVarUse"):
            refused.add(number)
    truths = [true_axes(*case) for case in cases]
    wrong = {number for number, truth in enumerate(truths) if truth is None}
    assert [cases[number] for number in refused - wrong] == []
    for number in revealed.keys() - wrong:
        pairs = zip(revealed[number], truths[number], strict=True)
        assert all(told in ("Any", true) for told, true in pairs), (cases[number], revealed[number])
    assert len(refused) > 0.7 * len(wrong) > 50
    assert len(revealed.keys() - wrong) > 0.85 * sum(map(bool, truths))


def members_of(*classes):
    """The last definition of each member of some classes of the namespace's stub."""
    found = {}
    tree = ast.parse((generate.SOURCE / "_stubs/standard.pyi").read_text())
    for cls in (x for x in ast.walk(tree) if isinstance(x, ast.ClassDef) and x.name in classes):
        for node in cls.body:
            match node:
                case ast.FunctionDef(name) | ast.AnnAssign(ast.Name(name)):
                    found[name] = node
                case ast.Assign(targets, ast.Name(same)):
                    found |= {target.id: found[same] for target in targets}
    return found


@pytest.mark.parametrize(
    ("module", "classes"),
    [
        (array_api_strict, ("Namespace", "_KeepingAxes")),
        (array_api_strict.linalg, ("_Linalg",)),
        (array_api_strict.fft, ("_Fft",)),
    ],
    ids=["main", "linalg", "fft"],
)
def test_the_namespace_has_the_standards_names_and_parameters(module, classes):
    members = members_of(*classes)
    names = {x for x in module.__all__ if not re.search("strict|Strict|Device|__version", x)}
    assert names - members.keys() == set()
    for name in names:
        if inspect.isfunction(function := getattr(module, name)):
            given = members[name].args
            kinds = [given.posonlyargs, given.args, [given.vararg], given.kwonlyargs]
            ours = [(kind, x.arg) for kind, group in enumerate(kinds) for x in group if x][1:]
            theirs = [(x.kind, x.name) for x in inspect.signature(function).parameters.values()]
            assert sorted(ours) == sorted(theirs), name
            assert [x for x in ours if x[0] < 2] == [x for x in theirs if x[0] < 2], name
