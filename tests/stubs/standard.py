"""The namespace's elementwise functions and reductions, for the end of `standard.pyi`."""

from anyarray._static.rules import combining
from tests.stubs import engine
from tests.stubs.arrays import reductions
from tests.stubs.engine import OWN, RANKS
from tests.stubs.spelling import axes, indented, overloads, result, stub_class

UNARY = """abs acos acosh asin asinh atan atanh bitwise_invert ceil conj cos cosh exp expm1 floor
imag log log10 log1p log2 negative positive real reciprocal round sign sin sinh sqrt square tan tanh
trunc"""
UNARY_TESTS = "isfinite isinf isnan logical_not signbit"
BINARY = """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor
copysign divide floor_divide hypot logaddexp maximum minimum multiply nextafter pow remainder
subtract"""
BINARY_TESTS = """equal greater greater_equal less less_equal logical_and logical_or logical_xor
not_equal"""
# Each with the dtype of its result, and its parameters besides `axis` and `keepdims`.
REDUCTIONS = {
    "all any": ("markers.Bool", ""),
    "argmax argmin count_nonzero max mean min": ("Any", ""),
    "prod sum": ("Any", ", dtype: object = None"),
    "std var": ("Any", ", correction: float = 0.0"),
}
DTYPE = "dtype: OwnDType[_DType]"


def lines():
    return [
        "if MYPY or TYPE_CHECKING_WITH_PYREFLY or TY:",
        *indented([*elementwise(shaped=False), *reducing(shaped=False)]),
        "else:",
        *indented([*type_variables(), *elementwise(shaped=True), *reducing(shaped=True)]),
    ]


def type_variables():
    return [*(f'_{name} = TypeVar("_{name}")' for name in OWN), "_One: TypeAlias = Literal[1]", ""]


def functions(names, signatures):
    """The first function, with these overloads, and the others as its aliases."""
    first, *others = names.split()
    lines = overloads(first, signatures)[len(signatures) == 1 :]
    return lines + [f"{other} = {first}" for other in others]


def keeping_axes(rest, dtype):
    """The overloads of a function whose result has the axes of its first argument."""
    yield f"(self, x: arrays.Unranked, {rest}) -> _R_co"
    yield f"(self, x: arrays.HasAxes[tuple[*_Axes]], {rest}) -> Result[{dtype}, *_Axes]"


def broadcasting(dtype):
    """The overloads for two operands, of which one has all the result's axes."""
    start, anything = "(self, x1: {}, x2: {}, /) -> {}", "ArrayLike"
    yield start.format("arrays.Unranked", anything, "_R_co")
    yield start.format(anything, "arrays.Unranked", "_R_co")
    for first in (OWN[:rank] for rank in RANKS):
        smaller = ["arrays.Number"]
        for rank in range(1, len(first) + 1):
            choices, gives = engine.partners(combining.broadcast, first, rank)
            smaller.append(f"arrays.HasAxes[{axes(choices)}]")
        operands = f"arrays.HasExactly[{axes(first)}]", " | ".join(smaller)
        yield start.format(*operands, result(dtype, gives))
        yield start.format(*operands[::-1], result(dtype, gives))


def elementwise(*, shaped):
    def group(names, first, rest, more):
        return functions(names, [*more] * shaped + [f"(self, {first}, {rest}) -> _R_co"])

    body, x = [], "x: ArrayLike"
    for unary, binary, dtype in (UNARY, BINARY, "Any"), (UNARY_TESTS, BINARY_TESTS, "markers.Bool"):
        body += group(unary, x, "/", keeping_axes("/", dtype))
        body += group(binary, "x1: ArrayLike, x2: ArrayLike", "/", broadcasting(dtype))
    bounds = "/, min: {0} | None = None, max: {0} | None = None"
    body += group(
        "clip", x, bounds.format("ArrayLike"), keeping_axes(bounds.format("float"), "Any")
    )
    cast = "{}, /, *, copy: builtins.bool = True, device: object = None"
    body += group(
        "astype", x, cast.format("dtype: object"), keeping_axes(cast.format(DTYPE), "_DType")
    )
    options = "*, dtype: object = None, device: object = None"
    typed = f"*, {DTYPE}, device: object = None"
    like = [*keeping_axes(f"/, {typed}", "_DType"), *keeping_axes(f"/, {options}", "Any")]
    body += group("empty_like ones_like zeros_like", x, f"/, {options}", like)
    # With a known rank, the result can have a dtype and still pass for any axes.
    filled = [
        f"(self: _Elementwise[arrays.AnyArray], shape: {shape}, {typed}) -> "
        + result("_DType", ["Any"] * rank)
        for rank in RANKS
        for shape in ["int | " * (rank == 1) + f"tuple[{', '.join(['int'] * rank)}]"]
    ]
    body += group("empty ones zeros", "shape: _Integers", options, filled)
    return stub_class("_Elementwise(_Module, Generic[_R_co])", body)


def reducing(*, shaped):
    body = []
    for names, (dtype, more) in REDUCTIONS.items():
        start = "(self, x: {}, /, *, axis: {}, keepdims: {}" + more + ") -> {}"
        dropping, keeping = "Literal[False] = False", "Literal[True]"
        anything = "_Integers | None = None", "builtins.bool = False", "_R_co"
        signatures = [start.format("ArrayLike", "None = None", dropping, "Wanted")]
        if shaped:
            signatures.append(start.format("arrays.Unranked", *anything))
            for rank in RANKS:
                x = f"arrays.HasAxes[{axes(OWN[:rank])}]"
                (ones,) = engine.results(rank, ["x.sum(keepdims=True)"])
                signatures.append(start.format(x, "None = None", keeping, result(dtype, ones)))
                for numbers, left, kept in reductions(rank):
                    signatures.append(start.format(x, numbers, dropping, result(dtype, left)))
                    signatures.append(start.format(x, numbers, keeping, result(dtype, kept)))
        body += functions(names, [*signatures, start.format("ArrayLike", *anything)])
    return stub_class("_Reductions(_Module, Generic[_R_co])", body)
