"""The server's copies of the editor's texts."""

import re

from lsprotocol import types
from pygls.workspace import Workspace

# pygls also ends a line at a form feed or at U+2028, and so misplaces the changes after one.
_AFTER_LINE_END = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")


class Texts(Workspace):
    """A workspace that splits lines as the protocol does, and takes changes to unopened texts."""

    def update_text_document(
        self,
        text_doc: types.VersionedTextDocumentIdentifier,
        change: types.TextDocumentContentChangeEvent,
    ) -> None:
        """Apply a change. Neovim sends one with no `didOpen` once a buffer has a new name."""
        old, text = self.get_text_document(text_doc.uri), change.text
        if isinstance(change, types.TextDocumentContentChangePartial):
            lines = _AFTER_LINE_END.split(old.source + "\n")
            start, end = (self._offset(lines, x) for x in (change.range.start, change.range.end))
            text = old.source[:start] + text + old.source[end:]
        language = old.language_id or "python"
        self.put_text_document(
            types.TextDocumentItem(text_doc.uri, language, text_doc.version, text)
        )

    def _offset(self, lines: list[str], position: types.Position) -> int:
        place = self.position_codec.position_from_client_units(lines, position)
        return sum(map(len, lines[: place.line])) + place.character
