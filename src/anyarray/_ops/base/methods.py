"""The methods of `ArrayBase` that are not reductions."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, Self, SupportsIndex, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from anyarray._contract import dtypes
from anyarray._contract.array.annotations import Array
from anyarray._contract.dtypes import DType, DTypeLike
from anyarray._contract.wording import show
from anyarray._ops.base import routes
from anyarray._ops.base.at import At
from anyarray._ops.base.core import Operand, Order, given, spread
from anyarray._ops.base.library import numpy_dtype
from anyarray._ops.base.reductions import Reductions

Axis: TypeAlias = SupportsIndex | None
Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
# These are unions for stubtest, as `Order` is.
Casting: TypeAlias = Literal["no", "equiv", "safe"] | Literal["same_kind", "unsafe"]
Mode: TypeAlias = Literal["raise"] | Literal["wrap", "clip"]
SortKind: TypeAlias = Literal["quicksort", "heapsort"] | Literal["mergesort", "stable"]


class Methods(Reductions):
    """NumPy's methods. Where one can be written in terms of another, it is."""

    __slots__ = ()

    # Shapes

    def reshape(self, *shape: Integers, order: Order = "C", copy: bool | None = None) -> Self:
        """The same elements in another shape, of which one size may be -1."""
        if not shape:
            raise TypeError("reshape() needs a shape; for a 0-d array, pass ()")
        if copy:
            return self.copy(order).reshape(*shape, order=order)
        return self._move("reshape", spread(shape), **given(order=_unless(order, "C"), copy=copy))

    def ravel(self, order: Order = "C") -> Self:
        """The elements along one axis."""
        if order in ("C", "F"):
            return (self if order == "C" else self.T).reshape(self.size)
        return self._move("ravel", order)

    def flatten(self, order: Order = "C") -> Self:
        """A copy of the elements along one axis."""
        return self.copy().ravel() if order == "C" else self.ravel(order).copy()

    def squeeze(self, axis: Integers | None = None) -> Self:
        """The array without its axes of length 1, or without those of them that are named."""
        ones = {index for index, size in enumerate(self.shape) if size == 1}
        dropped = ones if axis is None else set(normalize_axis_tuple(spread((axis,)), self.ndim))
        if not dropped <= ones:
            raise ValueError(
                f"cannot squeeze axis {min(dropped - ones)} of {self.aval}: it is not 1"
            )
        return self.reshape([size for index, size in enumerate(self.shape) if index not in dropped])

    def transpose(self, *axes: Integers | None) -> Self:
        """The array with its axes in the given order, or reversed."""
        if not axes or (len(axes) == 1 and axes[0] is None):
            return self._move("transpose")
        return self._move("transpose", spread(axes))

    @property
    def T(self) -> Self:
        """The array with its axes reversed."""
        return self.transpose()

    def swapaxes(self, axis1: SupportsIndex, axis2: SupportsIndex, /) -> Self:
        """The array with two axes exchanged."""
        first, second = (normalize_axis_index(axis, self.ndim) for axis in spread((axis1, axis2)))
        axes = list(range(self.ndim))
        axes[first], axes[second] = second, first
        return self.transpose(axes)

    # Selecting

    @property
    def at(self) -> At[Self]:
        """Updates that leave the array as it is: `x.at[i].add(1)` is a new array."""
        return At(self)

    def take(
        self, indices: Operand, axis: Axis = None, out: Array | None = None, mode: Mode = "raise"
    ) -> Self:
        """The elements at `indices` along an axis."""
        return self._move("take", self._indices(indices), out=out, **given(axis=axis, mode=mode))

    def compress(self, condition: Operand, axis: Axis = None, out: Array | None = None) -> Self:
        """The slices along an axis for which `condition` is true."""
        return self._move("compress", self._argument(condition), out=out, **given(axis=axis))

    def repeat(self, repeats: Operand, axis: Axis = None) -> Self:
        """Each slice along an axis, `repeats` times."""
        return self._move("repeat", self._indices(repeats), **given(axis=axis))

    def diagonal(
        self, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
    ) -> Self:
        """The diagonal of two axes, as a new last axis."""
        return self._move("diagonal", *spread((offset, axis1, axis2)))

    def choose(self, choices: Operand, out: Array | None = None, mode: Mode = "raise") -> Self:
        """For each element `i`, the matching element of `choices[i]`."""
        if isinstance(choices, list | tuple):
            choices = tuple(map(self._argument, choices))
        else:
            stacked = self._argument(choices)
            if not getattr(stacked, "ndim", 0):
                raise TypeError(f"choices must be a sequence of arrays; got {show(choices)}")
            choices = tuple(stacked[index, ...] for index in range(stacked.shape[0]))
        return self._derive("choose", choices, out=out, **given(mode=mode))

    def nonzero(self) -> tuple[Self, ...]:
        """The indices of the elements that are not zero, one array for each axis."""
        if not self.shape:
            raise ValueError("a 0-d array has no indices; call reshape(1) before nonzero()")
        with self._computing():
            return tuple(map(self.wrap, routes.call("nonzero", self.unwrap())))

    # Sorting

    def sort(
        self,
        axis: Axis = -1,
        kind: SortKind | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> Self:
        """A sorted copy. NumPy's method sorts in place; this one is like JAX's."""
        return self._move("sort", axis, **given(kind=kind, order=order, stable=stable))

    def argsort(
        self,
        axis: Axis = -1,
        kind: SortKind | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> Self:
        """The indices that would sort the array."""
        return self._derive("argsort", axis, **given(kind=kind, order=order, stable=stable))

    def argpartition(
        self,
        kth: Integers,
        axis: Axis = -1,
        kind: Literal["introselect"] = "introselect",
        order: None = None,
    ) -> Self:
        """Indices that would put the `kth` element in its sorted place, after all smaller ones."""
        options = given(kind=_unless(kind, "introselect"), order=order)
        return self._derive("argpartition", spread((kth,)), axis, **options)

    def searchsorted(
        self, v: Operand, side: Literal["left", "right"] = "left", sorter: Operand = None
    ) -> Self:
        """Where to insert `v` to keep this array sorted."""
        if side not in ("left", "right"):  # CuPy takes anything else for "left".
            raise ValueError(f"side must be 'left' or 'right'; got {show(side)}")
        options = given(side=side, sorter=self._indices(sorter))
        return self._derive("searchsorted", self._argument(v), **options)

    # Arithmetic

    @property
    def real(self) -> Self:
        """The real part."""
        return self._derive("real")

    @property
    def imag(self) -> Self:
        """The imaginary part."""
        return self._derive("imag")

    def conj(self) -> Self:
        """The complex conjugate."""
        return self._derive("conj")

    def conjugate(self) -> Self:
        """The complex conjugate."""
        return self.conj()

    def clip(self, min: Operand = None, max: Operand = None, out: Array | None = None) -> Self:
        """The values, limited to a range."""
        return self._derive("clip", self._argument(min), self._argument(max), out=out)

    def round(self, decimals: SupportsIndex = 0, out: Array | None = None) -> Self:
        """The values, rounded half to even."""
        return self._derive("round", operator.index(decimals), out=out)

    def __round__(self, ndigits: SupportsIndex | None = None, /) -> Self:
        return self.round(0 if ndigits is None else ndigits)

    def cumsum(
        self, axis: Axis = None, dtype: DTypeLike | None = None, out: Array | None = None
    ) -> Self:
        """The running sum."""
        return self._derive("cumsum", out=out, **given(axis=axis, dtype=self._computable(dtype)))

    def cumprod(
        self, axis: Axis = None, dtype: DTypeLike | None = None, out: Array | None = None
    ) -> Self:
        """The running product."""
        return self._derive("cumprod", out=out, **given(axis=axis, dtype=self._computable(dtype)))

    def dot(self, other: Operand, /, out: Array | None = None) -> Self:
        """The sum of products over this array's last axis and the other's second to last."""
        return self._derive("dot", self._argument(other), out=out)

    def trace(
        self,
        offset: SupportsIndex = 0,
        axis1: SupportsIndex = 0,
        axis2: SupportsIndex = 1,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Self:
        """The sum along a diagonal."""
        return self.diagonal(offset, axis1, axis2).sum(-1, dtype, out)

    # Copies and dtypes

    def copy(self, order: Order = "C") -> Self:
        """A copy."""
        return self._move("copy", **given(order=_unless(order, "C")))

    def astype(
        self,
        dtype: DTypeLike,
        order: Order = "K",
        casting: Casting = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Self:
        """The values in another dtype. With `copy=False`, the array itself if that will do."""
        source, target = DType(self.dtype), dtypes.dtype(dtype)
        if not np.can_cast(numpy_dtype(source), numpy_dtype(target), casting):
            raise TypeError(f"cannot cast {source} to {target} by the rule {casting!r}")
        options = given(order=_unless(order, "K"), subok=_unless(subok, True))
        if not copy and source == target and not options:
            return self
        return self._derive("astype", dtype=self._computable(target), **options)

    def view(self, dtype: DTypeLike | None = None, type: None = None) -> Self:
        """The same bytes, read as `dtype`. The last axis changes length to suit."""
        if type is not None:
            raise TypeError(f"a view keeps its class, so type= must be None; got {show(type)}")
        return self[...] if dtype is None else self._derive("view", dtype=self._computable(dtype))


def _unless(value: object, default: object) -> Any:
    """`None` if an option has this method's default, so that `given` drops it."""
    return None if value == default else value
