"""Calls that join arrays, or cut one into several."""

from collections.abc import Callable, Sequence

from anyarray._static.libraries.arrays.arithmetic import promoted
from anyarray._static.libraries.call import Call, Unsure
from anyarray._static.libraries.registry import LIKE_NUMPY, TORCH, rule
from anyarray._static.rules import combining, dtypes, indexing, rearranging, shapes
from anyarray._static.rules.shapes import Action, Shape
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.facts import require_equal, resolved
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import ArrayValue, Integer, Items, Many

_OPERANDS = ("arrays", "tensors", "tup")


def _dtype(call: Call, arrays: Sequence[ArrayValue]) -> dtypes.DTypes:
    is_uniform = all(x.dtype == arrays[0].dtype for x in arrays)
    return call.dtype(None, arrays[0].dtype if is_uniform else promoted(arrays, arrays))


@rule("stack")
def _stack(call: Call) -> Value:
    arrays, count = call.arrays(call.raw(0, *_OPERANDS))
    shape = combining.stack([x.shape for x in arrays], call.axis(1, default=0), count)
    return call.result(_dtype(call, arrays), shape)


def _joined(
    call: Call, axis: int, prepare: Callable[[Shape], Shape] = lambda shape: shape
) -> Value:
    arrays, count = call.arrays(call.raw(0, *_OPERANDS))
    # PyTorch lets an empty vector join anything.
    parts = [prepare(x.shape) for x in arrays if not (call.is_torch and x.shape == (0,))] or [(0,)]
    shape = combining.concatenate(parts, axis)
    if count != len(arrays):
        shape = shapes.with_size(shape, axis, algebra.multiply(shapes.size_at(shape, axis), count))
    return call.result(_dtype(call, arrays), shape)


@rule("concat concatenate")
@rule("cat", TORCH)
def _concatenate(call: Call) -> Value:
    is_written = "axis" in call.arguments.keywords or call.count > 1
    if is_written and call.get(1, "axis") == NONE:
        return _joined(call, 0, rearranging.flatten)
    return _joined(call, call.axis(1, default=0))


def _padded(*forms: Callable[[Shape], Shape]) -> Callable[[Shape], Shape]:
    """How an array of rank 0, 1 and so on gets the axes that a join needs."""

    def prepare(shape: Shape) -> Shape:
        if shapes.least_rank(shape) >= len(forms):
            return shape
        return shapes.ANY_SHAPE if shapes.fixed(shape) is None else forms[len(shape)](shape)

    return prepare


rule("vstack row_stack")(
    lambda call: _joined(call, 0, _padded(lambda _: (1, 1), lambda s: (1, *s)))
)
rule("column_stack")(lambda call: _joined(call, 1, _padded(lambda _: (1, 1), lambda s: (*s, 1))))
rule("dstack")(
    lambda call: _joined(
        call, 2, _padded(lambda _: (1, 1, 1), lambda s: (1, *s, 1), lambda s: (*s, 1))
    )
)


@rule("hstack")
def _side_by_side(call: Call) -> Value:
    first = call.arrays(call.raw(0, *_OPERANDS))[0][0].shape
    if shapes.fixed(first) is None:
        raise Unsure
    return _joined(call, int(len(first) > 1), _padded(lambda _: (1,)))


@rule("block", *LIKE_NUMPY)
def _block(call: Call) -> Value:
    rows = [data.content_of(row) for row in data.listed(data.as_sequence(call.get(0))) or []]
    if not rows or not all(isinstance(row, Items) and row.values for row in rows):
        raise Unsure
    matrix = _padded(lambda _: (1, 1), lambda shape: (1, *shape))
    strips = [
        combining.concatenate([matrix(x.shape) for x in call.arrays(row)[0]], -1) for row in rows
    ]
    return call.result(dtypes.ANY_DTYPE, combining.concatenate(strips, -2))


@rule("append", *LIKE_NUMPY)
def _append(call: Call) -> Value:
    parts = [call.array(0, "arr").shape, call.array(1, "values").shape]
    if not call.has(2, "axis"):
        parts = [*map(rearranging.flatten, parts)]
    return call.result(dtypes.ANY_DTYPE, combining.concatenate(parts, call.axis(2, default=0)))


@rule("unstack")
@rule("unbind", TORCH)
def _unstack(call: Call) -> Value:
    x, axis = call.array(), call.axis(1, default=0)
    return Many(
        call.result(x.dtype, shapes.with_size(x.shape, axis)),
        shapes.size_at(x.shape, axis),
        are_pieces=True,
    )


def _pieces(call: Call, lengths: Sequence[Size]) -> Items:
    x, axis = call.array(), call.axis(2, default=0)
    return Items(
        tuple(call.result(x.dtype, shapes.with_size(x.shape, axis, n)) for n in lengths),
        are_pieces=True,
    )


def _even_pieces(call: Call, length: Size, count: Size) -> Value:
    return Many(_pieces(call, [length]).widened().item, count, are_pieces=True)


def _length(call: Call) -> Size:
    return shapes.size_at(call.array().shape, call.axis(2, default=0))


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
    is_known = isinstance(resolved(size), int)
    return _in_steps(
        call, (algebra.ceil_divide if is_known else algebra.floor_divide)(size, count), count
    )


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
    if isinstance(count, int) or isinstance(call.get(1, *names), Integer):
        return _in_steps(call, step, count if isinstance(count, int) else None)
    return _even_pieces(call, None, None)


@rule("split array_split", *LIKE_NUMPY)
@rule("tensor_split", TORCH)
def _split(call: Call) -> Value:
    size, cuts = _length(call), call.get(1, "indices_or_sections", "sections", "indices")
    if isinstance(cuts, Items) and (places := shapes.fixed(cuts.as_shape())) is not None:
        bounds = [(), *((place,) for place in places), ()]
        spans = map(indexing.Span, bounds[:-1], bounds[1:])
        return _pieces(call, [indexing.length(size, span) for span in spans])
    if not isinstance(cuts, Integer):
        return _even_pieces(call, None, None)
    if call.name != "split" and algebra.remainder(size, cuts.size) != 0:
        return _even_pieces(call, None, cuts.size)
    action = Action(f"split {{}} into {cuts.size}", call.array().shape)
    return _even_pieces(call, rearranging.exact_quotient(size, cuts.size, action), cuts.size)
