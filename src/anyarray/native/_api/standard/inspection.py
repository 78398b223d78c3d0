"""What the namespace can do, and where."""

import sys

from anyarray._contract.dtypes import DType
from anyarray._contract.metadata.device import CPU, Device
from anyarray._kernels.availability import require_cuda
from anyarray.native._api.standard import data_types
from anyarray.native._api.standard.data_types import Kind, isdtype
from anyarray.native._layout.bounds import MAX_AXES
from anyarray.native._memory.devices import space_for


class Info:
    """The standard's inspection API."""

    def capabilities(self) -> dict[str, bool | int]:
        """The optional features, all of which are there."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_AXES}

    def default_device(self) -> Device:
        """The CPU."""
        return CPU

    def devices(self) -> list[Device]:
        """The CPU and, if CUDA can be used, each space of each GPU."""
        try:
            require_cuda()
        except (ImportError, RuntimeError):
            return [CPU]
        gpus = range(sys.modules["cupy"].cuda.runtime.getDeviceCount())
        spaces = [f"{space}:{gpu}" for space in ("cuda", "cuda_managed") for gpu in gpus]
        return [CPU, *map(Device, [*spaces, "cuda_host"])]

    def default_dtypes(self, *, device: object = None) -> dict[str, DType]:
        """NumPy's defaults, on every device."""
        space_for(device)
        return {
            "real floating": data_types.float64,
            "complex floating": data_types.complex128,
            "integral": data_types.int64,
            "indexing": data_types.int64,
        }

    def dtypes(self, *, device: object = None, kind: Kind | None = None) -> dict[str, DType]:
        """The standard's dtypes, or those of a kind. Packed ones are too many to list."""
        space_for(device)
        return {d.name: d for d in data_types.STANDARD if kind is None or isdtype(d, kind)}


def __array_namespace_info__() -> Info:
    """The standard's inspection API."""
    return Info()
