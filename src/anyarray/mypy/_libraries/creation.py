"""Calls that make an array, or convert one."""

from anyarray._contract import markers
from anyarray.mypy._libraries.call import Call, Operation, Unsure, sizes
from anyarray.mypy._rules import dtypes
from anyarray.mypy._rules.dtypes import ANY_DTYPE, DTypes
from anyarray.mypy._values import (
    NONE,
    ArrayValue,
    Constant,
    DTypeValue,
    Integer,
    Library,
    Value,
    as_dtype,
)


def blank(call: Call) -> Value:
    """`zeros` and its kin."""
    if call.library is Library.TORCH:
        return call.result(call.dtype(None, dtypes.FLOATING), sizes(call.spread(0, "size")))
    return call.result(call.dtype(1, _default_float(call)), sizes(call.get(0, "shape")))


def full(call: Call) -> Value:
    fill = as_dtype(call.get(1, "fill_value")) or ANY_DTYPE
    return call.result(call.dtype(2, fill), sizes(call.get(0, "shape", "size")))


def eye(call: Call) -> Value:
    rows, columns = call.get(0, "N", "n"), call.get(1, "M", "m")
    shape = [rows, rows if columns == NONE else columns]
    return call.result(
        call.dtype(3, _default_float(call)),
        tuple(size.size if isinstance(size, Integer) else None for size in shape),
    )


def arange(call: Call) -> Value:
    match call.positional, set(call.keywords) - {"dtype", "device"}:
        case (Integer(size),), others if not others and not (isinstance(size, int) and size < 0):
            return call.result(call.dtype(None, dtypes.INTEGER), (size,))
    return call.result(call.dtype(3, ANY_DTYPE), (None,))


def like(dtype_position: int) -> Operation:
    """`zeros_like` and its kin."""

    def operation(call: Call) -> Value:
        x, shape = call.array(), call.get(dtype_position + 1, "shape")
        return call.result(
            call.dtype(dtype_position, x.dtype), x.shape if shape == NONE else sizes(shape)
        )

    return operation


def asarray(call: Call) -> Value:
    # Between libraries, packed values are unpacked and JAX may narrow them.
    x = call.array()
    kept = dtypes.computed(x.dtype) if call.library is not Library.JAX else ANY_DTYPE
    return call.result(call.dtype(1, kept), x.shape)


def array(call: Call) -> Value:
    if "ndmin" in call.keywords or call.more_keywords:
        raise Unsure
    return asarray(call)


def to_numpy(call: Call) -> Value:
    return ArrayValue(Library.NUMPY, call.array().dtype, call.array().shape)


def make_dtype(call: Call) -> Value:
    """`np.dtype(...)`."""
    return DTypeValue(call.dtype(0, ANY_DTYPE))


def astype(call: Call) -> Value:
    return call.result(call.dtype(1, ANY_DTYPE), call.array().shape)


def cast(marker: type[markers.Marker]) -> Operation:
    """PyTorch's `x.float()` and its kin."""
    return lambda call: call.result(dtypes.of(marker), call.array().shape)


def to(call: Call) -> Value:
    """PyTorch's `x.to(...)`, which takes a device, a dtype or a tensor."""
    x = call.array()
    dtype = x.dtype
    for target in call.positional[1:3]:
        if isinstance(target, DTypeValue | ArrayValue):
            dtype = target.dtype
        elif not isinstance(target, Constant):
            dtype = ANY_DTYPE
    if {"other", "tensor"} & set(call.keywords):
        raise Unsure
    return call.result(call.dtype(None, dtype), x.shape)


def _default_float(call: Call) -> DTypes:
    # In PyTorch and JAX it is a setting.
    return dtypes.of(markers.Float64) if call.library is Library.NUMPY else dtypes.FLOATING
