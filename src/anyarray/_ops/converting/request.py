"""What a caller of `asarray` asked for, and meeting it without leaving one library."""

from typing import Any, NamedTuple

import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.backend.interface import Backend
from anyarray._contract.dtypes import NARROWER, DType
from anyarray._contract.dtypes.holding import require_held
from anyarray._contract.metadata.device import CPU, Device
from anyarray._ops.namespace import dtype_refusal


class Request(NamedTuple):
    """The options of one call of `asarray`. `None` leaves a choice open."""

    backend: Backend
    like: Any
    dtype: DType | None
    device: Device | None
    copy: bool | None

    def refusal(self, dtype: DType) -> str | None:
        """Why the backend cannot hold `dtype`, if it cannot."""
        return dtype_refusal(self.backend, dtype)

    def allows(self, device: Device | None) -> bool:
        """Whether an array on `device` is where it should be. A bare `cuda` allows any GPU."""
        if self.device is None or device is None:
            return self.device is None
        return self.device == device or (self.device != CPU and self.device == device.space)

    def permit_copy(self, reason: str) -> None:
        """Raise if the caller forbade copies."""
        if self.copy is False:
            raise ValueError(f"copy=False, but {reason}; pass copy=None to allow a copy")


def within(x: Any, request: Request) -> Any:
    """Convert inside one library, which keeps gradients, tracers and laziness."""
    backend, info = request.backend, request.backend.describe(x)
    dtype = info.dtype if request.dtype is None else request.dtype
    in_place = request.allows(info.device)
    if dtype != info.dtype:
        request.permit_copy(f"{info.dtype} must be converted to {dtype}")
        if dtype._is_packed and isinstance(x, np.ndarray):
            require_held(x, dtype)
    elif info.weak_type and request.dtype is not None:
        request.permit_copy(f"a weakly typed array must be converted to stay {dtype}")
        x = backend.namespace(x).astype(x, backend.own_dtype(dtype))
    if not in_place and info.device is not None:
        request.permit_copy(f"the array must move from '{info.device}' to '{request.device}'")
    if dtype == info.dtype and in_place and not request.copy:
        return x
    result = backend.copy(x, dtype=dtype, device=info.device if in_place else request.device)
    # Lazy and traced arrays have no device before or after, and no memory that could have moved.
    if request.copy is False and backend.describe(result).device is not None:
        request.permit_copy(f"the array must be gathered on '{request.device}'")
    return result


def lossless_dtype(found: DType, request: Request) -> DType:
    """The nearest dtype to `found` that the target has and that keeps every value."""
    if found.kind == "V":
        if refusal := request.refusal(found):
            raise ValueError(f"{refusal}; its elements are not numbers, so encode them as such")
        return found
    candidates = [found, dtypes.with_endian(found, big=False), DType(found.unpacked)]
    for candidate in candidates:
        if not request.refusal(candidate):
            return candidate
    remedy = NARROWER.get(candidates[-1].name, "float32")
    raise ValueError(
        f"{request.refusal(candidates[-1])}; to convert the values, pass dtype=, such as {remedy!r}"
    )
