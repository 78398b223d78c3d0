"""Functions that only move elements. They give a view where NumPy does, or else a packed copy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from anyarray.native._api.standard.calling import Axes, Operand, compute, moved, native
from anyarray.native._array.array import NativeArray
from anyarray.native._layout.view import view_of


def _viewed(function: Callable[..., Any], x: Operand, *args: Any) -> NativeArray:
    return NativeArray._of(native(x)._view.rearranged(lambda stand_in: function(stand_in, *args)))


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape to which arrays of these shapes broadcast."""
    return np.broadcast_shapes(*shapes)


def broadcast_to(x: Operand, /, shape: Sequence[int]) -> NativeArray:
    """A read-only view that repeats `x` to fill `shape`."""
    return _viewed(np.broadcast_to, x, shape)


def broadcast_arrays(*arrays: Operand) -> list[NativeArray]:
    """The arrays in their common shape. One that has to be repeated is a read-only view."""
    return list(np.broadcast_arrays(*map(native, arrays)))  # type: ignore[arg-type]


def expand_dims(x: Operand, /, axis: int | Sequence[int] = 0) -> NativeArray:
    """A view with a new axis of size 1."""
    return _viewed(np.expand_dims, x, axis)


def squeeze(x: Operand, /, axis: Axes) -> NativeArray:
    """A view without these axes, which have size 1."""
    return _viewed(np.squeeze, x, axis)


def flip(x: Operand, /, *, axis: Axes = None) -> NativeArray:
    """A view that runs backwards along these axes, or along all."""
    x = native(x)
    if not x.shape and axis in (None, (), []):  # NumPy would read the element.
        return x
    return _viewed(np.flip, x, axis)


def moveaxis(
    x: Operand, source: int | Sequence[int], destination: int | Sequence[int], /
) -> NativeArray:
    """A view with some axes in new places."""
    return _viewed(np.moveaxis, x, source, destination)


def permute_dims(x: Operand, /, axes: Sequence[int]) -> NativeArray:
    """A view with the axes in the given order."""
    return native(x).transpose(axes)


def matrix_transpose(x: Operand, /) -> NativeArray:
    """A view with the last two axes swapped."""
    return native(x).mT


def reshape(x: Operand, /, shape: int | Sequence[int], *, copy: bool | None = None) -> NativeArray:
    """The same elements in another shape."""
    return native(x).reshape(shape, copy=copy)


def unstack(x: Operand, /, *, axis: int = 0) -> tuple[NativeArray, ...]:
    """A view of each slice along an axis."""
    slices = moveaxis(x, axis, 0)
    return tuple(slices[index, ...] for index in range(len(slices)))


def concat(arrays: Sequence[Operand], /, *, axis: int | None = 0) -> NativeArray:
    """The arrays end to end along an axis. They stay packed if they have one dtype."""
    return _joined(np.concatenate, arrays, axis)


def stack(arrays: Sequence[Operand], /, *, axis: int = 0) -> NativeArray:
    """The arrays side by side along a new axis. They stay packed if they have one dtype."""
    return _joined(np.stack, arrays, axis)


def _joined(function: Callable[..., Any], arrays: Sequence[Operand], axis: Any) -> NativeArray:
    natives = [native(x) for x in arrays]
    plain = [values for x in natives if (values := x._view.plain()) is not None]
    if len(plain) == len(natives):
        return NativeArray._of(view_of(function(plain, axis)))
    result: NativeArray = function(natives, axis)  # NumPy hands this back to `NativeArray`.
    return result


def repeat(x: Operand, repeats: Operand, /, *, axis: int | None = None) -> NativeArray:
    """Each element or slice, `repeats` times over."""
    return native(x).repeat(repeats, axis)


def roll(x: Operand, /, shift: int | Sequence[int], *, axis: Axes = None) -> NativeArray:
    """The elements moved along, with those that fall off the end put at the start."""
    return moved("roll", x, shift=shift, axis=axis)


def tile(x: Operand, repetitions: Sequence[int], /) -> NativeArray:
    """The whole array, repeated along each axis."""
    return moved("tile", x, reps=repetitions)


def take(x: Operand, indices: Operand, /, *, axis: int | None = None) -> NativeArray:
    """The slices at `indices` along an axis."""
    x = native(x)
    is_plain = isinstance(indices, NativeArray) and indices._view.plain() is not None
    if is_plain and x._view.plain() is not None:
        return compute("take", x, indices, axis=axis)
    return x.take(indices, axis)


def take_along_axis(x: Operand, indices: Operand, /, *, axis: int = -1) -> NativeArray:
    """From each lane along an axis, the elements that the same lane of `indices` names."""
    return moved("take_along_axis", x, indices, axis=axis)
