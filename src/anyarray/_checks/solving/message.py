"""Where a value sits in a call, and the wording of a failed check."""

from __future__ import annotations

from typing import NamedTuple

from anyarray._contract.metadata.info import ArrayInfo
from anyarray._spec.errors import CheckError


class Place(NamedTuple):
    """A value's position in a call, in words ("`xs` item 0") and as code (`xs[0]`)."""

    prose: str
    code: str

    @classmethod
    def argument(cls, name: str) -> Place:
        return cls(f"`{name}`", name)

    def item(self, key: object) -> Place:
        return Place(f"{self.prose} item {key!r}", f"{self.code}[{key!r}]")

    def within(self, path: str) -> Place:
        """The place of a field or a child, given its path from here, such as `.weight`."""
        is_code = self.prose == f"`{self.code}`"
        prose = f"`{self.code}{path}`" if is_code else f"{self.prose} at `{path}`"
        return Place(prose, self.code + path)


RESULT = Place("the result", "return")


class Seen(NamedTuple):
    """An array that a check has looked at."""

    place: Place
    info: ArrayInfo


class Mismatch(Exception):
    """A failed check, not yet told which function it belongs to."""

    is_of_rank = False

    def __init__(self, kind: type[CheckError], sentence: str, *involved: Seen | None) -> None:
        self.kind = kind
        self.sentence = sentence
        self.involved = {seen.place.code: seen.info for seen in involved if seen is not None}

    def unlinked(self) -> Mismatch:
        """Drop the traceback, whose frames would keep the arguments alive in a reference cycle."""
        self.__traceback__ = self.__context__ = None
        return self

    def to_error(self, function: str | None) -> CheckError:
        """The error to raise: the sentence, then a line for each array in it."""
        self.unlinked()
        name_width = max((len(name) + 1 for name in self.involved), default=0)
        type_width = max((len(str(info)) for info in self.involved.values()), default=0)
        lines = [self.sentence if function is None else f"{function}(): {self.sentence}"]
        for name, info in self.involved.items():
            home = ", ".join(str(part) for part in (info.backend, info.device) if part is not None)
            lines.append(f"  {name + ':':<{name_width}} {info!s:<{type_width}}  {home}".rstrip())
        return self.kind("\n".join(lines))


def class_name(cls: type) -> str:
    return f"{cls.__module__.partition('.')[0]}.{cls.__name__}"


def dtype_names(dtypes: tuple[object, ...]) -> list[str]:
    return [getattr(dtype, "__name__", str(dtype)) for dtype in dtypes]
