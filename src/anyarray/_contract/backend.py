"""`Backend`, the adapter that joins an array library to the contract."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from anyarray._contract.device import Device
    from anyarray._contract.dtypes import DType
    from anyarray._contract.info import ArrayInfo
    from anyarray._contract.protocols import DimSize

Access: TypeAlias = Literal["write"] | Literal["read"] | Literal["none"]
Split: TypeAlias = tuple[str, tuple[tuple[int, ...], ...], Sequence[Callable[[], Any]]]


class Backend(ABC):
    """Teaches anyarray one library. Only `name`, `array_types` and `describe` are required."""

    immutable: bool = False
    """Whether its arrays never change, and so must not share memory that can."""

    takes_numpy: bool = False
    """Whether the functions of its namespace take NumPy's arrays beside its own."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What `backend=` and messages call this library. A class attribute will do."""

    @property
    @abstractmethod
    def array_types(self) -> Sequence[type]:
        """The library's array classes. It is read once, and may import the library."""

    @abstractmethod
    def describe(self, x: Any) -> ArrayInfo:
        """The shape, dtype and device of `x`, without computing, copying or synchronising.

        Once this agrees with `x.shape` and `x.dtype`, `@checked` reads those for the whole class.
        If they can disagree for other instances, return False from `accepts_all`.
        """

    def accepts(self, x: Any) -> bool:
        """Whether this instance of `array_types` is an array. Some tracers are not."""
        return True

    def accepts_all(self, cls: type) -> bool:
        """Whether `accepts` holds for every instance of `cls`, so that it need not be asked."""
        return type(self).accepts is Backend.accepts

    def for_array(self, x: Any) -> Backend:
        """The backend to use for `x`. One that serves several libraries narrows itself here."""
        return self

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

    def from_dlpack(self, x: Any) -> Any:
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
        """What another library may do with the memory of `x`, which DLPack does not always say."""
        return "write"

    def detach(self, x: Any) -> Any:
        """`x`, uncopied, without what stops its export, such as a record of gradients."""
        return x

    def snapshot(self, x: Any) -> Any:
        """For a lazy library to read later: an array that keeps the values that `x` has now.

        A file need not be copied, if reading it raises an `OSError` once it has changed.
        """
        info = self.describe(x)
        return x if self.immutable else self.copy(x, dtype=info.dtype, device=info.device)

    def defer(self, x: Any) -> Any:
        """For a lazy library: an array that reads another library's `x` only when computed."""
        return NotImplemented

    def split(self, x: Any, elements: int) -> Split:
        """For a lazy library to read `x` in blocks of about so many elements, in any process.

        It gives a token that names the values, the blocks' lengths along each axis, and for each
        block in C order a function that reads it, and whose pickle holds no other block.
        """
        return NotImplemented  # type: ignore[no-any-return]

    def copy(self, x: Any, *, dtype: DType, device: Device | None) -> Any:
        """A copy of one of this library's arrays, with the given dtype, on the given device."""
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

    def default_dtype(self, dtype: DType) -> DType:
        """The library's own dtype for Python numbers that NumPy reads as `dtype`."""
        return dtype

    def read_dtype(self, dtype: object) -> DType | None:
        """Read one of the library's own dtype objects. Gives `None` for anything else."""
        return None

    def packed_in(self, dtype: DType) -> DType | None:
        """For a dtype whose element is a byte of packed values: their dtype.

        An array with such a dtype needs a `view(dtype)` method, to and from `uint8`.
        """
        return None

    def read_device(self, device: object) -> Device | None:
        """Read one of the library's own device objects. Gives `None` for anything else."""
        return None

    def same_size(self, a: DimSize, b: DimSize) -> bool | None:
        """Compare two sizes, of which one at least is symbolic. `None` means undecidable."""
        return bool(a == b)

    def scan(self, x: Any, op: str, **options: Any) -> Any:
        """A prefix scan by the library's own kernel, or `NotImplemented` for the general one.

        `x` may be empty or strided, and `op` is a name that suits its dtype. The options are
        `axis`, which is not negative; `exclusive` and `reverse`; `identity`, a NumPy scalar if the
        scan is exclusive; and `starts`, which is `None` or booleans beside `x`. Those have its rank
        and broadcast to it, and in a library with no namespace they have its shape.
        """
        return NotImplemented
