"""The protocol's messages. Requests are answered from what is known of the file so far."""

import asyncio
import contextlib
import gc
import logging
import os
import sys
import time
from collections.abc import Generator, Iterable
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument

from anyarray._lsp.answers import NAME, Answers
from anyarray._lsp.documents import Document
from anyarray._lsp.texts import Texts
from anyarray._lsp.worker import Result, Worker

_SWITCH_SECONDS = 0.0005  # pygls changes threads six times to read a message.
_PREVIEW_SECONDS, _CHECK_SECONDS = 0.06, 1.0
_REDRAW_SECONDS = 0.2


class _Protocol(LanguageServerProtocol):
    @lsp_method(types.INITIALIZE)
    def lsp_initialize(
        self, params: types.InitializeParams
    ) -> Generator[Any, Any, types.InitializeResult]:
        """Ask for whole texts, so that a change to a text that was never opened can open it.

        It must still expect partial ones, which clients always send for the cells of a notebook.
        """
        result = yield from super().lsp_initialize(params)
        plain = self.workspace
        self._workspace = Texts(plain.root_uri, position_encoding=plain.position_encoding)
        sync = types.TextDocumentSyncOptions(
            open_close=True, change=types.TextDocumentSyncKind.Full
        )
        result.capabilities.text_document_sync = sync
        return result


class Server(LanguageServer):
    """Offers diagnostics, hover and inlay hints, and leaves all else to a general server."""

    root: str
    worker: Worker

    def __init__(self) -> None:
        notebooks = types.NotebookDocumentSyncOptions(
            [types.NotebookDocumentFilterWithNotebook("jupyter-notebook")]
        )
        super().__init__(
            NAME, version(NAME), notebook_document_sync=notebooks, protocol_cls=_Protocol
        )
        self.documents: dict[str, Document] = {}
        self._published: dict[str, types.PublishDiagnosticsParams] = {}

    @property
    def can_refresh_hints(self) -> bool:
        """Whether the client can be told to ask for hints again."""
        wishes = self.client_capabilities.workspace
        return bool(wishes and wishes.inlay_hint and wishes.inlay_hint.refresh_support)

    def path_of(self, uri: str) -> str:
        """The path of a document. One that is no file, such as a new buffer, lies in the root."""
        return os.path.abspath(to_fs_path(uri) or os.path.join(self.root, quote(uri, safe="")))

    def holder_of(self, uri: str) -> Document | None:
        """The document that a text is a part of."""
        return next((x for x in self.documents.values() if uri in x.parts), None)

    def answers(self, document: Document, uri: str) -> Answers:
        """What is known now of one part of a document."""
        return Answers(document.findings, document.parts[uri].lines, self.workspace.position_codec)

    def revise(self, uri: str, texts: Iterable[tuple[int | None, TextDocument]]) -> None:
        """Have the new version of a document checked."""
        path = self.path_of(uri)
        document = self.documents.setdefault(path, Document(path))
        document.revise(texts)
        self.worker.submit(document.draft)
        self._clear_closed()

    def close(self, uri: str) -> None:
        """Forget a document."""
        self.documents.pop(self.path_of(uri), None)
        self.worker.close(self.path_of(uri))
        self._clear_closed()

    def _clear_closed(self) -> None:
        still_open = {uri for document in self.documents.values() for uri in document.parts}
        for uri in self._published.keys() - still_open:
            del self._published[uri]
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def accept(self, result: Result) -> None:
        """Tell the client what is new in a result, unless its file has been edited since."""
        document = self.documents.get(result.draft.path)
        if document is None or document.draft is not result.draft:
            return
        old_hints = document.findings.hints()
        document.take(result)
        for uri, number, _ in document.parts.values():
            diagnostics = self.answers(document, uri).diagnostics()
            news = types.PublishDiagnosticsParams(uri, diagnostics, number)
            if news != self._published.get(uri):
                self._published[uri] = news
                self.text_document_publish_diagnostics(news)
        if self.can_refresh_hints and document.findings.hints() != old_hints:
            # Neovim 0.12 shows its old hints for good if it redraws before it has the new ones.
            for delay in 0, _REDRAW_SECONDS:
                asyncio.get_running_loop().call_later(
                    delay, self.workspace_inlay_hint_refresh, None
                )
        if result.is_last and self.protocol.trace != types.TraceValue.Off:
            for uri, number, _ in document.parts.values():
                self.log_trace(types.LogTraceParams(f"checked {uri} {number}"))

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
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _revise(params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.revise(uri, [(None, server.workspace.get_text_document(uri))])


@server.feature(types.NOTEBOOK_DOCUMENT_DID_OPEN)
@server.feature(types.NOTEBOOK_DOCUMENT_DID_CHANGE)
def _revise_notebook(
    params: types.DidOpenNotebookDocumentParams | types.DidChangeNotebookDocumentParams,
) -> None:
    notebook = server.workspace.get_notebook_document(notebook_uri=params.notebook_document.uri)
    assert notebook
    texts = enumerate((server.workspace.get_text_document(x.document) for x in notebook.cells), 1)
    server.revise(notebook.uri, [pair for pair in texts if pair[1].language_id == "python"])


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: types.DidCloseTextDocumentParams) -> None:
    server.close(params.text_document.uri)


@server.feature(types.NOTEBOOK_DOCUMENT_DID_CLOSE)
def _close_notebook(params: types.DidCloseNotebookDocumentParams) -> None:
    server.close(params.notebook_document.uri)


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    document = server.holder_of(uri := params.text_document.uri)
    return server.answers(document, uri).hover(params.position) if document else None


@server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
async def _hints(params: types.InlayHintParams) -> list[types.InlayHint] | None:
    if (document := server.holder_of(uri := params.text_document.uri)) is None:
        return None
    # An answer at once would lack the edited line's hint, and so shift the text at each keystroke.
    # A client that cannot be told to ask again keeps what it gets, so it is worth a longer wait.
    patience = _PREVIEW_SECONDS if server.can_refresh_hints else _CHECK_SECONDS
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(document.revised_at + patience - time.monotonic()):
            await document.settled.wait()
    return server.answers(document, uri).hints(params.range) if uri in document.parts else None


def serve() -> None:
    """Serve one client on standard input and output, until it leaves."""
    logging.getLogger("pygls").setLevel(logging.ERROR)  # It warns of each late cancellation.
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # The protocol's classes would make up most of each collection.
    server.start_io()
