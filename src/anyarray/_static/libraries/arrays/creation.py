"""Calls that make an array, or convert one."""

from dataclasses import replace

from anyarray._contract import markers
from anyarray._static.libraries.call import Call, Operation, Unsure, named_dtype
from anyarray._static.libraries.registry import (
    JAX,
    LIKE_NUMPY,
    NUMPY,
    PORTABLE,
    TORCH,
    rule,
    rule_in,
)
from anyarray._static.libraries.signatures import ANYTHING, constant, same_shape, signature
from anyarray._static.rules import dtypes, rearranging, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE, DTypes
from anyarray._static.rules.shapes import ANY_SHAPE, Action, Shape
from anyarray._static.sizes import algebra
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Constant, Value
from anyarray._static.values.data import ArrayValue, DTypeValue, Integer, Items, Library, Number
from anyarray._static.values.objects import Reference

NAMESPACE = "anyarray.<namespace>"
"""The name under which the functions of `namespace(x)` are known."""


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
    ends = call.array(0, "start").shape, call.array(1, "stop", "end").shape
    count = call.size(2, "num", "steps", default=50)
    # An unknown end is nearly always a number.
    rest = [shape for shape in ends if shape and shape != ANY_SHAPE]
    return call.result(
        call.dtype(None, dtypes.FLOATING | dtypes.COMPLEX), (count, *(ANY_SHAPE if rest else ()))
    )


@rule("zeros_like ones_like empty_like full_like")
@rule("rand_like randn_like", TORCH)
def _like(call: Call) -> Value:
    position = 1 + (call.name == "full_like")
    x, has_shape = call.array(), call.get(None, "shape") != NONE
    if call.count > position + 1:
        raise Unsure
    return call.result(call.dtype(position, x.dtype), call.shape(None) if has_shape else x.shape)


@rule("asarray from_dlpack")
@rule("array asanyarray ascontiguousarray", *LIKE_NUMPY)
@rule("tensor as_tensor from_numpy", TORCH)
def _asarray(call: Call) -> Value:
    call.without("ndmin")
    source = call.get(0, "object", "data", "a", "obj")
    is_plain = named_dtype(call.get(1, "dtype")) or call.get(1, "dtype") == NONE
    if not (is_plain or call.is_torch or isinstance(source, ArrayValue)):
        raise Unsure  # With `dtype=object`, ragged lists are no error.
    # Between libraries, packed values are unpacked and JAX may narrow them.
    x = call.as_array(source)
    kept = dtypes.computed(x.dtype) if call.library is not JAX else _kinds(x.dtype)
    is_promoted = call.name == "ascontiguousarray" and not x.shape
    return call.result(call.dtype(1, kept), (1,) if is_promoted else x.shape)


def _kinds(dtype: DTypes) -> DTypes:
    families = dtypes.BOOL, dtypes.INTEGER, dtypes.FLOATING
    return next((family for family in families if dtypes.common(dtype, family) == dtype), ANY_DTYPE)


@rule_in("anyarray", "asarray")
def _convert(call: Call) -> Value:
    like = call.optional_array(None, "like")
    library = like.library if like else PORTABLE
    return ArrayValue(library, call.dtype(None, ANY_DTYPE), call.array().shape)


@rule_in("anyarray", "namespace")
@rule_in("array_api_compat", "array_namespace get_namespace")
@rule(".__array_namespace__")
def _namespace(call: Call) -> Value:
    x = call.optional_array(0)
    return Reference(
        {NUMPY: "numpy", JAX: "jax.numpy"}.get(x.library if x else PORTABLE, NAMESPACE)
    )


@rule("meshgrid")
def _meshgrid(call: Call) -> Value:
    call.without("sparse")
    operands = (
        call.get(0) if call.is_torch and call.count == 1 else Items(call.arguments.positional)
    )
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


@rule("vander")
def _vander(call: Call) -> Value:
    (rows,) = shapes.with_rank(x := call.array().shape, 1, Action("make powers of {}", x))
    return call.result(ANY_DTYPE, (rows, call.size(1, "N", default=rows)))


@rule("astype")
def _astype(call: Call) -> Value:
    return call.result(call.dtype(1, ANY_DTYPE), call.array().shape)


@rule(".to .type_as .type", TORCH)
def _to(call: Call) -> Value:
    x = call.array()
    dtype = x.dtype
    if call.name == "type" and call.count < 2:
        raise Unsure
    for target in call.get(1, "other", "tensor"), call.get(2):
        if found := (target.dtype if isinstance(target, ArrayValue) else named_dtype(target)):
            dtype = found
        elif not isinstance(target, Constant) or (call.name == "type" and target != NONE):
            dtype = ANY_DTYPE
    return call.result(call.dtype(None, dtype), x.shape)


@rule("dtype", *LIKE_NUMPY)
def _make_dtype(call: Call) -> Value:
    return DTypeValue(call.dtype(0, ANY_DTYPE))


@rule(".item")
def _item(call: Call) -> Value:
    x = call.array()
    if call.count == 1 and isinstance(size := shapes.elements(x.shape), int) and size != 1:
        raise ShapeConflict(f"cannot take the one element of {shapes.spell(x.shape)}", size)
    return Integer() if dtypes.common(x.dtype, dtypes.INTEGER) == x.dtype else Number(x.dtype)


def scalar_type(dtype: DTypes) -> Operation:
    """The rule of a call such as `np.float32(2)`."""
    return lambda call: call.result(
        dtype | _kinds(dtype) if call.library is JAX else dtype, call.array().shape
    )


def _cast(marker: type[markers.Marker]) -> Operation:
    return lambda call: call.result(dtypes.of(marker), call.array().shape)


def _window(call: Call) -> Value:
    return call.result(dtypes.FLOATING, (call.size(0, "M", "window_length"),))


def _moved_to(library: Library) -> Operation:
    return lambda call: replace(call.array(), library=library)


for _name, _marker in {
    ".bool": markers.Bool,
    ".int": markers.Int32,
    ".long": markers.Int64,
    ".half": markers.Float16,
    ".bfloat16": markers.BFloat16,
    ".float": markers.Float32,
    ".double": markers.Float64,
}.items():
    rule(_name, TORCH)(_cast(_marker))
rule("hanning hamming blackman bartlett kaiser", *LIKE_NUMPY)(_window)
rule("hann_window hamming_window blackman_window bartlett_window", TORCH)(_window)
rule("@value .get_value", JAX)(same_shape())  # of a parameter of Flax's
rule(".numpy", TORCH)(_moved_to(NUMPY))
rule("copy .to_device .block_until_ready")(same_shape())
rule("clone .contiguous detach .cpu .cuda .pin_memory .requires_grad_ @data @grad", TORCH)(
    same_shape()
)
rule(".zero_ .fill_ .normal_ .uniform_ .bernoulli_ .fill_diagonal_", TORCH)(same_shape())
rule_in("torch.nn torch.nn.parameter", "Parameter Buffer")(same_shape())
rule_in("jax", "device_put device_get block_until_ready")(lambda call: call.raw(0))
rule_in("jax.lax", "stop_gradient")(lambda call: call.raw(0))
rule("diag_embed", TORCH)(signature("input: *batch n -> *batch n n"))
rule("view_as_real", TORCH)(signature("input: *lead -> *lead 2", ANYTHING))
rule("view_as_complex", TORCH)(signature("input: *lead 2 -> *lead", ANYTHING))
rule("Size", TORCH)(lambda call: Items.of_shape(call.shape(0)))
rule("can_cast isdtype allclose array_equal iscomplexobj isscalar")(constant(Number(dtypes.BOOL)))
rule("result_type promote_types")(constant(DTypeValue(ANY_DTYPE)))
rule("finfo iinfo")(
    constant(
        Items(
            (Number(dtypes.of(markers.Real)),) * 5, ("eps", "max", "min", "tiny", "smallest_normal")
        )
    )
)
