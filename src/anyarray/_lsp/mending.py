"""Making half-typed code parse, so that the rest of its file can be checked.

A broken statement gives way to a call of an unknown function. Its targets stay, so the variables
that it rebinds become unknown. Deleting it would leave them their old shapes, and so false errors.
"""

import keyword
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from anyarray._static.program.sources import BadSyntax, Source, Unreadable

_MOST_BROKEN_STATEMENTS = 8  # Each costs a parse.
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
_STEERS = re.compile(r"^@|;|\b(assert|break|continue|global|nonlocal|raise|return|yield)\b")
_BINDS_WITHOUT_EQUALS = re.compile(
    r"""  \b(?:as|class|def)\s+(\w+)
        | (\w+)\s*:=
        | ^\s*(?:async\s+)?for\b(.*?)(?:\bin\b|$)
        | \b(?:del|import)\b(\s*\([^)]*|(?:\\\n|.)*)
    """,
    re.VERBOSE | re.MULTILINE,
)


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
    the code after a test may rely on it. In a notebook, such a cell gives way as a whole.

    Examples
    --------
    >>> mended(Source(["x = x.reshape(n,", "y = x + 1"])).lines
    ['x = _half_typed_(n, x, x.reshape)', 'y = x + 1']
    """
    source = source.without_magics()
    if source.cells and _error_line(source):
        cells = map(_mended_cell, source.lines_by_cell())
        source = Source([line for cell in cells for line in cell], source.cells)
        return None if _error_line(source) else source
    return _mended_statements(source)


def _error_line(source: Source) -> int | None:
    """The line that Python blames for a syntax error. No mending helps code that is too large."""
    try:
        source.tree  # noqa: B018
    except Unreadable as error:
        return error.line if isinstance(error, BadSyntax) else None
    return None


def _mended_cell(lines: list[str]) -> list[str]:
    if cell := _mended_statements(Source(lines, ((1, 1),))):
        return cell.lines
    code = _masked("\n".join(lines))
    targets = {name for line in code.split("\n") for name in _targets(line)}
    return [_forgetting(targets | _bound(code), code), *[""] * (len(lines) - 1)]


def _mended_statements(source: Source) -> Source | None:
    for _ in range(_MOST_BROKEN_STATEMENTS + 1):
        if (error_line := _error_line(source)) is None:
            return source
        lines = _mend_first(source.lines, error_line)
        if lines is None or lines == source.lines:
            return None
        source = Source(lines, source.cells).without_magics()  # An error hides the magics after it.
    return None


def _masked(text: str) -> str:
    """Some code with a space for each character of a comment, and a quote for each of a string."""
    return _STRING_OR_COMMENT.sub(lambda x: (" " if x[0][0] == "#" else '"') * len(x[0]), text)


def _mend_first(lines: list[str], error_line: int) -> list[str] | None:
    text = "\n".join(lines)
    code = _masked(text)
    error_offset = sum(len(line) + 1 for line in lines[: error_line - 1])
    for start, end, is_open, has_body in _statements(code):
        # Python blames an open bracket, a missing body or a stray backslash on some later line.
        lacks_body = code[start:end].rstrip().endswith(":") and not has_body
        if is_open or lacks_body or end + code.endswith("\\", start, end) >= error_offset:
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
        closed = _end_of_brackets(code, start, indent)
        # With a bracket left open, only indentation tells where the next statement starts.
        next_line = re.compile(rf"\n[ \t]{{0,{indent}}}[^\s)\]}}]|\Z").search(code, start)
        assert next_line
        end = closed or next_line.start()
        has_body = re.compile(rf"\s*\n[ \t]{{{indent + 1},}}\S").match(code, end) is not None
        yield _Statement(start, end, closed is None, has_body)


def _end_of_brackets(code: str, start: int, indent: int) -> int | None:
    """The first end of a line, from `start` on, that is outside all brackets.

    A backslash continues a line only onto one that is indented further.
    """
    depth, line_end = 0, rf"(?<!\\)\n|\n(?![ \t]{{{indent + 1}}})|\Z"
    for mark in re.compile(rf"([(\[{{])|([)\]}}])|{line_end}").finditer(code, start):
        depth += bool(mark[1]) - bool(mark[2])
        if depth <= 0 and not mark.lastindex:
            return mark.start()
    return None


def _stand_in(text: str, code: str) -> str | None:
    """What may take the place of a broken statement. `code` is its text with strings masked."""
    outline = _outside_brackets(code)
    leaves = re.match(r"(raise|return|yield)\b", code)
    is_in_string = text.count('"""') % 2 or text.count("'''") % 2
    if is_in_string or _STEERS.search(code, leaves.end() if leaves else 0):
        return None
    if _HEADER.match(code) and ("\n" in code.rstrip() or re.search(r":(?!=)\s*\S", outline)):
        return None  # It has a body after all.
    if defined := _DEFINITION.match(code):
        if defined[1] == "class":
            return f"class {defined[2]}({_UNKNOWN}()): pass"
        return f"def {defined[2]}(*_, **__): return {_UNKNOWN}()"
    if _HEADER.match(code) or re.match(r"(import|from)\b", code):
        stand_in = "pass"
    elif kept := leaves or _UP_TO_ASSIGNMENT.match(outline):
        stand_in = f"{text[: kept.end()]} {_unknown_call(code[kept.end() :])}"
    elif called := re.match(rf"{_DOTTED}\(", code):
        # A method such as `append` has its effect, whatever its arguments turn out to be.
        stand_in = f"{called[0]}*{_unknown_call(code[called.end() :])})"
    else:
        stand_in = _unknown_call(code)
    if _error_line(Source(stand_in.split("\n"))):
        stand_in = _forgetting(_targets(code), code)
    return f"{stand_in}; {_forgetting(bound, '')}" if (bound := _bound(code)) else stand_in


def _targets(code: str) -> set[str]:
    """The names before the last `=` of a statement."""
    kept = _UP_TO_ASSIGNMENT.match(_outside_brackets(code))
    return _names(code[: kept.end()]) if kept else set()


def _bound(code: str) -> set[str]:
    """The variables that some code binds in other ways than with `=`."""
    parts = " ".join(part for found in _BINDS_WITHOUT_EQUALS.findall(code) for part in found)
    # `import torch.` leaves `torch` as it was.
    return _names(re.sub(r"\w*\.[\w.]*", "", parts))


def _forgetting(targets: set[str], code: str) -> str:
    """A statement that makes some targets unknown, in the place of some code."""
    return " = ".join([*sorted(targets), _unknown_call(code)])


def _unknown_call(code: str) -> str:
    """A call that is given all that some code names, and so may change any list among those."""
    named = _names(code)
    owners = {name.rpartition(".")[0] for name in named if "." in name}
    return f"{_UNKNOWN}({', '.join(sorted(named | owners))})"


def _names(code: str) -> set[str]:
    """The dotted names in some code, each up to its first part that Python would refuse."""
    found = (name.split(".") for name in re.findall(rf"(?<![\w.]){_DOTTED}", code))
    return {".".join(takewhile(_is_name, parts)) for parts in found} - {""}


def _is_name(word: str) -> bool:
    return word.isidentifier() and not keyword.iskeyword(word)


def _outside_brackets(code: str) -> str:
    """Some code with a space for each character that is inside brackets."""
    depth, characters = 0, []
    for character in code:
        depth -= character in ")]}"
        characters.append(" " if depth > 0 else character)
        depth += character in "([{"
    return "".join(characters)
