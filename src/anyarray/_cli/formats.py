"""Reports as text."""

import json
from collections.abc import Iterator, Sequence

from anyarray._static.report import Message, Report, shown_path


def lines(reports: Sequence[Report], name: str, *, coverage: bool) -> Iterator[str]:
    """What to print in the format of that name. With `coverage`, lost shapes are listed too."""
    messages = [
        (report, message)
        for report in reports
        for message in sorted(report.messages + report.losses * coverage)
    ]
    if name == "json":
        yield json.dumps([_as_data(*pair) for pair in messages], indent=2)
        return
    for report, message in messages:
        yield {"full": _full, "concise": _concise, "github": _github}[name](report, message)
    errors = sum(bool(message.code) for _, message in messages)
    summary = f"Found {_count(errors, 'error')} in {_count(len(reports), 'file')}."
    if losses := sum(len(report.losses) for report in reports):
        advice = "" if coverage else "; --coverage lists them"
        summary += f" A known shape was lost at {_count(losses, 'place')}{advice}."
    yield summary


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' * (number != 1)}"


def _concise(report: Report, message: Message) -> str:
    cell, line = report.source.position(message.line)
    within = "" if cell is None else f"cell {cell}:"
    place = f"{shown_path(report.path)}:{within}{line}:{message.column}"
    if not message.code:
        return f"{place}: note: {message.text}"
    return f"{place}: error: {message.text} [{message.code}]"


def _full(report: Report, message: Message) -> str:
    text = report.source.text_of(message.line).rstrip()
    indent, parts = len(text) - len(text.lstrip()), [_concise(report, message)]
    if message.code and 0 < len(text) <= 500:
        end = message.end_column if message.end_line == message.line else len(text) + 1
        marks = " " * (message.column - 1 - indent) + "^" * max(end - message.column, 1)
        parts += [f"    {text[indent:]}", f"    {marks}"]
    return "\n".join([*parts, *(f"  {note}" for note in message.notes)])


def _as_data(report: Report, message: Message) -> dict[str, object]:
    cell, line = report.source.position(message.line)
    return {
        "path": shown_path(report.path),
        "cell": cell,
        "line": line,
        "column": message.column,
        "end_line": line + message.end_line - message.line,
        "end_column": message.end_column,
        "severity": "error" if message.code else "note",
        "code": message.code or None,
        "message": message.text,
        "notes": message.notes,
    }


def _github(report: Report, message: Message) -> str:
    """A workflow command. GitHub cannot place one inside a notebook, so the text says where."""
    properties: dict[str, object] = {
        "title": f"anyarray ({message.code or 'note'})",
        "file": shown_path(report.path),
    }
    if not report.source.cells:
        properties |= {"line": message.line, "endLine": message.end_line}
        if message.line == message.end_line:
            properties |= {"col": message.column, "endColumn": message.end_column}
    listed = ",".join(f"{name}={_escaped(str(value), ':,')}" for name, value in properties.items())
    text = "\n".join([_concise(report, message), *message.notes])
    return f"::{'error' if message.code else 'notice'} {listed}::{_escaped(text)}"


def _escaped(text: str, more: str = "") -> str:
    return text.translate({ord(special): f"%{ord(special):02X}" for special in f"%\r\n{more}"})
