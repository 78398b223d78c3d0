"""Calls that find, count or list positions."""

from anyarray._static.libraries.arrays.arithmetic import nonzero_along_each
from anyarray._static.libraries.call import Call, Unsure
from anyarray._static.libraries.registry import JAX, LIKE_NUMPY, NUMPY, TORCH, rule
from anyarray._static.libraries.signatures import ANYTHING, signature
from anyarray._static.rules import combining, dtypes, rearranging, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE, INTEGER
from anyarray._static.rules.shapes import Action
from anyarray._static.sizes import algebra
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import ArrayValue, Integer, Items, Many


@rule("nonzero", TORCH)
@rule("argwhere")
def _positions(call: Call) -> Value:
    if call.flag(None, "as_tuple"):
        return nonzero_along_each(call)
    axes = shapes.fixed(call.array().shape)
    return call.result(INTEGER, (None, None if axes is None else len(axes)))


@rule("unique_values masked_select flatnonzero")
def _some_elements(call: Call) -> Value:
    return call.result(INTEGER if call.name == "flatnonzero" else call.array().dtype, (None,))


@rule("union1d intersect1d setdiff1d setxor1d", *LIKE_NUMPY)
def _set_operation(call: Call) -> Value:
    if call.flag(3, "return_indices"):
        raise Unsure
    return call.result(ANY_DTYPE, (None,))


@rule("compress", *LIKE_NUMPY)
def _compress(call: Call) -> Value:
    x = call.array(0 if call.is_method else 1, "a")
    shape, axis = call.along(x.shape, 2)
    return call.result(x.dtype, shapes.with_size(shape, axis, None))


@rule("unique")
def _unique(call: Call) -> Value:
    if call.count > 1:
        raise Unsure
    x = call.array(0, "ar", "input")
    shape, axis = call.along(x.shape, 1)
    values, numbers = (
        call.result(x.dtype, shapes.with_size(shape, axis, None)),
        call.result(INTEGER, (None,)),
    )
    inverse = call.result(INTEGER, (None,) if call.has(None, "axis", "dim") else x.shape)
    extras = {"return_index": numbers, "return_inverse": inverse, "return_counts": numbers}
    wanted = [extra for name, extra in extras.items() if call.flag(None, name)]
    return Items((values, *wanted)) if wanted else values


@rule("bincount")
def _bincount(call: Call) -> Value:
    x = call.array().shape
    (size,) = shapes.with_rank(x, 1, "count")
    if weights := call.optional_array(1, "weights"):
        shapes.agree(weights.shape, (size,), Action("count {} with {}", x, weights.shape))
    # `minlength` is only a bound, unlike JAX's `length`.
    return call.result(ANY_DTYPE, (call.size(None, "length"),))


@rule("unique_all unique_counts unique_inverse")
def _unique_with(call: Call) -> Value:
    x, numbers = call.array(), call.result(INTEGER, (None,))
    parts = {"values": call.result(x.dtype, (None,)), "indices": numbers}
    parts |= {"inverse_indices": call.result(INTEGER, x.shape), "counts": numbers}
    some = {"unique_counts": ("values", "counts"), "unique_inverse": ("values", "inverse_indices")}
    fields = some.get(call.name, tuple(parts))
    return Items(tuple(parts[name] for name in fields), fields)


@rule("histogram", NUMPY, JAX)
def _histogram(call: Call) -> Value:
    bins = call.get(1, "bins")
    count = 10 if bins == NONE else bins.size if isinstance(bins, Integer) else None
    if isinstance(bins, ArrayValue | Items) and len(edges := call.as_array(bins).shape) == 1:
        count = algebra.subtract(shapes.elements(edges), 1)
    return Items(tuple(call.result(ANY_DTYPE, (size,)) for size in (count, algebra.add(count, 1))))


@rule("histogram2d", *LIKE_NUMPY)
def _histogram2d(call: Call) -> Value:
    bins = call.get(2, "bins")
    pair = bins.values if isinstance(bins, Items) and len(bins.values) == 2 else (bins, bins)
    counts = [10 if x == NONE else x.size if isinstance(x, Integer) else None for x in pair]
    edges = (call.result(ANY_DTYPE, (algebra.add(count, 1),)) for count in counts)
    return Items((call.result(ANY_DTYPE, tuple(counts)), *edges))


@rule("indices", NUMPY, JAX)
def _indices(call: Call) -> Value:
    if (axes := shapes.fixed(call.shape(0, "dimensions"))) is None or call.flag(2, "sparse"):
        raise Unsure
    return call.result(call.dtype(1, INTEGER), (len(axes), *axes))


@rule("ix_", *LIKE_NUMPY)
def _open_mesh(call: Call) -> Value:
    parts = []
    for place in range(call.count):
        x = call.array(place)
        size = shapes.elements(x.shape) if dtypes.within(x.dtype, INTEGER) else None  # or a mask
        parts.append(call.result(INTEGER, shapes.with_size((1,) * call.count, place, size)))
    return Items(tuple(parts))


@rule("tril_indices triu_indices", NUMPY, JAX, TORCH)
def _triangle_indices(call: Call) -> Value:
    rows = call.size(0, "n", "row")
    columns = call.size(1, "col") if call.is_torch else call.size(2, "m", default=rows)
    offset = call.size(2, "offset", default=0) if call.is_torch else call.size(1, "k", default=0)
    if call.name == "tril_indices":
        rows, columns, offset = columns, rows, algebra.subtract(0, offset)
    count = rearranging.upper_triangle(rows, columns, offset)
    if call.is_torch:
        return call.result(INTEGER, (2, count))
    return Items((call.result(INTEGER, (count,)),) * 2)


@rule("diag_indices", *LIKE_NUMPY)
def _diagonal_indices(call: Call) -> Value:
    return Many(call.result(INTEGER, (call.size(0, "n"),)), call.size(1, "ndim", default=2))


@rule("unravel_index")
def _unravel(call: Call) -> Value:
    axes = shapes.fixed(call.shape(1))
    return Many(call.result(INTEGER, call.array(0, "indices").shape), len(axes) if axes else None)


@rule("ravel_multi_index", *LIKE_NUMPY)
def _ravel(call: Call) -> Value:
    arrays, _ = call.arrays(call.raw(0, "multi_index"))
    return call.result(INTEGER, combining.broadcast_all(x.shape for x in arrays))


rule("nonzero", *LIKE_NUMPY)(nonzero_along_each)
rule("searchsorted")(lambda call: call.result(INTEGER, call.array(1, "v", "input", "x2").shape))
rule("digitize bucketize")(lambda call: call.result(INTEGER, call.array().shape))
rule("interp", *LIKE_NUMPY)(
    signature("x: *points, xp: n, fp: n -> *points", ANYTHING, options="left right period")
)
rule("histc", TORCH)(lambda call: call.result(ANY_DTYPE, (call.size(1, "bins", default=100),)))
