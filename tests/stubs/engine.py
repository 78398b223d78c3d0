"""Asking the shape engine what an operation does to axes, which are names or the number 1."""

import itertools

from anyarray._static.checker import Checker
from anyarray._static.sizes import algebra, facts
from anyarray._static.sizes.algebra import Kind, Symbol
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.journal import Journal

RANKS = range(1, 5)
OWN, OTHERS = "ABCD", "EFGH"
"""The names of the first operand's axes, and those that only the second has."""


def results(rank, expressions):
    """The axes of each expression in `x`, or `None` if it fails. An axis with no name is `Any`."""
    lines = [
        "from typing import Annotated",
        "from anyarray import Array, Dims",
        f"def f(x: Annotated[Array, Dims('{' '.join(OWN[:rank])}')], i: int):",
        *(f"    {expression}" for expression in expressions),
    ]
    report = Checker(texts={"probe.py": "\n".join(lines)}).check("probe.py")
    failing = {message.line for message in report.messages}
    for statement in report.tree.body[-1].body:
        if statement.lineno in failing:
            yield None
        else:
            names = map(str, report.arrays[statement.value].shape)
            yield tuple(name if name in (*OWN, "1") else "Any" for name in names)


def combined(rule, first, second):
    """The axes that a rule gives for two operands, or `None` if they do not fit."""

    def shape(names):
        return tuple(1 if x == "1" else algebra.of(Symbol(x, Kind.NAME, 1)) for x in names)

    token = facts.CURRENT.set(facts.Facts(Journal()))
    try:
        return tuple(map(str, rule(shape(first), shape(second))))
    except ShapeConflict:
        return None
    finally:
        facts.CURRENT.reset(token)


def partners(rule, first, rank):
    """What each axis of a second operand may be, and the result. A new name stands for any size."""
    named = [name for name in first if name != "1"]
    # All ones fit, but for an axis that is contracted.
    starts = (
        ("1",) * place + (name,) + ("1",) * (rank - place - 1)
        for name in ("1", *named)
        for place in range(rank)
    )
    start = next(second for second in starts if combined(rule, first, second) is not None)
    choices = []
    for place, new in zip(range(rank), OTHERS, strict=False):
        fitting = [
            name
            for name in (new, *named, "1")
            if combined(rule, first, (*start[:place], name, *start[place + 1 :])) is not None
        ]
        choices.append([new] if new in fitting else fitting)
    return choices, combined(rule, first, [names[0] for names in choices])


def with_ones(rank, places):
    """Each shape with ones at some of `places`. Those with most come first, as overloads must."""
    options = [("1", name) if place in places else (name,) for place, name in enumerate(OWN[:rank])]
    return sorted(itertools.product(*options), key=lambda axes: -axes.count("1"))
