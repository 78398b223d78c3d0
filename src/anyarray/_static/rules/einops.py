"""The rules for the patterns of einops, such as `b (h p) -> b h p`."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from anyarray._static.rules import shapes
from anyarray._static.rules.combining import broadcast, broadcast_axis
from anyarray._static.rules.rearranging import exact_quotient, set_pieces_apart
from anyarray._static.rules.shapes import ANY_SHAPE, Action, Entry, Run, Shape
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.facts import require_equal

Group: TypeAlias = str | tuple[str, ...]
"""One word, or the words inside a pair of parentheses."""

_DOTS = "..."
_GROUP = re.compile(r"\(([^()]*)\)|(\.\.\.|\w+|\*)")


def transform(verb: str, pattern: str, shape: Shape, given: Mapping[str, Size]) -> Shape:
    """The shape that `rearrange`, `reduce` or `repeat` gives."""
    action = Action(f"{verb} {{}} by {pattern!r}", shape)
    before, arrow, after = pattern.partition("->")
    if not arrow:
        return ANY_SHAPE
    inputs, outputs = _words(_groups(before)), _words(_groups(after))
    strays = [] if verb == "reduce" else [word for word in inputs if word not in outputs]
    new = [word for word in outputs if word not in inputs]
    strays += [word for word in new if verb != "repeat" or not (word in given or word.isdigit())]
    if strays:
        raise ShapeConflict(f"cannot {action}: only one side has the axis {strays[0]!r}")
    for words in inputs, outputs:
        if twice := [word for word in words if words.count(word) > 1 and not word.isdigit()]:
            raise ShapeConflict(f"cannot {action}: one side has the axis {twice[0]!r} twice")
    if unused := sorted(given.keys() - {*inputs, *outputs}):
        raise ShapeConflict(f"cannot {action}: the pattern has no axis {unused[0]!r}")
    result = _build(_groups(after), sizes_in(before, shape, action, given))
    if any(isinstance(group, tuple) and len(group) > 1 for group in _groups(before)):
        set_pieces_apart(result)
    return result


def sizes_in(
    side: str, shape: Shape, action: object, given: Mapping[str, Size] | None = None
) -> dict[str, Shape]:
    """What each word of one side of a pattern stands for: one size, or for `...` several."""
    sizes: dict[str, Shape] = {word: (size,) for word, size in (given or {}).items()}
    for group, part in _pair(_groups(side), shape, action):
        words = [group] if isinstance(group, str) else list(group)
        if words in ([_DOTS], ["*"], ["_"]):
            sizes[words[0]] = part
            continue
        size = shapes.elements(part)
        unknown = [word for word in words if word not in sizes and not word.isdigit()]
        known = shapes.elements(_build([w for w in words if w not in unknown], sizes))
        if len(unknown) > 1:
            raise ShapeConflict(
                f"cannot {action}: nothing gives the sizes of {' and '.join(unknown)}"
            )
        if unknown:
            sizes[unknown[0]] = (exact_quotient(size, known, action),)
        else:
            require_equal(size, known, action)
    return sizes


def einsum(pattern: str, operands: Sequence[Shape]) -> Shape:
    """The shape of `einops.einsum`, whose axes are words."""
    action = Action(f"apply {pattern!r} to " + ", ".join(["{}"] * len(operands)), *operands)
    inputs, _, output = pattern.partition("->")
    if len(sides := inputs.split(",")) != len(operands):
        raise ShapeConflict(f"cannot {action}: it is for {len(sides)} arrays")
    sizes: dict[str, Shape] = {}
    for side, shape in zip(sides, operands, strict=True):
        for group, part in _pair(_groups(side), shape, action):
            word, earlier = str(group), sizes.get(str(group))
            if earlier is None or word == _DOTS:
                sizes[word] = broadcast(earlier or (), part, action)
            else:
                pair = shapes.elements(earlier), shapes.elements(part)
                sizes[word] = (broadcast_axis(*pair, action),)
    if strays := [word for word in _words(_groups(output)) if word not in {*sizes, _DOTS}]:
        raise ShapeConflict(f"cannot {action}: no input has the axis {strays[0]!r}")
    return _build(_groups(output), sizes)


def packed(pattern: str, shape: Shape) -> tuple[Shape, Shape]:
    """An array as `pack` sees it, with the axes for `*` merged, and those axes."""
    sizes = sizes_in(pattern, shape, Action(f"pack {{}} by {pattern!r}", shape))
    return _build([(word,) for word in pattern.split()], sizes), sizes["*"]


def unpacked(pattern: str, shape: Shape, parts: Sequence[Shape]) -> list[Shape]:
    """The shapes that `unpack` gives. Each of `parts` takes the place of the axis for `*`."""
    words = pattern.split()
    axes = shapes.with_rank(shape, len(words), Action(f"unpack {{}} by {pattern!r}", shape))
    known = [tuple(None if size == -1 else size for size in part) for part in parts]
    return [shapes.with_size(axes, words.index("*"), *part) for part in known]


@functools.lru_cache(maxsize=512)
def _groups(side: str) -> tuple[Group, ...]:
    found = _GROUP.findall(side.replace("…", _DOTS))
    return tuple(word or tuple(inner.split()) for inner, word in found)


def _words(groups: Sequence[Group]) -> list[str]:
    words = (word for group in groups for word in ([group] if isinstance(group, str) else group))
    return [word for word in words if word != "1"]


def _pair(groups: Sequence[Group], shape: Shape, action: object) -> list[tuple[Group, Shape]]:
    """Each group, with the axes that it stands for."""
    gaps = [place for place, group in enumerate(groups) if group in (_DOTS, "*")]
    if not gaps:
        axes = shapes.with_rank(shape, len(groups), action)
        return [(group, (size,)) for group, size in zip(groups, axes, strict=True)]
    ahead = gaps[0]
    shapes.split_last(shape, len(groups) - 1, action)
    lead, last = shapes.split_last(shape, len(groups) - 1 - ahead, action)
    first = (*shapes.leading(shape), *[None] * ahead)[:ahead]
    between = lead[ahead:] if len(shapes.leading(lead)) >= ahead else ANY_SHAPE
    parts = [*((size,) for size in first), between, *((size,) for size in last)]
    return list(zip(groups, parts, strict=True))


def _build(groups: Sequence[Group], sizes: Mapping[str, Shape]) -> Shape:
    entries: list[Entry] = []
    for group in groups:
        if not isinstance(group, str):
            entries.append(shapes.elements(_build(group, sizes)))
        elif group.isdecimal():
            entries.append(int(group))
        else:
            entries += sizes.get(group, (Run() if group == _DOTS else None,))
    return tuple(entries)
