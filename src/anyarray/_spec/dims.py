"""`Dims`, the axes of an array as a string."""

import functools
import re
from dataclasses import dataclass
from typing import Any

from anyarray._contract.pydantic_hook import core_schema
from anyarray._contract.wording import show
from anyarray._spec.errors import AnnotationError
from anyarray._spec.formula_parser import parse_formula
from anyarray._spec.formulas import Reference
from anyarray._spec.specs import PER_LEAF, Axis, Run

_LONGEST = 1000  # characters
_ENTRY = re.compile(r"(?P<before>[#*?]*)(?:\w+=)?(?P<after>[#*?]*)(?P<body>.*)")


@dataclass(frozen=True, slots=True, repr=False)
class Dims:
    """Axes that types cannot spell, for `Annotated[cls, dtype, Dims("*batch n+1")]`.

    The syntax is jaxtyping's. The string is parsed at once, and never evaluated.

    Examples
    --------
    >>> from typing import Annotated
    >>> import numpy as np
    >>> from anyarray import Array, Floating, check
    >>> check(np.ones((5, 6)), Annotated[Array, Floating, Dims("rows 2*n")])
    {'rows': 5, 'n': 3}
    """

    __module__ = "anyarray"

    text: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise AnnotationError(f"Dims takes a string, such as 'b n'; got {show(self.text)}")
        parse_dims(self.text)

    def __repr__(self) -> str:
        return f"Dims({self.text!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Dims, (self.text,)

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return core_schema(source, handler, self)


@functools.lru_cache(maxsize=1024)
def parse_dims(text: str) -> tuple[Axis | Run, ...]:
    """The axes and runs that a dims string lists."""
    if len(text) > _LONGEST:
        raise AnnotationError(f"a dims string has at most {_LONGEST} characters; got {len(text)}")
    entries = []
    for word in text.split():
        try:
            entries.append(_parse_entry(word))
        except AnnotationError as error:
            where = "" if word == text else f" in {text!r}"
            raise AnnotationError(f"cannot read the axis {word!r}{where}: {error}") from None
    return tuple(entries)


def parse_structure(text: str) -> tuple[str, ...]:
    """The names that a pytree's structure lists, with `...` at one end if it has that."""
    words = text.split()
    names = words[1:] if words[:1] == ["..."] else words[:-1] if words[-1:] == ["..."] else words
    if not names or not all(name.isidentifier() for name in names):
        raise AnnotationError(
            f"a pytree's structure is written 'T', 'S T', 'T ...' or '... T'; got {text!r}"
        )
    return tuple(words)


def _parse_entry(word: str) -> Axis | Run:
    if word == "...":
        return Run(text=word)
    if "," in word and "(" not in word:
        raise AnnotationError("axes are separated by spaces, not commas")
    parts = _ENTRY.fullmatch(word)
    assert parts is not None
    marks, body = parts["before"] + parts["after"], parts["body"]
    is_run, broadcast = "*" in marks, "#" in marks
    if len(set(marks)) < len(marks):
        raise AnnotationError("`*`, `#` and `?` may each come once")
    if PER_LEAF in marks and not body.isidentifier():
        raise AnnotationError("`?` goes before a name")
    if body.startswith("_"):
        if broadcast or not body.isidentifier():
            raise AnnotationError("`_` takes any size, and goes with neither `#` nor arithmetic")
        return Run(text=word) if is_run else Axis(text=word)

    formula = "" if is_run and not body else parse_formula(body)
    if isinstance(formula, str):
        name = PER_LEAF * (PER_LEAF in marks) + formula
        return (Run if is_run else Axis)(name=name, broadcast=broadcast, text=word)
    if is_run:
        if broadcast or not isinstance(formula, Reference):
            raise AnnotationError("a run of axes is *name, *#name, *{argument} or ...")
        return Run(formula=formula, text=word)
    if isinstance(formula, int) and formula < 0:
        raise AnnotationError("a size cannot be negative; write _ for any size")
    return Axis(formula=formula, broadcast=broadcast, text=word)
