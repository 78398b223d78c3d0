"""A product of two arrays as `einsum` sees it: each axis has a label, and some are summed over."""

import functools
import itertools
import math
import operator
import re
import string
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from anyarray._contract.dtypes.promotion import in_numpy
from anyarray.native._layout.reshape import reshaped
from anyarray.native._layout.tiles import Tile
from anyarray.native._layout.view import View

Labels = Sequence[Hashable]
"""One for each axis. Only an axis whose label is a negative integer may be broadcast."""
Spans = dict[Hashable, slice]

CONJUGATING = in_numpy("linalg.vecdot vdot vecdot vecmat")
"""The products that conjugate their first operand."""
_KEPT = "kept"  # the label of the axis that `keepdims` leaves in a result
_LETTERS = dict[Any, str]([(..., "..."), *enumerate(string.ascii_letters.swapcase())])


class Contraction(NamedTuple):
    """The sums of `a * b` over the labels that `out` lacks."""

    a: View
    b: View
    a_labels: Labels
    b_labels: Labels
    out: Labels
    sizes: dict[Hashable, int]

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the result."""
        return tuple(self.sizes[label] for label in self.out)

    @property
    def summed(self) -> Labels:
        """The labels that are summed over."""
        return [label for label in self.sizes if label not in self.out]

    @property
    def terms(self) -> int:
        """The number of products in each sum."""
        return math.prod(self.sizes[label] for label in self.summed)

    def within(self, spans: Spans) -> Self:
        """The products within a span of some labels."""

        def cut(view: View, labels: Labels) -> View:
            axes = zip(labels, view.shape, strict=True)
            return view.window([spans[x] if n > 1 and x in spans else slice(0, n) for x, n in axes])

        sizes = self.sizes | {label: span.stop - span.start for label, span in spans.items()}
        a, b = cut(self.a, self.a_labels), cut(self.b, self.b_labels)
        return self._replace(a=a, b=b, sizes=sizes)

    def pieces(self, a_limit: int, b_limit: int) -> Iterator[tuple[Tile, Self]]:
        """Parts whose operands have at most so many elements, each with its tile of the result."""
        steps = dict(self.sizes)
        for view, labels, limit in (
            (self.a, self.a_labels, a_limit),
            (self.b, self.b_labels, b_limit),
        ):
            _shrink(steps, [x for x, n in zip(labels, view.shape, strict=True) if n > 1], limit)
        for spans in _grid(self.sizes, steps):
            yield tuple(spans[label] for label in self.out), self.within(spans)

    def result_tiles(self, limit: int) -> Iterator[Tile]:
        """Tiles of the result with at most `limit` elements."""
        steps = {label: self.sizes[label] for label in self.out}
        _shrink(steps, self.out, limit)
        return (tuple(spans.values()) for spans in _grid(self.sizes, steps))


def _shrink(steps: dict[Hashable, int], labels: Labels, limit: int) -> None:
    """Halve the longest step until a tile fits. Square tiles suit BLAS, and powers of 2 bytes."""
    while math.prod(steps[label] for label in labels) > max(limit, 1):
        longest = max(labels, key=steps.__getitem__)
        steps[longest] = 1 << (steps[longest] - 1).bit_length() - 1


def _grid(sizes: dict[Hashable, int], steps: dict[Hashable, int]) -> Iterator[Spans]:
    for starts in itertools.product(*(range(0, sizes[x], steps[x]) for x in steps)):
        corner = zip(steps, starts, strict=True)
        yield {x: slice(start, min(start + steps[x], sizes[x])) for x, start in corner}


def with_subscripts(args: list[Any]) -> list[Any]:
    """The arguments of `einsum`, with a string in place of valid lists of axes."""
    lists = args[1::2] + args[-1:] * (len(args) % 2)
    if isinstance(args[0], str) or not all(type(x) in (list, tuple) for x in lists):
        return args
    if not all((x is ... or type(x) is int) and x in _LETTERS for axes in lists for x in axes):
        return args
    terms, count = ["".join(_LETTERS[x] for x in axes) for axes in lists], len(args) // 2
    return ["->".join([",".join(terms[:count]), *terms[count:]]), *args[: 2 * count : 2]]


def read(function: Any, a: View, b: View, *args: Any, **options: Any) -> Contraction | None:
    """What one of `PRODUCTS` does with two arrays; `None` if unknown, or for NumPy to refuse."""
    if function is np.vdot and a.shape != b.shape and a.size == b.size:
        b = reshaped(b, a.shape) or b
        a = reshaped(a, b.shape) or a
    elif function is np.outer:
        a, b = (reshaped(x, (x.size,)) or x for x in (a, b))
    try:
        a_labels, b_labels, out = PRODUCTS[function](len(a.shape), len(b.shape), *args, **options)
        axes = [*zip(a_labels, a.shape, strict=True), *zip(b_labels, b.shape, strict=True)]
    except (TypeError, ValueError):
        return None
    sizes = {label: max(n for x, n in axes if x == label) for label, _ in axes}
    for label, size in axes:
        may_broadcast = isinstance(label, int) and label < 0
        if size == 0 or (size != sizes[label] and not (size == 1 and may_broadcast)):
            return None
    sizes |= {_KEPT: 1} if _KEPT in out else {}
    is_valid = len({*out} & sizes.keys()) == len(out)
    return Contraction(a, b, a_labels, b_labels, out, sizes) if is_valid else None


# Each of these takes the two ranks and the product's other arguments.

Labelled = tuple[Labels, Labels, Labels]


def _stacked(a_core: str, b_core: str, a: int, b: int) -> Labelled:
    a, b = a - len(a_core), b - len(b_core)
    out = [*range(-max(a, b), 0), *(a_core + b_core).replace("k", "")]
    return [*range(-a, 0), *a_core], [*range(-b, 0), *b_core], out


def _matmul(a: int, b: int) -> Labelled:
    return _stacked("mk" if a > 1 else "k", "kn" if b > 1 else "k", a, b)


def _vecdot(a: int, b: int, *, axis: int = -1, keepdims: bool = False) -> Labelled:
    first, second = (list[Hashable](range(1 - rank, 0)) for rank in (a, b))
    first.insert(normalize_axis_index(axis, a), "k")
    second.insert(normalize_axis_index(axis, b), "k")
    out = list[Hashable](range(1 - max(a, b), 0))
    if keepdims:
        out.insert(normalize_axis_index(axis, max(a, b)), _KEPT)
    return first, second, out


def _tensordot(a: int, b: int, axes: Any = 2) -> Labelled:
    if not np.iterable(axes):
        axes = range(-operator.index(axes), 0), range(axes)
    mine, theirs = (normalize_axis_tuple(x, rank) for x, rank in zip(axes, (a, b), strict=True))
    shared = dict(zip(theirs, mine, strict=True))
    second = [shared.get(axis, a + axis) for axis in range(b)]
    return range(a), second, [label for label in (*range(a), *second) if label not in mine]


def _einsum(a: int, b: int, subscripts: str, optimize: Any = False) -> Labelled:
    term = r"([a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*)"
    if not (found := re.fullmatch(f"{term},{term}(?:->{term})?", subscripts.replace(" ", ""))):
        raise ValueError(subscripts)

    def labels(text: str, spare: int) -> Labels:
        before, dots, after = text.partition("...")
        return [*before, *range(-spare * bool(dots), 0), *after]

    first, second, out = found.groups()
    spares = [rank - len(text.replace(".", "")) for text, rank in ((first, a), (second, b))]
    if out is None:
        letters = (first + second).replace(".", "")
        out = "..." + "".join(sorted(x for x in letters if letters.count(x) == 1))
    elif max(spares) > 0 and "..." not in out:
        raise ValueError(subscripts)
    return labels(first, spares[0]), labels(second, spares[1]), labels(out, max(spares))


_BY_NAME: dict[str, Callable[..., Labelled]] = {
    "matmul linalg.matmul": _matmul,
    "matvec": functools.partial(_stacked, "mk", "k"),
    "vecmat": functools.partial(_stacked, "k", "kn"),
    "vecdot linalg.vecdot": _vecdot,
    "tensordot linalg.tensordot": _tensordot,
    "dot": lambda a, b: _tensordot(a, b, (-1, max(b - 2, 0)) if a and b else 0),
    "inner": lambda a, b: _tensordot(a, b, (-1, -1) if a and b else 0),
    "outer linalg.outer": lambda a, b: ("m", "n", "mn"),
    "vdot": lambda a, b: (range(a), range(a), ()),
    "einsum": _einsum,
}
PRODUCTS = {function: rule for names, rule in _BY_NAME.items() for function in in_numpy(names)}
