"""The primitives of `ArrayBase`, its hooks, and its conversions to Python and other libraries."""

import contextlib
import math
import operator
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, SupportsIndex, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from anyarray._contract import dtypes
from anyarray._contract.array.annotations import Array
from anyarray._contract.array.recognition import ArrayMeta
from anyarray._contract.backend.describe import describe
from anyarray._contract.dtypes import DType, DTypeLike
from anyarray._contract.dtypes.holding import require_held
from anyarray._contract.metadata.device import HOST_SPACES
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._contract.wording import show
from anyarray._ops.base import routes
from anyarray._ops.base.library import to_host
from anyarray._ops.converting.asarray import asarray

Operand: TypeAlias = Any
"""An array of any library, a number, or a list or tuple of numbers."""

# Stubtest takes an alias of one `Literal` with several values for a mismatch, hence the unions.
Order: TypeAlias = Literal["C", "F"] | Literal["A", "K"]

_DLPACK_CPU = (1, 0)


if TYPE_CHECKING:
    # To checkers it is an `Array` by its members, so that a subclass can still say which dtype.
    class _Base(metaclass=ArrayMeta):
        __slots__ = ()

else:
    _Base = Array


class Core(_Base):
    """The abstract primitives, the hooks, and the conversions to Python, NumPy and DLPack."""

    __slots__ = ()

    # Above NumPy's and CuPy's, so that their operators defer to our reflected ones.
    __array_priority__: ClassVar[float] = 1000.0

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""

    @property
    @abstractmethod
    def dtype(self) -> DTypeLike:
        """The type of the elements."""

    @abstractmethod
    def unwrap(self) -> Any:
        """The values, as an array of some backend."""

    @abstractmethod
    def wrap(self, values: Any) -> Self:
        """An array of this class that holds `values`, an array of the backend of `unwrap()`."""

    # Hooks

    def _operand(self, other: Any) -> Any:
        """An array-valued argument, unwrapped if it is an `ArrayBase`."""
        return other.unwrap() if isinstance(other, Core) else other

    def _wrap_moved(self, values: Any) -> Self:
        """Wrap a result whose elements were only moved or replaced, and so can keep `dtype`."""
        return self.wrap(values)

    def _reduce(self, name: str, **options: Any) -> Any:
        """One of NumPy's reductions, unwrapped. Options left at their defaults are absent."""
        return routes.call(name, self.unwrap(), **options)

    def _computing(self) -> contextlib.AbstractContextManager[object]:
        """A context that is entered around each computation. Entries may nest."""
        return contextlib.nullcontext()

    # Helpers for the derived methods

    def _argument(self, other: Any) -> Any:
        """An array-valued argument as an array or a number. `None` passes through."""
        if other is None:
            return None
        with self._computing():
            other = self._operand(other)
        return np.asarray(other) if isinstance(other, list | tuple | range) else other

    def _indices(self, other: Any) -> Any:
        """Like `_argument`, but an empty list holds integers."""
        if isinstance(other, slice) or other is ...:
            return other
        indices = self._argument(other)
        if isinstance(other, list | tuple | range) and 0 in indices.shape:
            return indices.astype(np.intp)
        return indices

    def _computable(self, dtype: DTypeLike | None) -> Any:
        """A `dtype=` argument in NumPy's terms, which CuPy shares and the recipes translate."""
        if dtype is None:
            return None
        found = dtypes.dtype(dtype)
        if found._twin is None:
            raise TypeError(f"cannot compute in {found}, which NumPy lacks; use {found.unpacked}")
        return found._twin

    def _key(self, key: Any) -> tuple[Any, ...]:
        return tuple(map(self._indices, key if isinstance(key, tuple) else (key,)))

    def _derive(self, name: str, /, *args: Any, out: Any = None, **options: Any) -> Self:
        """NumPy's method `name`, wrapped or written to `out`."""
        with self._computing():
            return self._deliver(routes.call(name, self.unwrap(), *args, **options), out, self.wrap)

    def _move(self, name: str, /, *args: Any, out: Any = None, **options: Any) -> Self:
        """Like `_derive`, for a method that only moves elements."""
        with self._computing():
            values = routes.call(name, self.unwrap(), *args, **options)
            return self._deliver(values, out, self._wrap_moved)

    def _updated(self, key: Any, operation: str, values: Operand) -> Self:
        """The result of `self.at[key].<operation>(values)`."""
        if operation == "set" and isinstance(values, int | list | tuple):
            require_held(np.asarray(values), DType(self.dtype))
        return self._move("update", self._key(key), operation, self._argument(values))

    def _deliver(self, values: Any, out: Any, wrap: Callable[[Any], Self]) -> Self:
        if isinstance(values, np.generic):  # from an override of `_reduce`
            values = np.asarray(values)
        if out is None:
            return wrap(values)
        _require_fit(describe(values), out)
        if not isinstance(out, Core):
            values = asarray(values, like=self._operand(out), dtype=describe(out).dtype)
        out[...] = values
        return cast("Self", out)  # Typing the rare `out=` exactly would double every signature.

    def _on_host(self) -> NDArray[Any]:
        with self._computing():
            values: NDArray[Any] = to_host(self.unwrap())
        return values

    # Metadata

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements fill when packed densely."""
        return (self.size * DType(self.dtype).bits + 7) // 8

    @property
    def aval(self) -> ArrayInfo:
        """The shape and the dtype. The device is left unknown, as `unwrap` may be costly."""
        return ArrayInfo(self.shape, self.dtype)

    @property
    def weak_type(self) -> bool:
        """JAX's flag for values that yield in promotion, as `aval` has it."""
        return self.aval.weak_type

    # As a sequence

    def __getitem__(self, key: Any, /) -> Self:
        return self._move("__getitem__", self._key(key))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d array has no length, and cannot be iterated over")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __reversed__(self) -> Iterator[Self]:
        return map(self.__getitem__, reversed(range(len(self))))

    # To Python

    def item(self, *args: SupportsIndex | tuple[SupportsIndex, ...]) -> Any:
        """One element as a Python number: the only one, or that at a flat or a full index."""
        index = spread(args)
        if not index and self.size != 1:
            raise ValueError(f"item() needs an index, or an array of one element; got {self.aval}")
        if len(index) <= 1:
            flat = index[0] if index else 0
            if not -self.size <= flat < self.size:
                raise IndexError(f"index {flat} is out of bounds for size {self.size}")
            index = spread(np.unravel_index(flat % self.size, self.shape))
        elif len(index) != self.ndim:
            raise ValueError(f"item() takes 1 or {self.ndim} indices for {self.aval}; got {args}")
        return self[index]._on_host().item()

    def tolist(self) -> Any:
        """The values as nested lists of Python numbers."""
        return self._on_host().tolist()

    def tobytes(self, order: Order = "C") -> bytes:
        """The bytes of the unwrapped values."""
        return self._on_host().tobytes(order)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"the truth value of {self.aval} is ambiguous; use any() or all()")
        return bool(self.item())

    def __int__(self) -> int:
        return int(self._scalar("an int"))

    def __float__(self) -> float:
        return float(self._scalar("a float"))

    def __complex__(self) -> complex:
        return complex(self._scalar("a complex"))

    def __index__(self) -> int:
        if DType(self.dtype).kind not in "iu":
            raise TypeError(f"only integers convert to an index; got {self.aval}")
        return int(self._scalar("an index"))

    def _scalar(self, what: str) -> Any:
        if self.shape:
            raise TypeError(f"only a 0-d array converts to {what}; got {self.aval}")
        return self.item()

    # To other libraries

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        with self._computing():
            values = self.unwrap()
            device = describe(values).device
            if device is not None and device.space not in HOST_SPACES:
                raise TypeError(
                    f"NumPy cannot read memory on '{device}'; to copy the values to the host, "
                    "call anyarray.asarray(x.unwrap(), backend='numpy')"
                )
            host = asarray(values, backend="numpy", copy=False if copy is False else None)
        return np.array(host, dtype, copy=copy)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        options = given(stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)
        with self._computing():
            values = self.unwrap()
            if not hasattr(values, "__dlpack__"):
                if copy is False:
                    raise BufferError(f"copy=False, but {show(values)} has no memory to export")
                values = to_host(values)
            return values.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        with self._computing():
            values = self.unwrap()
        return values.__dlpack_device__() if hasattr(values, "__dlpack__") else _DLPACK_CPU


_DEFAULTS = {"ddof": 0, "keepdims": False, "mode": "raise", "side": "left", "where": True}


def given(**options: Any) -> dict[str, Any]:
    """The options that are not at NumPy's defaults. A library may lack the others."""
    return {
        name: value
        for name, value in options.items()
        if value is not None
        and not (type(value) is type(_DEFAULTS.get(name)) and value == _DEFAULTS[name])
    }


def spread(args: tuple[Any, ...]) -> tuple[int, ...]:
    """The integers of a call that takes either `f(2, 3)` or `f((2, 3))`."""
    if len(args) == 1 and (
        isinstance(args[0], list | tuple | range) or getattr(args[0], "ndim", 0) > 0
    ):
        args = args[0]
    return tuple(map(operator.index, args))


def _require_fit(result: ArrayInfo, out: Any) -> None:
    if not (isinstance(out, Array) and hasattr(out, "__setitem__")):
        raise TypeError(f"out= must be an array that can be written to; got {show(out)}")
    target = describe(out)
    if target.shape != result.shape:
        raise ValueError(f"out= must have the shape of the result, {result}; got {target}")
    are_integers = {result.dtype.kind, target.dtype.kind} <= {"i", "u"}
    if not (are_integers or np.can_cast(result.dtype.unpacked, target.dtype.unpacked, "same_kind")):
        raise TypeError(
            f"cannot cast the result, {result}, to out=, {target}, by the rule 'same_kind'"
        )
