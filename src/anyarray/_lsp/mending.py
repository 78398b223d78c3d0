"""Making half-typed code parse, so that the rest of its file can be checked.

A broken statement gives way to a call of an unknown function. Its targets stay, so the variables
that it rebinds become unknown. Deleting it would leave them their old shapes, and so false errors.
"""

import keyword
import re
from collections.abc import Iterator
from typing import NamedTuple

from anyarray._static.program.sources import Source, Unreadable

_MOST_BROKEN_STATEMENTS = 8
_UNKNOWN = "_half_typed_"

_STRING_OR_COMMENT = re.compile(
    r"""  \#.*
        | ("{3}|'{3}) (?:\\[\s\S]|[^\\])*? (?:\1|\Z)
        | (["']) (?:\\[\s\S]|[^\\\n])*? (?:\2|$)
    """,
    re.VERBOSE | re.MULTILINE,
)
_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_UP_TO_ASSIGNMENT = re.compile(r".*(?:[^=!<>]|<<|>>)=(?!=)", re.DOTALL)
_DEFINITION = re.compile(r"(?:async\s+)?(def|class)\s+(\w+)")
_HEADER = re.compile(r"(async|class|def|elif|else|except|finally|for|if|try|while|with)\b")


class _Statement(NamedTuple):
    """A logical line, by its offsets in the text."""

    start: int
    end: int
    is_open: bool
    """Whether it has a bracket that is never closed."""
    has_body: bool


def mended(source: Source) -> Source | None:
    """Some code in a form that parses, in which whole statements keep their places.

    It is `None` if there is no safe stand-in, as for the broken test of an `if` that has a body:
    the code after a test may rely on it.

    Examples
    --------
    >>> mended(Source(["x = x.reshape(n,", "y = x + 1"])).lines
    ['x = _half_typed_(n, x, x.reshape)', 'y = x + 1']
    """
    for _ in range(_MOST_BROKEN_STATEMENTS + 1):
        try:
            source.tree  # noqa: B018
        except Unreadable as error:
            lines = _mend_first(source.lines, error.line)
            if lines is None or lines == source.lines:
                return None
            source = Source(lines, source.cells)
        else:
            return source
    return None


def _mend_first(lines: list[str], error_line: int) -> list[str] | None:
    text = "\n".join(lines)
    code = _STRING_OR_COMMENT.sub(lambda x: (" " if x[0][0] == "#" else '"') * len(x[0]), text)
    error_offset = sum(len(line) + 1 for line in lines[: error_line - 1])
    for start, end, is_open, has_body in _statements(code):
        # Python blames these two faults on some later line.
        lacks_body = code[start:end].rstrip().endswith(":") and not has_body
        if is_open or lacks_body or end >= error_offset:
            stand_in = None if has_body else _stand_in(text[start:end], code[start:end])
            if stand_in is None:
                return None
            padding = "\n" * (text.count("\n", start, end) - stand_in.count("\n"))
            return (text[:start] + stand_in + padding + text[end:]).split("\n")
    return None


def _statements(code: str) -> Iterator[_Statement]:
    """The statements of code whose strings and comments are masked."""
    end = 0
    while first := re.compile(r"^([ \t\f]*)\S", re.MULTILINE).search(code, end):
        start, indent = first.end(1), len(first[1])
        closed = _end_of_brackets(code, start)
        # With a bracket left open, only indentation tells where the next statement starts.
        next_line = re.compile(rf"\n[ \t]{{0,{indent}}}[^\s)\]}}]|\Z").search(code, start)
        assert next_line
        end = closed or next_line.start()
        has_body = re.compile(rf"\s*\n[ \t]{{{indent + 1},}}\S").match(code, end) is not None
        yield _Statement(start, end, closed is None, has_body)


def _end_of_brackets(code: str, start: int) -> int | None:
    """The first end of a line, from `start` on, that is outside all brackets."""
    depth = 0
    for mark in re.compile(r"([(\[{])|([)\]}])|(?<!\\)\n|\Z").finditer(code, start):
        depth += bool(mark[1]) - bool(mark[2])
        if depth <= 0 and not mark.lastindex:
            return mark.start()
    return None


def _stand_in(text: str, code: str) -> str | None:
    """What may take the place of a broken statement. `code` is its text with strings masked."""
    outline = _outside_brackets(code)
    if ":=" in code or ";" in code:
        return None
    if _HEADER.match(code):
        if "\n" in code.rstrip() or outline.partition(":")[2].strip():  # It has a body after all.
            return None
        if not (defined := _DEFINITION.match(code)):
            return "pass"
        if defined[1] == "class":
            return f"class {defined[2]}({_UNKNOWN}()): pass"
        return f"def {defined[2]}(*_, **__): return {_UNKNOWN}()"
    if re.match(r"(import|from)\b", code):
        return "pass"
    if kept := re.match(r"return\b", code) or _UP_TO_ASSIGNMENT.match(outline):
        return f"{text[: kept.end()]} {_unknown_call(code[kept.end() :])}"
    if (first := re.match(rf"({_DOTTED})([(\[]|\.\s*$)", code)) and not keyword.iskeyword(first[1]):
        # A method such as `append` has its effect, whatever its arguments turn out to be.
        is_call = first[2] == "("
        return (
            f"{first[0]}*{_unknown_call(code[first.end() :])})" if is_call else _unknown_call(code)
        )
    return None


def _unknown_call(code: str) -> str:
    """A call that is given all that some code names, and so may change any list among those."""
    named = re.findall(rf"(?<![\w.]){_DOTTED}", code)
    names = {*named, *(name.rpartition(".")[0] for name in named if "." in name)}
    usable = (name for name in names if not any(map(keyword.iskeyword, name.split("."))))
    return f"{_UNKNOWN}({', '.join(sorted(usable))})"


def _outside_brackets(code: str) -> str:
    """Some code with a space for each character that is inside brackets."""
    depth, characters = 0, []
    for character in code:
        depth -= character in ")]}"
        characters.append(" " if depth > 0 else character)
        depth += character in "([{"
    return "".join(characters)
