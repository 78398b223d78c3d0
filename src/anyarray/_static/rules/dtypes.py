"""Rules for dtypes. Where libraries disagree, a result is the family that holds every answer."""

import functools
from collections.abc import Callable
from itertools import product
from typing import TypeAlias

from anyarray._contract import markers as m

DTypes: TypeAlias = frozenset[type[m.Marker]]
"""An array's dtype is within one of these markers."""
Rule: TypeAlias = Callable[[DTypes], DTypes]
"""The dtype of a result, from that of the operands."""


def of(*markers: type[m.Marker]) -> DTypes:
    """The union of `markers`, without those that another of them covers."""
    return _simplest(frozenset(markers))


@functools.cache
def _simplest(markers: DTypes) -> DTypes:
    return frozenset(
        a for a in markers if not any(a is not b and issubclass(a, b) for b in markers)
    )


ANY_DTYPE = of(m.Marker)
BOOL = of(m.Bool)
INTEGER = of(m.Integer)
FLOATING = of(m.Floating)
COMPLEX = of(m.ComplexFloating)

# From narrow to wide. Packed dtypes are absent: arithmetic unpacks them.
_LADDERS: list[list[type[m.Marker]]] = [
    [m.Int8, m.Int16, m.Int32, m.Int64],
    [m.UInt8, m.UInt16, m.UInt32, m.UInt64],
    [m.Float16, m.Float32, m.Float64],
    [m.BFloat16, m.Float32, m.Float64],
    [m.Complex64, m.Complex128],
]
_PLAIN = {marker for ladder in _LADDERS for marker in ladder}
_KINDS: list[type[m.Marker]] = [m.Bool, m.Integer, m.Floating, m.Complex]
_PARTS: dict[type[m.Marker], type[m.Marker]] = {m.Complex64: m.Float32, m.Complex128: m.Float64}


def spell(dtypes: DTypes) -> str:
    """Dtypes as messages show them: `Float32 | Float64`."""
    return "Any" if dtypes == ANY_DTYPE else " | ".join(sorted(d.__name__ for d in dtypes))


@functools.cache
def common(a: DTypes, b: DTypes) -> DTypes:
    """The dtypes that are in both."""
    pairs = [*product(a, b), *product(b, a)]
    return of(*(narrow for narrow, wide in pairs if issubclass(narrow, wide)))


def within(dtypes: DTypes, others: DTypes) -> bool:
    """Whether each of `dtypes` is one of `others`."""
    return common(dtypes, others) == dtypes


def family(dtypes: DTypes) -> DTypes:
    """The kinds of some dtypes, whatever their widths."""
    return _each(lambda marker: of(_kind(marker) or m.Marker), dtypes)


@functools.cache
def promote(a: DTypes, b: DTypes, *, scalars: bool = False) -> DTypes:
    """The dtype of arithmetic on two arrays.

    With `scalars`, one may have rank 0, and then PyTorch and JAX may ignore its width.
    Integers of unknown width give an integer: they are not taken for a uint64 and a signed one.
    """

    def pair(x: type[m.Marker], y: type[m.Marker]) -> DTypes:
        if None in (kinds := [_kind(x), _kind(y)]):
            return ANY_DTYPE
        for ladder in _LADDERS:
            if x in ladder and y in ladder:
                return of(x, y) if scalars else of(max(x, y, key=ladder.index))
        if m.UInt64 in (x, y) and kinds == [m.Integer, m.Integer]:
            return of(m.Real)  # With a signed one, NumPy gives float64.
        if m.Bool in (x, y):
            return _computed(y if x is m.Bool else x)
        return of(max((kind for kind in _KINDS if kind in kinds), key=_KINDS.index))

    return of(*(marker for x, y in product(a, b) for marker in pair(x, y)))


@functools.cache
def with_number(array: DTypes, number: DTypes) -> DTypes:
    """The dtype of arithmetic with a Python number, which counts only if its kind is higher."""

    def one(marker: type[m.Marker]) -> DTypes:
        kind, kinds = _kind(marker), [_kind(other) for other in number]
        if kind is None or None in kinds:
            return ANY_DTYPE
        higher = [other for other in _KINDS[_KINDS.index(kind) + 1 :] if other in kinds]
        return of(*higher) | (_computed(marker) if len(higher) < len(set(kinds)) else of())

    return _each(one, array)


@functools.cache
def computed(dtypes: DTypes) -> DTypes:
    """The dtype of `-x`."""
    return _each(_computed, dtypes)


@functools.cache
def inexact(dtypes: DTypes) -> DTypes:
    """The dtype of `exp(x)`, `x / x` and `mean(x)`."""

    def one(marker: type[m.Marker]) -> DTypes:
        if issubclass(marker, m.Floating | m.ComplexFloating):
            return of(marker)
        return FLOATING if issubclass(marker, m.Real | m.Bool) else FLOATING | COMPLEX

    return _each(one, dtypes)


def some_inexact(dtypes: DTypes) -> DTypes:
    """The dtype of a function of SciPy's, which may compute in a wider one."""
    return family(inexact(dtypes))


def accumulated(dtypes: DTypes) -> DTypes:
    """The dtype of `sum(x)`: each library widens integers in its own way."""
    return _each(lambda d: INTEGER if issubclass(d, m.Integer | m.Bool) else _computed(d), dtypes)


def unchanged(dtypes: DTypes) -> DTypes:
    """The dtype of `x.copy()`."""
    return dtypes


def always(result: DTypes) -> Rule:
    """The rule of an operation whose dtype does not depend on its operands'."""
    return lambda _: result


def spread(dtypes: DTypes) -> DTypes:
    """The dtype of `std(x)` and of a norm."""
    return magnitude(inexact(dtypes))


def rounded(dtypes: DTypes) -> DTypes:
    """The dtype of `floor(x)`, which makes floats of integers in some libraries."""
    return _each(lambda d: of(d) if issubclass(d, m.Floating) else ANY_DTYPE, dtypes)


def magnitude(dtypes: DTypes) -> DTypes:
    """The dtype of `abs(x)`."""

    def one(marker: type[m.Marker]) -> DTypes:
        if issubclass(marker, m.Real | m.Bool):
            return _computed(marker)
        return of(_PARTS[marker]) if marker in _PARTS else ANY_DTYPE

    return _each(one, dtypes)


def _computed(marker: type[m.Marker]) -> DTypes:
    return of(marker if marker in _PLAIN else _kind(marker) or m.Marker)


def _kind(marker: type[m.Marker]) -> type[m.Marker] | None:
    return next((kind for kind in _KINDS if issubclass(marker, kind)), None)


def _each(rule: Callable[[type[m.Marker]], DTypes], dtypes: DTypes) -> DTypes:
    return of(*(result for marker in dtypes for result in rule(marker)))
