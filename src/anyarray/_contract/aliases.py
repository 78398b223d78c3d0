"""The widest types that a dtype parameter and an array parameter can take."""

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from anyarray._contract.array import Array
from anyarray._contract.dtypes import DType
from anyarray._contract.protocols import ExtendedDType, SupportsDType


class TorchDType(Protocol):
    """PyTorch's dtypes, told by their members so that checking needs no PyTorch."""

    @property
    def is_floating_point(self) -> bool: ...
    @property
    def itemsize(self) -> int: ...


DTypeLike: TypeAlias = (
    str | type[Any] | np.dtype[Any] | DType | TorchDType | ExtendedDType | SupportsDType
)
"""Anything that `dtype()` reads. Never `None`, which NumPy would take for float64."""

if TYPE_CHECKING:
    ArrayLike: TypeAlias = Array[Any, *tuple[Any, ...]] | bool | int | float | complex
else:
    # `isinstance` refuses a subscripted class.
    ArrayLike = Array | bool | int | float | complex
