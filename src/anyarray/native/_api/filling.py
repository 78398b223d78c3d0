"""`copyto` and `quantize`, the two ways to fill an array from another."""

from typing import Any, TypeVar, overload

from anyarray._contract import dtypes
from anyarray._contract.array.annotations import Array
from anyarray._contract.dtypes import DTypeLike
from anyarray._contract.wording import show
from anyarray._ops.base.core import Operand
from anyarray._ops.base.methods import Casting
from anyarray.native._array.array import NativeArray
from anyarray.native._copy.assign import assign, duplicate, require_writable
from anyarray.native._copy.casting_rules import require_castable
from anyarray.native._copy.checked_store import store
from anyarray.native._copy.quantize import quantize_into
from anyarray.native._io.inputs import read_view, shared_view
from anyarray.native._layout.view import View, allocate

_Out = TypeVar("_Out", bound=Array)


def copyto(
    dst: Array, src: Operand, *, casting: Casting | None = None, blocking: bool = True
) -> None:
    """Copy `src` into `dst`: it converts, broadcasts and crosses devices.

    Either may be a native, NumPy or CuPy array, and they may overlap. A value that a packed `dst`
    lacks is an error, and nothing is written; with `casting="unsafe"` it wraps, as in `astype`.
    NumPy's other rules also limit the dtypes. With `blocking=False`, work on a GPU is only queued
    on CuPy's current stream, and both arrays are kept alive until it is done.

    Examples
    --------
    >>> import numpy as np
    >>> from anyarray import native
    >>> out = np.empty(2, np.float32)
    >>> copyto(out, native.frombuffer(b"\\x8f", "int4"))
    >>> out
    array([-1., -8.], dtype=float32)
    """
    target = _destination(dst, "dst")
    values = read_view(src, None if casting == "unsafe" else target.dtype)
    if casting is not None:
        require_castable(values.dtype, target.dtype, casting)
    store(target, values, wrapping=casting == "unsafe", blocking=blocking)


@overload
def quantize(
    x: Operand, dtype: DTypeLike, *, scale: Operand = 1.0, out: None = None
) -> NativeArray: ...
@overload
def quantize(x: Operand, dtype: DTypeLike, *, scale: Operand = 1.0, out: _Out) -> _Out: ...
def quantize(
    x: Operand, dtype: DTypeLike, *, scale: Operand = 1.0, out: Array | None = None
) -> Any:
    """`x * scale`, rounded to the nearest value of `dtype`.

    Halves go to even, and values out of range saturate. NaN stays NaN if `dtype` has one, and
    otherwise counts as 0. `scale` broadcasts to the shape of `x`.

    Examples
    --------
    >>> quantize([1.9, 2.5, 200, -200, float("nan")], "int4")
    NativeArray([ 2,  2,  7, -8,  0], dtype=int4)
    """
    target, src = dtypes.dtype(dtype), read_view(x)
    factor = scale if type(scale) in (int, float, complex) else read_view(scale)
    is_complex = factor.is_complex if isinstance(factor, View) else isinstance(factor, complex)
    if (src.is_complex or is_complex) and target.kind != "c":
        raise TypeError(f"{target} cannot hold complex values; pass a complex dtype, or x.real")
    dst = allocate(src.space, src.shape, target) if out is None else _destination(out, "out")
    if (dst.shape, dst.dtype) != (src.shape, target):
        raise ValueError(f"out= must be {src._replace(dtype=target)}; got {dst}")

    workspace = src.space.workspace
    if isinstance(factor, View):
        is_usable = factor.space.workspace is workspace and not dst.may_overlap(factor)
        factor = factor.broadcast(src.shape)
        if not is_usable:
            factor = duplicate(factor.distinct(), space=workspace).broadcast(src.shape)
    is_direct = dst.space.workspace is workspace and not dst.may_overlap(src)
    staged = dst if is_direct else allocate(workspace, dst.shape, target)
    with src.space.active():
        quantize_into(staged._replace(conjugated=dst.conjugated), src, factor)
    if not is_direct:
        assign(dst.stored(), staged)
    return NativeArray._of(dst) if out is None else out


def _destination(array: object, name: str) -> View:
    view = shared_view(array)
    if view is None:
        raise TypeError(f"{name} must be a native, NumPy or CuPy array; got {show(array)}")
    require_writable(view)
    return view
