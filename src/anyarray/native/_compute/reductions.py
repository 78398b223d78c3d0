"""Reductions that never unpack a whole array: fused in a kernel, from counts, or tile by tile."""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from anyarray._ops.base.core import given
from anyarray._ops.base.recipes import FOLDS, reduced_axes
from anyarray.native._compute.core import warn
from anyarray.native._compute.counting.codes import counts_by_code, is_counted_by_words, kept_shape
from anyarray.native._compute.counting.functions import follows_from_counts, moment
from anyarray.native._compute.counting.moments import MOMENTS
from anyarray.native._compute.counting.slices import by_blocks, slice_length
from anyarray.native._copy.convert import unpack, unpacked_in_place
from anyarray.native._layout.tiles import Tile, tiles
from anyarray.native._layout.view import View, view_of

_NEED_TEMPORARIES = ("argmax", "argmin", "std", "var")
_WORTH_FUSING = 1 << 14  # elements
_FUSED_STARTS = {"sum": 0, "min": 2**32, "max": -(2**32)}  # the kernels' folds, and first totals
_ELEMENTS_PER_CODE = 16  # in the shortest slice that is quicker to count than to unpack
_NEVER = np.iinfo(np.intp).max


def reduce(view: View, name: str, options: dict[str, Any]) -> Any:
    """NumPy's reduction `name`, in the dtype that the view computes in."""
    where = options.get("where")
    if isinstance(where, View) and (where.dtype.kind != "b" or view.size <= view.space.tile_size):
        options["where"] = unpack(where)
    if not view.space.on_host:
        # Let NumPy check the axis: CuPy has other errors, and lets no 0-d array have an axis.
        getattr(np, name)(np.ones((1,) * len(view.shape)), axis=options.get("axis"))
        if not view.shape:
            options.pop("axis", None)
        if not view.size:
            on_host = {key: x.get() if hasattr(x, "get") else x for key, x in options.items()}
            return getattr(np, name)(np.empty(view.shape, view.dtype._computed), **on_host)
    if _is_done_whole(view, name, options):
        return getattr(view.space.xp, name)(unpack(view, view.dtype._computed), **options)

    axis, keepdims = options.pop("axis", None), options.pop("keepdims", False)
    if "arg" in name and axis is not None:
        axis = normalize_axis_index(axis, len(view.shape))
    axes = reduced_axes(axis, len(view.shape))
    where = options.pop("where", None)
    if where is not None and not isinstance(where, View):
        if (where := view.space.xp.asarray(where)).dtype != bool:
            raise TypeError(f"where= must hold booleans; got {where.dtype}")
        where = view_of(where, view.space.workspace)
    if where is not None:
        if len(where.shape) > len(view.shape):
            raise ValueError(f"cannot broadcast where=, {where}, to the shape {view.shape}")
        where = where.broadcast(view.shape)
    result = _Reduction(view, axes, where).compute(
        name, _result_dtype(view, name, options), options
    )
    return result if keepdims else result.squeeze(axes)


def count_nonzero(view: View, axis: Any, keepdims: bool) -> Any:
    """As `np.count_nonzero`."""
    if view.size <= view.space.tile_size and not is_counted_by_words(view):
        return view.space.xp.sum(unpack(view) != 0, axis, keepdims=keepdims)
    axes = reduced_axes(axis, len(view.shape))
    counts = _Reduction(view, axes, None).compute("count_nonzero", np.dtype(np.intp), {})
    return counts if keepdims else counts.squeeze(axes)


def _is_done_whole(view: View, name: str, options: dict[str, Any]) -> bool:
    """Whether one call of NumPy or CuPy is better than tiles."""
    if not view.space.on_host and options.keys() & {"ddof", "initial", "mean", "where"}:
        return False  # CuPy lacks three of these, and gives NaN where `ddof` leaves no freedom.
    if isinstance(options.get("where"), View):
        return False
    is_plain = not view.dtype._is_packed and unpacked_in_place(view) is not None
    if is_plain and name not in _NEED_TEMPORARIES:
        return True
    if name in ("std", "var") and "dtype" in options and options["dtype"].kind not in "fc":
        return True
    if name in MOMENTS and is_counted_by_words(view):
        return False
    may_fuse = view.dtype.kind in "biu" and view.size > _WORTH_FUSING
    return view.size <= view.space.tile_size and not may_fuse


def _result_dtype(view: View, name: str, options: dict[str, Any]) -> np.dtype[Any]:
    dtype = {"dtype": options["dtype"]} if "dtype" in options else {}
    sample: np.dtype[Any] = getattr(np, name)(np.ones(1, view.dtype._computed), **dtype).dtype
    return sample


class _Reduction(NamedTuple):
    """Each method gives a result that keeps `axes`, in a dtype at least as wide as NumPy's."""

    view: View
    axes: tuple[int, ...]
    where: View | None  # a mask of the view's shape
    nan: float | None = None  # what stands in for NaN

    def compute(self, name: str, dtype: np.dtype[Any], options: dict[str, Any]) -> Any:
        """The reduction `name`, in `dtype`, by the quickest way that needs little memory."""
        view, axes, where, _ = self
        is_moment = name in MOMENTS and where is None and follows_from_counts(options)
        if name in ("sum", "count_nonzero") and is_moment and not options and self._counts_ones():
            return counts_by_code(view, axes, first=1).reshape(kept_shape(view, axes))
        is_added = name in ("sum", "mean") and view.dtype.bits > 1 and view.dtype._integers
        is_long = slice_length(view, axes) >= _ELEMENTS_PER_CODE << view.dtype.bits
        if is_moment and is_long and not is_added and is_counted_by_words(view):
            return moment(view, name, axes, dtype, **given(ddof=options.get("ddof")))

        def of(view: View, where: View | None = None) -> Any:
            reduction = self._replace(view=view, where=where)
            method = getattr(reduction, name, None) or functools.partial(reduction.fold, name)
            return method(**options)

        # Totals of 64 bits and other temporaries would outgrow a large result.
        is_total = name == "sum" and dtype == np.int64 and not options
        is_small = math.prod(kept_shape(view, axes)) <= view.space.tile_size // 8
        if is_total or is_small or "mean" in options:
            return of(view, where).astype(dtype, copy=False)
        return by_blocks(view, axes, of, dtype, rows=1, mask=where)

    def fold(self, name: str, dtype: Any = None, initial: Any = None) -> Any:
        """A reduction that is the same operation on the results of tiles as on elements."""
        if dtype is None and initial is None and (fused := self._fused(name)) is not None:
            return fused
        options = {} if dtype is None else {"dtype": dtype}
        accumulates = name in ("sum", "prod")
        if accumulates and (natural := _result_dtype(self.view, name, options)).kind in "fc":
            options["dtype"] = np.promote_types(natural, np.float64)
        if initial is not None and not accumulates:
            options["initial"] = initial
        combine = getattr(self.view.space.xp, FOLDS[name][0])
        partial = functools.partial(self._call, name, **options)
        result = self._by_tiles(partial, combine, self.view.dtype._computed)
        if initial is not None and accumulates:
            return combine(result, self.view.space.xp.asarray(initial, result.dtype))
        return result

    def count_nonzero(self) -> Any:
        """How many elements are true."""
        add = self.view.space.xp.add
        return self._by_tiles(lambda values, tile: self._call("sum", values != 0, tile), add)

    def ptp(self) -> Any:
        """The largest element less the smallest."""
        return self.fold("max") - self.fold("min")

    def mean(self, dtype: Any = None) -> Any:
        """The sum divided by the count."""
        view = self.view
        if dtype is None and view.dtype.kind in "iu" and view.size << view.dtype.bits >= 2**63:
            dtype = np.dtype(np.float64)  # The sum might wrap.
        return self.fold("sum", dtype) / self._count()

    def var(self, dtype: Any = None, ddof: float = 0, mean: Any = None) -> Any:
        """The variance, in two passes: the one-pass formula cancels badly."""
        xp = self.view.space.xp
        centre = xp.broadcast_to(self.mean() if mean is None else xp.asarray(mean), self.view.shape)
        wide = np.result_type(self.view.dtype.unpacked, centre.dtype, np.float64)

        def squares(values: Any, tile: Tile) -> Any:
            deviations = values.astype(wide)
            deviations -= centre[tile]
            deviations *= deviations.conj()
            return self._call("sum", deviations.real, tile)

        if self.where is None and self._count() <= ddof:
            warn("Degrees of freedom <= 0 for slice")
        return self._by_tiles(squares, xp.add) / xp.maximum(self._count() - ddof, 0)

    def std(self, **options: Any) -> Any:
        """The root of the variance."""
        return self.view.space.xp.sqrt(self.var(**options))

    def argmax(self) -> Any:
        """The index of the first largest element."""
        return self._find(self.fold("max"))

    def argmin(self) -> Any:
        """The index of the first smallest element."""
        return self._find(self.fold("min"))

    def nanprod(self) -> Any:
        """The product of the elements that are not NaN."""
        return self._replace(nan=1).fold("prod")

    def nanmax(self) -> Any:
        """The largest element that is not NaN."""
        return self._unless_all_nan(self._replace(nan=-np.inf).fold("max"))

    def nanmin(self) -> Any:
        """The smallest element that is not NaN."""
        return self._unless_all_nan(self._replace(nan=np.inf).fold("min"))

    def nanargmax(self) -> Any:
        """The index of the first largest element that is not NaN."""
        return self._unless_all_nan(self._replace(nan=-np.inf).argmax())

    def nanargmin(self) -> Any:
        """The index of the first smallest element that is not NaN."""
        return self._unless_all_nan(self._replace(nan=np.inf).argmin())

    def _unless_all_nan(self, result: Any) -> Any:
        xp = self.view.space.xp
        void = self._by_tiles(lambda x, tile: self._call("all", x != x, tile), xp.logical_and)
        if void.any():
            if result.dtype.kind != "f":
                raise ValueError("All-NaN slice encountered")
            warn("All-NaN slice encountered")
            result[void] = np.nan
        return result

    def _find(self, extremes: Any) -> Any:
        xp, shape = self.view.space.xp, self.view.shape
        wanted, is_flat = xp.broadcast_to(extremes, shape), len(self.axes) > 1

        def first_hit(values: Any, tile: Tile) -> Any:
            hits = (values == wanted[tile]) | (values != values)  # Any NaN is the extreme.
            axis = None if is_flat else self.axes[0]
            start = 0
            for reduced in self.axes:
                start = start * shape[reduced] + tile[reduced].start
            found = hits.argmax(axis=axis, keepdims=True) + start
            return xp.where(hits.any(axis=axis, keepdims=True), found, _NEVER)

        # A flat index counts through tiles in C order only.
        return self._by_tiles(first_hit, xp.minimum, in_c_order=is_flat)

    def _count(self) -> Any:
        if self.where is None:
            return slice_length(self.view, self.axes)
        return _Reduction(self.where, self.axes, None).count_nonzero()

    def _counts_ones(self) -> bool:
        """Whether the elements are single bits, whose ones are quicker to count than to add."""
        is_bits = self.view.dtype._encoding[:2] in (("uint", 1), ("bool", 1))
        is_long = slice_length(self.view, self.axes) >= _ELEMENTS_PER_CODE
        return is_bits and is_long and is_counted_by_words(self.view)

    def _call(self, name: str, values: Any, tile: Tile, **options: Any) -> Any:
        xp, along = self.view.space.xp, {"axis": self.axes, "keepdims": True}
        if xp is np:
            where = {} if self.where is None else {"where": unpack(self.where.window(tile))}
            return getattr(np, name)(values, **along, **where, **options)
        # CuPy has neither `where` nor `initial`, which only the extremes are given.
        initial = options.pop("initial", None)
        neutral = initial if name in ("min", "max") else FOLDS[name][1]
        if self.where is not None:
            if neutral is None:
                raise ValueError(f"{name}() with where= needs initial=")
            mask = unpack(self.where.window(tile))
            values = xp.where(mask, values, xp.asarray(neutral, values.dtype))
        result = getattr(xp, name)(values, **along, **options)
        if initial is None:
            return result
        return getattr(xp, FOLDS[name][0])(result, xp.asarray(initial, result.dtype))

    def _by_tiles(
        self,
        partial: Callable[[Any, Tile], Any],
        combine: Callable[[Any, Any], Any],
        dtype: np.dtype[Any] | None = None,
        *,
        in_c_order: bool = False,
    ) -> Any:
        view, result = self.view, None
        order = None if in_c_order else view.memory_order()
        for tile in tiles(view.shape, view.space.tile_size, order):
            values = unpack(view.window(tile), dtype)
            if self.nan is not None:
                values = view.space.xp.where(values != values, values.dtype.type(self.nan), values)
            part = partial(values, tile)
            if result is None:
                result = view.space.xp.empty(kept_shape(view, self.axes), part.dtype)
            place = tuple(slice(1) if axis in self.axes else cut for axis, cut in enumerate(tile))
            is_first = not any(tile[axis].start for axis in self.axes)
            result[place] = part if is_first else combine(result[place], part)
        return result

    def _fused(self, name: str) -> Any:
        """The result straight from the packed bits, if a kernel can give it."""
        view, (scheme, width, is_complex, _) = self.view, self.view.dtype._encoding
        is_integer = scheme in ("int", "uint") or (scheme, width) == ("bool", 1)
        if not is_integer or is_complex or width > 32 or self.where is not None:
            return None
        if name in ("all", "any") and scheme != "int":
            return self._fused("min" if name == "all" else "max") != 0
        if name not in _FUSED_STARTS:
            return None
        operation, start = cast("Literal['sum', 'min', 'max']", name), _FUSED_STARTS[name]
        totals = view.space.xp.full(kept_shape(view, self.axes), start, np.int64)
        dst = view_of(totals, view.space.workspace).broadcast(view.shape)
        src = view.operand("i" if scheme == "int" else "u")
        view.space.kernels.reduce(view.shape, dst.operand("i"), src, operation)
        return totals if name == "sum" else totals.astype(view.dtype._computed)
