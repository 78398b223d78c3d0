"""Checking files: what the command, the mypy plugin and an editor all ask for."""

import ast
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial

from anyarray._static.flow.entries import Interpreter
from anyarray._static.flow.state.machine import Failure, Node, Outcome
from anyarray._static.program.files import Files, Stamp
from anyarray._static.program.project import Project
from anyarray._static.program.sources import Source, Unreadable
from anyarray._static.report import Message, Report, shown_path, span_of
from anyarray._static.room import with_room
from anyarray._static.settings import Settings, normalised
from anyarray._static.sizes.algebra import Place, origin_of
from anyarray._static.values.objects import Instance, Module
from anyarray._static.values.trees import has_shape

_IGNORE = re.compile(r"#\s*anyarray\s*:\s*ignore\b(?:\s*\[([^\]]*)\])?", re.IGNORECASE)
_MOST_CALLERS = 3


class Checker:
    """Checks the files of a project as it first finds them. After an edit, make a new one.

    With the same `files`, a new one costs a few milliseconds and parses only what has changed.
    Nothing else is carried over, so what it reports cannot depend on earlier versions.

    Parameters
    ----------
    settings
        By default, none.
    texts
        By path, the text of files that are not saved yet. It is short for `files=Files(texts)`.
    files
        Where the code comes from.
    is_unwanted
        Asked at each call that is followed. Once it is true, the check raises `Interrupted`.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        texts: Mapping[str, str] | None = None,
        *,
        files: Files | None = None,
        is_unwanted: Callable[[], bool] = lambda: False,
    ) -> None:
        self._settings, self._files = settings or Settings(), files or Files(texts)
        self._project = Project(self._settings.import_paths, self._files)
        self._interpreter = Interpreter(self._project, is_unwanted)

    @property
    def stamps(self) -> Mapping[str, Stamp]:
        """Each file that it has read or looked for, as it was then."""
        return self._project.stamps

    def is_outdated(self) -> bool:
        """Whether any of those files has changed."""
        return self._files.have_changed(self.stamps)

    def check(self, path: str) -> Report:
        """Check a Python file or a notebook."""
        return with_room(partial(self._check, os.path.abspath(path)))

    def _check(self, path: str) -> Report:
        report = Report(path, Source([]))
        try:
            report.source = self._project.source(path)
            module = self._project.module(path)
        except Unreadable as error:
            place = error.line, error.column
            is_wanted = "syntax" not in self._settings.ignore
            report.messages += [Message(*place, *place, str(error), "syntax")] * is_wanted
            return report
        return self._report(module, self._interpreter.follow(module))

    def preview(self, path: str, functions: Sequence[ast.stmt]) -> Iterator[Report]:
        """Check only some functions of a file's tree. After each, yields all that is found so far.

        What one function teaches the engine can change how far it follows the next. So a report
        that must equal the command's takes a `check`, by a checker that has made no preview.
        """
        module = self._project.module(os.path.abspath(path))
        with closing(self._interpreter.follow_each(module, functions)) as outcomes:
            for _ in functions:
                yield self._report(module, with_room(outcomes.__next__))

    def _report(self, module: Module, outcome: Outcome) -> Report:
        report = Report(module.path, self._project.source(module.path))
        # What a function cannot tell of an array by itself, its callers may.
        own = {node: array for node, array in outcome.values.items() if has_shape(array)}
        report.tree, report.arrays = module.tree, outcome.values | outcome.passed_values | own
        report.dependencies = self._dependencies(module.path)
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
                    own[0].lineno if len(own) > 1 else None,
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
