"""`ufunc.reduce` where the order does not matter, and `allclose`, a tile at a time."""

import functools
import math
from typing import Any

import numpy as np

from anyarray._contract.dtypes.promotion import in_numpy
from anyarray._ops.base.recipes import reduced_axes
from anyarray.native._compute.counting.codes import kept_shape
from anyarray.native._compute.operands import Call
from anyarray.native._compute.outputs import Part
from anyarray.native._compute.tiled import assembly
from anyarray.native._compute.tiled.assembly import AtOnce, as_view
from anyarray.native._layout.tiles import Tile, tiles
from anyarray.native._layout.view import View

_IN_ANY_ORDER = in_numpy(
    "bitwise_and bitwise_or bitwise_xor fmax fmin logical_and logical_or logical_xor"
)
_COMPARISONS = (np.allclose, np.array_equal)


def suit(call: Call) -> bool:
    """Whether a call folds a large array that needs unpacking."""
    is_reduce = call.method == "reduce" and call.function in _IN_ANY_ORDER
    return (is_reduce or call.function in _COMPARISONS) and any(
        isinstance(x, View) and x.size > x.space.tile_size and assembly.needs_unpacking(x)
        for x in call.args[:2]
    )


def computed(call: Call, at_once: AtOnce) -> Any:
    """The result of a call that suits, or else `NotImplemented`."""
    return (_compared if call.function in _COMPARISONS else _reduced)(call, at_once)


def _compared(call: Call, at_once: AtOnce) -> Any:
    views = {n: view for n, x in enumerate(call.args[:2]) if (view := as_view(x)) is not None}
    others = [x for n, x in enumerate(call.args) if n not in views] + [*call.options.values()]
    first = next(iter(views.values()))
    if any(x.shape != first.shape for x in views.values()) or not all(map(np.isscalar, others)):
        return NotImplemented
    for tile in tiles(first.shape, max(first.space.tile_size // 4, 1), first.memory_order()):
        args = [views[n].window(tile) if n in views else x for n, x in enumerate(call.args)]
        if not (verdict := at_once(call._replace(args=args), Part())):
            break
    return verdict


def _reduced(call: Call, at_once: AtOnce) -> Any:
    if call.outs or not call.options.keys() <= {"axis", "keepdims"}:
        return NotImplemented
    view = call.args[0]
    axes = reduced_axes(call.options.get("axis", 0), len(view.shape))
    limit, order, shape = view.space.tile_size, view.memory_order(), kept_shape(view, axes)
    folded = [size if axis in axes else 1 for axis, size in enumerate(view.shape)]

    def work(kept: Tile, out: Any, part: Part) -> Any:
        def of(along: Tile) -> Any:
            piece = view.window([(along if a in axes else kept)[a] for a in range(len(shape))])
            options = {"axis": axes, "keepdims": True}
            return at_once(call._replace(args=[piece], options=options), part)

        room = limit // math.prod(span.stop - span.start for span in kept)
        return functools.reduce(call.function, map(of, tiles(folded, room, order)))

    # A tile holds whole slices if they are contiguous, and otherwise as many as it can.
    depth = math.prod(folded) if order[-1] in axes else 8
    cut = functools.partial(tiles, shape, max(limit // depth, 1), order)
    result = assembly.assembled(call, shape, order, cut, work)
    return result if call.options.get("keepdims") else result.squeeze(axes)
