"""Calls that compute: elementwise functions, products and reductions."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias

from anyarray.mypy._libraries.call import Call, Operation, Unsure
from anyarray.mypy._rules import combining, dtypes, einsum, rearranging, shapes
from anyarray.mypy._rules.dtypes import ANY_DTYPE, DTypes
from anyarray.mypy._values import NONE, ArrayValue, Constant, Items, Library, Value

DTypeRule: TypeAlias = Callable[[DTypes], DTypes]


def always(dtype: DTypes) -> DTypeRule:
    return lambda _: dtype


def unchanged(dtype: DTypes) -> DTypes:
    return dtype


def same_shape(rule: DTypeRule) -> Operation:
    """A function of one array, whose other arguments are options."""

    def operation(call: Call) -> Value:
        x = call.array()
        return call.result(call.dtype(None, rule(x.dtype)), x.shape)

    return operation


def elementwise(operands: int, rule: DTypeRule) -> Operation:
    """A ufunc: `rule` gives its dtype from the operands' promoted one."""

    def operation(call: Call) -> Value:
        if len(call.positional) != operands or {"where", "rounding_mode"} & set(call.keywords):
            raise Unsure
        return _broadcast(call, [call.get(place) for place in range(operands)], rule)

    return operation


def builtin_abs(call: Call) -> Value:
    if not isinstance(x := call.get(0), ArrayValue):
        raise Unsure
    return elementwise(1, dtypes.magnitude)(Call(x.library, (x,)))


def write(call: Call) -> None:
    """`part[...] = value`."""
    combining.assign(call.array(0).shape, call.array(1).shape)


def update(call: Call) -> None:
    """`x += y`, given `x` and `x + y`."""
    combining.update(call.array(0).shape, call.array(1).shape)


def clip(call: Call) -> Value:
    bounds = call.get(1, "min", "a_min"), call.get(2, "max", "a_max")
    return _broadcast(call, [call.get(0), *(bound for bound in bounds if bound != NONE)], unchanged)


def where(call: Call) -> Value:
    if len(call.positional) != 3:
        raise Unsure
    choice = _broadcast(call, [call.get(1), call.get(2)], unchanged)
    return call.result(choice.dtype, combining.broadcast(call.array().shape, choice.shape))


def masked_fill(call: Call) -> Value:
    x, mask = call.array(), call.as_array(call.get(1, "mask"))
    return call.result(x.dtype, combining.broadcast(x.shape, mask.shape))


def triangle(call: Call) -> Value:
    """`tril` and `triu`, which make a matrix of a vector."""
    x = call.array()
    return call.result(x.dtype, x.shape if len(shapes.trailing(x.shape)) > 1 else shapes.ANY_SHAPE)


def matmul(call: Call) -> Value:
    if {"axes", "axis"} & set(call.keywords):
        raise Unsure
    a, b = call.array(0), call.array(1)
    dtype = call.dtype(None, dtypes.promote(a.dtype, b.dtype))
    return call.result(dtype, combining.matmul(a.shape, b.shape))


def contract(call: Call) -> Value:
    """`einsum` with a literal string."""
    match call.positional:
        case Constant(str(equation)), Items() as listed if call.library is Library.TORCH:
            operands = listed.each()
        case Constant(str(equation)), *rest:
            operands = Items(tuple(rest)).each()
        case _:
            raise Unsure
    if not operands:
        raise Unsure
    arrays = [call.as_array(operand) for operand in operands]
    dtype = dtypes.accumulated(_promoted(operands, arrays))
    if "preferred_element_type" in call.keywords or dtype == dtypes.INTEGER:
        dtype = ANY_DTYPE
    return call.result(call.dtype(None, dtype), einsum.einsum(equation, [x.shape for x in arrays]))


def along_axis(rule: DTypeRule) -> Operation:
    """`softmax` and its kin, which keep the shape."""

    def operation(call: Call) -> Value:
        x = call.array()
        if call.get(1, "axis", "dim") is not None:
            shapes.locate_all(x.shape, call.axes(1) or ())
        return call.result(call.dtype(2, rule(x.dtype)), x.shape)

    return operation


def cumulative(call: Call) -> Value:
    if call.get(1, "axis", "dim") is None:
        raise Unsure
    x = call.array()
    if call.axes(1) is None:
        return call.result(call.dtype(2, dtypes.accumulated(x.dtype)), rearranging.flatten(x.shape))
    return along_axis(dtypes.accumulated)(call)


def reduction(rule: DTypeRule, *, torch_keeps_third: bool = True) -> Operation:
    """`sum` and its kin. After the axis, only PyTorch's `keepdim` is read by position."""

    def operation(call: Call) -> Value:
        third = torch_keeps_third and call.library is Library.TORCH
        if len(call.positional) > 2 + third:
            raise Unsure
        x, keep = call.array(), call.flag(2, "keepdims", "keepdim")
        shape = rearranging.reduce(x.shape, call.axes(1), keep)
        return call.result(call.dtype(None, rule(x.dtype)), shape)

    return operation


def torch_extreme(call: Call) -> Value:
    """PyTorch's `max` and `min`: of two tensors, of all elements, or along an axis with indices."""
    if isinstance(call.get(1), ArrayValue):
        return elementwise(2, unchanged)(call)
    if "other" in call.keywords:
        raise Unsure
    values = reduction(unchanged)(call)
    if call.axes(1) is None or not isinstance(values, ArrayValue):
        return values
    indices = call.result(dtypes.INTEGER, values.shape)
    return Items((values, indices), fields=("values", "indices"))


def portable_extreme(call: Call) -> Value:
    """`max` and `min` where the library is unknown: `dim` tells that it is PyTorch."""
    if len(call.positional) > 1:
        raise Unsure
    return (torch_extreme if "dim" in call.keywords else reduction(dtypes.computed))(call)


def _broadcast(call: Call, operands: Sequence[Value], rule: DTypeRule) -> ArrayValue:
    arrays = [call.as_array(operand) for operand in operands]
    shape = reduce(combining.broadcast, [x.shape for x in arrays])
    return call.result(call.dtype(None, rule(_promoted(operands, arrays))), shape)


def _promoted(operands: Sequence[Value], arrays: Sequence[ArrayValue]) -> DTypes:
    strong, weak = [], []
    for operand, x in zip(operands, arrays, strict=True):
        if operand is None or isinstance(operand, ArrayValue):
            strong.append(x)
        else:
            weak.append(x.dtype)
    scalars = any(all(isinstance(entry, shapes.Run) for entry in x.shape) for x in strong)
    dtype = dtypes.computed(strong[0].dtype) if strong else weak[0]
    for x in strong[1:]:
        dtype = dtypes.promote(dtype, x.dtype, scalars=scalars)
    return reduce(dtypes.with_number, weak, dtype)
