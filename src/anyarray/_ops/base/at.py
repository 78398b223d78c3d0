"""`x.at[index]`, JAX's way to update an array without writing to it."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from anyarray._ops.base.core import Core, Operand

_Array = TypeVar("_Array", bound=Core)


class At(Generic[_Array]):
    """The value of `x.at`. Indexing it selects the elements to read or update."""

    __slots__ = ("_array",)

    # Otherwise `list(x.at)` would index it without end.
    __iter__: None = None

    def __init__(self, array: _Array) -> None:
        self._array = array

    def __getitem__(self, key: Any, /) -> Selection[_Array]:
        return Selection(self._array, key)


class Selection(Generic[_Array]):
    """Some elements of an array. An update gives a new array of the same dtype.

    An element that is selected several times is updated as many times.
    """

    __slots__ = ("_array", "_key")

    def __init__(self, array: _Array, key: Any) -> None:
        self._array = array
        self._key = key

    def get(self) -> _Array:
        """The selected elements."""
        return self._array[self._key]

    def set(self, values: Operand) -> _Array:
        """A copy in which `values` replace the selected elements."""
        return self._update("set", values)

    def add(self, values: Operand) -> _Array:
        """A copy in which `values` are added to the selected elements."""
        return self._update("add", values)

    def multiply(self, values: Operand) -> _Array:
        """A copy in which the selected elements are multiplied by `values`."""
        return self._update("multiply", values)

    def min(self, values: Operand) -> _Array:
        """A copy in which the selected elements are at most `values`."""
        return self._update("min", values)

    def max(self, values: Operand) -> _Array:
        """A copy in which the selected elements are at least `values`."""
        return self._update("max", values)

    def _update(self, operation: str, values: Operand) -> _Array:
        if values is None:  # NumPy would store NaN.
            raise TypeError(f"at[...].{operation}() takes an array or numbers; got None")
        return self._array._updated(self._key, operation, values)
