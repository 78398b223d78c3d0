"""`Memory`, a run of bytes, and `Space`, the place where it lies."""

from __future__ import annotations

import contextlib
import functools
import operator
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyarray._contract.device import CPU, Device
from anyarray._contract.file_stamp import FileStamp
from anyarray._kernels import cpu
from anyarray._kernels.availability import may_hold_device_memory
from anyarray._kernels.interface import Kernels
from anyarray.native._maps import MappedFile


@dataclass(slots=True, weakref_slot=True, eq=False)
class Memory:
    """Bytes that stay valid for as long as `owner` lives."""

    address: int
    nbytes: int
    owner: object
    readonly: bool
    space: Space
    stamp: FileStamp | None = None  # of a file that must not change while this is read


class Space:
    """A place for memory, and the means to compute on it. This one is ordinary host memory."""

    device: Device = CPU
    on_host = True  # The CPU computes on it.
    host_can_read = True
    xp: Any = np
    kernels: Kernels = cpu
    dlpack_device = (1, 0)
    tile_size = 1 << 18  # elements; as float64, they stay in the cache

    @property
    def workspace(self) -> Space:
        """The space of the arrays that `xp` makes, which serves for temporaries."""
        return self

    def allocate(self, nbytes: int, *, zeroed: bool = False) -> Memory:
        """Fresh memory. NumPy's allocator asks for huge pages, which fill several times faster."""
        block = (np.zeros if zeroed else np.empty)(nbytes, np.uint8)
        return Memory(block.ctypes.data, nbytes, block, False, self)

    def borrow(self, lender: object) -> object:
        """The owner for a `Memory` that another library allocated, and `lender` keeps alive."""
        return lender

    def can_view(self, dtype: np.dtype[Any], address: int, strides: tuple[int, ...]) -> bool:
        """Whether an array of `xp` can have this layout, given in bytes."""
        return True

    def ndarray(
        self,
        memory: Memory,
        offset: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        dtype: np.dtype[Any],
    ) -> Any:
        """An array of `xp` over `memory`. The offset and the strides are in bytes."""
        whole = bytes_at(memory.address, (memory.nbytes,), (1,), memory, readonly=memory.readonly)
        return np.ndarray(shape, dtype, whole, offset, strides)

    def synchronize(self) -> None:
        """Wait until the work queued so far is done."""

    def exchange_stream(self) -> int | None:
        """The stream on which work is queued, as DLPack and the CUDA array interface name it."""
        return None

    def wait_for(self, stream: int) -> None:
        """Make later work follow what another library has queued on `stream`."""

    def hand_over(self, stream: object) -> None:
        """Make the work so far visible to a DLPack consumer that will use `stream`."""
        if stream is not None:
            raise ValueError(f"memory on '{self.device}' has no streams; got stream={stream!r}")

    def counterpart(self, function: Any, method: str = "__call__") -> Any:
        """What `xp` has for one of NumPy's functions, or for a method of a ufunc."""
        return getattr(function, method)

    def standard(self, name: str) -> Any:
        """What `xp` has for a function of the Array API standard, such as `linalg.inv`."""
        return _standard_in_numpy(name)

    def active(self) -> contextlib.AbstractContextManager[object]:
        """The context in which `xp` and `kernels` work on this space."""
        return contextlib.nullcontext()


HOST = Space()


@functools.cache
def _standard_in_numpy(name: str) -> Any:
    try:
        return operator.attrgetter(name)(np)
    except AttributeError:  # NumPy 2.0 lacks a few.
        import array_api_compat.numpy

        return operator.attrgetter(name)(array_api_compat.numpy)


def space_for(device: object) -> Space:
    """The space that a `device=` argument names."""
    found = CPU if device is None else Device(device)
    if found == CPU:
        return HOST
    if found.space not in ("cuda", "cuda_host", "cuda_managed"):
        raise ValueError(
            f"a native array lies on 'cpu', 'cuda', 'cuda_host' or 'cuda_managed'; got '{found}'"
        )
    from anyarray.native._cuda import cuda_space

    return cuda_space(found)


def find_space(address: int, device: object) -> Space:
    """The space in which an address lies. A `device` that is given must agree."""
    claimed = None if device is None else space_for(device)
    if not address or not may_hold_device_memory():
        return claimed or HOST
    if claimed is HOST and "cupy" not in sys.modules:  # It is not worth starting CUDA to check.
        return HOST
    found = _space_at(address)
    if claimed is None or Device(device) == found.device.space:
        return found
    if claimed not in (found, found.workspace):
        raise ValueError(f"the address {address:#x} lies on '{found.device}', not on '{device}'")
    return claimed


def _space_at(address: int) -> Space:
    cupy = sys.modules.get("cupy")
    if cupy is not None and not cupy.cuda.runtime.pointerGetAttributes(address).type:
        return HOST  # which works without NVRTC, as the import below does not
    from anyarray.native._cuda import space_at

    return space_at(address)


class _Exposed:
    """Shows NumPy an address, and keeps what owns it alive."""

    __slots__ = ("__array_interface__", "__weakref__", "owner")

    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


def bytes_at(
    address: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    memory: Memory | None,
    *,
    readonly: bool = True,
) -> NDArray[np.uint8]:
    """An ndarray at any address. Nothing is checked, and nothing is read."""
    data = (address or 1, readonly)  # NumPy takes a null pointer for a request to allocate.
    interface = {"version": 3, "typestr": "|u1", "data": data, "shape": shape, "strides": strides}
    exposed = _Exposed(interface, memory)
    if not readonly and memory is not None and isinstance(memory.owner, MappedFile):
        memory.owner.writers.add(exposed)
    return np.asarray(exposed)
