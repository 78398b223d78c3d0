"""The interpreter's state, and how it reports."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from anyarray._spec.specs import Spec
from anyarray._static.flow.state.effort import Effort
from anyarray._static.libraries.call import Arguments
from anyarray._static.program.project import Project
from anyarray._static.rules.matching import Bindings
from anyarray._static.rules.shapes import Run
from anyarray._static.sizes.algebra import Place
from anyarray._static.sizes.conflicts import Conflict
from anyarray._static.sizes.facts import Facts
from anyarray._static.sizes.journal import Changes, Journal, Mark
from anyarray._static.values.base import Value
from anyarray._static.values.data import Items, Many
from anyarray._static.values.objects import Function, Instance, Module, Scope

Node = ast.expr | ast.stmt

_MOST_STEPS_ASIDE = 20_000


@dataclass(slots=True)
class Loop:
    """The paths that leave one round of a loop early."""

    mark: Mark
    breaks: list[Changes] = field(default_factory=list)
    continues: list[Changes] = field(default_factory=list)


@dataclass(slots=True)
class Frame:
    """One run of a function or a module."""

    scope: Scope
    mark: Mark
    node: Node
    """The operation that is under way."""
    function: Function | None = None
    receiver: Value = None
    bindings: Bindings = field(default_factory=Bindings)
    returns: Spec | None = None
    exits: list[tuple[Value, Changes]] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)
    yields_are_counted: bool = True
    """Whether each of `yields` is sure to be made, and once."""
    has_branched: bool = False
    loops: list[Loop] = field(default_factory=list)
    blind: int = 0
    """How many conditions on the way here rest on something that the caller may know."""
    owner: int = 0
    """That of the names in the annotations of its variables, once there are any."""


class NeedsNetworks(Exception):
    """A network is used whose constructor was left out, so the function is followed again."""


class Failure(NamedTuple):
    """A conflict, with the calls that led to it. Each step of `trail` has its method's object."""

    conflict: Conflict
    trail: list[tuple[Module, Node, Value]]
    doubt: int


@dataclass(slots=True)
class Outcome:
    """What following one module yields."""

    failures: list[Failure] = field(default_factory=list)
    losses: dict[Node, str] = field(default_factory=dict)
    """Where a known shape was lost, and why."""
    values: dict[ast.expr | ast.arg, Value] = field(default_factory=dict)
    """The arrays, as each function has them on its own."""
    passed_values: dict[ast.expr | ast.arg, Value] = field(default_factory=dict)
    """The arrays, as they are in the calls that were followed."""
    reveals: dict[ast.expr, ast.expr] = field(default_factory=dict)
    """Each `reveal_type`, with its argument."""
    skipped: dict[Node, str] = field(default_factory=dict)
    """The functions that could not be followed to their end, and why."""


@dataclass(slots=True)
class Walk:
    """The state of following one function, and all that it calls."""

    module: Module | None = None
    """The one that is being checked. Nothing is reported without one."""
    outcome: Outcome = field(default_factory=Outcome)
    frames: list[Frame] = field(default_factory=list)
    definitions: list[tuple[Function, dict[str, Value]]] = field(default_factory=list)
    """The functions that the first frame defines, each with the variables as they were then."""
    effort: Effort = field(default_factory=Effort)
    unbuilt: set[Instance] | None = None
    """The networks whose constructors were left out, until one is used. `None` leaves out none."""
    doubt: int = 0
    """How many conditions on the way here could have gone either way."""
    muted: int = 0
    meant_to_fail: set[ast.AST] = field(default_factory=set)
    """The functions that are called where an error is expected."""
    autocast: int = 0


class Machine(ABC):
    """What every layer of the interpreter shares."""

    def __init__(self, project: Project) -> None:
        self.project, self.journal, self.walk = project, Journal(), Walk()
        self.facts = Facts(self.journal)

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value:
        """The value of an expression in the current frame."""

    @abstractmethod
    def execute(self, body: Sequence[ast.stmt]) -> bool:
        """Follow some statements. Gives whether their end can be reached."""

    @abstractmethod
    def apply(self, function: Value, arguments: Arguments) -> Value:
        """The result of a call."""

    @abstractmethod
    def attribute(self, owner: Value, name: str) -> Value:
        """The value of `owner.name`."""

    @abstractmethod
    def set_attribute(self, owner: Value, name: str | None, value: Value) -> None:
        """Follow `owner.name = value`, where the name may be unknown."""

    @abstractmethod
    def iterate(self, value: Value) -> Items | Many | None:
        """What iterating over a value gives."""

    @abstractmethod
    def operate(self, symbol: str, a: Value, b: Value) -> Value:
        """The result of a binary operator."""

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None:
        """Follow an assignment."""

    @property
    def frame(self) -> Frame:
        """The innermost frame."""
        return self.walk.frames[-1]

    def invoke(self, function: Value, /, *positional: Value | Run, **keywords: Value) -> Value:
        """The result of a call."""
        return self.apply(function, Arguments(positional, keywords))

    def place(self) -> Place | None:
        """The line of the user's code that is under way."""
        for frame in reversed(self.walk.frames):
            if not frame.scope.module.is_rules:
                return Place(frame.scope.module.path, frame.node.lineno)
        return None

    def report(self, conflict: Conflict) -> None:
        """Note that the operation under way fails."""
        walk = self.walk
        # In a function that was called, an undecided test may be one that the caller has settled.
        if walk.module and not walk.muted and not any(frame.blind for frame in walk.frames[1:]):
            trail = [(frame.scope.module, frame.node, frame.receiver) for frame in walk.frames]
            walk.outcome.failures.append(Failure(conflict, trail, walk.doubt))

    def lose(self, reason: str) -> None:
        """Note that the operation under way has lost a shape that was known."""
        for frame in reversed(self.walk.frames):
            if frame.scope.module is self.walk.module:
                self.walk.outcome.losses.setdefault(frame.node, reason)
                return

    def branch(self, paths: Sequence[Callable[[], bool]], *, blind: bool = False) -> bool:
        """Follow each of several paths from here. Gives whether any reaches its end."""
        walk, frame, mark, ends = self.walk, self.frame, self.journal.mark(), []
        exits, continues = len(frame.exits), frame.loops and len(frame.loops[-1].continues)
        walk.doubt, frame.blind = walk.doubt + 1, frame.blind + blind
        frame.has_branched = True
        self.facts.conditions += 1
        for path in paths:
            if path():
                ends.append(self.journal.changes(mark))
            self.journal.undo(mark)
        self.facts.conditions -= 1
        # What follows a `return` or a `continue` in one path depends on the condition too.
        walk.doubt -= continues == (frame.loops and len(frame.loops[-1].continues))
        frame.blind -= blind and exits == len(frame.exits)
        if ends:
            self.journal.join(mark, ends)
        return bool(ends)

    def for_any_round(self, body: Callable[[], Value]) -> Value:
        """Evaluate something once, that stands for each of its many evaluations."""
        self.facts.open_loops += 1
        try:
            return body()
        finally:
            self.facts.open_loops -= 1

    @contextmanager
    def aside(self, scope: Scope) -> Iterator[None]:
        """Follow something silently, whose result is kept, whatever function happens to need it."""
        walk, depths = self.walk, (self.facts.open_loops, self.facts.conditions)
        with self.journal.for_good():
            self.walk = Walk(
                frames=[Frame(scope, self.journal.mark(), ast.Pass(lineno=1, col_offset=0))],
                effort=Effort(_MOST_STEPS_ASIDE),
            )
            self.facts.open_loops = self.facts.conditions = 0
            try:
                yield
            finally:
                self.walk, (self.facts.open_loops, self.facts.conditions) = walk, depths
