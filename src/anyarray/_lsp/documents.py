"""A file that is open in the editor. To the protocol, each cell of a notebook is a text."""

import asyncio
import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from pygls.workspace import TextDocument

from anyarray._lsp.findings import Findings, line_moves
from anyarray._lsp.worker import Draft, Result
from anyarray._static.program.sources import Source


class Part(NamedTuple):
    """A text of the editor's, and the lines of its document that it makes up."""

    uri: str
    version: int | None
    lines: range


class Document:
    """Until its draft has `settled`, some of its `findings` come from earlier drafts."""

    def __init__(self, path: str) -> None:
        self.draft, self.findings = Draft(path, Source([])), Findings([])
        self.parts: dict[str, Part] = {}
        self.settled, self.revised_at = asyncio.Event(), time.monotonic()

    def revise(self, texts: Iterable[tuple[int | None, TextDocument]]) -> None:
        """Make a new draft from the texts of its code. A cell's comes with its number."""
        lines: list[str] = []
        cells, self.parts = [], {}
        for number, text in texts:
            first = len(lines) + 1
            # The protocol and Python both split lines so.
            lines += re.split(r"\r\n?|\n", text.source.removeprefix("\ufeff"))
            self.parts[text.uri] = Part(text.uri, text.version, range(first, len(lines) + 1))
            if number:
                cells.append((first, number))
        moves = line_moves(self.findings.lines, lines)
        edited_line = next(n for n in range(1, len(lines) + 2) if moves.get(n) != n)
        self.findings = self.findings.moved(lines, moves)
        suspects = {message.caller_line or message.line for message in self.findings.messages}
        self.draft = Draft(self.draft.path, Source(lines, tuple(cells)), edited_line, suspects)
        self.revised_at = time.monotonic()
        self.settled.clear()

    def take(self, result: Result) -> None:
        """Take in a result on the present draft."""
        new, redone = result.findings, result.redone
        self.findings = new if redone is None else self.findings.updated(new, redone)
        if result.is_last:
            self.settled.set()
