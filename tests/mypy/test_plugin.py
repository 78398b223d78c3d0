"""The plugin under the real mypy."""

import pytest
from mypy.errors import CompileError

from anyarray._static.checker import Checker
from anyarray.mypy import plugin
from tests.mypy.running import run
from tests.static import marks

OURS = ("array-shape", "array-dtype", "note")
UNTYPED = ("control.py", "objects.py", "parts.py")  # Strict mypy has much to say of these.
CHAIN = {
    "user.py": "import numpy as np\nimport middle\nmiddle.forward(np.ones((2, 3))) @ np.ones(2)\n",
    "middle.py": "from typing import Any\nimport inner\n"
    "def forward(x: Any) -> Any:\n    return inner.turn(x)\n",
    "inner.py": "from typing import Any\ndef turn(x: Any) -> Any:\n    return x.T\n",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = marks.copy_cases(tmp_path_factory.mktemp("plugin") / "cases")
    for name, text in CHAIN.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def cold(project):
    return run(project, "mypy", ".")


def after_edit(project, name, right, wrong, *command):
    text = (project / name).read_text()
    (project / name).write_text(text.replace(right, wrong))
    try:
        return run(project, *command)
    finally:
        (project / name).write_text(text)


@pytest.mark.parametrize("name", [name for name in marks.MARKED if name not in UNTYPED])
def test_marked_lines_draw_their_messages_and_mypy_adds_none(project, cold, name):
    messages = {line: found for (file, line), found in cold.items() if file == name}
    codes = {*OURS, "arg-type", *(code for found in messages.values() for code, _ in found)}
    assert not [*marks.mismatches(project / name, messages, codes)]


def test_the_findings_are_those_of_the_command(project, cold):
    checker = Checker()
    expected = {
        (path.name, message.line, message.code or "note", message.text)
        for path in project.glob("*.py")
        for message in checker.check(str(path)).messages
    }
    found = {(*place, *one) for place, at in cold.items() for one in at if one[0] in OURS}
    assert found == expected
    assert len(found) > 100


def test_incomplete_code_draws_mypys_errors(cold):
    codes = {code for (file, _), at in cold.items() if file == "incomplete.py" for code, _ in at}
    assert "name-defined" in codes


def test_a_type_ignore_comment_silences_a_finding(project, cold):
    ignored = after_edit(
        project, "user.py", "ones(2)", "ones(3)  # type: ignore[array-shape]", "mypy", "."
    )
    assert ignored == cold


def test_an_older_mypy_is_refused_in_plain_words():
    with pytest.raises(CompileError) as refusal:
        plugin("1.15.0")
    assert "needs mypy 1.19 or later; this is 1.15.0" in refusal.value.messages[0]
    assert plugin("1.19.1") is plugin("2.6.0+dev.abc")


def test_the_cache_gives_the_same_and_notices_a_body_two_modules_away(project, cold):
    assert run(project, "mypy", ".") == cold
    edited = after_edit(project, "inner.py", "x.T", "x", "mypy", ".")
    assert edited.keys() ^ cold.keys() == {("user.py", 3)}
    assert run(project, "mypy", ".") == cold


def test_the_daemon_gives_the_same_and_follows_edits(project, cold):
    check = "mypy.dmypy", "check", "."
    try:
        assert run(project, "mypy.dmypy", "run", "--timeout=600", "--", ".") == cold
        right, wrong = "x: Array[Float32, Batch, Width]", "x: Array[Float32, Width, Batch]"
        edited = after_edit(project, "names.py", right, wrong, *check)
        assert ("signatures.py", 17) in cold.keys() - edited.keys()
        assert any(file == "no_alarms.py" for file, _ in edited)
        edited = after_edit(project, "inner.py", "x.T", "x", *check)
        assert edited.keys() ^ cold.keys() == {("user.py", 3)}
        assert run(project, *check) == cold
    finally:
        run(project, "mypy.dmypy", "stop")
