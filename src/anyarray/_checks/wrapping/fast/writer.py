"""Lines of source, with their locals, constants and bound names."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

from anyarray._checks.solving.bindings import Key

_DOUBT = "raise ValueError"
_DEEPEST = 16  # Python nests 20 blocks at most.


class SolverOnly(Exception):
    """The fast path cannot be sure to bind names as the solver would."""


class Writer:
    """Writes statements in phases: arguments, then results. Bound names carry over."""

    def __init__(self) -> None:
        self.constants: dict[str, object] = {}
        self.variables: dict[Key, str] = {}  # Each holds None until something binds it.
        self.inputs_found: dict[Key, str] = {}  # `variables`, as `found` last saw them
        self._bound: set[Key] = set()  # for certain, at the line being written
        self._numbers = itertools.count()
        self._prologue: list[str] = []
        self._lines: list[str] = []
        self._depth = 0

    def found(self) -> str:
        """The source of a dict from each `Key` to the variable that holds its value so far."""
        self.inputs_found = dict(self.variables)
        pairs = (f"{self.constant(key)}: {name}" for key, name in self.variables.items())
        return f"{{{', '.join(pairs)}}}"

    def constant(self, value: object) -> str:
        if value is None:
            return "None"
        self.constants[name := f"k{len(self.constants)}"] = value
        return name

    def _begin(self) -> None:
        self._lines, self._prologue = [], []
        # Variables that this phase may bind are copied, so that `found` keeps the old values.
        for key in [key for key in self.variables if key not in self._bound]:
            earlier, self.variables[key] = self.variables[key], self._local()
            self._prologue.append(f"{self.variables[key]} = {earlier}")

    def _bind(self, key: Key, value: str) -> None:
        if key not in self.variables and self._depth == 0:
            self.variables[key] = value if value.isidentifier() else self._assign(value)
        else:
            known = self._variable(key)
            differs = f"{known} != {value}"
            if key.kind in ("dtype", "device"):  # Their `==` is written in Python.
                differs = f"{known} is not {value} and {differs}"
            if key in self._bound:
                self._doubt_if(differs)
            else:
                self._line(f"if {known} is None: {known} = {value}")
                self._line(f"elif {differs}: {_DOUBT}")
        self._bound.add(key)

    def _variable(self, key: Key) -> str:
        if key not in self.variables:
            self.variables[key] = self._local()
            self._prologue.append(f"{self.variables[key]} = None")
        return self.variables[key]

    @contextmanager
    def _block(self, header: str) -> Iterator[None]:
        if self._depth == _DEEPEST:
            raise SolverOnly
        self._line(f"{header}:")
        bound, self._depth = set(self._bound), self._depth + 1
        self._line("pass")
        yield
        self._bound, self._depth = bound, self._depth - 1

    def _unpack(self, source: str, count: int, star: int | None = None) -> list[str]:
        names = [self._local() for _ in range(count)]
        targets = ("*" * (position == star) + name for position, name in enumerate(names))
        self._line(f"[{', '.join(targets)}] = {source}")
        return names

    def _assign(self, source: str) -> str:
        self._line(f"{(name := self._local())} = {source}")
        return name

    def _doubt_if(self, condition: str) -> None:
        self._line(f"if {condition}: {_DOUBT}")

    def _line(self, text: str) -> None:
        self._lines.append("    " * self._depth + text)

    def _local(self) -> str:
        return f"v{next(self._numbers)}"
