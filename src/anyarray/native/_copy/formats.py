"""The `Format` of each dtype: what the C needs to read and write elements with no Python."""

import functools
import math
from typing import Any, Literal

import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.dtypes import DType
from anyarray._kernels._loops import Format
from anyarray._kernels.interface import Operand
from anyarray.native._copy.codes import values_by_code
from anyarray.native._copy.convert import translation
from anyarray.native._layout.view import builtin_twin
from anyarray.native._memory.space import HOST

_WIDEST = 64  # bits in a component that kernels take
_EXACT = 2**52  # Below this, an integer and the float that equals it are stored alike.


@functools.lru_cache(maxsize=256, typed=True)
def format_of(dtype: DType | np.dtype[Any]) -> Format | None:
    """The format that unpacks `dtype` to its own `unpacked`; `None` if the C cannot take it."""
    if isinstance(dtype, np.dtype):
        return format_of(DType(dtype)) if is_builtin(dtype) else None
    return unpacking(dtype, dtype.unpacked) if dtype._encoding.width <= _WIDEST else None


def is_builtin(dtype: np.dtype[Any]) -> bool:
    """Whether `dtype` is one of NumPy's own for numbers, in the machine's byte order."""
    return dtype.isbuiltin == 1 and dtype.kind in "biufc"


@functools.lru_cache(maxsize=256)
def unpacking(dtype: DType, target: np.dtype[Any]) -> Format:
    """The format that unpacks `dtype` to `target`, which holds all of its values."""
    part, wide = dtypes.component(dtype), dtypes.component(DType(target))
    route, parts = _route(dtype, target), dtype.bits // part.bits
    table = translation(wide, part, HOST) if route == "translated" else None
    is_number = parts == 1 and _kind(part) is not None
    values = codes = None
    if parts == 1 and not is_number and dtype.bits <= 8:
        with np.errstate(all="ignore"):  # A NaN may be a signalling one.
            values = tuple(values_by_code(dtype).tolist())
        stored = zip(values, translation(dtype, dtype, HOST).tolist(), strict=True)
        codes = {value: code for value, code in stored if _is_a_safe_key(value)}
    src, dst = _operand(part), _operand(wide)
    return Format(dtype, target, parts, src, dst, route, table, is_number, values, codes)


def _route(dtype: DType, target: np.dtype[Any]) -> str:
    (scheme, width, is_complex, _), wide = dtype._encoding, dtypes.component(DType(target))
    if (twin := builtin_twin(dtype._encoding)) is not None and twin == target:
        return "shared"
    if is_complex != (target.kind == "c") or wide.bits > _WIDEST:
        return "elsewhere"
    if scheme in ("int", "uint") and width < _WIDEST and _kind(wide) is not None:
        return "converted"
    if (scheme, width) == wide._encoding[:2] and width > 8:
        return "converted"  # from the other byte order
    if width <= 8:
        return "translated"
    return "high half" if scheme == "bfloat16" and wide == "float32" else "elsewhere"


def _kind(part: DType) -> Literal["u", "i", "f"] | None:
    scheme, width = part._encoding[:2]
    if scheme in ("int", "uint"):
        return "i" if scheme == "int" else "u"
    return "f" if scheme == "float" and width in (32, 64) else None


def _operand(part: DType) -> Operand:
    return Operand(0, 0, (), min(part.bits, _WIDEST), part._encoding.big, _kind(part) or "u")


def _is_a_safe_key(value: float) -> bool:
    return abs(value) < _EXACT and (value != 0 or math.copysign(1, value) > 0)
