"""What following a body yields."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from mypy.nodes import Context, NameExpr

from anyarray.mypy._rules.conflicts import Conflict


@dataclass(frozen=True)
class Message:
    place: Context
    text: str
    code: str | None = None
    """None makes it a note."""


@dataclass
class Findings:
    messages: list[Message] = field(default_factory=list)
    overruled: set[tuple[int, str]] = field(default_factory=set)
    """The lines and codes of mypy's own errors that are mistaken, or that repeat a message."""
    outdated: set[NameExpr] = field(default_factory=set)
    """Uses of an `Array` variable that no longer has the axes that mypy believes it has."""
    consulted: set[str] = field(default_factory=set)
    """Definitions that were read here, and that mypy does not know the body depends on."""

    def report(self, place: Context, conflict: Conflict, prefix: str = "") -> None:
        self.messages.append(Message(place, f"{prefix}{conflict}", conflict.code))

    def overrule(self, place: Context, *codes: str) -> None:
        self.overruled.update((place.line, code) for code in codes)

    @contextmanager
    def discarded(self) -> Iterator[None]:
        """Drop the messages of a block."""
        before = len(self.messages)
        yield
        del self.messages[before:]
