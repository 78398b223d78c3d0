"""Reductions, and what runs along an axis and keeps it."""

import contextlib

from anyarray._contract import markers
from anyarray._static.libraries.arrays.arithmetic import elementwise, of_ufuncs
from anyarray._static.libraries.call import Call, Operation, Unsure
from anyarray._static.libraries.registry import (
    JAX,
    LIKE_NUMPY,
    NUMPY,
    PORTABLE,
    TORCH,
    rule,
    rule_in,
)
from anyarray._static.libraries.signatures import ANYTHING, INDICES, constant
from anyarray._static.rules import dtypes, rearranging, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE, BOOL, INTEGER
from anyarray._static.rules.shapes import Action, Shape
from anyarray._static.sizes import algebra
from anyarray._static.sizes.facts import require_equal
from anyarray._static.values.base import Value
from anyarray._static.values.data import ArrayValue, Integer, Items


def reduction(dtype: dtypes.Rule, axis: int = 1, keep: int | None = None) -> Operation:
    """A reduction whose `axis` has that position. PyTorch's `keepdim` comes next, or at `keep`."""

    def operation(call: Call) -> Value:
        position = (keep or axis + 1) if call.is_torch else keep
        if call.count > (position or axis) + 1:
            raise Unsure
        call.without("return_sign", "returned")
        x, keeps = call.array(), call.flag(position, "keepdims", "keepdim")
        shape = rearranging.reduce(x.shape, call.axes(axis), keeps)
        result = call.dtype(None, dtype(x.dtype))
        if dtype is dtypes.spread:  # A norm is real, even if it is computed in complex numbers.
            result = dtypes.magnitude(result) | dtypes.spread(result)
        return call.result(result, shape)

    return operation


def along_axis(dtype: dtypes.Rule = dtypes.unchanged, axis: int = 1) -> Operation:
    """A function such as `softmax`, which takes an axis and keeps the shape."""

    def operation(call: Call) -> Value:
        x = call.array()
        # In PyTorch a dtype may follow the axis.
        may_cast = dtype is dtypes.inexact and len(call.arguments.positional) > axis + 1
        result = ANY_DTYPE if may_cast else call.dtype(None, dtype(x.dtype))
        return call.result(result, _checked_axes(call, x.shape, axis))

    return operation


def _checked_axes(call: Call, shape: Shape, position: int | None) -> Shape:
    """`shape`, which must have whatever axes the call is known to name."""
    with contextlib.suppress(Unsure):
        for axis in call.axes(position, "axis", "dim", "dims") or ():
            shapes.locate(shape, axis)
    return shape


def _or_flat(dtype: dtypes.Rule, *, flat_by_default: bool, axis: int = 1) -> Operation:
    """A function such as `cumsum`, which flattens its array when its axis is None."""

    def operation(call: Call) -> Value:
        x = call.array()
        may_flatten = flat_by_default or call.is_given(axis, "axis")
        is_flat = may_flatten and not call.has(axis, "axis", "dim")
        shape = rearranging.flatten(x.shape) if is_flat else _checked_axes(call, x.shape, axis)
        return call.result(call.dtype(2 if flat_by_default else None, dtype(x.dtype)), shape)

    return operation


@rule("sum prod")
def _total(call: Call) -> Value:
    sizes = call.get(0)
    is_plain = call.count == 1 and not call.arguments.keywords
    if (
        is_plain
        and isinstance(sizes, Items)
        and all(isinstance(x, Integer | shapes.Run) for x in sizes.values)
    ):
        axes = shapes.fixed(sizes.as_shape())  # as in `np.prod(x.shape)`
        fold = algebra.total if call.name == "sum" else algebra.product
        return Integer(None if axes is None else fold(axes))
    return reduction(dtypes.accumulated)(call)


@rule("max min median nanmedian", TORCH)
def _torch_extreme(call: Call) -> Value:
    """Of two tensors, of all elements, or along an axis with the indices."""
    if isinstance(call.get(1), ArrayValue):
        return elementwise(2)(call)
    call.without("other")
    values = reduction(dtypes.unchanged)(call)
    return values if call.axes(1) is None else _with_indices(call, values)


@rule(".max .min", PORTABLE)
def _portable_extreme(call: Call) -> Value:
    """Along an axis, PyTorch gives the indices too. Only it calls the axis `dim`."""
    if "dim" in call.arguments.keywords:
        return _torch_extreme(call)
    if call.has(1, "axis", "other"):
        raise Unsure
    return reduction(dtypes.computed)(call)


@rule("quantile percentile nanquantile nanpercentile")
def _quantile(call: Call) -> Value:
    rest, levels = reduction(ANYTHING, 2)(call), call.array(1, "q").shape
    return call.result(ANY_DTYPE, (*levels, *call.as_array(rest).shape))


@rule("cumulative_sum cumulative_prod")
def _cumulative(call: Call) -> Value:
    x, axis = call.array(), call.axis(None, default=0)
    if not x.shape:
        raise Unsure  # Some libraries make a vector of it.
    size = algebra.add(shapes.size_at(x.shape, axis), int(call.flag(None, "include_initial")))
    dtype = call.dtype(None, dtypes.accumulated(x.dtype))
    return call.result(dtype, shapes.with_size(x.shape, axis, size))


@rule("diff")
def _diff(call: Call) -> Value:
    x, axis = call.array(), call.axis(2, default=-1)
    size = algebra.subtract(shapes.size_at(x.shape, axis), call.size(1, "n", default=1))
    for position, name in (3, "prepend"), (4, "append"):
        if call.has(position, name):
            end = call.array(position, name).shape
            size = algebra.add(size, shapes.size_at(end, axis) if end else 1)
    return call.result(ANY_DTYPE, shapes.with_size(x.shape, axis, rearranging.at_least_zero(size)))


@rule("gradient", NUMPY, JAX)
def _gradient(call: Call) -> Value:
    x, axes = call.array(0, "f"), call.axes(None)
    if axes is None and shapes.fixed(x.shape) is None:
        raise Unsure
    shapes.locate_all(x.shape, axes or ())
    slope, count = call.result(dtypes.inexact(x.dtype), x.shape), len(axes or x.shape)
    return slope if count == 1 else Items((slope,) * count)


@rule("trapezoid trapz")
def _trapezoid(call: Call) -> Value:
    y, axis = call.array(0, "y").shape, call.axis(3, default=-1)
    if (x := call.optional_array(1, "x")) and len(x.shape) == 1:
        action = Action("integrate {} over {}", y, x.shape)
        require_equal(shapes.size_at(y, axis), shapes.size_at(x.shape, 0), action, learn=False)
    elif call.has(1, "x"):
        raise Unsure
    return call.result(ANY_DTYPE, rearranging.reduce(y, [axis], keep=False))


@rule("sort cummax cummin", TORCH)
def _torch_sort(call: Call) -> Value:
    return _with_indices(call, along_axis()(call))


@rule("mode kthvalue", TORCH)
def _one_of_each(call: Call) -> Value:
    position = 2 if call.name == "kthvalue" else 1
    axis, keep = call.axis(position, default=-1), call.flag(position + 1, "keepdim")
    return _with_indices(call, call.reshaped(lambda x: rearranging.reduce(x, [axis], keep)))


def _with_indices(call: Call, values: Value) -> Value:
    return Items((values, call.result(INTEGER, call.as_array(values).shape)), ("values", "indices"))


@rule(of_ufuncs("reduce"), *LIKE_NUMPY)
def _ufunc_reduce(call: Call) -> Value:
    if call.is_given(1, "axis"):
        return reduction(ANYTHING)(call)
    shape = rearranging.reduce(call.array().shape, [0], call.flag(None, "keepdims"))
    return call.result(ANY_DTYPE, shape)


@rule("lexsort", *LIKE_NUMPY)
def _lexsort(call: Call) -> Value:
    return call.result(INTEGER, shapes.with_size(call.array(0, "keys").shape, 0))


@rule_in("anyarray", "scan")
def _scan(call: Call) -> Value:
    x = call.array()
    if not isinstance(call.get(0), ArrayValue):
        raise Unsure
    return ArrayValue(x.library, dtypes.computed(x.dtype), _checked_axes(call, x.shape, None))


@rule("topk", TORCH)
@rule_in("jax.lax", "top_k")
def _top(call: Call) -> Value:
    x, axis, count = call.array(), call.axis(2, default=-1), call.size(1, "k")
    rearranging.require_within(
        count, shapes.size_at(x.shape, axis), Action("take the top of {}", x.shape)
    )
    return _with_indices(call, call.result(x.dtype, shapes.with_size(x.shape, axis, count)))


@rule("std_mean var_mean aminmax", TORCH)
def _two_statistics(call: Call) -> Value:
    return Items((reduction(ANYTHING, keep=3)(call),) * 2)


rule("nansum nanprod")(reduction(dtypes.accumulated))
rule("average", *LIKE_NUMPY)(reduction(ANYTHING))
rule("mean nanmean")(reduction(dtypes.inexact))
rule("median nanmedian", NUMPY, JAX)(reduction(dtypes.inexact))
rule("std var nanstd nanvar", *LIKE_NUMPY)(reduction(dtypes.spread))
rule("std var", TORCH)(reduction(dtypes.spread, keep=3))
rule("max min nanmax nanmin ptp", *LIKE_NUMPY)(reduction(dtypes.computed))
rule("amax amin")(reduction(dtypes.computed))
# PyTorch gives uint8 for uint8.
rule("any all")(reduction(lambda dtype: BOOL | dtypes.common(dtype, dtypes.of(markers.UInt8))))
rule("argmax argmin nanargmax nanargmin count_nonzero")(reduction(INDICES))
rule("logsumexp", TORCH)(reduction(dtypes.inexact))
rule_in("scipy.special jax.scipy.special jax.nn", "logsumexp")(reduction(dtypes.inexact))
rule("norm linalg.norm linalg.vector_norm", TORCH)(reduction(dtypes.spread, 2))
rule("linalg.norm linalg.vector_norm", NUMPY, PORTABLE)(reduction(dtypes.spread, 2, keep=3))
# Of integers, JAX gives integers for some orders.
rule("linalg.norm linalg.vector_norm", JAX)(
    reduction(lambda d: dtypes.spread(d) | dtypes.common(dtypes.accumulated(d), INTEGER), 2, keep=3)
)
rule("cumsum cumprod nancumsum nancumprod")(_or_flat(dtypes.accumulated, flat_by_default=True))
rule("sort", *LIKE_NUMPY)(_or_flat(dtypes.unchanged, flat_by_default=False))
rule("argsort")(_or_flat(INDICES, flat_by_default=False))
rule("partition", *LIKE_NUMPY)(_or_flat(dtypes.unchanged, flat_by_default=False, axis=2))
rule("argpartition", *LIKE_NUMPY)(_or_flat(INDICES, flat_by_default=False, axis=2))
rule(of_ufuncs("accumulate"), *LIKE_NUMPY)(along_axis(ANYTHING))
rule(".sort .partition", *LIKE_NUMPY)(constant(None))  # NumPy's work in place.
rule("flip fliplr flipud")(along_axis())
rule("roll")(along_axis(axis=2))
rule("softmax log_softmax logcumsumexp", TORCH)(along_axis(dtypes.inexact))
rule_in("torch.nn.functional jax.nn scipy.special", "softmax log_softmax")(
    along_axis(dtypes.inexact)
)
