"""The class of what `namespace`, `asarray` and `scan` give, which depends on their arguments.

A result has the type of an argument only if that type names no dtype and no axes, which may change.
"""

# mypy: disable-error-code="overload-cannot-match,overload-overlap,type-var"
# ruff: noqa: E501

from collections.abc import Callable, Sequence
from typing import (
    Any,
    Generic,
    Literal,
    Never,
    Protocol,
    SupportsIndex,
    TypeAlias,
    TypeVar,
    overload,
    type_check_only,
)

import numpy as np
from numpy.typing import NDArray

from anyarray._contract.array.aliases import ArrayLike
from anyarray._contract.array.annotations import MYPY, TY, Array, OrAny, Unshaped, Untagged, Wanted
from anyarray._contract.dtypes import DTypeLike
from anyarray._ops.scanning import Operator
from anyarray._stubs.standard import Namespace
from anyarray.native import NativeArray

if not MYPY:
    # Mypy would read each of these libraries whole, in every project that imports anyarray.
    import cupy
    import dask.array.core
    import jax
    import torch

@type_check_only
class _PlainArray(Untagged, Protocol):
    @property
    def shape(self) -> Any: ...
    @property
    def dtype(self) -> Any: ...
    @property
    def ndim(self) -> int: ...

_Plain = TypeVar("_Plain", bound=_PlainArray)
_Array = TypeVar("_Array", bound=Array)
_NumPy: TypeAlias = np.ndarray[Any, Any] | np.generic
_Other: TypeAlias = ArrayLike | None

if MYPY or TY:
    # These refuse `len` or `float` of an `ArrayT`, which would then spread to every result.
    @type_check_only
    class _OwnNamespace(Namespace[Any], Generic[_Plain]): ...

else:
    @type_check_only
    class _OwnNamespace(Namespace[_Plain]): ...

@overload
def namespace(x: Never, /, *others: _Other) -> Namespace[Any] | OrAny: ...
@overload
def namespace(
    x: _NumPy, /, *others: _NumPy | complex | None
) -> Namespace[NDArray[Any]] | OrAny: ...
@overload
def namespace(x: _NumPy | complex | None, /, *others: _Other) -> Namespace[Any] | OrAny: ...
@overload
def namespace(x: NativeArray, /, *others: _Other) -> Namespace[NativeArray] | OrAny: ...
@overload
def namespace(x: _Plain, /, *others: _Other) -> _OwnNamespace[_Plain] | OrAny: ...
@overload
def namespace(x: _Other, y: _PlainArray, /, *others: _Other) -> Namespace[Any] | OrAny: ...
@overload
def namespace(*arrays: _Other) -> Namespace[Unshaped] | OrAny:
    """The Array API namespace that the arrays share. Python scalars and `None` are passed over."""

# fmt: off
# The rest is copied from the code, by `python -m tests.stubs.generate`.

if not MYPY:
    @overload
    def asarray(obj: object, /, *, backend: Literal["cupy"], like: Array | None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> cupy.ndarray: ...
    @overload
    def asarray(obj: object, /, *, backend: Literal["dask"], like: Array | None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> dask.array.core.Array: ...
    @overload
    def asarray(obj: object, /, *, backend: Literal["jax"], like: Array | None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> jax.Array: ...
    @overload
    def asarray(obj: object, /, *, backend: Literal["torch"], like: Array | None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> torch.Tensor: ...
@overload
def asarray(obj: object, /, *, backend: Literal["numpy"], like: Array | None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> NDArray[Any]: ...
@overload
def asarray(obj: object, /, *, backend: Literal["native"], like: Array | None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> NativeArray: ...
@overload
def asarray(obj: object, /, *, backend: str | None=None, like: Never, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> Any: ...
@overload
def asarray(obj: Never, /, *, backend: None=None, like: None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> Any: ...
@overload
def asarray(obj: object, /, *, backend: Never, like: Array | None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> Any: ...
@overload
def asarray(obj: object, /, *, backend: str | None=None, like: _NumPy, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> NDArray[Any]: ...
@overload
def asarray(obj: object, /, *, backend: str | None=None, like: NativeArray, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> NativeArray: ...
@overload
def asarray(obj: object, /, *, backend: str | None=None, like: _Plain, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> _Plain: ...
@overload
def asarray(obj: _NumPy, /, *, backend: None=None, like: None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> NDArray[Any]: ...
@overload
def asarray(obj: NativeArray, /, *, backend: None=None, like: None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> NativeArray: ...
@overload
def asarray(obj: _Plain, /, *, backend: None=None, like: None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> _Plain: ...
@overload
def asarray(obj: Sequence[Any] | complex, /, *, backend: None=None, like: None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> NDArray[Any]: ...
@overload
def asarray(obj: object, /, *, backend: str | None=None, like: Array | None=None, dtype: DTypeLike | None=None, device: object=None, copy: bool | None=None) -> Wanted:
    """Convert an array, or Python numbers, to any backend, sharing memory where possible.

    Parameters
    ----------
    backend
        The result's backend. By default `obj` keeps its own, and Python data go to NumPy.
    like
        An array that stands for its backend and its device.
    dtype
        The result's dtype. Without it, a conversion that would lose precision is refused.
    device
        The result's device: a `Device`, a string, or a library's own object.
    copy
        `True` always copies. `False` never does, and raises `ValueError` if it would have to.
        By default memory is shared if it can be, except that an immutable or lazy result keeps
        the values that `obj` has now.
    """

@overload
def scan(x: Never, op: Operator | Callable[[Any, Any], Any]='add', /, *, axis: SupportsIndex=-1, starts: Any=None, exclusive: bool=False, reverse: bool=False, identity: Any=None) -> Any: ...
@overload
def scan(x: NativeArray, op: Operator | Callable[[Any, Any], Any]='add', /, *, axis: SupportsIndex=-1, starts: Any=None, exclusive: bool=False, reverse: bool=False, identity: Any=None) -> NativeArray: ...
@overload
def scan(x: _Array, op: Operator | Callable[[Any, Any], Any]='add', /, *, axis: SupportsIndex=-1, starts: Any=None, exclusive: bool=False, reverse: bool=False, identity: Any=None) -> _Array:
    """Each element, combined with all those before it along an axis.

    The result has the backend, the device and the dtype of `x`. Packed integers give int64.

    Parameters
    ----------
    op
        An operator's name, or an associative function `op(earlier, later)` of two arrays that have
        the axes of `x`. It need not commute: `earlier` has the lower indices, in reverse too.
        Python's `sum`, `min` and `max` stand for `add`, `min` and `max`.
    starts
        Booleans that are true at the lowest index of each segment, which is scanned on its own.
        There is one for each index of the axis, or they have the rank of `x` and broadcast to it.
    exclusive
        Leave each element out of its own result. A segment then begins with `identity`.
    reverse
        Combine each element with those after it.
    identity
        The identity of `op`, such as 0 for a sum. An exclusive scan with a function needs it.
    """
