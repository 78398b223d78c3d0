"""A program written against a release keeps working: no public name or argument goes unnoticed."""

from tests.compatibility.snapshot import SNAPSHOT, lines


def test_nothing_promised_is_gone_or_changed():
    assert sorted(set(SNAPSHOT.read_text().splitlines()) - set(lines())) == []


def test_nothing_is_promised_by_accident():
    assert sorted(set(lines()) - set(SNAPSHOT.read_text().splitlines())) == []
