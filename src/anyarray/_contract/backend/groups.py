"""The optional groups of `Backend`'s members. Each default suits a plain, eager library."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray._contract.metadata.device import Device
from anyarray._contract.protocols import DimSize

Access: TypeAlias = Literal["write"] | Literal["read"] | Literal["none"]
Split: TypeAlias = tuple[str, tuple[tuple[int, ...], ...], Sequence[Callable[[], Any]]]


class SymbolicArrays:
    """For a library with tracers or symbolic sizes."""

    placeholder_types: tuple[type, ...] = ()
    """The classes that a tracer passes for any value, and that have no shape. They pass checks."""

    def accepts(self, x: Any) -> bool:
        """Whether this instance of `array_types` is an array. Some tracers are not."""
        return True

    def accepts_all(self, cls: type) -> bool:
        """Whether `accepts` holds for every instance of `cls`, so that it need not be asked."""
        return type(self).accepts is SymbolicArrays.accepts

    def same_size(self, a: DimSize, b: DimSize) -> bool | None:
        """Compare two sizes, of which one at least is symbolic. `None` means undecidable."""
        return bool(a == b)


class Pytrees:
    """For a library in which classes can be registered as the nodes of pytrees."""

    def rebuilders(self, cls: type) -> Sequence[Callable[..., Any]]:
        """The functions that make a node of this class from children; none if it is no node.

        The class itself is among them if the library's compiled code calls it directly.
        """
        return ()

    def children(self, node: Any) -> tuple[Any, dict[str, Any]]:
        """A node's static data, and its children by their paths from it, such as `.weight`."""
        raise NotImplementedError("a backend that defines rebuilders() must define children()")


class SharedMemory:
    """For a library whose memory others may view, or that lies on a device."""

    immutable: bool = False
    """Whether the library's arrays never change, and so must not share memory that can."""

    home: str = "cpu"
    """The memory space in which the library puts an array when no device is asked for."""

    def from_dlpack(self: Any, x: Any) -> Any:
        """Another library's array, on its device and uncopied. Raises `BufferError` otherwise."""
        try:
            values = np.from_dlpack(x)
        except RuntimeError as error:  # NumPy's word for memory that the host cannot read
            raise BufferError(*error.args) from error
        return self.from_host(values, device=None, like=None)

    def beside(self, x: Any, like: Any) -> Any:
        """`x`, uncopied, in the queue or context of `like`, which is on the same device.

        `NotImplemented` means that it has to be copied through the host.
        """
        return x

    def access(self, x: Any) -> Access:
        """Whether another library may write, only read, or not use the memory of `x`."""
        return "write"

    def detach(self, x: Any) -> Any:
        """`x`, uncopied, without its record of gradients. With no record, `x` itself."""
        return x


class OwnTerms:
    """For a library with dtypes or devices of its own."""

    packs: bool = False
    """Whether the library packs sub-byte elements, and checks the range of what it stores."""

    only_stores: Collection[str] = ()
    """The names of unsigned dtypes that the library can hold and cast, but not compute with."""

    def read_dtype(self, dtype: object) -> DType | None:
        """Read one of the library's own dtype objects. Gives `None` for anything else."""
        return None

    def read_device(self, device: object) -> Device | None:
        """Read one of the library's own device objects. Gives `None` for anything else."""
        return None

    def default_dtype(self, dtype: DType) -> DType:
        """The library's own dtype for Python numbers that NumPy reads as `dtype`."""
        return dtype

    def packed_in(self, dtype: DType) -> DType | None:
        """If an element of `dtype` is a byte of packed values, the dtype of those values.

        An array with such a dtype needs a `view(dtype)` method, to and from `uint8`.
        """
        return None


class Laziness:
    """`defer` and `cut_like` are for a lazy library; `snapshot` and `split`, for its sources."""

    def defer(self, x: Any) -> Any:
        """An array of this library that reads another library's `x` only when it is computed."""
        return NotImplemented

    def cut_like(self, x: Any, model: Any) -> Any:
        """`x`, cut into the same blocks as `model`, which has its shape."""
        return x

    def snapshot(self: Any, x: Any) -> Any:
        """An array that keeps the values that `x` has now, for a lazy library to read later.

        A file need not be copied, if reading it raises an `OSError` once it has changed.
        """
        info = self.describe(x)
        return x if self.immutable else self.copy(x, dtype=info.dtype, device=info.device)

    def split(self, x: Any, elements: int) -> Split:
        """Cut `x` into blocks of about so many elements, which any process can read.

        It gives a token that names the values, the blocks' lengths along each axis, and for each
        block in C order a function that reads it, and whose pickle holds no other block.
        """
        return NotImplemented  # type: ignore[no-any-return]


class Computation:
    """What anyarray needs to know to compute in a library's namespace, or with its kernels."""

    takes_numpy: bool = False
    """Whether the library's functions take NumPy's arrays beside its own."""

    follows_numpy: bool = False
    """Whether the library indexes with NumPy's arrays, and orders complex numbers as NumPy does."""

    def has_mask(self, x: Any) -> bool:
        """Whether `x` is a masked array, whose namespace would compute with the hidden values."""
        return False

    def for_array(self, x: Any) -> Any:
        """The backend to use for `x`. One that serves several libraries narrows itself here."""
        return self

    def scan(self, x: Any, op: str, **options: Any) -> Any:
        """A prefix scan by the library's own kernel, or `NotImplemented` for the general one.

        `x` may be empty or strided, and `op` is a name that suits its dtype. The options are
        `axis`, which is not negative; `exclusive` and `reverse`; `identity`, a NumPy scalar if the
        scan is exclusive; and `starts`, which is `None` or booleans beside `x`. Those have its rank
        and broadcast to it, and in a library with no namespace they have its shape.
        """
        return NotImplemented


def is_lazy(backend: Laziness) -> bool:
    """Whether a backend's arrays read their sources only when computed: it defines `defer`."""
    return type(backend).defer is not Laziness.defer


def imports_memory(backend: SharedMemory) -> bool:
    """Whether a backend can view memory on a device: it defines `from_dlpack`."""
    return type(backend).from_dlpack is not SharedMemory.from_dlpack


def has_byte_groups(backend: OwnTerms) -> bool:
    """Whether an element of a backend may be a byte of packed values: it defines `packed_in`."""
    return type(backend).packed_in is not OwnTerms.packed_in
