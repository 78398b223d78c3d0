"""What is known of one version of a file, by line, so that it can move with the lines."""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from anyarray._static.program.syntax import statements_within
from anyarray._static.report import Message, Report, Spot
from anyarray._static.rules.dtypes import ANY_DTYPE
from anyarray._static.values.data import ArrayValue
from anyarray._static.values.trees import has_shape

_LINE_IN_NOTE = re.compile(r"^([^:]* (?:at|from) line )(\d+)")


class Label(NamedTuple):
    """The characters of a line that stand for an array. Columns count from 1, as in a `Message`."""

    column: int
    end_column: int
    array: ArrayValue
    is_hint: bool
    """Whether they are the target of an assignment, and worth a hint."""


Labels: TypeAlias = Mapping[int, Sequence[Label]]


@dataclass(frozen=True)
class Findings:
    """The messages on some lines of code, and the arrays on each. Lines count from 1."""

    lines: list[str]
    messages: Sequence[Message] = ()
    labels: Labels = field(default_factory=dict)

    @staticmethod
    def of(report: Report, lines: list[str]) -> Findings:
        """A report on the code in `lines`, less what it says of the stand-ins for broken ones."""
        pairs = enumerate(zip(lines, report.source.lines, strict=True), start=1)
        mended = {number for number, (typed, checked) in pairs if typed != checked}
        return Findings(
            lines,
            [message for message in report.messages if message.line not in mended],
            {line: labels for line, labels in _labels(report).items() if line not in mended},
        )

    def moved(self, lines: list[str], moves: Mapping[int, int]) -> Findings:
        """What lies on the lines that an edit has left as they were, at their new numbers."""

        def renumbered(match: re.Match[str]) -> str:
            return f"{match[1]}{moves.get(int(match[2]), match[2])}"

        messages = [
            replace(
                message,
                line=moves[message.line],
                end_line=moves[message.end_line],
                notes=tuple(_LINE_IN_NOTE.sub(renumbered, note) for note in message.notes),
                caller_line=message.caller_line and moves[message.caller_line],
            )
            for message in self.messages
            if {message.line, message.end_line, message.caller_line or message.line} <= moves.keys()
            and moves[message.line] <= moves[message.end_line]
        ]
        labels = {moves[line]: labels for line, labels in self.labels.items() if line in moves}
        return Findings(lines, messages, labels)

    def updated(self, newer: Findings, redone: Container[int]) -> Findings:
        """These findings, after the functions on some lines have been checked again."""
        kept = [x for x in self.messages if (x.caller_line or x.line) not in redone]
        by_start = {(x.line, x.column): x for x in (*kept, *newer.messages)}
        # A function may have its shapes only from callers, which are yet to be checked.
        labels = {**self.labels, **{n: x for n, x in newer.labels.items() if n in redone}}
        return Findings(self.lines, sorted(by_start.values()), labels)

    def label_at(self, line: int, column: int) -> Label | None:
        """The array that a character stands for."""
        return next(
            (x for x in self.labels.get(line, ()) if x.column <= column < x.end_column), None
        )

    def hints(self) -> list[tuple[int, Label]]:
        """The targets of assignments whose shapes are known, each with its line."""
        pairs = ((line, x) for line, labels in self.labels.items() for x in labels if x.is_hint)
        return sorted(pairs, key=lambda pair: (pair[0], pair[1].column))


def line_moves(old: list[str], new: list[str]) -> dict[int, int]:
    """The new number of each line that an edit has left as it was, in linear time.

    Between the first change and the last, lines that are unique in both versions are paired, and
    then their equal neighbours (Heckel's algorithm).
    """
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    moves = {n: n for n in range(1, head + 1)}
    moves |= {len(old) - n: len(new) - n for n in range(tail)}
    before, after = (dict(enumerate(x[head : len(x) - tail], head + 1)) for x in (old, new))
    places = _unique(after)
    for line, number in _unique(before).items():
        if line in places:
            moves[number] = places[line]
            del before[number], after[places[line]]
    for step in 1, -1:
        for number in [*before][::step]:
            place = moves[number - step] + step if number - step in moves else 0
            if after.get(place) == before[number]:
                moves[number] = place
                del before[number], after[place]
    return moves


def _unique(lines: Mapping[int, str]) -> dict[str, int]:
    counts = Counter(lines.values())
    return {line: number for number, line in lines.items() if counts[line] == 1}


def _common_length(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _labels(report: Report) -> Labels:
    unhinted = {
        node.target
        for node in statements_within(report.tree.body if report.tree else ())
        if isinstance(node, ast.AnnAssign | ast.AugAssign)
    }
    labels = defaultdict(list)
    for node, array in report.arrays.items():
        if isinstance(array, ArrayValue) and (has_shape(array) or array.dtype != ANY_DTYPE):
            is_target = isinstance(node, ast.Name | ast.Attribute) and type(node.ctx) is ast.Store
            is_hint = is_target and node not in unhinted and has_shape(array)
            for line, *offsets in _own_characters(node):
                start, end = (report.source.column(line, offset) for offset in offsets)
                labels[line].append(Label(start, end, array, is_hint))
    return labels


def _own_characters(node: Spot) -> Iterator[tuple[int, int, int]]:
    """The parts of an expression that stand for the whole of it, as lines and offsets in bytes.

    In `x.sum(axis)`, those are `sum` and `)`. The name `axis` lies inside it, but is no array.
    """
    last, end = node.end_lineno or node.lineno, node.end_col_offset or 0
    match node:
        case ast.Name():
            yield last, node.col_offset, end
        case ast.arg(name):
            yield node.lineno, node.col_offset, node.col_offset + len(name.encode())
        case ast.Attribute(_, name):
            yield last, end - len(name.encode()), end
        case ast.Call(ast.Name() | ast.Attribute() as function):
            yield from _own_characters(function)
            yield last, end - 1, end
        case ast.Call() | ast.Subscript():
            yield last, end - 1, end
        case ast.UnaryOp():
            yield node.lineno, node.col_offset, node.col_offset + 1
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
            if left.end_lineno == right.lineno:
                yield right.lineno, left.end_col_offset or 0, right.col_offset
