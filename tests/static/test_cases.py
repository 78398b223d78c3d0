"""The engine on marked cases, and on whole programs with one bug planted in each."""

import importlib.util
from collections import defaultdict
from pathlib import Path

import pytest

from anyarray._static.checker import Checker
from anyarray._static.settings import CODES
from tests.static import generated, marks
from tests.static.corpus.mutation import planted

CORPUS = Path(__file__).with_name("corpus")
FOLDERS = sorted(path.parent for path in CORPUS.glob("*/bugs.jsonl"))


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return marks.copy_cases(tmp_path_factory.mktemp("static") / "cases")


def codes_in(path, text=None):
    checker = Checker(texts=text and {str(path): text})
    return {message.code for message in checker.check(str(path)).messages}


@pytest.mark.parametrize("name", marks.MARKED)
def test_marked_lines_draw_their_messages_and_others_none(cases, name):
    messages = defaultdict(list)
    for message in Checker().check(str(cases / name)).messages:
        messages[message.line].append((message.code or "note", message.text))
    assert not [*marks.mismatches(cases / name, messages, (*CODES, "note"))]


@pytest.mark.parametrize("number", range(len(generated.ATTENTION_BUGS)))
def test_a_bug_in_attention_is_found_with_no_caller(cases, number):
    assert codes_in(cases / f"planted_{number}.py") == {"array-shape"}


def test_half_written_code_draws_nothing(cases):
    assert not codes_in(cases / "incomplete.py")


def test_a_report_does_not_depend_on_what_was_checked_before(cases):
    paths, checker = sorted(map(str, cases.glob("*.py"))), Checker()
    forwards = {path: checker.check(path).messages for path in paths}
    assert forwards == {path: checker.check(path).messages for path in reversed(paths)}
    assert forwards == {path: Checker().check(path).messages for path in paths}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_correct_programs_draw_nothing_and_nearly_all_planted_bugs_are_found(folder):
    assert {path.name: codes_in(path) for path in folder.glob("*.py") if codes_in(path)} == {}
    bugs = [*planted(folder)]
    bugs = bugs[:: len(bugs) // 100]  # The benchmark takes them all.
    found = [codes_in(folder / f"{bug.program}.py", bug.source()) for bug in bugs]
    assert set().union(*found) <= {"array-shape", "array-dtype"}
    assert sum(map(bool, found)) >= 0.95 * len(bugs) > 90


@pytest.mark.parametrize(
    "package", ["xarray/computation", "sklearn/mixture", "torch/nn/modules", "equinox/nn", "einops"]
)
def test_code_that_others_wrote_draws_nothing(package):
    top, _, rest = package.partition("/")
    folder = Path(importlib.util.find_spec(top).origin).parent / rest
    checker = Checker()
    reports = [checker.check(str(path)) for path in folder.rglob("*.py")]
    assert [(report.path, report.messages) for report in reports if report.messages] == []
    assert any(report.arrays for report in reports)
