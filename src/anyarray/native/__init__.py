"""An array that views packed data in place: any bit width, at any strides.

This module is also its namespace, in the sense of the Array API standard, with `fft` and `linalg`.

Its stages are `_memory`, `_layout`, `_copy`, `_io`, `_compute`, `_array`, `_api` and
`_integrations`.
"""

import sys as _sys
from math import e as e, inf as inf, nan as nan, pi as pi
from typing import TYPE_CHECKING, Final

# First, as it says what to do if the C extension is missing.
from anyarray._kernels import cpu as _cpu  # noqa: F401
from anyarray.native import fft as fft, linalg as linalg
from anyarray.native._api.counting import count_codes as count_codes
from anyarray.native._api.creation import from_dlpack as from_dlpack
from anyarray.native._api.filling import copyto as copyto
from anyarray.native._api.saving import load as load, save as save
from anyarray.native._api.standard.creation import (
    arange as arange,
    eye as eye,
    linspace as linspace,
    meshgrid as meshgrid,
    tril as tril,
    triu as triu,
)
from anyarray.native._api.standard.data_types import (
    astype as astype,
    bool as bool,
    can_cast as can_cast,
    complex64 as complex64,
    complex128 as complex128,
    finfo as finfo,
    float32 as float32,
    float64 as float64,
    iinfo as iinfo,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    isdtype as isdtype,
    result_type as result_type,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)
from anyarray.native._api.standard.elementwise import (
    abs as abs,
    acos as acos,
    acosh as acosh,
    add as add,
    asin as asin,
    asinh as asinh,
    atan as atan,
    atan2 as atan2,
    atanh as atanh,
    bitwise_and as bitwise_and,
    bitwise_invert as bitwise_invert,
    bitwise_left_shift as bitwise_left_shift,
    bitwise_or as bitwise_or,
    bitwise_right_shift as bitwise_right_shift,
    bitwise_xor as bitwise_xor,
    ceil as ceil,
    clip as clip,
    conj as conj,
    copysign as copysign,
    cos as cos,
    cosh as cosh,
    divide as divide,
    equal as equal,
    exp as exp,
    expm1 as expm1,
    floor as floor,
    floor_divide as floor_divide,
    greater as greater,
    greater_equal as greater_equal,
    hypot as hypot,
    imag as imag,
    isfinite as isfinite,
    isinf as isinf,
    isnan as isnan,
    less as less,
    less_equal as less_equal,
    log as log,
    log1p as log1p,
    log2 as log2,
    log10 as log10,
    logaddexp as logaddexp,
    logical_and as logical_and,
    logical_not as logical_not,
    logical_or as logical_or,
    logical_xor as logical_xor,
    maximum as maximum,
    minimum as minimum,
    multiply as multiply,
    negative as negative,
    nextafter as nextafter,
    not_equal as not_equal,
    positive as positive,
    pow as pow,
    real as real,
    reciprocal as reciprocal,
    remainder as remainder,
    round as round,
    sign as sign,
    signbit as signbit,
    sin as sin,
    sinh as sinh,
    sqrt as sqrt,
    square as square,
    subtract as subtract,
    tan as tan,
    tanh as tanh,
    trunc as trunc,
)
from anyarray.native._api.standard.inspection import (
    __array_namespace_info__ as __array_namespace_info__,
)
from anyarray.native._api.standard.manipulation import (
    broadcast_arrays as broadcast_arrays,
    broadcast_shapes as broadcast_shapes,
    broadcast_to as broadcast_to,
    concat as concat,
    expand_dims as expand_dims,
    flip as flip,
    matrix_transpose as matrix_transpose,
    moveaxis as moveaxis,
    permute_dims as permute_dims,
    repeat as repeat,
    reshape as reshape,
    roll as roll,
    squeeze as squeeze,
    stack as stack,
    take as take,
    take_along_axis as take_along_axis,
    tile as tile,
    unstack as unstack,
)
from anyarray.native._api.standard.searching import (
    argsort as argsort,
    isin as isin,
    nonzero as nonzero,
    searchsorted as searchsorted,
    sort as sort,
    unique_all as unique_all,
    unique_counts as unique_counts,
    unique_inverse as unique_inverse,
    unique_values as unique_values,
    where as where,
)
from anyarray.native._api.standard.statistics import (
    all as all,
    any as any,
    argmax as argmax,
    argmin as argmin,
    count_nonzero as count_nonzero,
    cumulative_prod as cumulative_prod,
    cumulative_sum as cumulative_sum,
    diff as diff,
    max as max,
    mean as mean,
    min as min,
    prod as prod,
    std as std,
    sum as sum,
    var as var,
)
from anyarray.native._api.store_target import StoreTarget as StoreTarget
from anyarray.native._api.writer import Writer as Writer
from anyarray.native._array.array import NativeArray as NativeArray
from anyarray.native._array.exports import API_VERSIONS as _API_VERSIONS
from anyarray.native._integrations import dask as _dask, xarray as _xarray
from anyarray.native.linalg import matmul as matmul, tensordot as tensordot, vecdot as vecdot

if TYPE_CHECKING:
    from anyarray.native._api.typed import (
        asarray as asarray,
        empty as empty,
        empty_like as empty_like,
        from_address as from_address,
        frombuffer as frombuffer,
        full as full,
        full_like as full_like,
        memmap as memmap,
        ones as ones,
        ones_like as ones_like,
        quantize as quantize,
        zeros as zeros,
        zeros_like as zeros_like,
    )
else:
    from anyarray.native._api.creation import (
        asarray as asarray,
        empty as empty,
        empty_like as empty_like,
        from_address as from_address,
        frombuffer as frombuffer,
        full as full,
        full_like as full_like,
        memmap as memmap,
        ones as ones,
        ones_like as ones_like,
        zeros as zeros,
        zeros_like as zeros_like,
    )
    from anyarray.native._api.filling import quantize as quantize

__array_api_version__: Final[str] = _API_VERSIONS[-1]
newaxis: Final[None] = None

NativeArray._namespace = _sys.modules[__name__]
_dask.install()
_xarray.install()

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _xarray.BEYOND:
            raise AttributeError(f"module 'anyarray.native' has no attribute {name!r}")
        return _xarray.BEYOND[name]

    # Type checkers take the public names from the `name as name` imports instead.
    __all__ = sorted({name for name in globals() if name[0].isalpha()} - {"TYPE_CHECKING", "Final"})
    __all__ += ["__array_api_version__", "__array_namespace_info__"]
