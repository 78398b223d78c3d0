"""Elementwise functions and operators."""

from collections.abc import Sequence
from functools import reduce

from anyarray._static.libraries.call import Call, Operation, Unsure
from anyarray._static.libraries.registry import LIKE_NUMPY, TORCH, rule, rule_in
from anyarray._static.libraries.signatures import ANYTHING, TRUTH, constant, same_shape
from anyarray._static.rules import combining, dtypes, shapes
from anyarray._static.rules.dtypes import BOOL, INTEGER, DTypes
from anyarray._static.rules.shapes import Action, Run
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import ArrayValue, Number


def elementwise(operands: int, dtype: dtypes.Rule = dtypes.unchanged) -> Operation:
    """A ufunc: `dtype` gives its dtype from the operands' promoted one."""

    def operation(call: Call) -> Value:
        if call.count != operands or "where" in call.arguments.keywords:
            raise Unsure
        is_plain = not call.arguments.keywords.keys() & {"rounding_mode", "out"}
        values = [call.get(place) for place in range(operands)]
        return broadcast(call, values, dtype if is_plain else ANYTHING)

    return operation


def broadcast(call: Call, operands: Sequence[Value], dtype: dtypes.Rule) -> ArrayValue:
    """The result of an elementwise operation."""
    arrays = [call.as_array(operand) for operand in operands]
    shape = combining.broadcast_all(x.shape for x in arrays)
    return call.result(call.dtype(None, dtype(promoted(operands, arrays))), shape)


def promoted(operands: Sequence[Value], arrays: Sequence[ArrayValue]) -> DTypes:
    """The dtype in which some operands meet. `arrays` are those operands as arrays."""
    strong, weak = [], []
    for operand, x in zip(operands, arrays, strict=True):
        if isinstance(operand, ArrayValue) or data.as_dtype(operand) is None:
            strong.append(x)
        else:
            weak.append(x.dtype)
    scalars = any(all(isinstance(entry, Run) for entry in x.shape) for x in strong)
    dtype = dtypes.computed(strong[0].dtype) if strong else weak[0]
    for x in strong[1:]:
        dtype = dtypes.promote(dtype, x.dtype, scalars=scalars)
    return reduce(dtypes.with_number, weak, dtype)


@rule("clip")
@rule("clamp clamp_min clamp_max", TORCH)
def _clip(call: Call) -> Value:
    bounds = call.get(1, "min", "a_min"), call.get(2, "max", "a_max")
    operands = [call.get(0), *(bound for bound in bounds if bound != NONE)]
    return broadcast(call, operands, dtypes.unchanged)


@rule("where")
def _where(call: Call) -> Value:
    if call.count == 1:
        return nonzero_along_each(call)
    if call.count != 3:
        raise Unsure
    choice = broadcast(call, [call.get(1), call.get(2)], dtypes.unchanged)
    return call.result(choice.dtype, combining.broadcast(call.array().shape, choice.shape))


def nonzero_along_each(call: Call) -> Value:
    """NumPy's `nonzero`: a vector of indices for each axis."""
    call.without("size")
    if not (axes := shapes.fixed(call.array().shape)):
        raise Unsure
    return data.Items((call.result(INTEGER, (None,)),) * len(axes))


@rule("masked_fill", TORCH)
def _masked_fill(call: Call) -> Value:
    x, mask = call.array(), call.array(1, "mask")
    return call.result(x.dtype, combining.broadcast(x.shape, mask.shape))


@rule(".copy_", TORCH)
@rule("copyto", *LIKE_NUMPY)
def _copy_into(call: Call) -> Value:
    combining.assign(call.array().shape, call.array(1, "src").shape)
    return call.get(0) if call.is_torch else NONE


def in_place(operation: Operation) -> Operation:
    """The rule of `x += y` or `x.add_(y)`, given that of `x + y`. The array cannot grow."""

    def update(call: Call) -> Value:
        x, result = call.array(), operation(call)
        if isinstance(result, ArrayValue):
            action = Action("update {} in place to {}", x.shape, result.shape)
            combining.stretch(result.shape, x.shape, action)
        return call.get(0)

    return update


@rule("tril triu")
def _triangle(call: Call) -> Value:
    x = call.array(0, "m", "input")
    if call.is_torch:
        shapes.split_last(x.shape, 2, "take a triangle")
    is_matrix = len(shapes.trailing(x.shape)) > 1  # NumPy makes a matrix of a vector.
    return call.result(x.dtype, x.shape if is_matrix else shapes.ANY_SHAPE)


def _whole_numbers(dtype: DTypes) -> DTypes:
    """For functions that make integers of booleans in some libraries."""
    return dtype | INTEGER if dtypes.common(dtype, BOOL) else dtype


_FLOAT_FUNCTION = elementwise(1, dtypes.inexact)

rule("conj conjugate nan_to_num")(same_shape(lambda dtype: dtype | dtypes.computed(dtype)))
rule("real imag @real @imag")(same_shape(lambda dtype: dtype | dtypes.magnitude(dtype)))
rule("round around")(same_shape(dtypes.rounded))
rule("angle unwrap")(same_shape(dtypes.always(dtypes.FLOATING)))
rule("negative neg positive invert bitwise_not bitwise_invert sign")(elementwise(1))
rule("square reciprocal")(elementwise(1, lambda dtype: dtype | dtypes.rounded(dtype)))
rule("abs absolute")(elementwise(1, dtypes.magnitude))
rule("floor ceil trunc rint fix frac fabs")(elementwise(1, dtypes.rounded))
rule("exp exp2 expm1 log log2 log10 log1p sqrt cbrt rsqrt erf erfc erfinv lgamma")(_FLOAT_FUNCTION)
rule("sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh sinc")(_FLOAT_FUNCTION)
rule("arcsin arccos arctan arcsinh arccosh arctanh deg2rad rad2deg radians degrees")(
    _FLOAT_FUNCTION
)
rule_in("scipy.special jax.scipy.special torch.special", "erf erfc expit logit gammaln")(
    _FLOAT_FUNCTION
)
rule_in("jax.lax", "rsqrt sqrt exp log tanh erf logistic")(_FLOAT_FUNCTION)
rule("isnan isinf isfinite signbit logical_not")(elementwise(1, TRUTH))
rule("add subtract multiply maximum minimum fmax fmin")(elementwise(2))
rule("bitwise_and bitwise_or bitwise_xor")(elementwise(2))
rule("sub mul", TORCH)(elementwise(2))
rule("floor_divide remainder mod fmod pow power")(elementwise(2, _whole_numbers))
rule("bitwise_left_shift bitwise_right_shift left_shift right_shift")(
    elementwise(2, _whole_numbers)
)
rule("divide true_divide div atan2 arctan2 hypot logaddexp")(elementwise(2, dtypes.inexact))
rule("copysign nextafter heaviside xlogy")(elementwise(2, ANYTHING))
rule("polar complex", TORCH)(elementwise(2, dtypes.always(dtypes.COMPLEX)))
rule("lerp addcmul addcdiv", TORCH)(elementwise(3))
rule("equal not_equal less less_equal greater greater_equal isclose")(elementwise(2, TRUTH))
rule("logical_and logical_or logical_xor")(elementwise(2, TRUTH))
rule("eq ne lt le gt ge", TORCH)(elementwise(2, TRUTH))
rule("equal", TORCH)(constant(Number(BOOL)))
rule(".where", TORCH)(elementwise(3, ANYTHING))  # The condition comes second.
rule("isin")(same_shape(TRUTH))
