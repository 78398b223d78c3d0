"""Calls that make an array, or convert one."""

from anyarray._contract import markers
from anyarray._static.libraries.call import Call, Unsure
from anyarray._static.libraries.registry import (
    LIKE_NUMPY,
    NUMPY,
    TORCH,
    rule,
    rule_in,
)
from anyarray._static.libraries.signatures import same_shape, signature
from anyarray._static.rules import combining, dtypes, rearranging, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE, DTypes
from anyarray._static.rules.shapes import Action, Shape
from anyarray._static.sizes import algebra
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Constant, Value
from anyarray._static.values.data import Integer, Items


def default_float(call: Call) -> DTypes:
    """The dtype of `zeros(3)`, which in PyTorch and JAX is a setting."""
    return dtypes.of(markers.Float64) if call.library is NUMPY else dtypes.FLOATING


def new_shape(shape: Shape) -> Shape:
    """The shape of an array that is to be made."""
    if any(isinstance(size, int) and size < 0 for size in shape):
        raise ShapeConflict(f"cannot make an array of {shapes.spell(shape)}: a size is negative")
    return shape


@rule("zeros ones empty")
@rule("rand randn", TORCH)
def _blank(call: Call) -> Value:
    dtype = call.dtype(None if call.is_torch else 1, default_float(call))
    return call.result(dtype, new_shape(call.shape(0, spread=call.is_torch)))


@rule("full")
def _full(call: Call) -> Value:
    fill = data.as_dtype(call.get(1, "fill_value")) or ANY_DTYPE
    return call.result(call.dtype(2, fill), new_shape(call.shape(0)))


@rule(".new_zeros .new_ones .new_empty .new_full", TORCH)
def _new(call: Call) -> Value:
    shape = call.shape(1, spread=call.name != "new_full")
    return call.result(call.dtype(None, call.array().dtype), new_shape(shape))


@rule("eye")
@rule("identity tri", *LIKE_NUMPY)
def _eye(call: Call) -> Value:
    rows = call.size(0, "N", "n", "n_rows")
    if call.name == "identity":
        return call.result(call.dtype(1, default_float(call)), (rows, rows))
    columns = call.size(1, "M", "m", "n_cols", default=rows)
    return call.result(call.dtype(3, default_float(call)), (rows, columns))


@rule("arange")
def _arange(call: Call) -> Value:
    bounds = [call.raw(0, "start"), call.raw(1, "stop", "end"), call.raw(2, "step")]
    if bounds[1] == NONE:
        bounds[:2] = NONE, bounds[0]
    start, stop, step = (
        default if bound == NONE else data.as_size(bound)
        for bound, default in zip(bounds, (0, None, 1), strict=True)
    )
    is_whole = all(bound == NONE or isinstance(bound, Integer) for bound in bounds)
    count = algebra.ceil_divide(algebra.subtract(stop, start), step)
    if algebra.excess(step, 0) != 1:
        count = algebra.ceil_divide(algebra.subtract(start, stop), algebra.subtract(0, step))
    dtype = call.dtype(3, dtypes.INTEGER if is_whole else ANY_DTYPE)
    return call.result(dtype, (rearranging.at_least_zero(count),))


@rule("linspace logspace")
@rule("geomspace", *LIKE_NUMPY)
def _spaced(call: Call) -> Value:
    call.without("retstep", "axis")
    ends = call.get(0, "start"), call.get(1, "stop", "end")
    rest = combining.broadcast_all(call.as_array(end).shape for end in ends if end is not None)
    # An unknown end is nearly always a number, unless the other one is an array.
    if call.count > 4 or (rest and None in ends):
        raise Unsure
    count = call.size(2, "num", "steps", default=50)
    return call.result(call.dtype(None, dtypes.FLOATING | dtypes.COMPLEX), (count, *rest))


@rule("zeros_like ones_like empty_like full_like")
@rule("rand_like randn_like randint_like", TORCH)
def _like(call: Call) -> Value:
    if call.is_torch:
        return same_shape()(call)
    position = 1 + (call.name == "full_like")
    x, has_shape = call.array(), call.get(None, "shape") != NONE
    if call.count > position + 1:
        raise Unsure
    return call.result(call.dtype(position, x.dtype), call.shape(None) if has_shape else x.shape)


@rule("meshgrid")
def _meshgrid(call: Call) -> Value:
    call.without("sparse")
    is_listed = call.may_be_torch and call.count == 1 and not call.optional_array(0)
    operands = call.get(0) if is_listed else Items(call.arguments.positional)
    vectors, count = call.arrays(operands)
    if count != len(vectors) or not isinstance(operands, Items):
        raise Unsure
    sizes = [shapes.elements(vector.shape) for vector in vectors]
    if call.option(None, "indexing", default="ij" if call.is_torch else "xy") == "xy":
        sizes[:2] = sizes[:2][::-1]
    return Items(tuple(call.result(vector.dtype, tuple(sizes)) for vector in vectors))


@rule("diag")
def _diag(call: Call) -> Value:
    x, offset = call.array(0, "v", "input"), call.axis(1, "k", "diagonal", default=0)
    if shapes.fixed(x.shape) is None:
        raise Unsure
    if len(x.shape) == 1:
        side = algebra.add(shapes.size_at(x.shape, 0), abs(offset))
        return call.result(x.dtype, (side, side))
    matrix = shapes.with_rank(x.shape, 2, "take a diagonal")
    return call.result(x.dtype, rearranging.diagonal(matrix, offset, 0, 1))


@rule("diagflat")
def _diagflat(call: Call) -> Value:
    x, offset = call.array(0, "v", "input"), call.axis(1, "k", "offset", default=0)
    return call.result(x.dtype, (algebra.add(shapes.elements(x.shape), abs(offset)),) * 2)


@rule("frombuffer fromiter", NUMPY)
def _from_buffer(call: Call) -> Value:
    count = call.size(2, "count")
    is_whole = algebra.excess(count, 0) == -1
    return call.result(call.dtype(1, default_float(call)), (None if is_whole else count,))


@rule("memmap", NUMPY)
@rule_in("anyarray.native", "frombuffer memmap")
def _from_memory(call: Call) -> Value:
    """The third argument is the native functions' shape, and NumPy's mode."""
    position = 4 if isinstance(call.get(2), Constant) else 2
    shape = call.shape(position) if call.has(position, "shape") else (None,)
    known = (None if isinstance(size, int) and size < 0 else size for size in shape)
    return call.result(call.dtype(1, ANY_DTYPE), tuple(known))


@rule("vander")
def _vander(call: Call) -> Value:
    (rows,) = shapes.with_rank(x := call.array().shape, 1, Action("make powers of {}", x))
    return call.result(ANY_DTYPE, (rows, call.size(1, "N", default=rows)))


def _window(call: Call) -> Value:
    return call.result(dtypes.FLOATING, (call.size(0, "M", "window_length"),))


rule("hanning hamming blackman bartlett kaiser", *LIKE_NUMPY)(_window)
rule("hann_window hamming_window blackman_window bartlett_window kaiser_window", TORCH)(_window)
rule("diag_embed", TORCH)(signature("input: *batch n -> *batch n n"))
