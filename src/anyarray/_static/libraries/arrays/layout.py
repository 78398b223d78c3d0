"""Calls that read an array's shape, or move, add, drop or regroup its axes."""

from anyarray._contract import markers
from anyarray._static.libraries.call import Call, Unsure, integers, named_dtype, per_axis
from anyarray._static.libraries.registry import (
    JAX,
    LIKE_NUMPY,
    NUMPY,
    PORTABLE,
    TORCH,
    rule,
    rule_in,
)
from anyarray._static.rules import combining, dtypes, rearranging, shapes, windows
from anyarray._static.rules.shapes import Action, Entry, Run
from anyarray._static.sizes import algebra
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import DTypeValue, Integer, Items

rule("@shape shape")(lambda call: Items.of_shape(call.array().shape))
rule("@dtype")(lambda call: DTypeValue(call.array().dtype))
rule("@mT @mH matrix_transpose linalg.matrix_transpose adjoint")(
    lambda call: call.reshaped(lambda shape: rearranging.swap(shape, -2, -1))
)
rule("@T")(lambda call: call.reshaped(rearranging.reverse))
rule("@H", TORCH)(lambda call: call.reshaped(rearranging.reverse))
rule("ravel")(lambda call: call.reshaped(rearranging.flatten))
rule("flatten", NUMPY, JAX)(lambda call: call.reshaped(rearranging.flatten))


@rule("@ndim ndim")
@rule(".dim .ndimension", TORCH, PORTABLE)
def _rank(call: Call) -> Value:
    axes = shapes.fixed(call.array().shape)
    return Integer(None if axes is None else len(axes))


@rule("@size size", NUMPY, JAX)
@rule("numel .nelement", TORCH)
def _elements(call: Call) -> Value:
    return _size(call) if call.has(1, "axis") else Integer(shapes.elements(call.array().shape))


@rule(".size", TORCH)
def _size(call: Call) -> Value:
    shape = call.array().shape
    if not call.has(1, "dim", "axis"):
        return Items.of_shape(shape)
    return Integer(shapes.size_at(shape, call.axis(1)))


@rule("permute_dims permute")
@rule("transpose", NUMPY, JAX)
def _permute(call: Call) -> Value:
    if call.get(1, "axes", "dims") == NONE:
        return call.reshaped(rearranging.reverse)
    axes = integers(Items.of_shape(call.shape(1, "axes", "dims", spread=True)))
    return call.reshaped(lambda shape: rearranging.permute(shape, axes))


@rule("t", TORCH)
def _t(call: Call) -> Value:
    if shapes.least_rank(shape := call.array().shape) > 2:
        shapes.with_rank(shape, 2, "transpose with t()")
    return call.reshaped(rearranging.reverse)


@rule("swapaxes")
@rule("transpose swapdims", TORCH)
def _swap(call: Call) -> Value:
    numbered_from_0 = ("dim0", "axis0"), ("dim1", "axis1")
    first, second = numbered_from_0 if call.is_torch else (("axis1",), ("axis2",))
    axes = call.axis(1, *first), call.axis(2, *second)
    return call.reshaped(lambda shape: rearranging.swap(shape, *axes))


@rule("moveaxis movedim")
def _move(call: Call) -> Value:
    ends = integers(call.get(1, "source")), integers(call.get(2, "destination"))
    return call.reshaped(lambda shape: rearranging.move(shape, *ends))


@rule("reshape")
def _reshape(call: Call) -> Value:
    target = call.shape(1, "shape", "newshape", "size", spread=call.is_method)
    return call.reshaped(lambda shape: rearranging.reshape(shape, target))


@rule(".view", TORCH)
def _view(call: Call) -> Value:
    call.without("dtype")
    if named_dtype(call.get(1)):
        raise Unsure
    if call.get(1, "size") is None and len(call.arguments.positional) < 3:
        return call.result(dtypes.ANY_DTYPE, shapes.ANY_SHAPE)  # It may be a dtype.
    return _reshape(call)


@rule(".view_as .reshape_as", TORCH)
def _reshape_as(call: Call) -> Value:
    return call.reshaped(lambda shape: rearranging.reshape(shape, call.array(1).shape))


@rule("flatten", TORCH, PORTABLE)
def _flatten(call: Call) -> Value:
    ends = call.axis(1, "start_dim", default=0), call.axis(2, "end_dim", default=-1)
    return call.reshaped(lambda shape: rearranging.flatten(shape, *ends))


@rule("unflatten", TORCH)
def _unflatten(call: Call) -> Value:
    axis, pieces = call.axis(1), call.shape(2, "sizes")
    return call.reshaped(lambda shape: rearranging.unflatten(shape, axis, pieces))


@rule("squeeze")
def _squeeze(call: Call) -> Value:
    insists, axes = call.library in (NUMPY, JAX), call.axes(1)
    if call.library is PORTABLE:  # The standard's function insists, and PyTorch's method does not.
        insists = not call.is_method
    return call.reshaped(lambda shape: rearranging.squeeze(shape, axes, insist=insists))


@rule("expand_dims unsqueeze")
def _expand_dims(call: Call) -> Value:
    axes = call.axes(1) or [0]
    return call.reshaped(lambda shape: rearranging.expand_dims(shape, axes))


@rule("atleast_1d atleast_2d atleast_3d")
def _at_least(call: Call) -> Value:
    rank = int(call.name[-2])
    if call.count != 1 or (call.may_be_torch and not call.optional_array(0)):
        raise Unsure  # Several arrays give a tuple.
    if rank == 3:
        return call.reshaped(rearranging.with_depth)
    return call.reshaped(lambda shape: rearranging.with_least_rank(shape, rank))


@rule("rot90")
def _rotate(call: Call) -> Value:
    x, axes = call.array(0, "m", "input"), call.axes(2, "axes", "dims") or [0, 1]
    if len(axes) != 2:
        raise Unsure
    turned = rearranging.swap(x.shape, *axes)
    if (turns := data.as_int(call.get(1, "k"))) is None and call.get(1, "k") != NONE:
        return call.result(x.dtype, shapes.either(x.shape, turned))
    return call.result(x.dtype, turned if turns is None or turns % 2 else x.shape)


@rule("resize", NUMPY, JAX)
def _resize(call: Call) -> Value:
    if call.is_method:  # NumPy's works in place.
        raise Unsure
    return call.reshaped(lambda _: call.shape(1, "new_shape"))


@rule("broadcast_to")
@rule(".expand .expand_as", TORCH)
def _expand(call: Call) -> Value:
    x = call.array()
    is_like = call.name == "expand_as"
    target = call.array(1).shape if is_like else call.shape(1, spread=call.name == "expand")
    own = (*[None] * len(target), *shapes.trailing(x.shape))[::-1]
    kept: list[Entry] = []
    for back, size in enumerate(target[::-1]):
        is_placed = not any(isinstance(entry, Run) for entry in kept)
        kept.insert(0, (own[back] if is_placed else None) if size == -1 and call.is_torch else size)
    combining.stretch(x.shape, tuple(kept), Action("expand {} to {}", x.shape, target))
    return call.result(x.dtype, tuple(kept))


@rule("broadcast_arrays broadcast_tensors")
def _broadcast_arrays(call: Call) -> Value:
    arrays = [call.array(position) for position in range(call.count)]
    shape = combining.broadcast_all(x.shape for x in arrays)
    return Items(tuple(call.result(x.dtype, shape) for x in arrays))


@rule("broadcast_shapes")
def _broadcast_shapes(call: Call) -> Value:
    given = [call.shape(position) for position in range(call.count)]
    return Items.of_shape(combining.broadcast_all(given))


@rule("tile")
@rule(".repeat", TORCH)
def _tile(call: Call) -> Value:
    x, repeats = call.array(), call.shape(1, "reps", "dims", "repetitions", spread=True)
    if (
        call.name == "repeat"
        and shapes.fixed(repeats)
        and len(repeats) < shapes.least_rank(x.shape)
    ):
        action = Action("repeat {} by {}", x.shape, repeats)
        raise ShapeConflict(f"cannot {action}: each axis needs a count")
    return call.result(x.dtype, rearranging.tile(x.shape, repeats))


@rule("repeat", *LIKE_NUMPY)
@rule("repeat_interleave", TORCH)
def _repeat(call: Call) -> Value:
    x, counts = call.array(), call.get(1, "repeats")
    call.without("total_repeat_length")
    shape, axis = call.along(x.shape, 2)
    times = counts.size if isinstance(counts, Integer) else None
    size = algebra.rejoined(algebra.multiply(shapes.size_at(shape, axis), times))
    return call.result(x.dtype, shapes.with_size(shape, axis, size))


@rule("packbits unpackbits", NUMPY, JAX)
def _bits(call: Call) -> Value:
    shape, axis = call.along(call.array().shape, 1)
    size = shapes.size_at(shape, axis)
    if call.name == "packbits":
        size = algebra.ceil_divide(size, 8)
    else:
        size = None if call.has(2, "count") else algebra.multiply(size, 8)
    return call.result(dtypes.of(markers.UInt8), shapes.with_size(shape, axis, size))


@rule("pad", *LIKE_NUMPY)
def _pad(call: Call) -> Value:
    x, widths = call.array(), call.get(1, "pad_width")
    rows = [data.content_of(row) for row in (isinstance(widths, Items) and widths.each()) or []]
    if not any(isinstance(row, Items) or data.is_unknown(row) for row in rows):
        rows = [widths]
    if not isinstance(widths, Items | Integer) or not all(
        isinstance(row, Items | Integer) for row in rows
    ):
        return call.reshaped(shapes.rank_only)
    amounts = [algebra.total(per_axis(row, 2)) for row in rows]
    if len(amounts) > 1:
        shapes.with_rank(x.shape, len(amounts), f"pad {len(amounts)} axes")
    elif shapes.fixed(x.shape) is None:
        raise Unsure
    else:
        amounts *= len(x.shape)
    return call.result(x.dtype, windows.pad(x.shape, amounts))


@rule_in("torch.nn.functional", "pad")
def _torch_pad(call: Call) -> Value:
    if (ends := shapes.fixed(call.shape(1, "pad"))) is None:
        raise Unsure
    if len(ends) % 2:
        raise ShapeConflict(f"cannot pad by {shapes.spell(ends)}: each axis needs two amounts")
    amounts = [*map(algebra.add, ends[::2], ends[1::2])][::-1]
    return call.reshaped(lambda shape: windows.pad(shape, amounts))


@rule("diagonal linalg.diagonal")
def _diagonal(call: Call) -> Value:
    offset = call.size(1, "offset", default=0)
    first, second = (-2, -1) if call.name.startswith("linalg") else (0, 1)
    axes = (
        call.axis(2, "axis1", "dim1", default=first),
        call.axis(3, "axis2", "dim2", default=second),
    )
    return call.reshaped(lambda shape: rearranging.diagonal(shape, offset, *axes))


@rule(".unfold", TORCH)
def _unfold(call: Call) -> Value:
    x, axis = call.array(), call.axis(1, "dimension")
    window = windows.Window(call.size(2, "size"), call.size(3, "step"))
    count = window.positions(shapes.size_at(x.shape, axis), Action("unfold {}", x.shape))
    return call.result(x.dtype, (*shapes.with_size(x.shape, axis, count), window.kernel))


@rule("lib.stride_tricks.sliding_window_view", NUMPY)
def _sliding_windows(call: Call) -> Value:
    x, lengths = call.array(), shapes.fixed(call.shape(1, "window_shape"))
    if lengths is None:
        raise Unsure
    action, shape = Action("slide {} over {}", lengths, x.shape), x.shape
    if (axes := call.axes(2)) is None:
        shape, axes = shapes.with_rank(shape, len(lengths), action), [*range(len(lengths))]
    for axis, length in zip(axes, lengths, strict=False):
        count = windows.Window(length).positions(shapes.size_at(shape, axis), action)
        shape = shapes.with_size(shape, axis, count)
    return call.result(x.dtype, (*shape, *lengths))


@rule("lib.stride_tricks.as_strided", NUMPY)
@rule("as_strided", TORCH)
def _as_strided(call: Call) -> Value:
    return call.reshaped(lambda shape: call.shape(1) if call.has(1, "shape", "size") else shape)
