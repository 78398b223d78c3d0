"""`ArrayInfo`, all that is known of an array but its values."""

import functools
from dataclasses import dataclass
from typing import Any

from anyarray._contract.dtypes import DType, DTypeLike
from anyarray._contract.metadata.device import Device
from anyarray._contract.metadata.size import Size
from anyarray._contract.protocols import Shape


@dataclass(frozen=True, slots=True, init=False)
class ArrayInfo:
    """An array's shape and dtype and, where known, its device and backend.

    `weak_type` is JAX's flag for values that came from Python scalars and yield in promotion.

    Examples
    --------
    >>> print(ArrayInfo((None, 3), "uint4", device="cuda:0"))
    uint4[?, 3]
    """

    __module__ = "anyarray"

    shape: Size
    dtype: DType
    device: Device | None
    backend: str | None
    weak_type: bool

    def __init__(
        self,
        shape: Shape,
        dtype: DTypeLike,
        *,
        device: object = None,
        backend: str | None = None,
        weak_type: bool = False,
    ) -> None:
        if not (device is None or isinstance(device, Device)):
            device = Device(device)
        object.__setattr__(self, "shape", Size(shape))
        object.__setattr__(self, "dtype", DType(dtype))
        object.__setattr__(self, "device", device)
        object.__setattr__(self, "backend", backend)
        object.__setattr__(self, "weak_type", bool(weak_type))

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def __str__(self) -> str:
        sizes = ("?" if size is None else str(size) for size in self.shape)
        return f"{self.dtype.name}[{', '.join(sizes)}]"

    def __reduce__(self) -> tuple[Any, ...]:
        build = functools.partial(
            ArrayInfo, device=self.device, backend=self.backend, weak_type=self.weak_type
        )
        return build, (self.shape, self.dtype)
