"""A small client that drives the real server over its standard streams, in plain JSON."""

import itertools
import json
import queue
import subprocess
import sys
import threading
from pathlib import Path

PATIENCE = 60  # seconds
REFRESHES = {"workspace": {"inlayHint": {"refreshSupport": True}}}


def uri_of(file):
    return file.as_uri() if isinstance(file, Path) else file


class Client:
    """Files are named by their paths, or by URIs. Positions count from 0."""

    def __init__(self, root, capabilities=REFRESHES):
        command = [sys.executable, "-P", "-m", "anyarray", "lsp", "--stdio"]
        pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
        self.root = root
        self.process = subprocess.Popen(command, cwd=root, **pipes)
        self.versions, self.diagnostics, self.shown, self.refreshes = {}, {}, [], 0
        self._checked, self._ids, self._inbox = set(), itertools.count(), queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        start = {"rootUri": root.as_uri(), "capabilities": capabilities, "trace": "messages"}
        self.capabilities = self.request("initialize", processId=None, **start)["capabilities"]
        self.notify("initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self._send(id=next(self._ids), method="shutdown")
            self._send(method="exit")
            self._reader.join(PATIENCE)
            self.process.kill()

    def _read(self):
        """Anything but the protocol on standard output fails here, and so fails the test."""
        while header := self.process.stdout.readline():
            length = int(header.removeprefix(b"Content-Length: "))
            while self.process.stdout.readline().strip():
                pass
            self._inbox.put(json.loads(self.process.stdout.read(length)))

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        """Take in one message."""
        match message := self._inbox.get(timeout=PATIENCE):
            case {"method": "textDocument/publishDiagnostics", "params": params}:
                self.diagnostics[params["uri"]] = params["diagnostics"]
            case {"method": "window/showMessage", "params": params}:
                self.shown.append(params["message"])
            case {"method": "$/logTrace", "params": params}:
                self._checked.add(params["message"])
            case {"method": "workspace/inlayHint/refresh", "id": number}:
                self.refreshes += 1
                self._send(id=number, result=None)
        return message

    def until(self, condition):
        while not condition():
            self.receive()

    def notify(self, method, **params):
        self._send(method=method, params=params)

    def request(self, method, **params):
        self._send(id=(number := next(self._ids)), method=method, params=params)
        while "method" in (message := self.receive()) or message["id"] != number:
            pass
        return message["result"]

    def write(self, file, text):
        """Open a file with some text, or change it to that."""
        uri, version = uri_of(file), next(self._ids)
        document = {"uri": uri, "version": version}
        if uri in self.versions:
            changes = [{"text": text}]
            self.notify("textDocument/didChange", textDocument=document, contentChanges=changes)
        else:
            document |= {"languageId": "python", "text": text}
            self.notify("textDocument/didOpen", textDocument=document)
        self.versions[uri] = version

    def close(self, file):
        del self.versions[uri_of(file)]
        self.notify("textDocument/didClose", textDocument={"uri": uri_of(file)})

    def has_settled(self, file, version=None):
        return f"checked {uri_of(file)} {version or self.versions[uri_of(file)]}" in self._checked

    def check(self, file, text):
        """Write a file, and give its diagnostics once all of it is checked."""
        self.write(file, text)
        self.until(lambda: self.has_settled(file))
        return self.diagnostics[uri_of(file)]

    def lines(self, file):
        """The lines at which a file's latest diagnostics start."""
        return [x["range"]["start"]["line"] for x in self.diagnostics.get(uri_of(file), ())]

    def hover(self, file, line, character):
        position = {"line": line, "character": character}
        found = self.request(
            "textDocument/hover", textDocument={"uri": uri_of(file)}, position=position
        )
        return found and found["contents"]["value"].split("\n")[1]

    def hints(self, file, first=0, last=10**6):
        span = {"start": {"line": first, "character": 0}, "end": {"line": last, "character": 0}}
        found = self.request(
            "textDocument/inlayHint", textDocument={"uri": uri_of(file)}, range=span
        )
        return [(x["position"]["line"], x["position"]["character"], x["label"]) for x in found]
