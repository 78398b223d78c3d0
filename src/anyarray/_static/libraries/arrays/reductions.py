"""Reductions, and what runs along an axis and keeps it."""

from anyarray._contract import markers
from anyarray._static.libraries.arrays.arithmetic import elementwise
from anyarray._static.libraries.call import Call, Operation, Unsure
from anyarray._static.libraries.registry import LIKE_NUMPY, PORTABLE, TORCH, rule, rule_in
from anyarray._static.libraries.signatures import ANYTHING, INDICES
from anyarray._static.rules import dtypes, rearranging, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE, BOOL, INTEGER
from anyarray._static.rules.shapes import Action
from anyarray._static.sizes import algebra
from anyarray._static.sizes.facts import require_equal
from anyarray._static.values.base import Value
from anyarray._static.values.data import ArrayValue, Integer, Items

_WITH_INDICES = ("values", "indices")


def reduction(dtype: dtypes.Rule, axis: int = 1, keep: int | None = None) -> Operation:
    """A reduction whose `axis` has that position. PyTorch's `keepdim` comes next, or at `keep`."""

    def operation(call: Call) -> Value:
        position = (keep or axis + 1) if call.is_torch else keep
        if call.count > (position or axis) + 1:
            raise Unsure
        x, keeps = call.array(), call.flag(position, "keepdims", "keepdim")
        shape = rearranging.reduce(x.shape, call.axes(axis), keeps)
        return call.result(call.dtype(None, dtype(x.dtype)), shape)

    return operation


def along_axis(dtype: dtypes.Rule = dtypes.unchanged, axis: int = 1) -> Operation:
    """A function such as `softmax`, which takes an axis and keeps the shape."""

    def operation(call: Call) -> Value:
        x = call.array()
        if call.get(axis, "axis", "dim", "dims") is not None:
            shapes.locate_all(x.shape, call.axes(axis, "axis", "dim", "dims") or ())
        return call.result(call.dtype(None, dtype(x.dtype)), x.shape)

    return operation


def _or_flat(dtype: dtypes.Rule, *, flat_by_default: bool) -> Operation:
    """A function such as `cumsum`, which flattens its array when it has no axis."""

    def operation(call: Call) -> Value:
        x = call.array()
        is_written = "axis" in call.arguments.keywords or call.count > 1
        if call.has(1, "axis", "dim") or not (flat_by_default or is_written):
            return along_axis(dtype)(call)
        return call.result(call.dtype(2, dtype(x.dtype)), rearranging.flatten(x.shape))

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
    if call.axes(1) is None or not isinstance(values, ArrayValue):
        return values
    return Items((values, call.result(INTEGER, values.shape)), _WITH_INDICES)


@rule(".max .min", PORTABLE)
def _portable_extreme(call: Call) -> Value:
    """The library is unknown, but `dim` tells that it is PyTorch."""
    if call.count > 1:
        raise Unsure
    return (_torch_extreme if "dim" in call.arguments.keywords else reduction(dtypes.computed))(
        call
    )


@rule("average", *LIKE_NUMPY)
def _average(call: Call) -> Value:
    call.without("returned")
    return reduction(ANYTHING)(call)


@rule("quantile percentile nanquantile nanpercentile")
def _quantile(call: Call) -> Value:
    rest, levels = reduction(dtypes.inexact, 2)(call), call.array(1, "q").shape
    return call.result(ANY_DTYPE, (*levels, *call.as_array(rest).shape))


@rule("cumulative_sum cumulative_prod")
def _cumulative(call: Call) -> Value:
    x, axis = call.array(), call.axis(None, default=0)
    size = algebra.add(shapes.size_at(x.shape, axis), int(call.flag(None, "include_initial")))
    dtype = call.dtype(None, dtypes.accumulated(x.dtype))
    return call.result(dtype, shapes.with_size(x.shape or (1,), axis, size))


@rule("diff")
def _diff(call: Call) -> Value:
    x, axis = call.array(), call.axis(2, default=-1)
    size = algebra.subtract(shapes.size_at(x.shape, axis), call.size(1, "n", default=1))
    for position, name in (3, "prepend"), (4, "append"):
        if call.has(position, name):
            end = call.array(position, name).shape
            size = algebra.add(size, shapes.size_at(end, axis) if end else 1)
    return call.result(ANY_DTYPE, shapes.with_size(x.shape, axis, rearranging.at_least_zero(size)))


@rule("gradient", *LIKE_NUMPY)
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


@rule("sort", TORCH)
def _torch_sort(call: Call) -> Value:
    values = call.as_array(along_axis()(call))
    return Items((values, call.result(INTEGER, values.shape)), _WITH_INDICES)


@rule("topk", TORCH)
@rule_in("jax.lax", "top_k")
def _top(call: Call) -> Value:
    x, axis, count = call.array(), call.axis(2, default=-1), call.size(1, "k")
    rearranging.require_within(
        count, shapes.size_at(x.shape, axis), Action("take the top of {}", x.shape)
    )
    shape = shapes.with_size(x.shape, axis, count)
    return Items((call.result(x.dtype, shape), call.result(INTEGER, shape)), _WITH_INDICES)


@rule("std_mean var_mean aminmax", TORCH)
def _two_statistics(call: Call) -> Value:
    return Items((reduction(ANYTHING, keep=3)(call),) * 2)


def _unknown(call: Call) -> Value:
    raise Unsure


rule("nansum nanprod")(reduction(dtypes.accumulated))
rule("mean nanmean")(reduction(dtypes.inexact))
rule("median nanmedian", *LIKE_NUMPY)(reduction(dtypes.inexact))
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
rule("linalg.norm linalg.vector_norm", *LIKE_NUMPY)(reduction(dtypes.spread, 2, keep=3))
rule("cumsum cumprod nancumsum")(_or_flat(dtypes.accumulated, flat_by_default=True))
rule("sort", *LIKE_NUMPY)(_or_flat(dtypes.unchanged, flat_by_default=False))
rule("argsort")(_or_flat(INDICES, flat_by_default=False))
rule("partition", *LIKE_NUMPY)(along_axis(axis=2))
rule("argpartition", *LIKE_NUMPY)(along_axis(INDICES, axis=2))
rule(".sort .partition", *LIKE_NUMPY)(_unknown)  # NumPy's work in place.
rule("flip fliplr flipud")(along_axis())
rule("roll")(along_axis(axis=2))
rule("softmax log_softmax logcumsumexp", TORCH)(along_axis(dtypes.inexact))
rule_in("torch.nn.functional jax.nn scipy.special", "softmax log_softmax")(
    along_axis(dtypes.inexact)
)
