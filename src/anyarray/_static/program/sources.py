"""Reading a file, or the code cells of a notebook, into a syntax tree."""

import ast
import bisect
import json
import re
import textwrap
import tokenize
import warnings
from dataclasses import dataclass
from functools import cached_property
from importlib.util import decode_source
from itertools import pairwise
from pathlib import Path

LARGEST = 5_000_000
"""The most characters of code in one file."""

# IPython's own lines: `%magic`, `!shell`, `x = !shell`, `name?`, and magics without their percent.
_MAGIC = re.compile(r"(\s*)([\w, ]+=\s*)?([%!?].*|[\w.]+\?+\s*|(cat|cd|conda|ls|pip|uv)\s.*)")
_TIMED = re.compile(r"(\s*)%time\s+(.+)")
_RUNS_PYTHON = ("%%time", "%%capture", "%%prun")


class Unreadable(Exception):
    """A file has no syntax tree. The text says why."""

    def __init__(self, reason: str, line: int = 1, column: int = 1) -> None:
        super().__init__(reason)
        self.line, self.column = line, column


class BadSyntax(Unreadable):
    """A file has a syntax error, as opposed to being too large or too deeply nested."""


@dataclass(frozen=True)
class Source:
    """The code of a file. That of a notebook is its cells, one after another."""

    lines: list[str]
    cells: tuple[tuple[int, int], ...] = ()
    """The first line of each code cell, and its number in the notebook."""

    @cached_property
    def comments(self) -> dict[int, str]:
        """The comment on each line that has one."""
        tokens = tokenize.generate_tokens((f"{line}\n" for line in self.lines).__next__)
        return {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}

    def position(self, line: int) -> tuple[int | None, int]:
        """The cell that holds a line, if any, and the line's number there."""
        if not self.cells:
            return None, line
        first, number = self.cells[max(bisect.bisect(self.cells, (line + 1,)) - 1, 0)]
        return number, line - first + 1

    def text_of(self, line: int) -> str:
        """One line, counting from 1."""
        return self.lines[line - 1] if 0 < line <= len(self.lines) else ""

    def column(self, line: int, offset: int) -> int:
        """A column, counting characters from 1. `ast` counts bytes from 0."""
        return len(self.text_of(line).encode(errors="replace")[:offset].decode(errors="ignore")) + 1

    def without_magics(self) -> "Source":
        """The code, with IPython's own syntax in its cells replaced line for line."""
        if not self.cells:
            return self
        cells = map(_without_magics, self.lines_by_cell())
        return Source([line for cell in cells for line in cell], self.cells)

    def lines_by_cell(self) -> list[list[str]]:
        """The lines of each code cell."""
        bounds = pairwise([*(first - 1 for first, _ in self.cells), len(self.lines)])
        return [self.lines[start:end] for start, end in bounds]

    @cached_property
    def tree(self) -> ast.Module:
        """The syntax tree. Raises `Unreadable`."""
        if sum(map(len, self.lines)) > LARGEST:
            raise Unreadable(f"not checked: it has over {LARGEST:,} characters of code")
        try:
            with warnings.catch_warnings(action="ignore"):  # such as of an invalid escape
                return ast.parse("\n".join(self.lines))
        except SyntaxError as error:
            raise BadSyntax(error.msg, error.lineno or 1, error.offset or 1) from None
        except (MemoryError, RecursionError, ValueError) as error:
            raise Unreadable(f"Python cannot parse it: {error or 'it nests too deeply'}") from None


def read(path: str) -> Source:
    """The code of a Python file or a notebook."""
    try:
        content = Path(path).read_bytes()
        if path.lower().endswith(".ipynb"):
            return _from_notebook(json.loads(content))
        return Source(decode_source(content).split("\n"))
    except OSError as error:
        raise Unreadable(f"cannot read it: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        raise Unreadable(f"cannot decode it: {error}") from None


def _from_notebook(notebook: object) -> Source:
    lines: list[str] = []
    starts = []
    match notebook:
        case {"metadata": {"kernelspec": {"language": str(name)}}} if name.lower() != "python":
            return Source([])
        case {"cells": list(cells)}:
            for number, cell in enumerate(cells, start=1):
                match cell:
                    case {"cell_type": "code", "source": str(text) | list(text)}:
                        starts.append((len(lines) + 1, number))
                        lines += re.split(r"\r?\n", "".join(map(str, text)))
            return Source(lines, tuple(starts)).without_magics()
    raise Unreadable('expected a notebook of format 4, which has a list of "cells"')


def _without_magics(lines: list[str]) -> list[str]:
    """A cell, with IPython's own syntax replaced line for line."""
    first = next((line for line in lines if line.strip()), "")
    if first.startswith("%%") and not first.startswith(_RUNS_PYTHON):
        return [""] * len(lines)
    lines = textwrap.dedent("\n".join(lines)).split("\n")
    while True:
        try:
            _ = Source(lines).tree
        except Unreadable as error:
            place = min(error.line, len(lines)) - 1
        else:
            return lines
        if timed := _TIMED.fullmatch(lines[place]):
            lines[place] = timed[1] + timed[2]
        elif magic := _MAGIC.fullmatch(lines[place]):
            for later in range(place + 1, len(lines)):
                if not lines[later - 1].endswith("\\"):
                    break
                lines[later] = "#" + lines[later]
            lines[place] = f"{magic[1]}{magic[2] or ''}__magic__()"
        else:
            return lines
