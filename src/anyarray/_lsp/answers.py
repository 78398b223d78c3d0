"""Findings in the protocol's terms, where positions count from 0 in the client's code units."""

from lsprotocol import types
from pygls.workspace import PositionCodec

from anyarray._lsp.findings import Findings
from anyarray._static.report import Message

NAME = __name__.partition(".")[0]
_SEVERITIES = {
    "": types.DiagnosticSeverity.Information,
    "unchecked": types.DiagnosticSeverity.Warning,
}


class Answers:
    """What to tell a client about one of its texts, which makes up some `lines` of a document."""

    def __init__(self, findings: Findings, lines: range, codec: PositionCodec) -> None:
        self._findings, self._lines, self._codec = findings, lines, codec
        self._text = findings.lines[lines.start - 1 : lines.stop - 1]

    def diagnostics(self) -> list[types.Diagnostic]:
        """The errors, and the answers to `reveal_type`."""
        return [self._diagnostic(x) for x in self._findings.messages if x.line in self._lines]

    def _diagnostic(self, message: Message) -> types.Diagnostic:
        start = self._position(message.line, message.column)
        return types.Diagnostic(
            types.Range(start, self._position(message.end_line, message.end_column)),
            "\n".join([message.text, *message.notes]),
            _SEVERITIES.get(message.code, types.DiagnosticSeverity.Error),
            code=message.code or None,
            source=NAME,
        )

    def hover(self, position: types.Position) -> types.Hover | None:
        """The dtype and shape of the array at a position."""
        line = self._lines.start + position.line
        if line not in self._lines:
            return None
        offset = self._codec.position_from_client_units(self._text, position).character
        if (label := self._findings.label_at(line, offset + 1)) is None:
            return None
        return types.Hover(
            types.MarkupContent(types.MarkupKind.Markdown, f"```python\n{label.array}\n```"),
            types.Range(self._position(line, label.column), self._position(line, label.end_column)),
        )

    def hints(self, within: types.Range) -> list[types.InlayHint]:
        """The dtype and shape after each target of an assignment, where an annotation would be."""
        hints = (
            types.InlayHint(
                self._position(line, label.end_column), f": {label.array}", types.InlayHintKind.Type
            )
            for line, label in self._findings.hints()
            if line in self._lines[within.start.line : within.end.line + 1]
        )
        return [hint for hint in hints if within.start <= hint.position <= within.end]

    def _position(self, line: int, column: int) -> types.Position:
        position = types.Position(line - self._lines.start, column - 1)
        return self._codec.position_to_client_units(self._text, position)
