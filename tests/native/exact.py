"""Packed arithmetic by every route, beside Python's own on the numbers that the bytes spell.

The checks take a `place`, which moves a native array to where the work is to be done.
"""

import itertools
import math
import operator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from anyarray import DType, native, scan
from tests.native.cases import DTYPES, TABLES, decode, is_packed

LENGTH = 12
INT64 = range(-(2**63), 2**63)
WIDTHS = [width for width in range(1, 32) if width not in (8, 16)]
INTEGERS = [
    *(f"{sign}int{width}" for sign in ("", "u") for width in WIDTHS),
    *("int4_be", "uint12_be", "complex_int4", "complex_uint8", "complex_int8", "complex_int16_be"),
    *(table for table in TABLES if table.kind in "iu"),
]
FLOATS = [dtype for dtype in DTYPES if is_packed(dtype) and dtype.kind == "f"]


class Sample(NamedTuple):
    array: Any
    numbers: list  # Python's
    limits: range | None  # of the packed dtype that bitwise results stay in


def sample(dtype, place, seed=0):
    """Random elements, after some whose bits are all alike. Of a complex dtype, the real part."""
    dtype = DType(dtype)
    nbytes = -(-LENGTH * dtype.bits // 8)
    buffer = np.frombuffer(np.random.default_rng([seed, dtype.bits]).bytes(nbytes), np.uint8).copy()
    buffer[: nbytes // 6], buffer[nbytes // 6 : nbytes // 3] = (255, 0) if seed % 2 else (0, 255)
    array = place(native.frombuffer(buffer, dtype, (LENGTH,))).real
    values = decode(buffer, dtype, dtype.bits * np.arange(LENGTH)).real.tolist()
    if dtype.kind == "f":
        return Sample(array, values, None)
    width = dtype.bits // 2 if dtype.kind == "c" else dtype.bits
    low = 0 if "uint" in dtype.name else -(2 ** (width - 1))
    limits = None if dtype in TABLES else range(low, low + 2**width)
    return Sample(array, [*map(int, values)], limits)


class Operation(NamedTuple):
    python: Any
    ufunc: np.ufunc
    standard: str
    operands: tuple  # what the array meets: "array" for another of its dtype, or a number


BOTH = ("array", 3, -8, 300)
BINARY = {
    "add": Operation(operator.add, np.add, "add", BOTH),
    "sub": Operation(operator.sub, np.subtract, "subtract", BOTH),
    "mul": Operation(operator.mul, np.multiply, "multiply", BOTH),
    "floordiv": Operation(operator.floordiv, np.floor_divide, "floor_divide", (-1, 3)),
    "mod": Operation(operator.mod, np.remainder, "remainder", (-3, 300)),
    "pow": Operation(operator.pow, np.power, "pow", (2,)),
    "lshift": Operation(operator.lshift, np.left_shift, "bitwise_left_shift", (1, 9)),
    "rshift": Operation(operator.rshift, np.right_shift, "bitwise_right_shift", (1, 9)),
    "and": Operation(operator.and_, np.bitwise_and, "bitwise_and", (*BOTH, 1)),
    "or": Operation(operator.or_, np.bitwise_or, "bitwise_or", (*BOTH, 1)),
    "xor": Operation(operator.xor, np.bitwise_xor, "bitwise_xor", (*BOTH, 1)),
    "lt": Operation(operator.lt, np.less, "less", BOTH),
    "eq": Operation(operator.eq, np.equal, "equal", BOTH),
}
UNARY = {
    "neg": Operation(operator.neg, np.negative, "negative", ()),
    "abs": Operation(operator.abs, np.absolute, "abs", ()),
    "invert": Operation(operator.invert, np.invert, "bitwise_invert", ()),
}
OPERATIONS = BINARY | UNARY


def exactly(name, x, other=None):
    """What an operation should give, as a `Sample` with no array."""
    python = OPERATIONS[name].python
    if name == "invert" and x.limits and x.limits[0] == 0:
        return Sample(None, [x.limits[-1] - number for number in x.numbers], x.limits)
    if other is None:
        return Sample(None, [*map(python, x.numbers)], x.limits if name == "invert" else None)
    is_number = type(other) is int
    numbers = [*map(python, x.numbers, [other] * LENGTH if is_number else other.numbers)]
    fits = x.limits and (other in x.limits if is_number else other.limits == x.limits)
    stays = name == "rshift" or (fits and name in ("and", "or", "xor"))
    return Sample(None, numbers, x.limits if stays else None)


def meetings(name, dtype, place):
    """The other operands of an operation, each as the checks take it and as the routes do."""
    for operand in OPERATIONS[name].operands or [None]:
        other = sample(dtype, place, seed=1) if operand == "array" else operand
        yield other, () if other is None else (getattr(other, "array", other),)


def values_of(result):
    return np.asarray(result).tolist() if hasattr(result, "dask") else result.tolist()


def check_routes(name, dtype, place):
    """The operator, the ufunc and the namespace, on the array and on one element of it."""
    x, operation = sample(dtype, place), OPERATIONS[name]
    is_native = isinstance(x.array, native.NativeArray)
    routes = [operation.python, operation.ufunc, *[getattr(native, operation.standard)] * is_native]
    for other, rest in meetings(name, dtype, place):
        expected = exactly(name, x, other)
        for route in routes:
            result = route(x.array, *rest)
            assert values_of(result) == expected.numbers, (dtype, route, other)
            if is_native and name not in ("lt", "eq"):
                assert result.dtype == (x.array.dtype if expected.limits else "int64")
        if type(other) is int:
            assert values_of(operation.python(x.array[5], other)) == expected.numbers[5]
        if type(other) is int and name in ("sub", "mul", "xor", "lt"):
            reflected = [operation.python(other, number) for number in x.numbers]
            assert values_of(operation.python(other, x.array)) == reflected


def check_writes(name, dtype, place):
    """In place, through `out=` and by `at`: the exact numbers, or an error and no change."""
    x, operation = sample(dtype, place), OPERATIONS[name]
    routes = [
        lambda copy, *rest: operation.ufunc(x.array, *rest, out=copy),
        lambda copy, *rest: operation.ufunc.at(copy, np.arange(LENGTH), *rest),
    ]
    if hasattr(operator, f"i{name}"):
        routes.append(getattr(operator, f"i{name}"))
    held = x.limits or TABLES[DType(dtype)]
    for (other, rest), route in itertools.product(meetings(name, dtype, place), routes):
        copy, expected = x.array.copy(), exactly(name, x, other).numbers
        misfits = [f"at index {i}" for i, number in enumerate(expected) if number not in held]
        try:
            route(copy, *rest)
            message = None
        except (OverflowError, ValueError) as error:
            message = str(error)
        assert (misfits[0] in message) if misfits else message is None, (dtype, other, message)
        assert copy.tolist() == (x.numbers if misfits else expected), (dtype, other)


def check_chains(first, dtype, place, seconds=tuple(OPERATIONS)):
    """Two operators in a row, wherever int64 holds the result."""
    x = sample(dtype, place)
    other, rest = next(meetings(first, dtype, place))
    middle = exactly(first, x, other)._replace(array=OPERATIONS[first].python(x.array, *rest))
    for second in seconds:
        other, rest = next(meetings(second, dtype, place))
        result = values_of(OPERATIONS[second].python(middle.array, *rest))
        pairs = zip(result, exactly(second, middle, other).numbers, strict=True)
        assert all(got == want for got, want in pairs if want in INT64), (dtype, first, second)


def _dot(a, b):
    return sum(map(operator.mul, a, b))


def _convolved(a, b):
    places = range(2 * LENGTH - 1)
    return [sum(a[i] * b[n - i] for i in range(LENGTH) if 0 <= n - i < LENGTH) for n in places]


def _running(a, b):
    return [*itertools.accumulate(a)]


PRODUCTS = {
    "x @ y; np.matmul(x, y); xp.matmul(x, y); np.dot(x, y); x.dot(y); np.vdot(x, y)": _dot,
    "np.inner(x, y); np.einsum('i,i', x, y); xp.vecdot(x, y); xp.tensordot(x, y, axes=1)": _dot,
    "np.convolve(x, y)": _convolved,
}
WHOLE = {
    "x.sum() - 99; np.sum(x) - 99; xp.sum(x) - 99; np.add.reduce(x) - 99": (
        lambda a, b: sum(a) - 99
    ),
    "x.min() - x.max(); -x.ptp(); xp.min(x) - np.max(x)": lambda a, b: min(a) - max(a),
    "x[-2:].prod(); np.multiply.reduce(x[-2:])": lambda a, b: math.prod(a[-2:]),
    "x.cumsum(); np.cumsum(x); xp.cumulative_sum(x); np.add.accumulate(x); scan(x)": _running,
    "np.diff(x); xp.diff(x); np.ediff1d(x)": lambda a, b: [*map(operator.sub, a[1:], a)],
    "np.outer(x, y)[7]; np.multiply.outer(x, y)[7]": lambda a, b: [a[7] * n for n in b],
    "np.square(x); xp.square(x)": lambda a, b: [n * n for n in a],
    "np.where(x > y, x, -999); xp.where(x > y, x, -999)": (
        lambda a, b: [m if m > n else -999 for m, n in zip(a, b, strict=True)]
    ),
    "x.clip(None, 1) - 999; np.minimum(x, 1) - 999": lambda a, b: [min(n, 1) - 999 for n in a],
    "x.round(-1); np.round(x, -1)": lambda a, b: [round(n, -1) for n in a],
}


def check_functions(expressions, python, dtype, place):
    x, y = sample(dtype, place), sample(dtype, place, seed=1)
    expected = python(x.numbers, y.numbers)
    if any(n not in INT64 for n in np.array(expected, object).flat):
        return
    for expression in expressions.split("; "):
        result = eval(
            expression, {"np": np, "xp": native, "scan": scan, "x": x.array, "y": y.array}
        )
        assert (result.dtype, values_of(result)) == ("int64", expected), (dtype, expression)


def check_floats(dtype, place):
    """Sums, differences and products are rounded once, to float32."""
    x, y = sample(dtype, place), sample(dtype, place, seed=1)
    for name in ("add", "sub", "mul"):
        python, ufunc = BINARY[name][:2]
        for result in (python(x.array, y.array), ufunc(x.array, y.array)):
            assert result.dtype == "float32"
            for got, a, b in zip(values_of(result), x.numbers, y.numbers, strict=True):
                if all(number == 0 or 1e-18 < abs(number) < 1e18 for number in (a, b)):
                    assert got == np.float32(python(Fraction(a), Fraction(b))), (dtype, name)
