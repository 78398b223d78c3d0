"""Checking files: what the command, the mypy plugin and an editor all ask for."""

import ast
import contextlib
import gc
import os
import re
import sys
from collections.abc import Iterator, Mapping

from anyarray._static.flow.entries import Interpreter
from anyarray._static.flow.state.machine import Failure, Node, Outcome
from anyarray._static.program.project import Project
from anyarray._static.program.sources import Source, Unreadable
from anyarray._static.report import Message, Report, shown_path, span_of
from anyarray._static.settings import Settings, normalised
from anyarray._static.sizes.algebra import Place, origin_of
from anyarray._static.values.objects import Instance, Module
from anyarray._static.values.trees import has_shape

_IGNORE = re.compile(r"#\s*anyarray\s*:\s*ignore\b(?:\s*\[([^\]]*)\])?", re.IGNORECASE)
_DEEPEST_STACK = 8000  # Python frames
_MOST_CALLERS = 3


class Checker:
    """Checks the files of a project, and reads each once. After an edit, make a new one.

    Parameters
    ----------
    settings
        By default, none.
    texts
        By path, the text of files that are not saved yet.
    """

    def __init__(
        self, settings: Settings | None = None, texts: Mapping[str, str] | None = None
    ) -> None:
        self._settings = settings or Settings()
        self._project = Project(self._settings.import_paths, texts)
        self._interpreter = Interpreter(self._project)

    def is_outdated(self) -> bool:
        """Whether a file has changed since it was read."""
        return self._project.is_outdated()

    def check(self, path: str) -> Report:
        """Check a Python file or a notebook."""
        path = os.path.abspath(path)
        report = Report(path, Source([]))
        with _room_to_work():
            try:
                report.source = self._project.source(path)
                module = self._project.module(path)
            except Unreadable as error:
                place = error.line, error.column
                is_wanted = "syntax" not in self._settings.ignore
                report.messages += [Message(*place, *place, str(error), "syntax")] * is_wanted
                return report
            outcome = self._interpreter.follow(module)
        # What a function cannot tell of an array by itself, its callers may.
        own = {node: array for node, array in outcome.values.items() if has_shape(array)}
        report.tree, report.arrays = module.tree, outcome.values | outcome.passed_values | own
        report.dependencies = self._dependencies(path)
        messages = self._messages(module, outcome, report)
        report.messages = sorted(x for x in messages if x.code not in self._settings.ignore)
        report.losses = sorted(
            Message(*span_of(node, report.source), _loss(node, reason))
            for node, reason in outcome.losses.items()
            if not (isinstance(node, ast.expr) and has_shape(report.arrays.get(node)))
        )
        return report

    def _messages(self, module: Module, outcome: Outcome, report: Report) -> Iterator[Message]:
        source, reported = report.source, set[Node]()
        # The fewer calls lead to a failure, the more it says about its own line.
        for failure in sorted(outcome.failures, key=lambda failure: len(failure.trail)):
            own = [node for home, node, _ in failure.trail if home is module]
            if own[-1] not in reported and not self._is_silenced(failure):
                reported.add(own[-1])
                text, notes = _with_layer(failure), self._notes(failure, module)
                yield Message(
                    *span_of(own[-1], source),
                    text,
                    failure.conflict.code,
                    tuple(dict.fromkeys(notes)),
                )
        for call, argument in outcome.reveals.items():
            if array := report.arrays.get(argument):
                yield Message(*span_of(call, source), f'Revealed array is "{array}"')
        for node, reason in outcome.skipped.items():
            if not _is_ignored(ast.Pass(lineno=node.lineno, col_offset=0), "unchecked", source):
                start = span_of(node, source)[:2]
                text = f"{_subject(node)} was not checked because {reason}"
                yield Message(*start, *start, text, "unchecked")

    def _is_silenced(self, failure: Failure) -> bool:
        return any(
            _is_ignored(node, failure.conflict.code, self._project.source(home.path))
            for home, node, _ in failure.trail
        )

    def _notes(self, failure: Failure, module: Module) -> Iterator[str]:
        trail = [(home, node) for home, node, _ in failure.trail if not home.is_rules]
        last = max(position for position, (home, _) in enumerate(trail) if home is module)
        here = Place(module.path, trail[last][1].lineno)
        if last + 1 < len(trail):
            home, node = trail[-1]
            yield f"it fails at {self._quote(Place(home.path, node.lineno), module)}"
        for size in failure.conflict.sizes:
            if (origin := origin_of(size)) and origin != here:
                yield f"{size} comes from {self._quote(origin, module)}"
        for home, node in trail[:last][::-1][:_MOST_CALLERS]:
            yield f"called from {self._quote(Place(home.path, node.lineno), module)}"

    def _quote(self, place: Place, module: Module) -> str:
        source = self._project.source(place.path)
        cell, line = source.position(place.line)
        where = f"line {line}" if cell is None else f"cell {cell}, line {line}"
        if place.path != module.path:
            where = f"{shown_path(place.path)}:{line}"
        return f"{where}: {_shortened(source.text_of(place.line).strip())}"

    def _dependencies(self, path: str) -> frozenset[str]:
        found, waiting = {path}, [path]
        while waiting:
            waiting += (new := self._interpreter.uses[waiting.pop()] - found)
            found |= new
        return frozenset(found - {path})


@contextlib.contextmanager
def _room_to_work() -> Iterator[None]:
    """Each call that is followed takes a dozen frames. The collector would rescan every tree."""
    limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _DEEPEST_STACK))
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()


def _with_layer(failure: Failure) -> str:
    """A failure's text, after the name of the library's layer that it is in, if any."""
    text, layer = str(failure.conflict), ""
    for home, _, receiver in failure.trail:
        name = receiver.cls.node.name if isinstance(receiver, Instance) else "_"
        if not home.is_rules:
            layer = ""
        elif not (layer or name == "Sequential" or name.startswith("_")):
            layer = name
    return f"{layer}: {text}" if layer and "(): " not in text else text


def _is_ignored(node: Node, code: str, source: Source) -> bool:
    lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
    return any(
        not comment[1] or code in re.split(r"[\s,]+", normalised(comment[1]))
        for line in lines
        if "anyarray" in source.text_of(line).lower()
        for comment in _IGNORE.finditer(source.comments.get(line, ""))
    )


def _subject(node: Node) -> str:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return f"`{node.name}`"
    return "the module's own code"


def _loss(node: Node, reason: str) -> str:
    if isinstance(node, ast.stmt) and not isinstance(node, ast.AugAssign):
        return f"{_subject(node)} {reason}"
    if not reason.startswith(("is ", "has ")):
        return reason
    return (
        f"`{_shortened(ast.unparse(node.func if isinstance(node, ast.Call) else node))}` {reason}"
    )


def _shortened(text: str) -> str:
    return text if len(text) <= 100 else f"{text[:97]}..."
