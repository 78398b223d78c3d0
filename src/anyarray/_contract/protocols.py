"""Structural types for the parts of an array: its dtype, its sizes and its shape."""

import builtins
import numbers
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex, TypeAlias, runtime_checkable

import numpy as np

from anyarray._contract import plugins

if TYPE_CHECKING:
    from abc import ABCMeta as _ProtocolMeta
else:
    _ProtocolMeta = type(Protocol)


def peek(obj: object, name: str) -> Any:
    """Read an attribute of an arbitrary object, returning `None` on any exception."""
    try:
        return getattr(obj, name, None)
    except Exception:  # Dead weak proxies and lazy objects raise what they like.
        return None


class _Discerning(_ProtocolMeta):
    """Decides `isinstance` by values. Attribute names alone let in mocks, proxies and classes."""

    def __instancecheck__(cls, instance: object) -> bool:
        test = _TESTS.get(cls)
        return super().__instancecheck__(instance) if test is None else test(instance)

    def __subclasscheck__(cls, subclass: type) -> bool:
        # torch.compile asks this in place of __instancecheck__, and Protocol's own would raise.
        test = _CLASS_TESTS.get(cls)
        if test is None or not isinstance(subclass, type):
            return super().__subclasscheck__(subclass)
        return test(subclass)


@runtime_checkable
class SupportsDType(Protocol, metaclass=_Discerning):
    """Anything with a `dtype`: an array, or a scalar type such as `jax.numpy.float32`."""

    @property
    def dtype(self) -> Any: ...


@runtime_checkable
class ExtendedDType(Protocol, metaclass=_Discerning):
    """A dtype that NumPy lacks, such as that of JAX's PRNG keys."""

    @property
    def name(self) -> str: ...
    @property
    def type(self) -> builtins.type[Any]: ...


@runtime_checkable
class LibraryDType(Protocol, metaclass=_Discerning):
    """A dtype object of a library that does not build on NumPy's.

    A type checker knows one by these members, and `isinstance` by whether a backend reads it.
    """

    @property
    def is_floating_point(self) -> bool: ...
    @property
    def itemsize(self) -> int: ...


@runtime_checkable
class SymbolicDim(Protocol, metaclass=_Discerning):
    """A size that a compiler tracks by name, such as `torch.SymInt`."""

    def __add__(self, other: Any, /) -> Any: ...
    def __floordiv__(self, other: Any, /) -> Any: ...


DimSize: TypeAlias = int | SymbolicDim | None
"""The length of an axis. `None` means unknown."""


@runtime_checkable
class Shape(Protocol, metaclass=_Discerning):
    """A read-only sequence of sizes."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[SupportsIndex | SymbolicDim | None]: ...
    @typing.overload
    def __getitem__(self, index: int, /) -> Any: ...
    @typing.overload
    def __getitem__(self, index: slice, /) -> Any: ...
    # These two keep out impostors: str and bytes narrow `value`; dict and ndarray lack `count`.
    def __contains__(self, value: object, /) -> bool: ...
    def count(self, value: Any, /) -> int: ...


@runtime_checkable
class DuckTypedArray(Protocol, metaclass=_Discerning):
    """Anything with a `dtype` and a `shape`, whether or not it has values."""

    @property
    def dtype(self) -> Any: ...
    @property
    def shape(self) -> Shape: ...


def is_symbolic(item: object) -> bool:
    """Whether `item` does arithmetic without being a number or an array."""
    return _is_symbolic_class(type(item))


def _is_symbolic_class(cls: type) -> bool:
    return (
        hasattr(cls, "__add__")
        and hasattr(cls, "__floordiv__")
        and not hasattr(cls, "shape")
        and not issubclass(cls, numbers.Number)
    )


def is_sequence(obj: object) -> bool:
    """Whether `obj` is a sequence of something other than characters or bytes."""
    return isinstance(obj, Sequence) and not isinstance(obj, str | bytes | bytearray)


def _has_dtype(obj: object) -> bool:
    found = peek(obj, "dtype")
    # On the class `np.ndarray`, `dtype` is the descriptor.
    return found is not None and not hasattr(type(found), "__get__")


def _is_extended_dtype(obj: object) -> bool:
    return (
        isinstance(peek(obj, "name"), str)
        and isinstance(peek(obj, "type"), type)
        and not isinstance(obj, np.dtype)
    )


def _is_library_dtype(obj: object) -> bool:
    return plugins.ask(lambda backend: backend.read_dtype(obj)) is not None


def _is_shape(obj: Any) -> bool:
    return is_sequence(obj) and all(
        item is None or isinstance(item, SupportsIndex) or is_symbolic(item) for item in obj
    )


def _is_duck_typed_array(obj: object) -> bool:
    return is_sequence(peek(obj, "shape")) and _has_dtype(obj)


_TESTS: dict[type, Any] = {
    SupportsDType: _has_dtype,
    ExtendedDType: _is_extended_dtype,
    LibraryDType: _is_library_dtype,
    SymbolicDim: is_symbolic,
    Shape: _is_shape,
    DuckTypedArray: _is_duck_typed_array,
}
# The tests for `issubclass`, which has no instance to look at.
_CLASS_TESTS: dict[type, Callable[[type], bool]] = {
    SupportsDType: lambda cls: hasattr(cls, "dtype"),
    ExtendedDType: lambda cls: (
        hasattr(cls, "name") and hasattr(cls, "type") and not hasattr(cls, "shape")
    ),
    LibraryDType: lambda cls: hasattr(cls, "is_floating_point") and hasattr(cls, "itemsize"),
    SymbolicDim: _is_symbolic_class,
    Shape: lambda cls: issubclass(cls, Sequence) and not issubclass(cls, str | bytes | bytearray),
    DuckTypedArray: lambda cls: hasattr(cls, "dtype") and hasattr(cls, "shape"),
}
