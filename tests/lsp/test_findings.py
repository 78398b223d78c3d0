"""Findings move with their lines."""

import pytest

from anyarray._lsp.findings import line_moves


@pytest.mark.parametrize(
    ("old", "new", "moves"),
    [
        ("abc", "aXbc", {1: 1, 2: 3, 3: 4}),
        ("X--a--Y", "ZZ--a--", {2: 3, 3: 4, 4: 5, 5: 6, 6: 7}),
        ("abc", "cab", {1: 2, 2: 3, 3: 1}),
        ("a-b", "", {}),
    ],
)
def test_unchanged_lines_are_paired(old, new, moves):
    assert line_moves([*old], [*new]) == moves


def test_changing_every_other_line_of_a_long_file_keeps_the_others():
    old, new = ([x for n in range(4000) for x in (f"a{n}", f"{c}{n}")] for c in "bc")
    assert line_moves(old, new) == {n: n for n in range(1, 8000, 2)}
