"""What the checks skipped and found in code that never asked for them, to be listed at the end."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from anyarray._spec.errors import CheckError


class Entry(NamedTuple):
    """A message about one line of a file."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


@dataclass(eq=False)
class Ledger:
    """The annotations that could not be read and, if `reports_only`, the checks that failed."""

    reports_only: bool = False
    skipped: list[Entry] = field(default_factory=list)
    failures: Counter[Entry] = field(default_factory=Counter)
    _firsts: dict[Entry, Entry] = field(default_factory=dict, repr=False)
    _listed: set[Entry] = field(default_factory=set, repr=False)

    def skip(self, entry: Entry) -> None:
        if entry not in self.skipped:
            self.skipped.append(entry)

    def fail(self, entry: Entry, times: int = 1) -> None:
        """Count a failure with the first one that differs from it only in its numbers."""
        kind = entry._replace(message=re.sub(r"\b\d+\b", "", entry.message.partition("\n")[0]))
        self.failures[self._firsts.setdefault(kind, entry)] += times

    def forget_failures(self) -> None:
        self._listed -= self.failures.keys()
        self.failures.clear()
        self._firsts.clear()

    def export(self) -> list[tuple[str, int, str, int]]:
        """Each entry as plain values, with how often it failed, for another process to `absorb`."""
        return [(*entry, self.failures[entry]) for entry in (*self.skipped, *self.failures)]

    def absorb(self, entries: list[tuple[str, int, str, int]]) -> None:
        for file, line, message, times in entries:
            if times:
                self.fail(Entry(file, line, message), times)
            else:
                self.skip(Entry(file, line, message))

    def news(self) -> str:
        """A list of the entries that no earlier call has listed."""
        lines = []
        for title, entries in [("skipped annotations", self.skipped), ("failures", self.failures)]:
            if fresh := sorted(set(entries) - self._listed):
                self._listed.update(fresh)
                lines.append(f"anyarray: {title} ({len(fresh)}):")
            for entry in fresh:
                times = self.failures[entry]
                lines.append(f"{entry}" + f"\n  ({times} times)" * (times > 1))
        return "\n".join(lines)


class Site(NamedTuple):
    """One definition in a file, with the line of each of its annotations."""

    ledger: Ledger
    file: str
    line: int
    lines: dict[str, int]  # by the name of a parameter or field, or `return`

    def skip(self, name: str, reason: str) -> None:
        self.ledger.skip(self._entry(name, reason))

    def fail(self, name: str, error: CheckError) -> None:
        self.ledger.fail(self._entry(name, f"{type(error).__name__}: {error}"))

    def _entry(self, name: str, message: str) -> Entry:
        return Entry(self.file, self.lines.get(re.split(r"[.\[]", name)[0], self.line), message)


class Policy(NamedTuple):
    """How one definition is checked. With a `site`, a bad annotation is listed and not raised."""

    same_device: bool = False
    site: Site | None = None
