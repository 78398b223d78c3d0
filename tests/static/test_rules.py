"""Each shape rule against what NumPy returns.

A rule is tried on the true sizes, where it must agree with NumPy exactly, refusals included. Then
some sizes are named, forgotten or folded into a run, and whatever it still claims must be true.
"""

import itertools
import random

import numpy as np
import pytest

from anyarray import dtype
from anyarray._contract import markers
from anyarray._static.rules import combining, dtypes, einsum, indexing, rearranging
from anyarray._static.rules.shapes import Run, either
from anyarray._static.sizes import algebra, facts
from anyarray._static.sizes.algebra import Kind, Symbol
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.journal import Journal
from tests.static import oracle

ROUNDS = 300 * oracle.EFFORT


def some_shape(rng, low=0, high=4):
    return tuple(rng.choice([1, 2, 2, 3, 4]) for _ in range(rng.randint(low, high)))


def akin(rng, shape):
    """A shape that is likely to fit with `shape`."""
    kept = shape[rng.choice([0, 0, 0, 1, 2]) :]
    return tuple(rng.choice([size] * 8 + [1, 3]) for size in kept)


def some_axis(rng, shape):
    return rng.randint(-len(shape) - 1, len(shape))


def some_axes(rng, shape):
    return tuple(some_axis(rng, shape) for _ in range(rng.randint(1, 2)))


# Each draws the arrays' shapes, the rule on such shapes, and the same operation in NumPy.


def broadcast(rng):
    a = some_shape(rng)
    return rng.sample([a, akin(rng, a)], 2), combining.broadcast, np.add


def matmul(rng):
    a = some_shape(rng)
    b = (*akin(rng, a[:-2]), *akin(rng, a[-1:]), *some_shape(rng, 0, 1))
    return [a, b], combining.matmul, np.matmul


def stack(rng):
    a = some_shape(rng)
    axis = some_axis(rng, (*a, 1))
    return (
        [a, akin(rng, a), a],
        lambda *s: combining.stack(s, axis, 3),
        lambda *x: np.stack(x, axis),
    )


def concatenate(rng):
    a = some_shape(rng, 1)
    axis, b = some_axis(rng, a), akin(rng, a) or a
    return [a, b], lambda *s: combining.concatenate(s, axis), lambda *x: np.concatenate(x, axis)


def reverse(rng):
    return [some_shape(rng)], rearranging.reverse, np.transpose


def permute(rng):
    a = some_shape(rng, 1)
    axes = [axis - rng.choice([0, len(a)]) for axis in rng.sample(range(len(a)), len(a))]
    axes = rng.choice([axes, axes, some_axes(rng, a)])
    return [a], lambda s: rearranging.permute(s, axes), lambda x: x.transpose(axes)


def swap(rng):
    a = some_shape(rng, 1)
    i, j = some_axis(rng, a), some_axis(rng, a)
    return [a], lambda s: rearranging.swap(s, i, j), lambda x: x.swapaxes(i, j)


def move(rng):
    a = some_shape(rng, 1)
    i, j = zip(*((some_axis(rng, a), some_axis(rng, a)) for _ in some_axes(rng, a)), strict=True)
    return [a], lambda s: rearranging.move(s, i, j), lambda x: np.moveaxis(x, i, j)


def reduce(rng):
    a = some_shape(rng, 1)
    axes, keep = rng.choice([None, some_axes(rng, a), some_axes(rng, a)]), rng.random() < 0.5
    return [a], lambda s: rearranging.reduce(s, axes, keep), lambda x: x.sum(axes, keepdims=keep)


def squeeze(rng):
    a = some_shape(rng, 1)
    axes = rng.choice([None, some_axes(rng, a)])
    return [a], lambda s: rearranging.squeeze(s, axes, insist=True), lambda x: x.squeeze(axes)


def expand_dims(rng):
    a = some_shape(rng)
    axes = some_axes(rng, (*a, 1))
    return [a], lambda s: rearranging.expand_dims(s, axes), lambda x: np.expand_dims(x, axes)


def flatten(rng):
    return [some_shape(rng)], rearranging.flatten, np.ravel


def reshape(rng):
    a = some_shape(rng)
    target = [*rng.sample(akin(rng, a) or (1,), 1), *rng.choice([a[1:], (-1,), (2, -1), (-1, -1)])]
    return [a], lambda s: rearranging.reshape(s, tuple(target)), lambda x: x.reshape(target)


def index(rng):
    def bound():
        return rng.choice([None, None, 0, 1, -1])  # A bound is taken to lie inside a named axis.

    def spelled(key):
        if isinstance(key, slice):
            parts = key.start, key.stop, key.step
            return indexing.Span(*(() if part is None else (part,) for part in parts))
        return indexing.Pick(key) if isinstance(key, int) else key

    keys = tuple(
        rng.choice([0, -1, 2, None, ..., slice(None), slice(bound(), bound(), bound() or None)])
        for _ in range(rng.randint(0, 4))
    )
    rule_keys = [spelled(key) for key in keys]
    return [some_shape(rng)], lambda s: indexing.index(s, rule_keys), lambda x: x[keys]


def contract(rng):
    sizes = dict(zip("abcD", rng.sample([2, 3, 4, 2], 4), strict=True))
    batch, terms, shapes = some_shape(rng, 0, 2), [], []
    for _ in range(rng.randint(1, 3)):
        letters, dots = rng.sample(list(sizes), rng.randint(0, 3)), rng.random() < 0.4
        cut = rng.randint(0, len(letters))
        terms.append("".join([*letters[:cut], "..." * dots, *letters[cut:]]))
        shape = [sizes[letter] for letter in letters]
        shapes.append((*shape[:cut], *batch * dots, *shape[cut:]))
    shapes[0] = rng.choice([shapes[0], akin(rng, shapes[0])])
    output = "->..." + "".join(rng.sample(list(sizes), rng.randint(0, 1)))
    equation = ",".join(terms) + rng.choice(["", output])
    return shapes, lambda *s: einsum.einsum(equation, s), lambda *x: np.einsum(equation, *x)


def gather(rng):
    """Arrays of indices, among other kinds."""
    a, picked = some_shape(rng, 1), some_shape(rng, 1, 2)
    keys = [rng.choice([0, None, ..., slice(None), picked, akin(rng, picked) or (1,)]) for _ in a]
    arrays = [key for key in keys if isinstance(key, tuple)]

    def rule(shape, *others):
        given, plain = iter(others), {"0": indexing.Pick(0), str(slice(None)): indexing.Span()}
        indices = [
            indexing.Gather(next(given)) if isinstance(key, tuple) else plain.get(str(key), key)
            for key in keys
        ]
        return indexing.index(shape, indices)

    real = tuple(np.zeros(key, int) if isinstance(key, tuple) else key for key in keys)
    return [a, *arrays], rule, lambda x, *_: x[real]


def dot(rng):
    a = some_shape(rng)
    return [a, (*some_shape(rng, 0, 1), *akin(rng, a[-1:]), 2)], combining.dot, np.dot


def tile(rng):
    counts = some_shape(rng, 0, 3)
    return [some_shape(rng)], lambda s: rearranging.tile(s, counts), lambda x: np.tile(x, counts)


def diagonal(rng):
    a = some_shape(rng, 1)
    options = rng.randint(-1, 1), some_axis(rng, a), some_axis(rng, a)
    return [a], lambda s: rearranging.diagonal(s, *options), lambda x: x.diagonal(*options)


def with_depth(rng):
    return [some_shape(rng)], rearranging.with_depth, np.atleast_3d


def with_least_rank(rng):
    return [some_shape(rng)], lambda s: rearranging.with_least_rank(s, 2), np.atleast_2d


def one_of_two(rng):
    a = some_shape(rng)
    return rng.sample([a, akin(rng, a)], 2), either, lambda x, _: x


def blurred(rng, shape, *, may_be_one):
    """The shape as a program might give it. Each symbol and named run spells its own sizes."""

    def variable(size):
        symbol = Symbol(f"N{size}", Kind.VARIABLE, rng.randint(1, 2))
        return algebra.of(symbol) if size > 1 or may_be_one else size

    entries = [rng.choice([size, None, oracle.named(size), variable(size)]) for size in shape]
    if rng.random() < 0.4:
        start = rng.randint(0, len(shape))
        stop = rng.randint(start, len(shape))
        name = " ".join(["run", *map(str, shape[start:stop])])
        entries[start:stop] = [Run(rng.choice([None, name]))]
    return tuple(entries)


def allows(claim, shape):
    entries = []
    for entry in claim:
        is_named = isinstance(entry, Run) and entry.name
        entries += map(int, entry.name.split()[1:]) if is_named else [entry]
    return oracle.allows(entries, shape)


def is_aligned_by_chance(shapes):
    """Whether one has a named run further from the end than another, which is refused."""
    depths = {}
    for shape in shapes:
        for depth, entry in enumerate(shape[::-1]):
            if isinstance(entry, Run) and entry.name and depths.setdefault(entry, depth) != depth:
                return True
    return False


def applied(rule, shapes):
    """A rule's result, with no facts left over from another draw."""
    token = facts.CURRENT.set(facts.Facts(Journal()))
    try:
        return rule(*shapes)
    finally:
        facts.CURRENT.reset(token)


SHAPE_RULES = [broadcast, matmul, stack, concatenate, reverse, permute, swap, move, reduce]
SHAPE_RULES += [squeeze, expand_dims, flatten, reshape, index, contract, one_of_two]
SHAPE_RULES += [gather, dot, tile, diagonal, with_depth, with_least_rank]


@pytest.mark.parametrize("draw", SHAPE_RULES)
def test_shape_rule_agrees_with_numpy(draw):
    rng, valid = random.Random(0), 0
    for _ in range(ROUNDS):
        shapes, rule, operation = draw(rng)
        try:
            actual = np.shape(operation(*map(np.zeros, shapes)))
        except (ValueError, IndexError):
            with pytest.raises(ShapeConflict):
                applied(rule, shapes)
            continue
        valid += 1
        assert draw is one_of_two or applied(rule, shapes) == actual, shapes
        vague = [blurred(rng, shape, may_be_one=draw is not index) for shape in shapes]
        if is_aligned_by_chance(vague):
            continue
        # A run that meets itself, shifted, is refused on purpose: it fits only by chance.
        runs = [entry for shape in vague for entry in shape if isinstance(entry, Run)]
        if len({*map(len, vague)}) == 1 or len(set(runs)) == len(runs) or Run() in runs:
            assert allows(applied(rule, vague), actual), (shapes, vague)
    assert valid > ROUNDS / 5


def test_a_triangle_has_numpys_number_of_elements():
    for rows, columns, offset in itertools.product(range(5), range(5), range(-6, 7)):
        count = np.triu(np.ones((rows, columns)), offset).sum()
        assert rearranging.upper_triangle(rows, columns, offset) == count


NUMPY_DTYPES = [name for name in markers.MEMBERS if hasattr(np, name)]


def holds(claim, array):
    return any(marker is markers.Marker or dtype(array.dtype).matches(marker) for marker in claim)


@pytest.mark.parametrize("name", NUMPY_DTYPES)
def test_dtype_rules_agree_with_numpy(name):
    """Also when only a family of the dtype is known."""
    x = np.ones(2, name)
    for known in map(dtypes.of, markers.MEMBERS[name].__mro__[:-1]):
        assert holds(dtypes.inexact(known), np.exp(x))
        assert holds(dtypes.accumulated(known), x.sum())
        assert holds(dtypes.magnitude(known), abs(x))
        assert holds(dtypes.with_number(known, dtypes.INTEGER), x + 1)
        assert holds(dtypes.with_number(known, dtypes.FLOATING), x + 1.0)
        assert holds(dtypes.with_number(known, dtypes.COMPLEX), x + 1j)
    for other in NUMPY_DTYPES:
        claim = dtypes.promote(dtypes.of(markers.MEMBERS[name]), dtypes.of(markers.MEMBERS[other]))
        assert holds(claim, x + np.ones(2, other)), other
