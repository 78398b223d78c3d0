"""The plugin under the real mypy. A case's line that ends in `# code: text` must draw just that."""

import importlib
import math
import re
import shutil
import warnings
from fractions import Fraction

import numpy as np
import pytest
from mypy.errors import CompileError

import anyarray
from anyarray.mypy import plugin
from tests.mypy import expressions, generated
from tests.mypy.running import run

MARK = re.compile(r"  # (array-shape|array-dtype|arg-type|note): (.*)$")
LIBRARIES = {"numpy": "numpy.ndarray", "torch": "torch.Tensor", "jax.numpy": "jax.Array"}
MARKED = [
    *sorted(path.name for path in generated.CASES.glob("*.py")),
    *(name for name in generated.files() if name.startswith("twelve")),
]


def predictions_file(library):
    return f"predict_{library.replace('.', '_')}.py"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = shutil.copytree(generated.CASES, tmp_path_factory.mktemp("plugin") / "cases")
    for name, text in generated.files().items():
        (folder / name).write_text(text)
    for library, cls in LIBRARIES.items():
        full, others = expressions.for_library(library, importlib.import_module(library))
        text = expressions.module_text(library, cls, full + others)
        (folder / predictions_file(library)).write_text(text)
    (folder / "incomplete.py").write_text((generated.CASES / "incomplete.txt").read_text())
    return folder


@pytest.fixture(scope="module")
def cold(project):
    return run(project, "mypy", ".")


@pytest.mark.parametrize("name", MARKED)
def test_marked_lines_draw_their_messages_and_others_none(project, cold, name):
    problems = []
    for number, line in enumerate((project / name).read_text().splitlines(), start=1):
        got = cold.get((name, number), [])
        wanted = [mark.groups() for mark in MARK.finditer(line)]
        if len(got) != len(wanted) or any(
            code != want_code or want_text not in text
            for (code, text), (want_code, want_text) in zip(got, wanted, strict=True)
        ):
            problems.append(f"{name}:{number}: expected {wanted}; got {got}")
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("number", range(len(generated.ATTENTION_BUGS)))
def test_bug_planted_in_attention_is_caught(cold, number):
    found = [m for (file, _), at in cold.items() if file == f"planted_{number}.py" for m in at]
    assert {code for code, _ in found} == {"array-shape"}


def test_incomplete_code_draws_mypys_errors_and_no_more(cold):
    codes = {code for (file, _), at in cold.items() if file == "incomplete.py" for code, _ in at}
    assert "name-defined" in codes
    assert not codes & {"array-shape", "array-dtype"}


def size_of(text):
    """`6*B/W` as a number."""
    above, *below = text.split("/")
    above, below = (
        math.prod(expressions.SIZES.get(part) or int(part) for part in parts)
        for parts in (above.split("*"), below)
    )
    return Fraction(above, below)


@pytest.mark.parametrize("library", LIBRARIES)
def test_predictions_are_what_the_library_computes(project, cold, library):
    xp = importlib.import_module(library)
    arrays = {
        "x": np.ones((2, 3, 4), np.float32),
        "m": np.ones((4, 5), np.float32),
        "i": np.ones((2, 3, 4), np.int32),
        "flag": np.ones((3, 1), bool),
    }
    in_full, _ = expressions.for_library(library, xp)
    name, compared = predictions_file(library), 0
    for number, line in enumerate((project / name).read_text().splitlines(), start=1):
        if not line.startswith("    reveal_type"):
            continue
        expression = line.strip().removeprefix("reveal_type(")[:-1]
        try:
            with warnings.catch_warnings(action="ignore"):
                scope = {key: xp.asarray(value.copy()) for key, value in arrays.items()}
                actual = anyarray.describe(eval(expression, {"xp": xp, **scope}))
        except (TypeError, ValueError, RuntimeError):
            assert expression not in in_full
            continue
        messages = dict(cold.get((name, number), []))
        assert "array-shape" not in messages, expression
        if "note" not in messages:
            assert expression not in in_full
            continue
        dtypes, axes = re.search(r'"(.*)\[(.*)\]"', messages["note"]).groups()
        assert tuple(map(size_of, filter(None, axes.split(", ")))) == actual.shape, expression
        markers = [getattr(anyarray, marker, None) for marker in dtypes.split(" | ")]
        assert dtypes == "Any" or any(map(actual.dtype.matches, markers)), (expression, dtypes)
        compared += 1
    assert compared > len(in_full) + 100


def test_an_older_mypy_is_refused_in_plain_words():
    with pytest.raises(CompileError) as refusal:
        plugin("1.15.0")
    assert "needs mypy 1.19 or later; this is 1.15.0" in refusal.value.messages[0]
    assert plugin("1.19.1") is plugin("2.6.0+dev.abc")


def test_warm_cache_gives_the_same(project, cold):
    """The users of `names.py` are checked anew, against what the cache kept of it."""
    for path in project.glob("*.py"):
        if path.name != "names.py" and not path.name.startswith("predict"):
            path.write_text(path.read_text() + "\n")
    assert run(project, "mypy", ".") == cold


def test_daemon_gives_the_same_and_follows_edits(project, cold):
    names = project / "names.py"
    (project / "layer.py").write_text(
        "from torch import nn\nfrom names import Batch, Matrix, Width\n"
        "class Layer(nn.Module):\n    def forward(self, x: Matrix[Batch, Width]) -> None: ...\n"
    )
    (project / "user.py").write_text(
        "import torch\nfrom layer import Layer\n"
        "def use(layer: Layer) -> None:\n    layer(torch.ones(2, 3))\n"
    )

    def after_edit(path, right, wrong):
        text = path.read_text()
        path.write_text(text.replace(right, wrong))
        edited = run(project, "mypy.dmypy", "check", ".")
        path.write_text(text)
        return edited

    try:
        assert run(project, "mypy.dmypy", "run", "--timeout=600", "--", ".") == cold
        edited = after_edit(
            names, "x: Array[Float32, Batch, Width]", "x: Array[Float32, Width, Batch]"
        )
        assert ("signatures.py", 17) in cold.keys() - edited.keys()
        assert any(file == "no_alarms.py" for file, _ in edited)
        edited = after_edit(project / "layer.py", "Matrix[Batch, Width]", "Matrix[Batch, Batch]")
        assert edited.keys() - cold.keys() == {("user.py", 4)}
        assert run(project, "mypy.dmypy", "check", ".") == cold
    finally:
        run(project, "mypy.dmypy", "stop")
