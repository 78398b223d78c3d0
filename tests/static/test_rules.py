"""Each shape rule against what NumPy returns.

A rule is tried on the true sizes, where it must agree with NumPy exactly, refusals included. Then
some sizes are named, forgotten or folded into a run, and whatever it still claims must be true.
"""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from anyarray import dtype
from anyarray._contract import markers
from anyarray.mypy._rules import combining, dtypes, einsum, indexing, rearranging
from anyarray.mypy._rules.axes import Term, named
from anyarray.mypy._rules.conflicts import ShapeConflict
from anyarray.mypy._rules.shapes import Run, either

ROUNDS = 1500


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
    return [a, akin(rng, a), a], lambda *s: combining.stack(s, axis), lambda *x: np.stack(x, axis)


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
    i, j = some_axis(rng, a), some_axis(rng, a)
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
        return rng.choice([None, None, 0, 1, -1, 3])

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


def one_of_two(rng):
    a = some_shape(rng)
    return rng.sample([a, akin(rng, a)], 2), either, lambda x, _: x


def blurred(rng, shape):
    """The shape as an annotation might give it. A name is never 1, and spells its own size."""
    entries = [rng.choice([size, None, *[named(str(size))] * 2 * (size > 1)]) for size in shape]
    if rng.random() < 0.4:
        start = rng.randint(0, len(shape))
        stop = rng.randint(start, len(shape))
        entries[start:stop] = [
            Run(rng.choice([None, "run " + " ".join(map(str, shape[start:stop]))]))
        ]
    return tuple(entries)


def allows(claim, shape):
    if not claim:
        return not shape
    first, *rest = claim
    if isinstance(first, Run) and first.name:
        return allows([*map(int, first.name.split()[1:]), *rest], shape)
    if isinstance(first, Run):
        return any(allows(rest, shape[skip:]) for skip in range(len(shape) + 1))
    if isinstance(first, Term):
        first = first.scale * math.prod(Fraction(s.label) ** power for s, power in first.powers)
    return bool(shape) and first in (None, shape[0]) and allows(rest, shape[1:])


SHAPE_RULES = [broadcast, matmul, stack, concatenate, reverse, permute, swap, move, reduce]
SHAPE_RULES += [squeeze, expand_dims, flatten, reshape, index, contract, one_of_two]


@pytest.mark.parametrize("draw", SHAPE_RULES)
def test_shape_rule_agrees_with_numpy(draw):
    rng, valid = random.Random(0), 0
    for _ in range(ROUNDS):
        shapes, rule, operation = draw(rng)
        try:
            actual = np.shape(operation(*map(np.zeros, shapes)))
        except (ValueError, IndexError):
            with pytest.raises(ShapeConflict):
                rule(*shapes)
            continue
        valid += 1
        assert draw is one_of_two or rule(*shapes) == actual, shapes
        vague = [blurred(rng, shape) for shape in shapes]
        assert allows(rule(*vague), actual), (shapes, vague)
    assert valid > ROUNDS / 5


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
