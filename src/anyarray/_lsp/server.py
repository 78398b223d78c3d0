"""The protocol's messages. Each is answered at once, from what is known of the file so far."""

import asyncio
import contextlib
import gc
import logging
import os
import re
import sys
from dataclasses import dataclass, field
from importlib.metadata import version
from urllib.parse import quote

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from anyarray._lsp.answers import NAME, Answers
from anyarray._lsp.findings import Findings, line_moves
from anyarray._lsp.worker import Draft, Result, Worker

_SWITCH_SECONDS = 0.0005  # pygls changes threads six times to read a message.
_LONGEST_WAIT_SECONDS = 1.0


@dataclass
class Document:
    """A file that is open in the editor."""

    uri: str
    version: int
    draft: Draft
    findings: Findings
    """On the draft's lines. Until it has settled, some come from earlier drafts."""
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    published: types.PublishDiagnosticsParams | None = None


class Server(LanguageServer):
    """Offers diagnostics, hover and inlay hints, and leaves all else to a general server."""

    root: str
    worker: Worker

    def __init__(self) -> None:
        # pygls applies partial changes by `splitlines`, which also splits at a form feed.
        super().__init__(NAME, version(NAME), types.TextDocumentSyncKind.Full)
        self.documents: dict[str, Document] = {}

    @property
    def can_refresh_hints(self) -> bool:
        """Whether the client can be told to ask for hints again."""
        wishes = self.client_capabilities.workspace
        return bool(wishes and wishes.inlay_hint and wishes.inlay_hint.refresh_support)

    def path_of(self, uri: str) -> str:
        """The path of a document. One that is no file, such as a new buffer, lies in the root."""
        return os.path.abspath(to_fs_path(uri) or os.path.join(self.root, quote(uri, safe="")))

    def lines_of(self, uri: str) -> list[str]:
        """The lines of a document, as both the protocol and Python count them."""
        return re.split(r"\r\n?|\n", self.workspace.get_text_document(uri).source)

    def answers(self, document: Document) -> Answers:
        """What is known of a document now."""
        return Answers(document.findings, self.workspace.position_codec)

    def accept(self, result: Result) -> None:
        """Tell the client what is new in a result, unless its file has been edited since."""
        document = self.documents.get(result.draft.path)
        if document is None or document.draft is not result.draft:
            return
        old, new = document.findings, result.findings
        document.findings = new if result.redone is None else old.updated(new, result.redone)
        diagnostics = self.answers(document).diagnostics()
        news = types.PublishDiagnosticsParams(document.uri, diagnostics, document.version)
        if news != document.published:
            document.published = news
            self.text_document_publish_diagnostics(news)
        if self.can_refresh_hints and document.findings.hints() != old.hints():
            self.workspace_inlay_hint_refresh(None)
        if result.is_last:
            document.settled.set()
            if self.protocol.trace != types.TraceValue.Off:
                self.log_trace(types.LogTraceParams(f"checked {document.uri} {document.version}"))

    def complain(self, text: str) -> None:
        """Show the user a problem that is in no open file."""
        self.window_show_message(types.ShowMessageParams(types.MessageType.Error, text))


server = Server()


@server.feature(types.INITIALIZE)
def _initialize(params: types.InitializeParams) -> None:
    later = asyncio.get_running_loop().call_soon_threadsafe
    server.protocol.trace = params.trace or types.TraceValue.Off
    server.root = server.workspace.root_path or os.getcwd()
    server.worker = Worker(
        server.root, lambda x: later(server.accept, x), lambda x: later(server.complain, x)
    )


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _open(params: types.DidOpenTextDocumentParams) -> None:
    uri, number = params.text_document.uri, params.text_document.version
    draft = Draft(server.path_of(uri), server.lines_of(uri))
    server.documents[draft.path] = Document(uri, number, draft, Findings(draft.lines))
    server.worker.submit(draft)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _change(params: types.DidChangeTextDocumentParams) -> None:
    document = server.documents[server.path_of(params.text_document.uri)]
    lines = server.lines_of(document.uri)
    moves = line_moves(document.draft.lines, lines)
    first_changed = next(n for n in range(1, len(lines) + 2) if moves.get(n) != n)
    document.version = params.text_document.version
    document.findings = document.findings.moved(lines, moves)
    suspects = {message.caller_line or message.line for message in document.findings.messages}
    document.draft = Draft(document.draft.path, lines, first_changed, suspects)
    document.settled.clear()
    server.worker.submit(document.draft)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: types.DidCloseTextDocumentParams) -> None:
    if document := server.documents.pop(server.path_of(params.text_document.uri), None):
        server.worker.close(document.draft.path)
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(document.uri, []))


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    document = server.documents.get(server.path_of(params.text_document.uri))
    return server.answers(document).hover(params.position) if document else None


@server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
async def _hints(params: types.InlayHintParams) -> list[types.InlayHint] | None:
    if (document := server.documents.get(server.path_of(params.text_document.uri))) is None:
        return None
    if not server.can_refresh_hints:  # It would keep an early answer until the next edit.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(document.settled.wait(), _LONGEST_WAIT_SECONDS)
    return server.answers(document).hints(params.range)


def serve() -> None:
    """Serve one client on standard input and output, until it leaves."""
    logging.getLogger("pygls").setLevel(logging.ERROR)  # It warns of each late cancellation.
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # The protocol's classes would make up most of each collection.
    server.start_io()
