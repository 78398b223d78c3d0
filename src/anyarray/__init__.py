"""One array contract for Python: annotate a function once, and it takes any library's arrays.

PYTEST_DONT_REWRITE: we ship a pytest plugin, and pytest would warn if we were imported before it.
"""

import importlib as _importlib
from typing import TYPE_CHECKING

from anyarray._bundled import declare_all as _declare_all
from anyarray._contract.markers import (
    BFloat16,
    Bool,
    Complex,
    Complex64,
    Complex128,
    ComplexFloating,
    ComplexInt4,
    ComplexInt8,
    ComplexInt16,
    ComplexInteger,
    Float16,
    Float32,
    Float64,
    Floating,
    Int2,
    Int4,
    Int8,
    Int16,
    Int32,
    Int64,
    Integer,
    Number,
    Real,
    SignedInteger,
    UInt1,
    UInt2,
    UInt4,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    UnsignedInteger,
)
from anyarray._spec.errors import AnnotationError, CheckError, DTypeError, ShapeError

_declare_all()

# These load on first use: a library that only annotates pays for no checks, and the mypy plugin
# does not wait for NumPy.
_HOMES = {
    "_checks.calling.check": "check",
    "_checks.calling.switches": "unchecked",
    "_checks.wrapping.decorator": "checked",
    "_contract.array.aliases": "ArrayLike",
    "_contract.array.annotations": "AnyShape Array ArrayT Typed",
    "_contract.array.recognition": "ArrayMeta",
    "_contract.backend.describe": "describe",
    "_contract.backend.interface": "Backend",
    "_contract.backend.registry": "register_backend",
    "_contract.dtypes": "DType DTypeLike dtype",
    "_contract.metadata.device": "Device",
    "_contract.metadata.info": "ArrayInfo",
    "_contract.metadata.size": "Size",
    "_contract.plugins": "backends",
    "_contract.protocols": "DimSize DuckTypedArray ExtendedDType Shape SupportsDType SymbolicDim",
    "_ops.base": "ArrayBase",
    "_ops.converting.asarray": "asarray",
    "_ops.namespace": "backend_device backend_dtype namespace",
    "_ops.scanning": "scan",
    "_spec.dims": "Dims",
}
_LAZY = {name: module for module, names in _HOMES.items() for name in names.split()}

if TYPE_CHECKING:
    # Not in __all__, since `from anyarray import *` must work without the C extension.
    from anyarray import native as native
    from anyarray._checks.calling.check import check
    from anyarray._checks.calling.switches import unchecked
    from anyarray._checks.wrapping.decorator import checked
    from anyarray._contract.array.aliases import ArrayLike
    from anyarray._contract.array.annotations import AnyShape, Array, ArrayT, Typed
    from anyarray._contract.array.recognition import ArrayMeta
    from anyarray._contract.backend.describe import describe
    from anyarray._contract.backend.interface import Backend
    from anyarray._contract.backend.registry import register_backend
    from anyarray._contract.dtypes import DType, DTypeLike, dtype
    from anyarray._contract.metadata.device import Device
    from anyarray._contract.metadata.info import ArrayInfo
    from anyarray._contract.metadata.size import Size
    from anyarray._contract.plugins import backends
    from anyarray._contract.protocols import (
        DimSize,
        DuckTypedArray,
        ExtendedDType,
        Shape,
        SupportsDType,
        SymbolicDim,
    )
    from anyarray._ops.base import ArrayBase
    from anyarray._ops.converting.asarray import asarray
    from anyarray._ops.namespace import backend_device, backend_dtype, namespace
    from anyarray._ops.scanning import scan
    from anyarray._spec.dims import Dims
else:

    def __getattr__(name: str) -> object:
        if name in ("native", "testing"):
            return _importlib.import_module(f"anyarray.{name}")
        if name not in _LAZY:
            raise AttributeError(f"module 'anyarray' has no attribute {name!r}")
        module = _importlib.import_module(f"anyarray.{_LAZY[name]}")
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "AnnotationError",
    "AnyShape",
    "Array",
    "ArrayBase",
    "ArrayInfo",
    "ArrayLike",
    "ArrayMeta",
    "ArrayT",
    "BFloat16",
    "Backend",
    "Bool",
    "CheckError",
    "Complex",
    "Complex64",
    "Complex128",
    "ComplexFloating",
    "ComplexInt4",
    "ComplexInt8",
    "ComplexInt16",
    "ComplexInteger",
    "DType",
    "DTypeError",
    "DTypeLike",
    "Device",
    "DimSize",
    "Dims",
    "DuckTypedArray",
    "ExtendedDType",
    "Float16",
    "Float32",
    "Float64",
    "Floating",
    "Int2",
    "Int4",
    "Int8",
    "Int16",
    "Int32",
    "Int64",
    "Integer",
    "Number",
    "Real",
    "Shape",
    "ShapeError",
    "SignedInteger",
    "Size",
    "SupportsDType",
    "SymbolicDim",
    "Typed",
    "UInt1",
    "UInt2",
    "UInt4",
    "UInt8",
    "UInt16",
    "UInt32",
    "UInt64",
    "UnsignedInteger",
    "asarray",
    "backend_device",
    "backend_dtype",
    "backends",
    "check",
    "checked",
    "describe",
    "dtype",
    "namespace",
    "register_backend",
    "scan",
    "unchecked",
]
