"""Elementwise functions and operators."""

from collections.abc import Sequence
from functools import reduce

from anyarray._static.libraries.call import Call, Operation, Unsure
from anyarray._static.libraries.registry import JAX, LIKE_NUMPY, NUMPY, TORCH, rule, rule_in
from anyarray._static.libraries.signatures import ANYTHING, TRUTH, constant, same_shape
from anyarray._static.rules import combining, dtypes, shapes
from anyarray._static.rules.dtypes import BOOL, INTEGER, DTypes
from anyarray._static.rules.shapes import Action, Run
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import ArrayValue, Items, Number


def elementwise(operands: int, dtype: dtypes.Rule = dtypes.unchanged) -> Operation:
    """A ufunc: `dtype` gives its dtype from the operands' promoted one."""

    def operation(call: Call) -> Value:
        if call.count != operands:
            raise Unsure
        values = [call.get(place) for place in range(operands)]
        is_plain = call.get(None, "rounding_mode") == NONE
        result = broadcast(call, values, dtype if is_plain else ANYTHING)
        if call.has(None, "out") and not call.may_be_torch:  # PyTorch resizes it.
            out = call.array(None, "out")
            combining.assign(out.shape, result.shape)
            return out
        call.without("where", "out")
        return result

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
    if call.count == 1 and not call.arguments.keywords:
        return nonzero_along_each(call)
    operands = [call.get(1, "x", "input"), call.get(2, "y", "other")]
    choice = broadcast(call, operands, dtypes.unchanged)
    condition = call.array(0, "condition")
    return call.result(choice.dtype, combining.broadcast(condition.shape, choice.shape))


def nonzero_along_each(call: Call) -> Value:
    """NumPy's `nonzero`: a vector of indices for each axis."""
    call.without("size")
    if not (axes := shapes.fixed(call.array().shape)):
        raise Unsure
    return Items((call.result(INTEGER, (None,)),) * len(axes))


@rule("select", NUMPY, JAX)
def _select(call: Call) -> Value:
    conditions, _ = call.arrays(call.raw(0, "condlist"))
    choices, _ = call.arrays(call.raw(1, "choicelist"))
    default = [call.array(2, "default")] if call.has(2, "default") else []
    return broadcast(call, [*conditions, *choices, *default], ANYTHING)


def _two_results(operands: int) -> Operation:
    return lambda call: Items((elementwise(operands, ANYTHING)(call),) * 2)


def of_ufuncs(method: str) -> str:
    """The names of one method, such as `add.reduce`, of the everyday ufuncs."""
    ufuncs = "add", "subtract", "multiply", "maximum", "minimum", "logical_and", "logical_or"
    return " ".join(f"{name}.{method}" for name in ufuncs)


@rule(of_ufuncs("outer"), *LIKE_NUMPY)
def _outer(call: Call) -> Value:
    return call.result(dtypes.ANY_DTYPE, call.array(0).shape + call.array(1).shape)


@rule("masked_fill masked_scatter", TORCH)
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


_FLOAT_FUNCTIONS = """
    exp exp2 expm1 log log2 log10 log1p sqrt cbrt rsqrt erf erfc erfinv lgamma digamma i0 logit
    sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh sinc
    arcsin arccos arctan arcsinh arccosh arctanh deg2rad rad2deg radians degrees
"""
_SPECIAL = "scipy.special jax.scipy.special torch.special"

rule("conj conjugate nan_to_num")(same_shape(lambda d: d | _whole_numbers(dtypes.computed(d))))
rule("real imag @real @imag")(same_shape(lambda dtype: dtype | dtypes.magnitude(dtype)))
rule("round around")(same_shape(dtypes.rounded))
rule("angle unwrap")(same_shape(dtypes.always(dtypes.FLOATING)))
rule("negative neg positive invert bitwise_not bitwise_invert sign sgn")(elementwise(1))
rule("square reciprocal")(elementwise(1, lambda dtype: dtype | dtypes.rounded(dtype)))
rule("abs absolute")(elementwise(1, dtypes.magnitude))
rule("floor ceil trunc rint fix frac fabs")(elementwise(1, dtypes.rounded))
rule(_FLOAT_FUNCTIONS)(elementwise(1, dtypes.inexact))
rule_in("jax.lax", "rsqrt sqrt exp log tanh erf logistic")(elementwise(1, dtypes.inexact))
rule_in(_SPECIAL, "erf erfc expit logit gammaln")(elementwise(1, dtypes.some_inexact))
rule("isnan isinf isfinite isposinf isneginf isreal iscomplex")(elementwise(1, TRUTH))
rule("signbit logical_not")(elementwise(1, TRUTH))
rule("add subtract multiply maximum minimum fmax fmin")(elementwise(2))
rule("bitwise_and bitwise_or bitwise_xor gcd lcm")(elementwise(2))
rule("sub mul", TORCH)(elementwise(2))
rule("floor_divide remainder mod fmod pow power")(elementwise(2, _whole_numbers))
rule("bitwise_left_shift bitwise_right_shift left_shift right_shift")(
    elementwise(2, _whole_numbers)
)
rule("divide true_divide div atan2 arctan2 hypot")(elementwise(2, dtypes.inexact))
rule("logaddexp logaddexp2")(elementwise(2, dtypes.inexact))
rule("copysign nextafter heaviside xlogy float_power ldexp")(elementwise(2, ANYTHING))
rule("polar complex", TORCH)(elementwise(2, dtypes.always(dtypes.COMPLEX)))
rule("lerp addcmul addcdiv", TORCH)(elementwise(3))
rule("equal not_equal less less_equal greater greater_equal isclose")(elementwise(2, TRUTH))
rule("logical_and logical_or logical_xor")(elementwise(2, TRUTH))
rule("eq ne lt le gt ge", TORCH)(elementwise(2, TRUTH))
rule("equal", TORCH)(constant(Number(BOOL)))
rule(".where", TORCH)(elementwise(3, ANYTHING))  # The condition comes second.
rule("isin")(same_shape(TRUTH))
rule("modf frexp")(_two_results(1))
rule("divmod")(_two_results(2))
