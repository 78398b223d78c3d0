"""The standard's dtypes, and questions about dtypes. Packed ones are answered for too."""

import builtins
from typing import NamedTuple, TypeAlias

from anyarray._contract import dtypes
from anyarray._contract.dtypes import DType, DTypeLike
from anyarray._contract.dtypes.holding import finite_limits, float_info
from anyarray._contract.dtypes.promotion import common_dtype, term_of
from anyarray.native._api.standard.calling import Operand, native
from anyarray.native._array.array import NativeArray
from anyarray.native._copy import casting_rules
from anyarray.native._layout.view import view_of

bool: DType = DType("bool")
int8: DType = DType("int8")
int16: DType = DType("int16")
int32: DType = DType("int32")
int64: DType = DType("int64")
uint8: DType = DType("uint8")
uint16: DType = DType("uint16")
uint32: DType = DType("uint32")
uint64: DType = DType("uint64")
float32: DType = DType("float32")
float64: DType = DType("float64")
complex64: DType = DType("complex64")
complex128: DType = DType("complex128")

STANDARD = [bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64]
STANDARD += [float32, float64, complex64, complex128]
_TWINS = {id(dtype): dtype.unpacked for dtype in STANDARD}

Kind: TypeAlias = DTypeLike | tuple[DTypeLike, ...]

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


class FloatInfo(NamedTuple):
    """The limits of a float, or of each part of a complex one."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    """The limits of an integer."""

    bits: int
    max: int
    min: int
    dtype: DType


def astype(
    x: Operand, dtype: DTypeLike, /, *, copy: builtins.bool = True, device: object = None
) -> NativeArray:
    """The values in another dtype, which may be a packed one."""
    x = native(x)
    twin = _TWINS.get(id(dtype)) if copy else None
    if twin is not None and (values := x._view.plain()) is not None:
        converted = NativeArray._of(view_of(values.astype(twin)))
    else:
        converted = x.astype(dtype, copy=copy)
    return converted if device is None else converted.to_device(device)


def can_cast(from_: DTypeLike, to: DTypeLike, /) -> builtins.bool:
    """Whether every value survives the cast."""
    return casting_rules.can_cast(dtypes.dtype(from_), dtypes.dtype(to), "safe")


def result_type(*arrays_and_dtypes: DTypeLike | complex) -> DType:
    """The dtype that arithmetic on these gives. It is never a packed one."""
    return DType(common_dtype([*map(term_of, arrays_and_dtypes)]))


def isdtype(dtype: DTypeLike, kind: Kind) -> builtins.bool:
    """Whether `dtype` is another, or its values are of a kind such as `"integral"`."""
    found = DType(dtype)
    if isinstance(kind, tuple):
        return any(isdtype(found, one) for one in kind)
    if not isinstance(kind, str):
        return found == DType(kind)
    if kind not in _KINDS:
        raise ValueError(f"kind must be a dtype or one of {list(_KINDS)}; got {kind!r}")
    return found.kind in _KINDS[kind]


def finfo(type: DTypeLike, /) -> FloatInfo:
    """The limits of a float. A lookup or complex integer dtype has those of its unpacked one."""
    found = dtypes.dtype(type)
    if found.kind not in "fc":
        raise ValueError(f"finfo() needs a real or complex floating dtype; got {found}")
    part = dtypes.component(found)
    if part._twin is None or part.kind != "f":
        part = dtypes.component(DType(found.unpacked))
    info = float_info(part)
    eps, largest, smallest, tiny = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    return FloatInfo(part.bits, eps, largest, smallest, tiny, part)


def iinfo(type: DTypeLike, /) -> IntegerInfo:
    """The limits of an integer. Those of a lookup dtype are the extremes of its table."""
    found = dtypes.dtype(type)
    if found.kind not in "iu":
        raise ValueError(f"iinfo() needs an integer dtype; got {found}")
    lowest, highest = (int(limit) for limit in finite_limits(found))
    return IntegerInfo(found.bits, highest, lowest, found)
