"""The functional forms of layers, in `torch.nn.functional`, `jax.nn` and `jax.lax`."""

import math

from anyarray._static.libraries.arrays.reductions import along_axis
from anyarray._static.libraries.call import Call, Unsure, per_axis
from anyarray._static.libraries.registry import TORCH, rule, rule_in
from anyarray._static.libraries.signatures import ANYTHING, first_argument, same_shape, signature
from anyarray._static.rules import combining, dtypes, rearranging, shapes, windows
from anyarray._static.rules.dtypes import FLOATING, INTEGER
from anyarray._static.rules.shapes import Action, Shape
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.conflicts import DTypeConflict, ShapeConflict
from anyarray._static.sizes.facts import require_equal, resolved
from anyarray._static.values.base import NONE, Constant, Value
from anyarray._static.values.data import ArrayValue, Integer, Items, Number

F = "torch.nn.functional"
_ACTIVATIONS = (
    "relu relu6 gelu silu swish elu selu celu leaky_relu softplus softsign soft_sign sigmoid tanh "
    "mish hardswish hardsigmoid hardtanh hard_tanh logsigmoid log_sigmoid threshold prelu"
)


def _each_rank(pattern: str) -> str:
    return " ".join(pattern.replace("N", rank) for rank in "123")


def _output(call: Call, shape: Shape) -> ArrayValue:
    """Under autocast, a layer's dtype is not its input's."""
    is_real = not dtypes.common(call.array().dtype, dtypes.COMPLEX)
    return call.result(FLOATING if is_real else FLOATING | dtypes.COMPLEX, shape)


def _require_channels(call: Call, size: Size, action: object, *positions: int) -> None:
    for position in positions:
        if vector := call.optional_array(position):
            require_equal(size, shapes.elements(vector.shape), action)


@rule_in(F, "linear")
def _linear(call: Call) -> Value:
    x, weight = call.array().shape, call.array(1, "weight").shape
    if len(weight) == 1:
        return _output(call, combining.matmul(x, weight))
    outputs, inputs = shapes.with_rank(weight, 2, "use a weight")
    action = Action(f"apply a layer of {inputs} inputs to {{}}", x)
    lead, (size,) = shapes.split_last(x, 1, action)
    require_equal(size, inputs, action)
    if bias := call.optional_array(2, "bias"):
        combining.stretch(bias.shape, (*lead, outputs), Action("add a bias of {}", bias.shape))
    return _output(call, (*lead, outputs))


@rule_in(F, "embedding")
def _embedding(call: Call) -> Value:
    indices, table = call.array(), call.array(1, "weight")
    if not dtypes.common(indices.dtype, INTEGER):
        raise DTypeConflict(f"cannot look up {indices}: it must hold integers")
    _, width = shapes.with_rank(table.shape, 2, "look up")
    return call.result(FLOATING, (*indices.shape, width))


def _windows(
    kernel: tuple[Size, ...], stride: Value, padding: Value, dilation: Value
) -> list[windows.Window]:
    rank = len(kernel)
    both_ends = [algebra.multiply(2, size) for size in per_axis(padding, rank, 0)]
    if padding == Constant("valid"):
        both_ends = [0] * rank
    strides = kernel if stride == NONE else per_axis(stride, rank)
    return [*map(windows.Window, kernel, strides, both_ends, per_axis(dilation, rank, 1))]


@rule_in(f"{F} torch", f"{_each_rank('convNd')} {_each_rank('conv_transposeNd')}")
def _convolution(call: Call) -> Value:
    rank, x, weight = int(call.name[-2]), call.array().shape, call.array(1, "weight").shape
    action = Action("convolve {} with weights of {}", x, weight)
    first, second, *kernel = shapes.with_rank(weight, rank + 2, action)
    batch, channels, space = windows.image(x, rank, action)
    is_transposed, groups = "transpose" in call.name, call.size(6, "groups", default=1)
    stride, padding = call.raw(3, "stride"), call.raw(4, "padding")
    dilation = call.raw(7 if is_transposed else 5, "dilation")
    sliding = _windows(tuple(kernel), Integer(1) if stride == NONE else stride, padding, dilation)
    grouped = algebra.rejoined(algebra.multiply(second, groups))
    inputs, outputs = (first, grouped) if is_transposed else (grouped, first)
    require_equal(channels, inputs, action)
    if is_transposed:
        extras = per_axis(call.raw(5, "output_padding"), rank, 0)
        space = tuple(map(windows.Window.spread, sliding, space, extras))
    elif padding != Constant("same"):
        space = tuple(one.positions(size, action) for one, size in zip(sliding, space, strict=True))
    _require_channels(call, outputs, "add a bias", 2)
    return _output(call, (*batch, outputs, *space))


@rule_in(F, f"{_each_rank('max_poolNd')} {_each_rank('avg_poolNd')}")
def _pool(call: Call) -> Value:
    rank, x, is_max = int(call.name[-2]), call.array(), call.name.startswith("max")
    action = Action("pool {}", x.shape)
    batch, channels, space = windows.image(x.shape, rank, action)
    kernel, dilation = per_axis(call.raw(1, "kernel_size"), rank), call.raw(4, "dilation")
    sliding = _windows(
        kernel, call.raw(2, "stride"), call.raw(3, "padding"), dilation if is_max else NONE
    )
    round_up = call.flag(5 if is_max else 4, "ceil_mode")
    counts = (
        one.positions(size, action, round_up=round_up)
        for one, size in zip(sliding, space, strict=True)
    )
    return _with_indices(
        call, call.result(x.dtype, (*batch, channels, *counts)), 6 if is_max else None
    )


@rule_in(F, f"{_each_rank('adaptive_max_poolNd')} {_each_rank('adaptive_avg_poolNd')}")
def _adaptive_pool(call: Call) -> Value:
    rank, x, wanted = int(call.name[-2]), call.array(), call.raw(1, "output_size")
    batch, channels, _ = windows.image(x.shape, rank, Action("pool {}", x.shape))
    return _with_indices(call, call.result(x.dtype, (*batch, channels, *per_axis(wanted, rank))), 2)


def _with_indices(call: Call, pooled: ArrayValue, position: int | None) -> Value:
    indices = call.result(INTEGER, pooled.shape)
    return Items((pooled, indices)) if call.flag(position, "return_indices") else pooled


@rule_in(F, "interpolate upsample")
def _interpolate(call: Call) -> Value:
    x, size = call.array(), call.get(1, "size")
    action = Action("interpolate {}", x.shape)
    mode = call.get(3, "mode")
    ranks = {"linear": 3, "bilinear": 4, "bicubic": 4, "trilinear": 5}
    rank = ranks.get(str(mode.value)) if isinstance(mode, Constant) else None
    if isinstance(size, Items) and size.each():
        rank = len(
            shapes.with_rank((None,) * (len(size.values) + 2), rank or len(size.values) + 2, action)
        )
    if rank is None and shapes.fixed(x.shape) is None:
        raise Unsure
    batch, channels, *space = shapes.with_rank(
        x.shape, rank or min(max(len(x.shape), 3), 5), action
    )
    if size != NONE:
        return call.result(x.dtype, (batch, channels, *per_axis(size, len(space))))
    factor = call.get(2, "scale_factor")
    factors = (isinstance(factor, Items) and factor.each()) or [factor] * len(space)
    if len(factors) != len(space):
        raise ShapeConflict(f"cannot {action} by {len(factors)} factors")
    return call.result(x.dtype, (batch, channels, *map(_scaled, space, factors)))


def _scaled(size: Size, factor: Value) -> Size:
    if not (isinstance(factor, Number) and factor.value is not None):
        return algebra.multiply(size, factor.size if isinstance(factor, Integer) else None)
    if isinstance(known := resolved(size), int):
        return math.floor(known * factor.value)
    above, below = factor.value.as_integer_ratio()
    return algebra.floor_divide(algebra.multiply(size, above), below) if below <= 64 else None


@rule_in(F, "batch_norm instance_norm")
def _batch_norm(call: Call) -> Value:
    x = call.array()
    shapes.split_last(x.shape, 2, action := Action("normalise the channels of {}", x.shape))
    _require_channels(call, shapes.size_at(x.shape, 1), action, 1, 2, 3, 4)
    return x


@rule_in(F, "group_norm")
def _group_norm(call: Call) -> Value:
    x = call.array()
    action, channels = Action("normalise the channels of {}", x.shape), shapes.size_at(x.shape, 1)
    _require_channels(call, channels, action, 2, 3)
    rearranging.exact_quotient(channels, call.size(1, "num_groups"), action)
    return x


@rule_in(F, "layer_norm rms_norm")
def _layer_norm(call: Call) -> Value:
    x, wanted = call.array().shape, call.shape(1, "normalized_shape")
    if axes := shapes.fixed(wanted):
        action = Action("normalise {} over {}", x, wanted)
        lead, last = shapes.split_last(x, len(axes), action)
        x = (*lead, *shapes.agree(last, wanted, action))
    if weight := call.optional_array(2, "weight"):
        shapes.agree(weight.shape, wanted, Action("scale {} by {}", wanted, weight.shape))
    return _output(call, x)


@rule_in(F, "scaled_dot_product_attention")
def _attention(call: Call) -> Value:
    q, k, v = (
        call.array(place, name).shape for place, name in enumerate(("query", "key", "value"))
    )
    action = Action("attend from {} to {} and {}", q, k, v)
    (q_lead, (queries, width)), (k_lead, (keys, k_width)), (v_lead, (values, out)) = (
        shapes.split_last(shape, 2, action) for shape in (q, k, v)
    )
    require_equal(width, k_width, action)
    require_equal(keys, values, action)
    shared = combining.broadcast(k_lead, v_lead, action)
    if call.get(None, "enable_gqa") not in (NONE, Constant(False)):
        shared = shapes.with_size(shared or (1,), -1, 1)
    lead = combining.broadcast(q_lead, shared, action)
    if mask := call.optional_array(3, "attn_mask"):
        scores = (*lead, queries, keys)
        combining.stretch(mask.shape, scores, Action("mask {} with {}", scores, mask.shape))
    return call.result(FLOATING, (*lead, queries, out))


@rule_in(f"{F} jax.nn", "one_hot")
def _one_hot(call: Call) -> Value:
    call.without("axis")
    classes = call.size(1, "num_classes")
    dtype = INTEGER if call.is_torch else call.dtype(None, FLOATING)
    return call.result(dtype, (*call.array().shape, None if classes == -1 else classes))


@rule_in(f"{F} jax.nn", "glu")
def _glu(call: Call) -> Value:
    x, axis = call.array().shape, call.axis(1, default=-1)
    half = rearranging.exact_quotient(shapes.size_at(x, axis), 2, Action("halve {}", x))
    return _output(call, shapes.with_size(x, axis, half))


@rule_in(f"{F} torch", "pixel_shuffle pixel_unshuffle")
def _pixel_shuffle(call: Call) -> Value:
    x, factor = call.array(), call.size(1, "upscale_factor", "downscale_factor")
    action, area = Action("shuffle the pixels of {}", x.shape), algebra.power(factor, 2)
    lead, (channels, *space) = shapes.split_last(x.shape, 3, action)
    if call.name == "pixel_shuffle":
        channels = rearranging.exact_quotient(channels, area, action)
        space = [algebra.multiply(size, factor) for size in space]
    else:
        channels = algebra.multiply(channels, area)
        space = [rearranging.exact_quotient(size, factor, action) for size in space]
    return call.result(x.dtype, (*lead, channels, *space))


@rule_in(F, "unfold")
def _unfold(call: Call) -> Value:
    x, kernel = call.array(), per_axis(call.raw(1, "kernel_size"), 2)
    batch, channels, space = windows.image(x.shape, 2, action := Action("unfold {}", x.shape))
    stride = Items.of_shape(per_axis(call.raw(4, "stride"), 2, 1))
    sliding = _windows(kernel, stride, call.raw(3, "padding"), call.raw(2, "dilation"))
    counts = [one.positions(size, action) for one, size in zip(sliding, space, strict=True)]
    return call.result(
        x.dtype, (*batch, algebra.product([channels, *kernel]), algebra.product(counts))
    )


@rule_in(f"{F} torch", "cosine_similarity")
def _cosine_similarity(call: Call) -> Value:
    common = combining.broadcast(call.array(0).shape, call.array(1).shape)
    return call.result(FLOATING, shapes.with_size(common, call.axis(2, default=1)))


rule_in(f"{F} jax.nn flax.nnx", _ACTIVATIONS)(same_shape(dtypes.rounded))
rule("relu sigmoid", TORCH)(same_shape(dtypes.inexact))
rule_in(F, f"dropout alpha_dropout {_each_rank('dropoutNd')} local_response_norm gumbel_softmax")(
    same_shape()
)
rule_in(F, "normalize")(along_axis(axis=2))
rule_in("flax.nnx", "softmax log_softmax")(along_axis(dtypes.inexact))
rule_in("jax.nn", "standardize")(along_axis(dtypes.inexact))
rule_in(
    "torch.nn.init",
    "uniform_ normal_ trunc_normal_ constant_ ones_ zeros_ eye_ orthogonal_ "
    "xavier_uniform_ xavier_normal_ kaiming_uniform_ kaiming_normal_",
)(first_argument)
rule_in(F, "bilinear")(
    signature(
        "input1: *batch m, input2: *batch n, weight: out m n, bias: out -> *batch out", ANYTHING
    )
)
rule_in(F, "grid_sample")(
    signature(
        "input: batch channels ..., grid: batch *space _ -> batch channels *space",
        options="mode padding_mode align_corners",
    )
)
rule_in("jax.nn", "dot_product_attention")(
    signature(
        "query: *batch t heads width, key: *batch s groups width, value: *batch s groups width "
        "-> *batch t heads width",
        options="bias mask scale is_causal implementation",
    )
)
