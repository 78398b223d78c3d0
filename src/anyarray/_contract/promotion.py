"""The dtypes that arithmetic on packed arrays runs in. The native array and Dask share them.

A packed integer computes as int64. A float result is NumPy's on the unpacked values, but at least
float32. An array in one of NumPy's own dtypes keeps NumPy's rules.
"""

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
_BITWISE = (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert, np.right_shift)


def term_of(operand: Any) -> Term:
    """What promotion sees of a dtype, an array, a number or a list of numbers."""
    if type(operand) in (bool, int, float, complex):
        return operand  # type: ignore[no-any-return]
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


def ufunc_dtypes(ufunc: np.ufunc, terms: Sequence[Term]) -> list[np.dtype[Any] | None]:
    """The dtype to which each packed operand of a ufunc is unpacked, and `None` for the others."""
    loop = ufunc.resolve_dtypes((*map(_as_numpy_sees, terms), *[None] * ufunc.nout))
    stays_in_range = loop[-1].kind == "b" or (
        kept_dtype(ufunc, terms) is not None
        # NumPy refuses a count that the shifted dtype cannot hold.
        and (ufunc is not np.right_shift or terms[1] in range(8))
    )

    def unpacked(dtype: DType, in_loop: np.dtype[Any]) -> np.dtype[Any]:
        if in_loop == np.float16:
            return np.dtype(np.float32)
        may_wrap = in_loop.kind in "iu" and not stays_in_range
        return dtype._computed if may_wrap or dtype.kind in "fc" else dtype.unpacked

    return [
        unpacked(x, in_loop) if isinstance(x, DType) and x._is_packed else None
        for x, in_loop in zip(terms, loop, strict=False)
    ]


def within_bits(ufunc: np.ufunc, first: Term) -> tuple[np.ufunc, tuple[int, ...]]:
    """The ufunc to call and any operand to add, so that `~` flips a packed integer's bits alone."""
    if ufunc is not np.invert or not isinstance(first, DType):
        return ufunc, ()
    if first._is_packed and first.kind == "u" and first._table is None:
        return np.bitwise_xor, (2**first.bits - 1,)
    return ufunc, ()


def kept_dtype(ufunc: np.ufunc, terms: Sequence[Term]) -> DType | None:
    """The packed dtype of a bitwise result: that of an operand which can hold all the others."""
    if ufunc not in _BITWISE:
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
