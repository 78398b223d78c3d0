"""The dtypes that arithmetic on packed arrays runs in. The native array and Dask share them.

A packed integer computes as int64. A float result is NumPy's on the unpacked values, but at least
float32. An array in one of NumPy's own dtypes keeps NumPy's rules.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from anyarray._contract.dtypes import DType

Term: TypeAlias = DType | complex
"""An operand, as promotion sees it: the dtype of an array, or a Python number."""

OPERATORS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.matmul: operator.matmul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.power: operator.pow,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.left_shift: operator.lshift,
    np.right_shift: operator.rshift,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.negative: operator.neg,
    np.positive: operator.pos,
    np.absolute: operator.abs,
    np.invert: operator.invert,
}
BITWISE = (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert, np.right_shift)


def in_numpy(names: str) -> frozenset[Callable[..., Any]]:
    """NumPy's functions with these space-separated names, less any that this version lacks."""
    present = (name for name in names.split() if hasattr(np, name.partition(".")[0]))
    return frozenset(operator.attrgetter(name)(np) for name in present)


PROMOTERS = in_numpy(
    "append block clip column_stack concatenate convolve correlate cross dot dstack einsum hstack "
    "inner kron linalg.cross linalg.matmul linalg.multi_dot linalg.outer linalg.tensordot "
    "linalg.vecdot outer select stack tensordot vdot vstack where"
)
"""Functions that bring their operands to one dtype: beside float32, a packed integer is float32."""


def term_of(operand: Any) -> Term:
    """The `Term` of an operand: a Python number itself, or else the operand's dtype."""
    if type(operand) in (bool, int, float, complex):
        return operand  # type: ignore[no-any-return]
    if type(dtype := getattr(operand, "dtype", None)) is DType:
        return dtype
    is_typed = isinstance(operand, str | type | np.dtype | DType) or hasattr(operand, "dtype")
    return DType(operand if is_typed else np.asarray(operand))


def common_dtype(terms: Sequence[Term]) -> np.dtype[Any]:
    """The dtype of a sum or a product of the terms."""
    narrow = np.result_type(*(x.unpacked if isinstance(x, DType) else x for x in terms))
    if not any(isinstance(x, DType) and x._is_packed and x.kind != "b" for x in terms):
        return narrow
    if narrow.kind in "fc":
        return np.promote_types(narrow, np.float32)
    return np.result_type(*(x._computed if isinstance(x, DType) else x for x in terms))


def ufunc_dtypes(
    ufunc: np.ufunc, terms: Sequence[Term], target: DType | None = None
) -> list[np.dtype[Any] | None]:
    """The dtype to cast each operand to, if a ufunc has a packed operand; `None` for no cast.

    `target` is the packed dtype of `out=`, if any. The result's own dtype is then free to choose.
    """
    loop = ufunc.resolve_dtypes((*map(_as_numpy_sees, terms), *[None] * ufunc.nout))
    integers = _integers_for(ufunc, terms, loop[-1], is_seen=target is None)
    # An overflow must reach the store as the number that it is, and not as an infinity.
    floats = np.float64 if target is not None and target.kind in "fc" else np.float32

    def dtype_for(term: Term, in_loop: np.dtype[Any]) -> np.dtype[Any] | None:
        if not (isinstance(term, DType) and term._is_packed):
            return np.dtype(floats) if in_loop == np.float16 else None
        if term.kind in "fc" or in_loop == np.float16:
            return np.promote_types(term.unpacked, floats)
        if term.kind == "b" or in_loop.kind not in "iu" or integers is None:
            return term.unpacked
        return term._computed if integers == np.int64 else integers

    return [*map(dtype_for, terms, loop)]


def _integers_for(
    ufunc: np.ufunc, terms: Sequence[Term], result: np.dtype[Any], *, is_seen: bool
) -> np.dtype[Any] | None:
    """The dtype in which packed integers cannot wrap; `None` if that is their unpacked one."""
    if result.kind == "b" or (result == np.uint64 and ufunc is not np.subtract):
        return None  # Beside uint64, int64 would give floats.
    # NumPy refuses a count that the shifted dtype cannot hold.
    if kept_dtype(ufunc, terms) and (ufunc is not np.right_shift or terms[1] in range(8)):
        return None
    if not is_seen and ufunc in (np.add, np.subtract, np.multiply) and result.kind in "iu":
        sizes = [2 ** (8 * x.unpacked.itemsize) if isinstance(x, DType) else abs(x) for x in terms]
        reach = math.prod(max(size, 2) for size in sizes) if ufunc is np.multiply else sum(sizes)
        if reach < 2**31:
            return np.dtype(np.int16 if reach < 2**15 else np.int32)
    return np.dtype(np.int64)


def within_bits(ufunc: np.ufunc, first: Term) -> tuple[np.ufunc, tuple[int, ...]]:
    """The ufunc to call and any operand to add, so that `~` flips a packed integer's bits alone."""
    if ufunc is not np.invert or not isinstance(first, DType):
        return ufunc, ()
    if first._is_packed and first.kind == "u" and first._table is None:
        return np.bitwise_xor, (2**first.bits - 1,)
    return ufunc, ()


def kept_dtype(ufunc: np.ufunc, terms: Sequence[Term]) -> DType | None:
    """The packed dtype of a bitwise result: that of an operand which can hold all the others."""
    if ufunc not in BITWISE:
        return None
    if ufunc is np.right_shift:  # Its count adds no bits, but it makes integers of booleans.
        terms = [x for x in terms[:1] if isinstance(x, DType) and x.kind != "b"]
    packed = (x for x in terms if isinstance(x, DType) and x._is_packed)
    return next((x for x in packed if all(_holds(x, other) for other in terms)), None)


def _holds(dtype: DType, term: Term) -> bool:
    is_boolean = term.kind == "b" if isinstance(term, DType) else isinstance(term, bool)
    if dtype._encoding.scheme == "bool":
        return is_boolean
    if (room := dtype._integers) is None or dtype.kind == "c":
        return False
    if not isinstance(term, DType):
        return isinstance(term, int) and term in room
    values = range(2) if is_boolean else None if term.kind == "c" else term._integers
    return values is not None and values[0] in room and values[-1] in room


def _as_numpy_sees(term: Term) -> Any:
    if isinstance(term, DType):
        return term.unpacked
    return np.dtype(bool) if isinstance(term, bool) else type(term)
