"""Ufuncs, and other functions of each element, a tile at a time."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from anyarray._contract.dtypes.promotion import in_numpy, term_of, ufunc_dtypes
from anyarray.native._compute.core import NativeCore
from anyarray.native._compute.engine import counterpart
from anyarray.native._compute.operands import Call, cast, is_packed, leaves
from anyarray.native._compute.outputs import Part
from anyarray.native._compute.tiled import assembly, words
from anyarray.native._compute.tiled.assembly import AtOnce, as_view, window
from anyarray.native._layout.tiles import Tile, tiles
from anyarray.native._layout.view import View, allocate

# Every array that these are given broadcasts against the others.
_FUNCTIONS = in_numpy(
    "angle around clip fix i0 isclose iscomplex isneginf isposinf isreal nan_to_num round sinc "
    "where"
)
_SETTINGS = ("casting", "dtype", "order", "signature", "subok")
_SCALARS = (int, float, complex, np.number, np.bool_, type(None))


def computed(call: Call, at_once: AtOnce) -> Any:
    """The result of a large call that works on each element, or else `NotImplemented`."""
    if not _is_elementwise(call):
        return NotImplemented
    named = {name: x for name, x in call.options.items() if name not in _SETTINGS}
    given: dict[Any, Any] = dict(enumerate(call.args)) | named
    sizes = map(assembly.size_of, (*given.values(), *call.outs))
    if math.prod(sizes) <= call.like._view.space.tile_size // 64:
        return NotImplemented
    arrays = {n: _as_array(call, n, x) for n, x in given.items() if not isinstance(x, _SCALARS)}
    views = {n: view for n, view in arrays.items() if view is not None}
    if len(views) < len(arrays) or (targets := assembly.out_views(call)) is None:
        return NotImplemented
    if call.method == "outer" and len(views) == len(call.args) == 2:
        first, spare = views[0], len(views[1].shape)
        views[0] = first._replace(
            shape=first.shape + (1,) * spare, strides=first.strides + (0,) * spare
        )
    elif call.method == "outer":
        return NotImplemented
    shape = _shape(call, [*views.values()], targets)
    if shape is None or not any(map(assembly.needs_unpacking, [*views.values(), *targets])):
        return NotImplemented

    fits_words = words.suit(call, targets)
    if not fits_words and math.prod(shape) <= call.like._view.space.tile_size:
        return NotImplemented
    given |= {n: assembly.protected(view, targets, in_step=True) for n, view in views.items()}
    args = [given.pop(place) for place in range(len(call.args))]
    call = call._replace(method="__call__", args=args, options=call.options | given)
    chosen = assembly.asked_order(call, [*views.values()], len(shape))
    order = chosen or assembly.common_order(targets or [*views.values()], shape)
    if fits_words:
        return words.computed(call, shape, order, targets)
    return _by_tiles(call, at_once, shape, order)


def _is_elementwise(call: Call) -> bool:
    function = call.function
    if not isinstance(function, np.ufunc):
        return function in _FUNCTIONS and (function is not np.where or len(call.args) == 3)
    is_on_objects = function.ntypes == 1 and "O" in function.types[0]
    return call.method in ("__call__", "outer") and not (function.signature or is_on_objects)


def _as_array(call: Call, name: int | str, operand: Any) -> View | None:
    if type(operand) in (list, tuple):
        if not all(isinstance(x, _SCALARS) for x in leaves(operand)):
            return None
        operand = call.like._view.space.xp.asarray(operand, bool if name == "where" else None)
    return as_view(call.like._read(operand))


def _shape(call: Call, views: list[View], targets: list[View]) -> tuple[int, ...] | None:
    """The shape of the result; `None` if there is none, which NumPy is left to explain."""
    spreads_to_out = isinstance(call.function, np.ufunc) or call.function is np.clip
    shapes = {x.shape for x in views + targets * spreads_to_out}
    try:
        shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    except (ValueError, RuntimeError):  # The second is for more than 32 axes.
        return None
    return shape if 0 not in shape and all(x.shape == shape for x in targets) else None


def _by_tiles(call: Call, at_once: AtOnce, shape: tuple[int, ...], order: Any) -> Any:
    def work(tile: Tile, out: Any, part: Part) -> Any:
        cut = functools.partial(_part_of, tile)
        args, options = [*map(cut, call.args)], {name: cut(x) for name, x in call.options.items()}
        return at_once(call._replace(args=args, options=options, out=out), part)

    # One element shows the dtypes of the results, and so how many elements make a tile.
    with np.errstate(all="ignore"):
        samples = [*leaves(work((slice(0, 1),) * len(shape), None, Part()))]
    if not all(isinstance(x, NativeCore) for x in samples):
        return NotImplemented
    cut = functools.partial(tiles, shape, _tile_size(call, samples), order)
    is_bare = isinstance(call.function, np.ufunc) and not (call.options or call.outs or call.engine)
    if is_bare and len(samples) == 1 and not samples[0].dtype._is_packed:
        result = allocate(call.like._view.space, shape, samples[0].dtype, order=order)
        _fill(result.ndarray(), call, cut())
        return call.like._of(result)
    return assembly.assembled(call, shape, order, cut, work)


def _tile_size(call: Call, samples: list[NativeCore]) -> int:
    """The elements in a tile, such that its widest temporary array stays in the cache."""
    dtypes = [x.dtype.unpacked for x in leaves([call.args, call.options]) if isinstance(x, View)]
    results = [x.dtype.unpacked for x in samples]
    if isinstance(ufunc := call.function, np.ufunc) and call.outs and results[0].kind == "i":
        target = call.like._read(call.outs[0])
        if is_packed(target) and any(map(is_packed, call.args)) and not call.options:
            narrow = ufunc_dtypes(ufunc, [*map(term_of, call.args)], target.dtype)
            results = [dtype for dtype in narrow if dtype is not None]
    # A mask becomes indices, and a result with a packed `dtype=` is first computed in 64 bits.
    least = 16 if "where" in call.options else 8 if call.asked else 1
    widest = max([least, *(dtype.itemsize for dtype in dtypes + results)])
    return max(4 * call.like._view.space.tile_size // widest, 1)


def _fill(result: Any, call: Call, cuts: Iterator[Tile]) -> None:
    """Have a ufunc with no options write each tile straight into an array of NumPy or CuPy."""
    ufunc: Any = call.function
    operate = counterpart(call.like._view.space, ufunc)
    dtypes: list[np.dtype[Any] | None] = [None] * len(call.args)
    if any(map(is_packed, call.args)):
        dtypes = ufunc_dtypes(ufunc, [*map(term_of, call.args)])
    with assembly.float_errors_once():
        for tile in cuts:
            operate(*map(cast, (_part_of(tile, x) for x in call.args), dtypes), out=result[tile])


def _part_of(tile: Tile, operand: Any) -> Any:
    return window(operand, tile) if isinstance(operand, View) else operand
