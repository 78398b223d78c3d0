"""Ufuncs, and other functions of each element, a tile at a time."""

import functools
import math
from typing import Any

import numpy as np

from anyarray._contract.dtypes.promotion import in_numpy
from anyarray.native._compute.core import NativeCore
from anyarray.native._compute.operands import Call, each, leaves, widened
from anyarray.native._compute.outputs import Part
from anyarray.native._compute.tiled import assembly, words
from anyarray.native._compute.tiled.assembly import AtOnce, as_view, window
from anyarray.native._layout.tiles import Tile, tiles
from anyarray.native._layout.view import View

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
    given = [*call.args, *(call.options[name] for name in call.options if name not in _SETTINGS)]
    sizes = (getattr(x, "size", 1) for x in leaves([given, call.outs]))
    if math.prod(sizes) <= call.like._view.space.tile_size // 64:
        return NotImplemented
    arrays = {n: _as_array(call, x) for n, x in enumerate(given) if not isinstance(x, _SCALARS)}
    views = {n: view for n, view in arrays.items() if view is not None}
    if len(views) < len(arrays) or (targets := assembly.out_views(call)) is None:
        return NotImplemented
    if call.method == "outer" and len(views) == len(call.args) == 2:
        spare = len(views[1].shape)
        shape, strides = views[0].shape + (1,) * spare, views[0].strides + (0,) * spare
        views[0] = views[0]._replace(shape=shape, strides=strides)
    elif call.method == "outer":
        return NotImplemented
    shape = _shape(call, [*views.values()], targets)
    if shape is None or not any(map(assembly.needs_unpacking, [*views.values(), *targets])):
        return NotImplemented

    fits_words = words.suit(call, targets)
    if not fits_words and math.prod(shape) <= call.like._view.space.tile_size:
        return NotImplemented
    safe = (
        assembly.protected(views[n], targets, in_step=True) if n in views else x
        for n, x in enumerate(given)
    )
    args = [next(safe) for _ in call.args]
    options = {name: x if name in _SETTINGS else next(safe) for name, x in call.options.items()}
    call = call._replace(method="__call__", args=args, options=options)
    named = {"C": range(len(shape)), "F": range(len(shape))[::-1]}.get(options.get("order", "K"))
    order = named or assembly.common_order(targets or [*views.values()], shape)
    if fits_words:
        return words.computed(call, shape, order, targets)
    return _by_tiles(call, at_once, shape, order)


def _is_elementwise(call: Call) -> bool:
    function = call.function
    if not isinstance(function, np.ufunc):
        return function in _FUNCTIONS and (function is not np.where or len(call.args) == 3)
    is_on_objects = function.ntypes == 1 and "O" in function.types[0]
    return call.method in ("__call__", "outer") and not (function.signature or is_on_objects)


def _as_array(call: Call, operand: Any) -> View | None:
    if type(operand) not in (list, tuple):
        return as_view(operand)
    if not all(isinstance(x, _SCALARS) for x in leaves(operand)):
        return None
    return as_view(call.like._read(call.like._view.space.xp.asarray(each(widened, operand))))


def _shape(call: Call, views: list[View], targets: list[View]) -> tuple[int, ...] | None:
    """The shape of the result; `None` if there is none, which NumPy is left to explain."""
    spreads_to_out = isinstance(call.function, np.ufunc) or call.function is np.clip
    try:
        shape = np.broadcast_shapes(*(x.shape for x in views + targets * spreads_to_out))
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
    arrays = [x for x in leaves([call.args, call.options, samples]) if isinstance(x, View)]
    sizes = [x.dtype.unpacked.itemsize for x in arrays + samples]
    # A mask becomes indices, and a result with a packed `dtype=` is first computed in 64 bits.
    widest = max(*sizes, 16 * ("where" in call.options), 8 * bool(call.asked))
    limit = max(4 * call.like._view.space.tile_size // widest, 1)
    return assembly.assembled(call, shape, order, lambda: tiles(shape, limit, order), work)


def _part_of(tile: Tile, operand: Any) -> Any:
    return window(operand, tile) if isinstance(operand, View) else operand
