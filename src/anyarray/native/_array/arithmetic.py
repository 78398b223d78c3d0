"""The operators and methods of `NativeArray` that compute. Each hands its work to `apply`."""

import functools
from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.array.annotations import Array
from anyarray._contract.backend.groups import is_lazy
from anyarray._contract.backend.registry import backend_of
from anyarray._contract.dtypes import DType, DTypeLike
from anyarray._contract.dtypes.holding import require_held
from anyarray._contract.dtypes.promotion import OPERATORS, within_bits
from anyarray._ops.base.core import Operand, given
from anyarray._ops.base.indexing import UPDATES
from anyarray._ops.base.methods import Axis, SortKind
from anyarray._ops.base.operators import is_operand
from anyarray._ops.base.reductions import Axes
from anyarray._ops.converting.asarray import asarray
from anyarray.native._compute import indexing, overflow
from anyarray.native._compute.apply import apply
from anyarray.native._compute.core import NativeCore, is_subclass
from anyarray.native._compute.engine import counterpart
from anyarray.native._compute.outputs import checked_twin
from anyarray.native._compute.reductions import reduce
from anyarray.native._compute.short import small_reduction, small_ufunc
from anyarray.native._copy.checked_store import converted, require_storable
from anyarray.native._io.inputs import read_view

_WRITTEN_IN_TILES = ("clip", "dot", "round")  # methods whose `out=` `apply` fills by tiles


class Computing(NativeCore):
    """`ArrayBase`'s hooks, and the operators that write in place."""

    __slots__ = ()

    def _unary(self, ufunc: np.ufunc) -> Self:
        if (small := small_ufunc(self, ufunc, (self,))) is not None:
            return small
        return cast("Self", apply(self, ufunc, (self,), {}))

    def _binary(self, ufunc: np.ufunc, other: Operand, *, reflected: bool = False) -> Self:
        operands = (other, self) if reflected else (self, other)
        if (small := small_ufunc(self, ufunc, operands)) is not None:
            return small
        operate: Callable[..., Any] | None = None
        if type(other) not in (type(self), int, float) and not isinstance(other, NativeCore):
            if not is_operand(other):
                return NotImplemented  # type: ignore[no-any-return]
            # A lazy library may leave its operators to an array that it does not know.
            backend = backend_of(other)
            if backend is not None and is_lazy(backend):
                lazy = asarray(self, like=other)
                operands = (other, lazy) if reflected else (lazy, other)
                return cast("Self", OPERATORS[ufunc](*operands))
            if is_subclass(other):  # whose operator need not be the ufunc
                operate = OPERATORS[ufunc]
        result: Self = apply(self, ufunc, operands, {}, engine=operate)
        return result

    def _derive(self, name: str, /, *args: Any, out: Any = None, **options: Any) -> Self:
        is_plain = isinstance(out, NativeCore) or type(out) is np.ndarray
        if name in _WRITTEN_IN_TILES and is_plain and read_view(out).space is self._view.space:
            options, out = options | {"out": out}, None
        return self._into(out, apply(self, getattr(np, name), (self, *args), options))

    def _move(self, name: str, /, *args: Any, out: Any = None, **options: Any) -> Self:
        return self._into(out, apply(self, getattr(np, name), (self, *args), options, moves=True))

    def _reduction(self, name: str, axis: Axes, out: Array | None, **options: Any) -> Self:
        if out is None and (small := small_reduction(self, name, axis, options)) is not None:
            return small
        options = given(axis=axis, **options)
        asked = dtypes.dtype(options["dtype"]) if "dtype" in options else None
        if asked is not None:
            options["dtype"] = asked._computed
        with self._computing():
            for option in options.keys() & {"initial", "mean", "where"}:
                value = self._argument(options[option])
                stays_packed = option == "where" and isinstance(value, NativeCore)
                options[option] = self._read(value) if stays_packed else self._operand(value)
            result = self.wrap(reduce(self._view, name, options))
        if asked is not None and asked._is_packed:
            result = self._of(converted(result._view, asked))
        return self._into(out, result)

    def _computable(self, dtype: DTypeLike | None) -> Any:
        return None if dtype is None else dtypes.dtype(dtype)

    def _into(self, out: Any, result: Self) -> Self:
        if out is None:
            return result
        target = DType(out) if isinstance(out, Array) else result.dtype
        are_integers = {self.dtype.kind, result.dtype.kind, target.kind} <= {"i", "u"}
        if self.dtype._is_packed and are_integers:
            result = self._of(converted(result._view, checked_twin(target)))
        return self._deliver(self._operand(result), out, self.wrap)

    def nonzero(self) -> tuple[Self, ...]:
        """The indices of the elements that are not zero, one array for each axis."""
        return tuple(apply(self, np.nonzero, (self,), {})) if self.shape else super().nonzero()

    # Writing

    def sort(  # type: ignore[override]  # A result would hide that the array has changed.
        self,
        axis: Axis = -1,
        kind: SortKind | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> None:
        """Sort in place, as NumPy's method does. `np.sort(x)` gives a sorted copy."""
        if axis is None:
            raise TypeError("sorting in place needs an axis; np.sort(x, axis=None) flattens")
        self[...] = super().sort(axis, kind, order, stable=stable)

    def _updated(self, key: Any, operation: str, values: Operand) -> Self:
        result = self.copy()
        if operation == "set":
            result[key] = values
        else:
            result._update_at(getattr(np, UPDATES[operation]), key, values)
        return result

    def _update_at(self, ufunc: np.ufunc, key: Any, *operands: Operand) -> None:
        """`ufunc.at(self, key, *operands)`."""
        ufunc, extra = within_bits(ufunc, self.dtype)
        with self._computing():
            others = [self._operand(self._argument(x)) for x in (*operands, *extra)]
            for other in others:
                if not self.dtype._is_packed and type(other) is int:
                    require_held(np.asarray(other), self.dtype)  # NumPy's `at` would wrap it.
                elif self.dtype.kind in "iu" and type(other) is not int:
                    require_storable(self._view, read_view(other), tuple, wrapping=True)
            indexing.update(self._view, self._key(key), functools.partial(self._at, ufunc, others))

    def _at(self, ufunc: np.ufunc, others: list[Any], values: Any, key: Any) -> None:
        space = self._view.space
        may_wrap = overflow.may_hide(ufunc, self.dtype)
        estimate = values.astype(np.float64) if may_wrap else None
        counterpart(space, ufunc, "at")(values, key, *others)
        if may_wrap:
            estimator, floats = overflow.in_floats(space.xp, ufunc, *others)
            with np.errstate(all="ignore"):
                counterpart(space, estimator, "at")(estimate, key, *floats)
            values[...] = overflow.saturated(space.xp, values, estimate)

    def _update(self, ufunc: np.ufunc, other: Operand) -> Self:
        return cast("Self", apply(self, ufunc, (self, other), {"out": self}))

    def __imatmul__(self, other: Operand, /) -> Self:
        # The product with a vector lacks an axis, and `out=` would broadcast it.
        if len(shape := np.shape(cast("Any", other))) < 2:
            raise ValueError(f"@= needs two or more axes on its right; got the shape {shape}")
        spare = len(shape[:-2]) - len(self.shape[:-2])
        if spare > 0 and {*shape[:spare]} == {1}:  # NumPy lets `out=` lack these axes.
            other = self._argument(other)[(0,) * spare]
        return self._update(np.matmul, other)

    def __iadd__(self, other: Operand, /) -> Self:
        return self._update(np.add, other)

    def __isub__(self, other: Operand, /) -> Self:
        return self._update(np.subtract, other)

    def __imul__(self, other: Operand, /) -> Self:
        return self._update(np.multiply, other)

    def __itruediv__(self, other: Operand, /) -> Self:
        return self._update(np.divide, other)

    def __ifloordiv__(self, other: Operand, /) -> Self:
        return self._update(np.floor_divide, other)

    def __imod__(self, other: Operand, /) -> Self:
        return self._update(np.remainder, other)

    def __ipow__(self, other: Operand, /) -> Self:
        return self._update(np.power, other)

    def __ilshift__(self, other: Operand, /) -> Self:
        return self._update(np.left_shift, other)

    def __irshift__(self, other: Operand, /) -> Self:
        return self._update(np.right_shift, other)

    def __ixor__(self, other: Operand, /) -> Self:
        return self._update(np.bitwise_xor, other)

    def __iand__(self, other: Operand, /) -> Self:
        return self._update(np.bitwise_and, other)

    def __ior__(self, other: Operand, /) -> Self:
        return self._update(np.bitwise_or, other)
