"""The rule for `einsum`."""

import re
from collections import Counter
from collections.abc import Sequence

from anyarray._contract.wording import count_axes
from anyarray._static.rules.combining import broadcast, broadcast_axis
from anyarray._static.rules.shapes import ANY_SHAPE, Action, Shape, fixed, leading, trailing
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.conflicts import ShapeConflict

_SUBSCRIPTS = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


def einsum(equation: str, shapes: Sequence[Shape]) -> Shape:
    """The shape of `einsum(equation, *arrays)`."""
    action = Action(f"apply {equation!r} to " + ", ".join(["{}"] * len(shapes)), *shapes)
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    terms = [_SUBSCRIPTS.fullmatch(term) for term in (*inputs.split(","), output)]
    parsed = [term.groups("") for term in terms if term]
    if len(parsed) < len(terms):
        return ANY_SHAPE  # JAX takes other letters too.
    if len(parsed) - 1 != len(shapes):
        raise ShapeConflict(f"cannot {action}: it is for {len(parsed) - 1} arrays")

    sizes: dict[str, Size] = {}
    batch: Shape = ()
    for (before, dots, after), shape in zip(parsed, shapes, strict=False):
        letters = before + after
        if fixed(shape) is not None and (
            len(shape) < len(letters) or (len(shape) > len(letters) and not dots)
        ):
            term = before + dots + after
            raise ShapeConflict(f"cannot {action}: {term!r} is not for {count_axes(len(shape))}")
        head, tail = leading(shape), trailing(shape)
        found: list[Size] = [None] * len(letters)
        ahead, behind = (len(before), len(after)) if dots else (len(letters), len(letters))
        for place, size in enumerate(head[:ahead]):
            found[place] = size
        for place, size in enumerate(tail[::-1][:behind], start=1):
            found[-place] = size
        for letter, size in zip(letters, found, strict=True):
            sizes[letter] = broadcast_axis(sizes.get(letter, 1), size, action)
        if dots:
            located = ahead <= len(head) and behind <= len(tail)
            middle = shape[ahead : len(shape) - behind] if located else ANY_SHAPE
            batch = broadcast(batch, middle, action)

    before, dots, after = parsed[-1]
    if not arrow:
        uses = Counter(inputs)
        dots, after = "...", "".join(sorted(letter for letter in sizes if uses[letter] == 1))
    if strays := sorted(set(before + after) - set(sizes)):
        raise ShapeConflict(f"cannot {action}: no input has the axis {strays[0]!r}")
    if len(set(before + after)) < len(before + after):
        raise ShapeConflict(f"cannot {action}: the result names an axis twice")
    return (*map(sizes.get, before), *(batch if dots else ()), *map(sizes.get, after))
