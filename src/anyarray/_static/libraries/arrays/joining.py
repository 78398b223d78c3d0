"""Calls that join arrays, or cut one into several."""

from collections.abc import Callable, Sequence

from anyarray._static.libraries.arrays.arithmetic import promoted
from anyarray._static.libraries.call import Call, Unsure
from anyarray._static.libraries.registry import JAX, LIKE_NUMPY, NUMPY, TORCH, rule, rule_in
from anyarray._static.rules import combining, dtypes, indexing, rearranging, shapes
from anyarray._static.rules.shapes import Action, Shape
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Kind, Size
from anyarray._static.sizes.facts import require_equal, resolved
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import ArrayValue, Integer, Items, Many, Number

_OPERANDS = ("arrays", "tensors", "tup")


def _dtype(call: Call, arrays: Sequence[ArrayValue]) -> dtypes.DTypes:
    is_uniform = all(x.dtype == arrays[0].dtype for x in arrays)
    if call.count > (2 if call.name in ("stack", "concat", "concatenate", "cat") else 1):
        return dtypes.ANY_DTYPE  # JAX takes one by position.
    return call.dtype(None, arrays[0].dtype if is_uniform else promoted(arrays, arrays))


@rule("stack")
def _stack(call: Call) -> Value:
    arrays, count = call.arrays(call.raw(0, *_OPERANDS))
    shape = combining.stack([x.shape for x in arrays], call.axis(1, default=0), count)
    return call.result(_dtype(call, arrays), shape)


def _may_be_empty_vector(shape: Shape) -> bool:
    match shapes.fixed(shape):
        case (int(size),):
            return size == 0
        case (size,):
            return all(symbol.kind is not Kind.NAME for symbol in algebra.symbols_in(size))
    return False


def _joined(
    call: Call, axis: int, prepare: Callable[[Shape], Shape] = lambda shape: shape
) -> Value:
    arrays, count = call.arrays(call.raw(0, *_OPERANDS))
    parts = [prepare(x.shape) for x in arrays]
    if call.is_torch and any(map(_may_be_empty_vector, parts)):
        # PyTorch lets an empty vector join anything.
        if any(shapes.least_rank(shape) > 1 for shape in parts):
            parts = [shape for shape in parts if not _may_be_empty_vector(shape)]
        elif None in map(shapes.fixed, parts):
            raise Unsure
    shape = combining.concatenate(parts, axis)
    if count != len(arrays):
        shape = shapes.with_size(shape, axis, algebra.multiply(shapes.size_at(shape, axis), count))
    return call.result(_dtype(call, arrays), shape)


@rule("concat concatenate")
@rule("cat", TORCH)
def _concatenate(call: Call) -> Value:
    if call.is_given(1, "axis") and call.get(1, "axis") == NONE:
        return _joined(call, 0, rearranging.flatten)
    return _joined(call, call.axis(1, default=0))


def _as_matrix(shape: Shape) -> Shape:
    return rearranging.with_least_rank(shape, 2)


rule("vstack row_stack")(lambda call: _joined(call, 0, _as_matrix))
rule("column_stack")(lambda call: _joined(call, 1, rearranging.as_columns))
rule("dstack")(lambda call: _joined(call, 2, rearranging.with_depth))


@rule("hstack")
def _side_by_side(call: Call) -> Value:
    first = call.arrays(call.raw(0, *_OPERANDS))[0][0].shape
    if shapes.fixed(first) is None:
        raise Unsure
    return _joined(call, int(len(first) > 1), lambda shape: rearranging.with_least_rank(shape, 1))


@rule("block", *LIKE_NUMPY)
def _block(call: Call) -> Value:
    rows = [data.content_of(row) for row in data.listed(data.as_sequence(call.get(0))) or []]
    cells = [cell for row in rows for cell in (row.values if isinstance(row, Items) else [None])]
    if not cells or not all(isinstance(cell, ArrayValue | Integer | Number) for cell in cells):
        raise Unsure  # Deeper lists join along more axes.
    blocks = [[x.shape for x in call.arrays(row)[0]] for row in rows]
    rank = max(2, *(shapes.least_rank(shape) for row in blocks for shape in row))
    padded = [[rearranging.with_least_rank(shape, rank) for shape in row] for row in blocks]
    strips = [combining.concatenate(row, -1) for row in padded]
    return call.result(dtypes.ANY_DTYPE, combining.concatenate(strips, -2))


@rule("append", *LIKE_NUMPY)
def _append(call: Call) -> Value:
    parts = [call.array(0, "arr").shape, call.array(1, "values").shape]
    if not call.has(2, "axis"):
        parts = [*map(rearranging.flatten, parts)]
    return call.result(dtypes.ANY_DTYPE, combining.concatenate(parts, call.axis(2, default=0)))


@rule("block_diag", TORCH)
@rule_in("scipy.linalg jax.scipy.linalg", "block_diag")
def _block_diagonal(call: Call) -> Value:
    blocks = [shapes.fixed(_as_matrix(call.array(place).shape)) for place in range(call.count)]
    matrices = [block for block in blocks if block and len(block) == 2]
    if not blocks or len(matrices) < len(blocks):
        raise Unsure
    return call.result(dtypes.ANY_DTYPE, tuple(map(algebra.total, zip(*matrices, strict=True))))


@rule("cartesian_prod", TORCH)
def _cartesian_product(call: Call) -> Value:
    count = algebra.product(shapes.elements(call.array(place).shape) for place in range(call.count))
    return call.result(call.array().dtype, (count, call.count) if call.count > 1 else (count,))


@rule("delete insert", *LIKE_NUMPY)
def _edit(call: Call) -> Value:
    x, where = call.array(0, "arr"), call.get(1, "obj")
    shape, axis = call.along(x.shape, 2 if call.name == "delete" else 3)
    change: Size = None
    if isinstance(where, Integer) and call.name == "delete":
        change = -1
    elif isinstance(where, Integer):
        values = shapes.fixed(call.array(2, "values").shape)
        # With the array's full rank, the values' first axis counts the new elements.
        if values is not None and (not values or len(values) < shapes.least_rank(shape)):
            change = 1
    size = algebra.add(shapes.size_at(shape, axis), change)
    return call.result(x.dtype, shapes.with_size(shape, axis, size))


@rule("unstack")
@rule("unbind", TORCH)
def _unstack(call: Call) -> Value:
    x, axis = call.array(), call.axis(1, default=0)
    return Many(
        call.result(x.dtype, shapes.with_size(x.shape, axis)),
        shapes.size_at(x.shape, axis),
        are_pieces=True,
    )


def _axis(call: Call) -> int:
    if call.name == "hsplit":
        shape = call.array().shape
        if shapes.fixed(shape) is None and shapes.least_rank(shape) < 2:
            raise Unsure
        return int(len(shape) > 1)
    return call.axis(2, default=2 if call.name == "dsplit" else 0)


def _pieces(call: Call, lengths: Sequence[Size]) -> Items:
    x, axis = call.array(), _axis(call)
    pieces = (call.result(x.dtype, shapes.with_size(x.shape, axis, size)) for size in lengths)
    return Items(tuple(pieces), are_pieces=True)


def _even_pieces(call: Call, length: Size, count: Size) -> Value:
    return Many(_pieces(call, [length]).widened().item, count, are_pieces=True)


def _length(call: Call) -> Size:
    return shapes.size_at(call.array().shape, _axis(call))


def _in_steps(call: Call, step: Size, count: Size) -> Value:
    """PyTorch's pieces, of which the last may be shorter. A symbolic size divides evenly."""
    size, each = resolved(_length(call)), resolved(step)
    if isinstance(size, int) and isinstance(each, int) and each > 0:
        whole, rest = divmod(size, each)
        if rest:
            return _pieces(call, [step] * whole + [rest]) if whole < data.LONGEST else None
        count = max(whole, 1)
    return _even_pieces(call, step if size != 0 else 0, count)


@rule("chunk", TORCH)
def _chunk(call: Call) -> Value:
    size, count = _length(call), call.size(1, "chunks")
    if size is None:  # A short axis gives fewer pieces.
        return _even_pieces(call, None, None)
    divide = algebra.ceil_divide if isinstance(resolved(size), int) else algebra.floor_divide
    return _in_steps(call, divide(size, count), count)


@rule("split split_with_sizes", TORCH)
def _torch_split(call: Call) -> Value:
    names = ("split_size_or_sections", "split_size", "split_sizes")
    if isinstance(call.get(1, *names), Items):
        if (lengths := shapes.fixed(call.shape(1, *names))) is None:
            raise Unsure
        action = Action("split {} into {}", call.array().shape, lengths)
        require_equal(algebra.total(lengths), _length(call), action)
        return _pieces(call, lengths)
    step = call.size(1, *names)
    count = algebra.floor_divide(resolved(_length(call)), resolved(step))
    if isinstance(count, int):
        return _in_steps(call, step, count)
    is_even = algebra.remainder(resolved(_length(call)), resolved(step)) == 0
    return _even_pieces(call, step if is_even else None, count if is_even else None)


@rule("split array_split", NUMPY, JAX)
@rule("hsplit vsplit dsplit")
@rule("tensor_split", TORCH)
def _split(call: Call) -> Value:
    size, cuts = _length(call), call.get(1, "indices_or_sections", "sections", "indices")
    if isinstance(cuts, Items) and (places := shapes.fixed(cuts.as_shape())) is not None:
        bounds = [(), *((place,) for place in places), ()]
        spans = map(indexing.Span, bounds[:-1], bounds[1:])
        return _pieces(call, [indexing.length(size, span) for span in spans])
    if not isinstance(cuts, Integer):
        return _even_pieces(call, None, None)
    if call.name in ("array_split", "tensor_split") and algebra.remainder(size, cuts.size) != 0:
        return _even_pieces(call, None, cuts.size)
    action = Action(f"split {{}} into {cuts.size}", call.array().shape)
    return _even_pieces(call, rearranging.exact_quotient(size, cuts.size, action), cuts.size)
