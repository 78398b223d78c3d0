"""`Backend`, the adapter that joins an array library to the contract."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyarray._contract.backend.groups import (
    Computation,
    Laziness,
    OwnTerms,
    Pytrees,
    SharedMemory,
    SymbolicArrays,
)
from anyarray._contract.dtypes import DType
from anyarray._contract.metadata.device import Device
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._contract.plugins import Adapter


class Backend(SymbolicArrays, Pytrees, SharedMemory, OwnTerms, Laziness, Computation, Adapter):
    """Teaches anyarray one library. Only `name`, `array_types` and `describe` are required.

    `to_host`, `from_host`, `copy`, `namespace` and `own_dtype` complete the core. Every other
    member belongs to an optional group, which an adapter joins by defining it.
    """

    @abstractmethod
    def describe(self, x: Any) -> ArrayInfo:
        """The shape, dtype and device of `x`, without computing, copying or synchronising.

        Once this agrees with `x.shape` and `x.dtype`, `@checked` reads those for the whole class.
        If they can disagree for other instances, return False from `accepts_all`.
        """

    def to_host(self, x: Any) -> NDArray[Any]:
        """The values of `x` as an ndarray, which shares its memory if it can."""
        raise TypeError(
            f"the {self.name!r} backend cannot hand over its values: it does not define to_host()"
        )

    def from_host(self, values: NDArray[Any], *, device: Device | None, like: Any) -> Any:
        """An array with these values, which shares their memory if it can.

        `like` is one of this library's arrays, whose queue or context to use, or `None`.
        """
        raise TypeError(
            f"the {self.name!r} backend cannot take in values: it does not define from_host()"
        )

    def copy(self, x: Any, *, dtype: DType, device: Device | None) -> Any:
        """A copy of one of this library's arrays, with the given dtype, on the given device.

        The default goes through a dense host array, so a sparse or compressed format needs its own.
        """
        values = self.to_host(x).astype(np.dtype(dtype))
        return self.from_host(values, device=device, like=x)

    def namespace(self, x: Any) -> Any:
        """The Array API namespace for `x`. Raises `TypeError` if the library has none."""
        import array_api_compat

        try:
            return array_api_compat.array_namespace(x)
        except TypeError as error:
            raise TypeError(
                f"the {self.name!r} backend has no Array API namespace; convert the array with "
                "anyarray.asarray(x, backend='numpy')"
            ) from error

    def own_dtype(self, dtype: DType) -> Any:
        """`dtype` in the library's terms. Raises `TypeError` if it has no such dtype."""
        return np.dtype(dtype)
