"""PyTorch's functions of images, which have channels and then axes of space or time."""

import math
from collections.abc import Sequence

from anyarray._static.libraries.call import Call, Unsure, per_axis
from anyarray._static.libraries.frameworks.networks import F, each_rank, output
from anyarray._static.libraries.registry import rule_in
from anyarray._static.rules import rearranging, shapes, windows
from anyarray._static.rules.dtypes import INTEGER
from anyarray._static.rules.shapes import Action
from anyarray._static.rules.windows import Window
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.facts import require_equal, resolved
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Constant, Value
from anyarray._static.values.data import ArrayValue, Integer, Items, Number

_SPATIAL_AXES = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}


def _windows(
    kernel: Sequence[Size], stride: Value, padding: Value, dilation: Value
) -> list[Window]:
    rank = len(kernel)
    if padding == Constant("valid"):
        padding = NONE
    elif data.is_unknown(padding):  # It may be a string, so it is no size.
        padding = None
    both_ends = (algebra.multiply(2, size) for size in per_axis(padding, rank, 0))
    return [*map(Window, kernel, per_axis(stride, rank, 1), both_ends, per_axis(dilation, rank, 1))]


def _positions(
    sliding: list[Window], space: Sequence[Size], action: object, *, round_up: bool = False
) -> tuple[Size, ...]:
    pairs = zip(sliding, space, strict=True)
    return tuple(window.positions(size, action, round_up=round_up) for window, size in pairs)


@rule_in(f"{F} torch", each_rank("convNd conv_transposeNd"))
def _convolution(call: Call) -> Value:
    rank, x, weight = int(call.name[-2]), call.array().shape, call.array(1, "weight")
    action = Action("convolve {} with weights of {}", x, weight.shape)
    first, second, *kernel = shapes.with_rank(weight.shape, rank + 2, action)
    batch, channels, space = windows.image(x, rank, action)
    is_transposed, groups = "transpose" in call.name, call.size(6, "groups", default=1)
    padding, dilation = call.raw(4, "padding"), call.raw(7 if is_transposed else 5, "dilation")
    sliding = _windows(kernel, call.raw(3, "stride"), padding, dilation)
    rearranging.exact_quotient(first, groups, action)
    grouped = algebra.rejoined(algebra.multiply(second, groups))
    inputs, outputs = (first, grouped) if is_transposed else (grouped, first)
    require_equal(channels, inputs, action)
    if is_transposed:
        extras = per_axis(call.raw(5, "output_padding"), rank, 0)
        space = tuple(map(Window.spread, sliding, space, extras))
        if any(isinstance(size, int) and size < 0 for size in space):
            raise ShapeConflict(f"cannot {action}: the padding is longer than the result")
    elif padding != Constant("same"):
        space = _positions(sliding, space, action)
    if bias := call.optional_array(2, "bias"):
        shapes.agree(bias.shape, (outputs,), Action("add a bias of {}", bias.shape))
    return output(call, (*batch, outputs, *space), weight)


@rule_in(F, each_rank("max_poolNd avg_poolNd"))
def _pool(call: Call) -> Value:
    rank, x, is_max = int(call.name[-2]), call.array(), call.name.startswith("max")
    batch, channels, space = windows.image(x.shape, rank, action := Action("pool {}", x.shape))
    kernel, stride = call.raw(1, "kernel_size"), call.raw(2, "stride")
    sliding = _windows(
        per_axis(kernel, rank),
        kernel if stride == NONE else stride,
        call.raw(3, "padding"),
        call.raw(4, "dilation") if is_max else NONE,
    )
    space = _positions(sliding, space, action, round_up=call.flag(5 if is_max else 4, "ceil_mode"))
    pooled = call.result(x.dtype, (*batch, channels, *space))
    return _with_indices(call, pooled, 6) if is_max else pooled


@rule_in(F, each_rank("adaptive_max_poolNd adaptive_avg_poolNd"))
def _adaptive_pool(call: Call) -> Value:
    rank, x, wanted = int(call.name[-2]), call.array(), call.get(1, "output_size")
    action, space = Action("pool {}", x.shape), per_axis(wanted, rank)
    # Averaging down to one element is a mean, which takes any number of leading axes.
    may_be_mean = "avg" in call.name and rank > 1 and not any(map(_is_above_1, space))
    if not may_be_mean:
        windows.image(x.shape, rank, action)
    lead, before = shapes.split_last(x.shape, rank, action)
    if isinstance(wanted, Items) and len(wanted.values) == rank:
        options = zip(wanted.values, before, space, strict=True)
        space = tuple(old if option == NONE else new for option, old, new in options)
    return _with_indices(call, call.result(x.dtype, (*lead, *space)), 2)


def _is_above_1(size: Size) -> bool:
    return isinstance(size, int) and size > 1


def _with_indices(call: Call, pooled: ArrayValue, position: int) -> Value:
    indices = call.result(INTEGER, pooled.shape)
    return Items((pooled, indices)) if call.flag(position, "return_indices") else pooled


@rule_in(F, "interpolate upsample")
def _interpolate(call: Call) -> Value:
    x, size, factor = call.array(), call.get(1, "size"), call.get(2, "scale_factor")
    action, given = Action("interpolate {}", x.shape), factor if size == NONE else size
    each = given.each() if isinstance(given, Items) else None
    rank = _SPATIAL_AXES.get(str(data.as_key(call.get(3, "mode")))) or (each and len(each))
    if not rank and shapes.fixed(x.shape) is None:
        raise Unsure
    rank = rank or min(max(len(x.shape) - 2, 1), 3)
    batch, channels, *space = shapes.with_rank(x.shape, rank + 2, action)
    if each and len(each) != rank:
        raise ShapeConflict(f"cannot {action} along {len(each)} axes: it has {rank} of space")
    scaled = map(_scaled, space, each or [factor] * rank)
    return call.result(
        x.dtype, (batch, channels, *(scaled if size == NONE else per_axis(size, rank)))
    )


def _scaled(size: Size, factor: Value) -> Size:
    if not (isinstance(factor, Number) and factor.value is not None):
        return algebra.multiply(size, factor.size if isinstance(factor, Integer) else None)
    if isinstance(known := resolved(size), int):
        return math.floor(known * factor.value)
    above, below = factor.value.as_integer_ratio()
    return algebra.floor_divide(algebra.multiply(size, above), below) if below <= 64 else None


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


def _patches(call: Call, first: int, space: Sequence[Size], action: object) -> tuple[Size, Size]:
    """The area of a patch and the number of patches, by the options from position `first` on."""
    names = ("kernel_size", "dilation", "padding", "stride")
    size, dilation, padding, stride = (call.raw(*pair) for pair in enumerate(names, first))
    kernel = per_axis(size, 2)
    counts = _positions(_windows(kernel, stride, padding, dilation), space, action)
    return algebra.product(kernel), algebra.product(counts)


@rule_in(F, "unfold")
def _unfold(call: Call) -> Value:
    x = call.array()
    batch, channels, space = windows.image(x.shape, 2, action := Action("unfold {}", x.shape))
    area, count = _patches(call, 1, space, action)
    return call.result(x.dtype, (*batch, algebra.multiply(channels, area), count))


@rule_in(F, "fold")
def _fold(call: Call) -> Value:
    x, space = call.array(), per_axis(call.raw(1, "output_size"), 2)
    action = Action("fold {} into {}", x.shape, space)
    batch, rows, (columns,) = windows.image(x.shape, 1, action)
    area, count = _patches(call, 2, space, action)
    require_equal(columns, count, action)
    return call.result(x.dtype, (*batch, rearranging.exact_quotient(rows, area, action), *space))


@rule_in(F, "grid_sample")
def _grid_sample(call: Call) -> Value:
    x, grid = call.array(), call.array(1, "grid").shape
    if not (axes := shapes.fixed(grid) or shapes.fixed(x.shape)):
        raise Unsure
    action, rank = Action("sample {} at {}", x.shape, grid), min(max(len(axes), 4), 5)
    batch, channels, *_ = shapes.with_rank(x.shape, rank, action)
    grids, *space, coordinates = shapes.with_rank(grid, rank, action)
    require_equal(coordinates, rank - 2, action)
    return output(call, (require_equal(batch, grids, action), channels, *space))
