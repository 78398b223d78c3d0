"""Which calls are worth following. The answers depend on the file being checked, and no other.

Following every call of a large package takes minutes and finds nothing. So following has to pay
for itself: each array of known shape that turns up earns some more steps.
"""

import ast
from collections.abc import Collection
from dataclasses import dataclass, field

from anyarray._static.rules.shapes import Run
from anyarray._static.values import data, trees
from anyarray._static.values.base import Value
from anyarray._static.values.data import Items
from anyarray._static.values.objects import Function, Instance, Reference

MOST_STEPS = 120_000
"""A step is the evaluation of one expression. Past this many, a function's calls are left alone."""
_LONG_FUNCTIONS = 8  # After the steps of this many, each function of a file gets a twentieth.
_PER_ARRAY = 60
_PER_CALL = 200  # for a call, from the function being checked, that has something to go on
_SHORT = 12  # lines
_DEEPEST = 40  # calls


@dataclass(slots=True)
class Effort:
    """The steps spent on one function, and all that it calls."""

    most: int = field(default_factory=lambda: MOST_STEPS)
    fruitless: set[tuple[ast.AST, bool]] = field(default_factory=set)
    """The functions that took long and told nothing, each with whether it was given a shape."""
    steps: int = 0
    allowed: int = _PER_CALL
    arrays: int = 0
    last_array: int = 0
    """The step at which an array of known shape last turned up."""

    @property
    def is_spent(self) -> bool:
        """Whether the function has had its share of the time."""
        return self.steps > self.most

    def for_next_function(self) -> "Effort":
        """The effort for a function that this code defines. Add its steps to these afterwards."""
        share = 1 if self.steps < _LONG_FUNCTIONS * self.most else 20
        return Effort(self.most // share, self.fruitless)

    def reward(self) -> None:
        """Note an array of known shape."""
        self.arrays, self.last_array = self.arrays + 1, self.steps
        self.allowed = max(self.allowed, self.steps) + _PER_ARRAY

    def admits(
        self, function: Function, given: Collection[Value], depth: int, *, is_shaped: bool
    ) -> bool:
        """Whether to follow a call from a frame at `depth`. One that `is_shaped` gets a shape."""
        node = function.node
        if depth > _DEEPEST or self.is_spent:
            return False
        if function.scope.module.is_rules or (function.owner and function.owner.is_layer):
            return True
        if (node, is_shaped) in self.fruitless:
            return False
        is_definite = is_shaped or not given or any(map(_is_definite, given))
        if depth == 1 and is_definite:
            self.allowed = max(self.allowed, self.steps + _PER_CALL)
        is_short = (node.end_lineno or 0) - node.lineno <= _SHORT
        if is_definite and is_short:
            return self.steps < self.allowed + 5 * _PER_CALL
        return self.steps < self.allowed and (is_definite or is_short)

    def judge(
        self, function: Function, start: tuple[int, int], result: Value, *, is_shaped: bool
    ) -> None:
        """Note what a call has yielded, which began with this many steps and arrays."""
        steps, arrays = self.steps - start[0], self.arrays - start[1]
        is_telling = trees.has_shape(result) or _is_definite(result)
        if steps > _PER_CALL + arrays * _PER_ARRAY and not is_telling:
            self.fruitless.add((function.node, is_shaped))


def _is_definite(value: Value | Run) -> bool:
    """Whether a value may well decide a size."""
    match None if isinstance(value, Run) else data.content_of(value):
        case data.Integer(size):
            return size is not None
        case Items(values):
            return any(map(_is_definite, values[:4]))
        case data.Entries(entries):
            return any(isinstance(item, data.Integer) for item in entries.values())
        case Instance(label=label):
            return not label
        case Reference(name):
            return name.startswith("numpy.random")
    return False
