"""Tables whose changes can be undone, so that each branch starts from the same state."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final, NamedTuple, TypeAlias

ABSENT: Final[Any] = object()

_clock = itertools.count()


class Table(dict[Any, Any]):
    """A mapping that changes through a `Journal`. It is equal only to itself."""

    __slots__ = ("born",)
    __eq__ = object.__eq__
    __ne__ = object.__ne__
    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self) -> None:
        self.born = next(_clock)

    def merge(self, a: Any, b: Any) -> Any:
        """An entry after two branches have left these in it. Either may be `ABSENT`."""
        return a if a == b else ABSENT


class Mark(NamedTuple):
    """A moment to come back to. Tables that are made after it are left as they are."""

    length: int
    time: int


Changes: TypeAlias = dict[tuple[Table, Any], Any]
"""The state at the end of one path, as the entries that differ from those at a mark."""
_Entry: TypeAlias = tuple[Table, Any, Any]


class Journal:
    """A log of what each changed entry held before."""

    def __init__(self) -> None:
        self._log: list[_Entry] = []
        self._lasting: list[range] = []  # when tables were made that count as older than any mark

    def set(self, table: Table, key: Any, value: Any) -> None:
        """Change one entry. `ABSENT` removes it."""
        self._log.append((table, key, table.get(key, ABSENT)))
        _put(table, key, value)

    def mark(self) -> Mark:
        """The present moment."""
        return Mark(len(self._log), next(_clock))

    def changes(self, mark: Mark) -> Changes:
        """What the entries that changed since `mark` hold now."""
        return {(table, key): table.get(key, ABSENT) for table, key, _ in self._since(mark)}

    def originals(self, mark: Mark) -> Changes:
        """What the entries that changed since `mark` held then."""
        return {(table, key): old for table, key, old in reversed(self._since(mark))}

    def undo(self, mark: Mark) -> None:
        """Go back to `mark`."""
        for table, key, old in reversed(self._since(mark)):
            _put(table, key, old)
        del self._log[mark.length :]

    def release(self, mark: Mark) -> None:
        """Promise to go back no later than `mark`, which shortens the log."""
        self._log[mark.length :] = self._since(mark)

    def join(self, mark: Mark, paths: Sequence[Changes]) -> None:
        """Go on with what holds at the end of each of several paths from `mark`."""
        self.undo(mark)
        first, *others = paths
        for table, key in {slot: None for path in paths for slot in path}:
            before = table.get(key, ABSENT)
            value = first.get((table, key), before)
            for path in others:
                if (other := path.get((table, key), before)) is not value:
                    value = table.merge(value, other)
            if value is not before:
                self.set(table, key, value)

    def blur(self, mark: Mark) -> None:
        """Go on with what has held at every moment since `mark`."""
        for table, key, old in self._since(mark):
            if old is not (now := table.get(key, ABSENT)):
                self.set(table, key, table.merge(now, old))

    @contextmanager
    def for_good(self) -> Iterator[None]:
        """Make changes that outlast the current branch, such as those of loading a module."""
        log, self._log, start = self._log, [], next(_clock)
        try:
            yield
        finally:
            self._log = log
            while self._lasting and self._lasting[-1].start > start:
                self._lasting.pop()
            self._lasting.append(range(start, next(_clock)))

    def _since(self, mark: Mark) -> list[_Entry]:
        entries, time = self._log[mark.length :], mark.time
        if not (entries and self._lasting and self._lasting[-1].start > time):
            return [entry for entry in entries if entry[0].born < time]
        spans = [*itertools.takewhile(lambda span: span.start > time, reversed(self._lasting))]
        return [e for e in entries if e[0].born < time or any(e[0].born in s for s in spans)]


def _put(table: Table, key: Any, value: Any) -> None:
    if value is ABSENT:
        table.pop(key, None)
    else:
        table[key] = value
