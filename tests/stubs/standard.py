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
    "mean max min argmax argmin count_nonzero": ("Any", ""),
    "sum prod": ("Any", ", dtype: object = None"),
    "std var": ("Any", ", correction: float = 0.0"),
}
OPTIONS = "*, dtype: object = None, device: object = None"
TYPED_OPTIONS = "*, dtype: OwnDType[_DType], device: object = None"


def lines():
    return [
        "if MYPY or TYPE_CHECKING_WITH_PYREFLY or TY:",
        *indented(namespace(shaped=False)),
        "else:",
        *indented(f'_{name} = TypeVar("_{name}")' for name in OWN),
        *indented(["", *namespace(shaped=True)]),
    ]


def namespace(*, shaped):
    """A group has some names, their first overloads, those that carry axes, and their last."""
    body = []
    for names, first, carrying, last in groups():
        if not shaped:
            for name in names.split():
                body += overloads(name, [*first, last])[not first :]
        else:
            # Pyright's messages name the function that these are aliases of.
            shared = f"_{names.split()[0]}_and_its_kin" if " " in names else names
            body += overloads(shared, [*first, *carrying, last])
            body += [f"{name} = {shared}" for name in names.split() if name != shared]
    return stub_class("_KeepingAxes(_Module, arrays.Giving[_R_co])", body)


def groups():
    for unary, binary, dtype in (UNARY, BINARY, "Any"), (UNARY_TESTS, BINARY_TESTS, "markers.Bool"):
        yield unary, *of_one_array("/", {"/": dtype})
        yield binary, *of_two_arrays(dtype)
    bounds = "/, min: {0} | None = None, max: {0} | None = None"
    yield "clip", *of_one_array(bounds.format("ArrayLike"), {bounds.format("float"): "Any"})
    cast = "dtype: {}, /, *, copy: builtins.bool = True, device: object = None"
    typed = {cast.format("OwnDType[_DType]"): "_DType"}
    yield "astype", *of_one_array(cast.format("object"), typed)
    like = {f"/, {TYPED_OPTIONS}": "_DType", f"/, {OPTIONS}": "Any"}
    yield "zeros_like ones_like empty_like", *of_one_array(f"/, {OPTIONS}", like)
    yield "zeros ones empty", [], filled(), f"(self, shape: _Integers, {OPTIONS}) -> _R_co"
    for names, (dtype, more) in REDUCTIONS.items():
        yield names, *reducing(dtype, more)


def of_one_array(rest, dtypes):
    """For a function that keeps the axes. `dtypes` has the result's, by the other parameters."""
    start = "(self, x: {}, {}) -> {}"
    carrying = [start.format("arrays.Unranked", rest, "_R_co")]
    for others, dtype in dtypes.items():
        array = "arrays.HasAxes[tuple[*_Axes]]"
        carrying.append(start.format(array, others, result(dtype, ["*"])))
    return (
        [start.format("_Number", rest, "Wanted")],
        carrying,
        start.format("ArrayLike", rest, "_R_co"),
    )


def of_two_arrays(dtype):
    """The axes are carried where one operand has them all."""
    start, anything = "(self, x1: {}, x2: {}, /) -> {}", "ArrayLike"
    carrying = []
    # Only `Any` fits `Never`. Without it, pyright's strict mode would call the result unknown.
    for operand, gives in ("Never", "Any"), ("arrays.Unranked", "_R_co"):
        carrying += [start.format(operand, anything, gives), start.format(anything, operand, gives)]
    for first in (OWN[:rank] for rank in RANKS):
        fitting = [engine.partners(combining.broadcast, first, n)[0] for n in RANKS[: len(first)]]
        smaller = ["_Number", *(f"arrays.HasAxes[{axes(choices)}]" for choices in fitting)]
        operands = f"arrays.HasExactly[{axes(first)}]", " | ".join(smaller)
        gives = result(dtype, engine.combined(combining.broadcast, first, first))
        carrying += [start.format(*operands, gives), start.format(*operands[::-1], gives)]
    numbers = start.format("_Number", "_Number", "Wanted")
    return [numbers], carrying, start.format(anything, anything, "_R_co")


def filled():
    """With a known rank, a new array can have a dtype and still pass for any axes."""
    yield f"(self, shape: Never, {OPTIONS}) -> Any"
    yield "(self, shape: _Integers, *, dtype: Never, device: object = None) -> Any"
    for rank in RANKS:
        shape = "int | " * (rank == 1) + f"tuple[{', '.join(['int'] * rank)}]"
        parameters = f"self: _KeepingAxes[arrays.AnyArray], shape: {shape}, {TYPED_OPTIONS}"
        yield f"({parameters}) -> {result('_DType', ['Any'] * rank)}"


def reducing(dtype, more):
    start = "(self, x: {}, /, *, axis: {}, keepdims: {}" + more + ") -> {}"
    dropping, keeping, either = "Literal[False] = False", "Literal[True]", "builtins.bool = False"
    any_axes = "_Integers | None = None"
    carrying = [
        start.format("Never", any_axes, either, "Any"),
        start.format("ArrayLike", "Never", either, "Any"),
        start.format("arrays.Unranked", any_axes, either, "_R_co"),
    ]
    for rank in RANKS:
        x = f"arrays.HasAxes[{axes(OWN[:rank])}]"
        (ones,) = engine.results(rank, ["x.sum(keepdims=True)"])
        carrying.append(start.format(x, "None = None", keeping, result(dtype, ones)))
        for numbers, left, kept in reductions(rank):
            carrying.append(start.format(x, numbers, dropping, result(dtype, left)))
            carrying.append(start.format(x, numbers, keeping, result(dtype, kept)))
    whole = start.format("ArrayLike", "None = None", dropping, "Wanted")
    return [whole], carrying, start.format("ArrayLike", any_axes, either, "_R_co")
