"""Calls that rearrange or join arrays."""

from collections.abc import Callable, Sequence
from functools import reduce

from anyarray.mypy._libraries.call import Call, Operation, Unsure, integers, sizes
from anyarray.mypy._rules import combining, dtypes, rearranging, shapes
from anyarray.mypy._rules.indexing import Index, Pick, Span, index
from anyarray.mypy._rules.shapes import Shape
from anyarray.mypy._values import (
    NONE,
    ArrayValue,
    Constant,
    DTypeValue,
    Holder,
    Integer,
    Items,
    Library,
    Slice,
    Value,
    as_element,
)


def _rearranges(rule: Callable[[Call, Shape], Shape]) -> Operation:
    """An operation that keeps the dtype, even where the shape cannot be told."""

    def operation(call: Call) -> Value:
        x = call.array()
        try:
            return call.result(x.dtype, rule(call, x.shape))
        except Unsure:
            return call.result(x.dtype, shapes.ANY_SHAPE)

    return operation


@_rearranges
def permute(call: Call, shape: Shape) -> Shape:
    axes = call.spread(1, "axes", "dims")
    return (
        rearranging.reverse(shape) if axes == NONE else rearranging.permute(shape, integers(axes))
    )


@_rearranges
def swap(call: Call, shape: Shape) -> Shape:
    # `axis1` is the first in NumPy and the second in PyTorch.
    first, second = ("axis1", "axis2") if "axis2" in call.keywords else ("axis0", "axis1")
    return rearranging.swap(shape, call.axis(1, "dim0", first), call.axis(2, "dim1", second))


@_rearranges
def matrix_transpose(call: Call, shape: Shape) -> Shape:
    return rearranging.swap(shape, -2, -1)


@_rearranges
def move(call: Call, shape: Shape) -> Shape:
    return rearranging.move(shape, call.axis(1, "source"), call.axis(2, "destination"))


@_rearranges
def reshape(call: Call, shape: Shape) -> Shape:
    if isinstance(call.get(2), Constant) and call.get(2) != NONE:  # np.reshape(x, 6, "F")
        return rearranging.reshape(shape, sizes(call.get(1)))
    return rearranging.reshape(shape, sizes(call.spread(1, "shape", "newshape", "size")))


def torch_view(call: Call) -> Value:
    """`view`, which takes sizes or a dtype."""
    target = call.spread(1, "size")
    if target is None or target == NONE or isinstance(target, DTypeValue):
        raise Unsure
    return reshape(call)


@_rearranges
def ravel(call: Call, shape: Shape) -> Shape:
    return rearranging.flatten(shape)


@_rearranges
def flatten(call: Call, shape: Shape) -> Shape:
    start, end = call.axis(1, "start_dim", default=0), call.axis(2, "end_dim", default=-1)
    return rearranging.flatten(shape, start, end)


@_rearranges
def squeeze(call: Call, shape: Shape) -> Shape:
    insist = call.library in (Library.NUMPY, Library.JAX)
    axes = call.spread(1, "axis", "dim")
    return rearranging.squeeze(shape, None if axes == NONE else integers(axes), insist=insist)


@_rearranges
def expand_dims(call: Call, shape: Shape) -> Shape:
    return rearranging.expand_dims(shape, call.axes(1) or [0])


def getitem(call: Call) -> Value:
    return as_element(_indexed(call))


@_rearranges
def _indexed(call: Call, shape: Shape) -> Shape:
    key = call.get(1)
    keys = key.each() if isinstance(key, Items) and not key.is_list else [key]
    if keys is None:
        raise Unsure
    return index(shape, [_index(item) for item in keys])


def _index(key: Value) -> Index:
    match key:
        case Integer(position):
            return Pick(position)
        case Slice(parts):
            return span(parts)
        case Constant(None):
            return None
        case Constant(value) if value is ...:
            return ...
    raise Unsure


def span(parts: Sequence[Value]) -> Span:
    return Span(
        *(() if p == NONE else (p.size if isinstance(p, Integer) else None,) for p in parts)
    )


def size(call: Call) -> Value:
    """PyTorch's `x.size()`."""
    shape = call.array().shape
    if call.get(1, "dim") == NONE:
        return Items.of_shape(shape)
    return Integer(shapes.size_at(shape, call.axis(1)))


def rank(call: Call) -> Value:
    shape = call.array().shape
    return Integer(None if shapes.fixed(shape) is None else len(shape))


def length(call: Call) -> Value:
    """`len(x)`, and of a shape."""
    match call.get(0):
        case ArrayValue(shape=shape) if shape:
            return Integer(shapes.size_at(shape, 0))
        case Items() as items if (each := items.each()) is not None:
            return Integer(len(each))
    return Integer()


def stack(call: Call) -> Value:
    axis = call.axis(1, default=0)
    if isinstance(many := call.get(0), Holder):
        x = call.as_array(many.item)
        shape = rearranging.expand_dims(x.shape, [axis], size=None)
        return call.result(call.dtype(None, x.dtype), shape)
    return _joined(call, lambda parts: combining.stack(parts, axis))


def concatenate(call: Call) -> Value:
    if call.keywords.get("axis") == NONE or call.positional[1:2] == (NONE,):
        raise Unsure  # This flattens first.
    axis = call.axis(1, default=0)
    # PyTorch lets an empty vector stand in for an array of any rank.
    return _joined(
        call, lambda parts: combining.concatenate([p for p in parts if p != (0,)] or parts, axis)
    )


def split(call: Call) -> Value:
    """`split` and `chunk`, whose pieces may differ in length."""
    x = call.array()
    place = shapes.locate(x.shape, call.axis(2, default=0))
    if place is None:
        return Holder(call.result(x.dtype, shapes.ANY_SHAPE))
    return Holder(call.result(x.dtype, (*x.shape[:place], None, *x.shape[place + 1 :])))


def unstack(call: Call) -> Value:
    x, axis = call.array(), call.axis(1, default=0)
    return Holder(call.result(x.dtype, rearranging.reduce(x.shape, [axis], keep=False)))


def _joined(call: Call, rule: Callable[[list[Shape]], Shape]) -> ArrayValue:
    listed = call.get(0)
    if not (isinstance(listed, Items) and (operands := listed.each())):
        raise Unsure
    arrays = [call.as_array(operand) for operand in operands]
    kinds = {x.dtype for x in arrays}
    # Packed arrays stay packed when they are all alike.
    dtype = reduce(lambda a, b: dtypes.promote(a, b, scalars=True), kinds)
    return call.result(call.dtype(None, dtype), rule([x.shape for x in arrays]))


def torch_linear(call: Call) -> Value:
    return call.result(dtypes.ANY_DTYPE, (*_without_last(call.array().shape), None))


def torch_attention(call: Call) -> Value:
    """Only the last two axes are followed, since heads may be grouped."""
    query, key, value = (call.array(place).shape for place in range(3))
    queries, keys, values = ((shapes.Run(), *shapes.trailing(x)[-2:]) for x in (query, key, value))
    scores = combining.matmul(queries, rearranging.swap(keys, -2, -1))
    width = shapes.size_at(combining.matmul(scores, values), -1)
    ranks = {len(x) if shapes.fixed(x) else None for x in (query, key, value)}
    batch = query[:-2] if ranks == {len(query)} and 1 not in query else shapes.ANY_SHAPE
    return call.result(dtypes.FLOATING, (*batch, shapes.size_at(queries, -2), width))


def torch_embedding(call: Call) -> Value:
    return call.result(dtypes.FLOATING, (*call.array().shape, None))


def _without_last(shape: Shape) -> Shape:
    return shape[:-1] if shapes.trailing(shape) else shapes.ANY_SHAPE
