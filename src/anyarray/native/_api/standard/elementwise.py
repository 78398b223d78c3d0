"""Functions of each element."""

from collections.abc import Callable
from typing import TypeAlias

from anyarray.native._api.standard.calling import Operand, compute, named, native, unchanged
from anyarray.native._array.array import NativeArray

Unary: TypeAlias = Callable[[Operand], NativeArray]
Binary: TypeAlias = Callable[[Operand, Operand], NativeArray]


def _unary(name: str) -> Unary:
    def function(x: Operand, /) -> NativeArray:
        return compute(name, x)

    return named(name, function)


def _binary(name: str) -> Binary:
    def function(x1: Operand, x2: Operand, /) -> NativeArray:
        return compute(name, x1, x2)

    return named(name, function)


abs: Unary = _unary("abs")
acos: Unary = _unary("acos")
acosh: Unary = _unary("acosh")
asin: Unary = _unary("asin")
asinh: Unary = _unary("asinh")
atan: Unary = _unary("atan")
atanh: Unary = _unary("atanh")
bitwise_invert: Unary = _unary("bitwise_invert")
ceil: Unary = _unary("ceil")
cos: Unary = _unary("cos")
cosh: Unary = _unary("cosh")
exp: Unary = _unary("exp")
expm1: Unary = _unary("expm1")
floor: Unary = _unary("floor")
isfinite: Unary = _unary("isfinite")
isinf: Unary = _unary("isinf")
isnan: Unary = _unary("isnan")
log: Unary = _unary("log")
log1p: Unary = _unary("log1p")
log2: Unary = _unary("log2")
log10: Unary = _unary("log10")
logical_not: Unary = _unary("logical_not")
negative: Unary = _unary("negative")
positive: Unary = _unary("positive")
reciprocal: Unary = _unary("reciprocal")
round: Unary = _unary("round")
sign: Unary = _unary("sign")
signbit: Unary = _unary("signbit")
sin: Unary = _unary("sin")
sinh: Unary = _unary("sinh")
sqrt: Unary = _unary("sqrt")
square: Unary = _unary("square")
tan: Unary = _unary("tan")
tanh: Unary = _unary("tanh")
trunc: Unary = _unary("trunc")

add: Binary = _binary("add")
atan2: Binary = _binary("atan2")
bitwise_and: Binary = _binary("bitwise_and")
bitwise_left_shift: Binary = _binary("bitwise_left_shift")
bitwise_or: Binary = _binary("bitwise_or")
bitwise_right_shift: Binary = _binary("bitwise_right_shift")
bitwise_xor: Binary = _binary("bitwise_xor")
copysign: Binary = _binary("copysign")
divide: Binary = _binary("divide")
equal: Binary = _binary("equal")
floor_divide: Binary = _binary("floor_divide")
greater: Binary = _binary("greater")
greater_equal: Binary = _binary("greater_equal")
hypot: Binary = _binary("hypot")
less: Binary = _binary("less")
less_equal: Binary = _binary("less_equal")
logaddexp: Binary = _binary("logaddexp")
logical_and: Binary = _binary("logical_and")
logical_or: Binary = _binary("logical_or")
logical_xor: Binary = _binary("logical_xor")
maximum: Binary = _binary("maximum")
minimum: Binary = _binary("minimum")
multiply: Binary = _binary("multiply")
nextafter: Binary = _binary("nextafter")
not_equal: Binary = _binary("not_equal")
pow: Binary = _binary("pow")
remainder: Binary = _binary("remainder")
subtract: Binary = _binary("subtract")


def clip(x: Operand, /, min: Operand | None = None, max: Operand | None = None) -> NativeArray:
    """Each element, brought within the bounds."""
    return unchanged(x) if min is None and max is None else compute("clip", x, min, max)


def conj(x: Operand, /) -> NativeArray:
    """The complex conjugate. Unlike `x.conj()`, it shares no memory with `x`."""
    x = native(x)
    return x.conj().copy("K") if x._view.plain() is None else compute("conj", x)


def real(x: Operand, /) -> NativeArray:
    """A view of the real part."""
    return native(x).real


def imag(x: Operand, /) -> NativeArray:
    """A view of the imaginary part."""
    return native(x).imag
