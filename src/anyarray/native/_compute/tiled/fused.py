"""The products that the kernel `dot` computes straight from packed codes.

They are a matrix by a vector or a thin matrix, the dot products of like vectors, and bits by bits.
"""

import functools
import math
from typing import Any

import numpy as np

from anyarray._contract.dtypes import DType, with_endian
from anyarray._kernels import cpu
from anyarray._kernels.interface import Operand
from anyarray.native._compute.tiled.contraction import Contraction, Labels
from anyarray.native._copy.assign import assign, duplicate
from anyarray.native._copy.codes import values_by_code
from anyarray.native._copy.convert import kernel_kind, unpack
from anyarray.native._layout.view import View, allocate
from anyarray.native._memory.space import Space

_THIN = 6  # columns; with more, unpacking the matrix once for BLAS costs less
_VECTOR = 256  # bits; the kernel is slow on what is left of a line after whole vectors
_SINGLE_TERMS = 512  # the most products that the kernel adds in float32

Run = tuple[int, int, int]
"""The size of an axis, and its stride in each operand."""


def total(product: Contraction, dtype: np.dtype[Any], *, conjugates: bool) -> Any:
    """A product whose result is small, as an array in `dtype`; `None` if it does not suit."""
    a, b, space = product.a, product.b, product.a.space
    if dtype.kind == "c":
        is_power = conjugates and a.is_complex and _are_same(product)
        sums = _power(product, dtype) if is_power else None
    elif a.is_complex or b.is_complex or dtype.char in "eg":
        return None
    elif dtype.kind == "f":
        sums = _sums(product, single=dtype == np.float32)
    elif {a.dtype.kind, b.dtype.kind} <= {*("b" if dtype.kind == "b" else "biu")}:
        sums = _exact_sums(product)
    else:
        return None
    if sums is None:
        return None
    with np.errstate(all="ignore"):
        result = (sums if dtype.kind in "fc" else sums.astype(np.int64)).astype(dtype)
    # NumPy has the last word on infinities and NaN, and on the warnings that go with them.
    return None if space.on_host and not np.isfinite(result).all() else result


def magnitude(view: View) -> int:
    """A bound on the absolute values of integers. The elements are read only if they are wide."""
    if view.dtype.bits <= 8:
        values = values_by_code(view.dtype) if view.dtype.kind != "b" else np.ones(1)
    elif view.dtype._is_packed and (room := view.dtype._integers) is not None:
        return max(-room[0], room[-1])
    elif view.size <= view.space.tile_size:
        values = unpack(view)
    else:
        return 1 << view.dtype.bits
    return max(-int(values.min()), int(values.max()))


def _exact_sums(product: Contraction) -> Any:
    largest = magnitude(product.a) * magnitude(product.b)
    if largest * product.terms > 2**53:
        return None
    return _sums(product, single=largest * _SINGLE_TERMS <= 2**24)


def _are_same(product: Contraction) -> bool:
    """Whether each element is multiplied by itself."""
    a, b = product.a, product.b
    place = [(x.address, x.offset % 8, x.shape, x.strides, x.dtype, x.conjugated) for x in (a, b)]
    return place[0] == place[1] and [*product.a_labels] == [*product.b_labels]


def _power(product: Contraction, dtype: np.dtype[Any]) -> Any:
    """The sums of squared magnitudes, which are those of the squares of the components."""
    parts, labels = product.a.components(), [*product.a_labels, "part"]
    sizes = product.sizes | {"part": 2}
    # The components join whichever axis they adjoin in memory.
    for out in (product.out, [*product.out, "part"]):
        squares = Contraction(parts, parts, labels, labels, out, sizes)
        if parts.dtype.kind in "iu":
            sums = _exact_sums(squares)
        else:
            sums = _sums(squares, single=dtype == np.complex64)
        if sums is not None:
            return sums if out is product.out else sums.sum(axis=-1)
    return None


def _sums(product: Contraction, *, single: bool) -> Any:
    """The sums in float64, or `None` unless the kernel is the fastest way to them."""
    a, b = product.a, product.b
    if (_has_codes(b), b.size) > (_has_codes(a), a.size):
        product = product._replace(a=b, b=a, a_labels=product.b_labels, b_labels=product.a_labels)
    if not _has_codes(product.a):
        return None
    space = product.a.space
    # Between two calls of the kernel Ctrl-C can stop the work, and any copies stay small.
    a_limit, b_limit = 64 * space.tile_size, (64 if _has_codes(product.b) else 1) * space.tile_size
    if product.a.size <= a_limit and product.b.size <= b_limit:
        return _piece_sums(product, single)
    sums = space.xp.zeros(product.shape, np.float64)
    for tile, piece in product.pieces(a_limit, b_limit):
        if (part := _piece_sums(piece, single)) is None:
            return None
        sums[tile] += part
    return sums


def _piece_sums(product: Contraction, single: bool) -> Any:
    a, b, space = product.a, product.b, product.a.space.workspace
    is_vectorised = not space.on_host or (single and cpu.current_path() == "avx2")
    columns = _THIN if is_vectorised and a.dtype.bits < 8 else 1
    if math.prod(product.sizes.values()) > columns * a.size:
        if not (a.dtype.bits == b.dtype.bits == 1 and len(product.summed) == 1):
            return None
        a = _in_lines(a, product.a_labels, product.summed, a.dtype.endian)
        b = _in_lines(b, product.b_labels, product.summed, a.dtype.endian)
    elif not _has_codes(b) and kernel_kind(b) != "f":
        b = duplicate(b, dtype=DType("float64"), space=space)
    product = product._replace(a=a, b=b)

    outs, summed = _runs(product, product.out), _runs(product, product.summed)
    if len(outs) > 2 or len(summed) != 1:
        return None
    # The kernel takes a plane at a time, and its rows should be those of the packed matrix.
    runs = [(1, 0, 0)] * (2 - len(outs)) + outs
    is_swapped = runs[0][0] > 1 and (not runs[1][1] or 0 < abs(runs[0][1]) < abs(runs[1][1]))
    planes, rows = runs[::-1] if is_swapped else runs
    if not _is_fast(a, b, rows, summed[0]):
        return None
    shape, a_strides, b_strides = zip(planes, rows, summed[0], strict=True)
    sums = space.xp.zeros(shape[:2], np.float64)
    (x, x_values), (y, y_values) = _factor(a, a_strides), _factor(b, b_strides)
    space.kernels.dot(shape, x, y, x_values, y_values, sums, single)
    return (sums.T if is_swapped else sums).reshape(product.shape)


def _has_codes(view: View) -> bool:
    return view.dtype.bits in (1, 2, 4, 8) and not view.is_complex


def _runs(product: Contraction, labels: Labels) -> list[Run]:
    """The axes with these labels, after merging those that continue one another."""

    def stride(view: View, own: Labels, label: object) -> int:
        axes = zip(own, view.shape, view.strides, strict=True)
        return sum(step for x, size, step in axes if x == label and size > 1)

    runs: list[Run] = []
    for label in labels:
        size = product.sizes[label]
        a, b = (
            stride(product.a, product.a_labels, label),
            stride(product.b, product.b_labels, label),
        )
        if runs and runs[-1][1:] == (size * a, size * b):
            runs[-1] = runs[-1][0] * size, a, b
        elif size > 1:
            runs.append((size, a, b))
    return runs


def _is_fast(a: View, b: View, rows: Run, terms: Run) -> bool:
    """Whether `a` has long lines of whole bytes, and `b` holds weights or has such lines too."""
    width = a.dtype.bits
    inner, outer = (terms, rows) if terms[1] == width else (rows, terms)
    bits, unit = inner[0] * width, 64 if b.dtype.bits == width == 1 else _VECTOR
    if inner[1] != width or a.offset % 8 or outer[1] % 8 or bits % unit > bits // 8:
        return False
    if rows[0] > 1 and rows[2] == 0:
        return True
    return b.dtype == a.dtype and inner[2] == width and not (b.offset % 8 or outer[2] % 8)


def _in_lines(view: View, labels: Labels, summed: Labels, endian: str) -> View:
    """Bits, copied if need be so that each line of terms is dense and starts on a byte."""
    order = sorted(range(len(labels)), key=lambda axis: labels[axis] in summed)
    *outer, inner = (view.strides[axis] for axis in order)
    if inner == 1 and view.dtype.endian == endian and not any(n % 8 for n in (view.offset, *outer)):
        return view
    padded = tuple(size + -size % 8 * (axis == order[-1]) for axis, size in enumerate(view.shape))
    dtype = with_endian(view.dtype, big=endian == "big")
    copy = allocate(view.space.workspace, padded, dtype, order=order)._replace(shape=view.shape)
    assign(copy, view)
    return copy


def _factor(view: View, strides: tuple[int, ...]) -> tuple[Operand, Any]:
    """An operand as the kernel takes it, and the values of its codes."""
    view = view._replace(shape=(1,) * len(strides), strides=strides)
    if not _has_codes(view):
        return view.operand("f"), None
    return view.operand(), _values(view.dtype, view.space.workspace)


@functools.lru_cache(maxsize=64)
def _values(dtype: DType, space: Space) -> Any:
    with np.errstate(invalid="ignore"):  # A code may be a signalling NaN.
        placed = space.xp.asarray(values_by_code(dtype).astype(np.float64))
    space.synchronize()  # Other streams will use it too.
    return placed
