"""Large products, a tile at a time: by the kernel `dot` if they are thin, and otherwise by BLAS."""

import functools
import math
from typing import Any

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray.native._compute.core import NativeCore
from anyarray.native._compute.engine import counterpart
from anyarray.native._compute.operands import Call, Function
from anyarray.native._compute.outputs import Outputs, Part
from anyarray.native._compute.tiled import assembly, contraction, fused
from anyarray.native._compute.tiled.assembly import AtOnce, as_view
from anyarray.native._compute.tiled.contraction import Contraction
from anyarray.native._copy.checked_store import converted
from anyarray.native._copy.convert import unpack
from anyarray.native._layout.tiles import Tile
from anyarray.native._layout.view import allocate
from anyarray.native._memory.space import HOST

_EXACT_UP_TO: dict[np.dtype[Any], int] = {np.dtype(np.float32): 2**24, np.dtype(np.float64): 2**53}


def computed(call: Call, at_once: AtOnce) -> Any:
    """The result of a large product of two arrays, or else `NotImplemented`."""
    lead = int(call.function is np.einsum)  # Its subscripts come first.
    if call.method != "__call__" or len(call.args) < lead + 2:
        return NotImplemented
    before, (first, second, *after) = call.args[:lead], call.args[lead:]
    like, limit = call.like, call.like._view.space.tile_size
    if assembly.size_of(first) * assembly.size_of(second) <= limit:
        return NotImplemented
    a, b, targets = as_view(first), as_view(second), assembly.out_views(call)
    if a is None or b is None or targets is None or (lead and after):
        return NotImplemented
    is_ufunc = isinstance(call.function, np.ufunc)
    settings = ("casting", "dtype") if is_ufunc or lead else ()
    options = {name: x for name, x in call.options.items() if name not in settings}
    if (is_ufunc or lead) and options.get("order") in [*"ACFKacfk"]:
        del options["order"]
    whole = contraction.read(call.function, a, b, *before, *after, **options)
    if whole is None or math.prod(whole.sizes.values()) <= limit:
        return NotImplemented
    fits_out = all(target.shape == whole.shape for target in targets)
    if not (fits_out and any(map(assembly.needs_unpacking, [a, b, *targets]))):
        return NotImplemented

    given = tuple((name, call.options[name]) for name in settings if name in call.options)
    dtype = _result_dtype(at_once, type(like), is_ufunc, a.dtype, b.dtype, call.stays_narrow, given)
    if dtype.kind in "fc" and any(x.dtype._is_packed for x in targets):
        dtype = np.promote_types(dtype, np.float64)  # An overflow must reach the store as a number.
    safe_a, safe_b = (assembly.protected(x, targets, in_step=False) for x in (whole.a, whole.b))
    product = whole._replace(a=safe_a, b=safe_b)
    engine = call.engine or counterpart(like._view.space, call.function)
    conjugates = call.function in contraction.CONJUGATING

    def multiply(x: Any, y: Any) -> Any:
        return engine(*before, x, y, *after, **options)

    def work(tile: Tile, out: Any, part: Part) -> Any:
        piece = product.within(dict(zip(product.out, tile, strict=True))) if tile else product
        total = fused.total(piece, dtype, conjugates=conjugates)
        total = _unpacked_total(piece, dtype, multiply) if total is None else total
        if out is not None:
            outputs = Outputs(like, out, [a, b], call.stays_narrow)
            rule = {name: x for name, x in given if name == "casting"}
            usual = "safe" if lead else "same_kind"
            deliver = functools.partial(_deliver, like._view.space.xp, total, casting=usual)
            return outputs.write(deliver, rule, part, broadcasts=False)
        result = like.wrap(total)
        if call.asked is None:
            return result
        return like._of(converted(result._view, call.asked, locate=part.locate))

    order = assembly.asked_order(call, [a, b], len(product.shape))
    if not (targets or order) and math.prod(product.shape) <= limit // 2:
        return work((), None, Part())
    cut = functools.partial(product.result_tiles, limit // 2)
    return assembly.assembled(call, product.shape, order or range(len(product.shape)), cut, work)


@functools.lru_cache(maxsize=256)
def _result_dtype(
    at_once: AtOnce,
    kind: type[NativeCore],
    is_ufunc: bool,
    a: DType,
    b: DType,
    stays_narrow: bool,
    settings: tuple[tuple[str, Any], ...],
) -> np.dtype[Any]:
    """The dtype of a product, found by multiplying one element by another."""
    x, y = (allocate(HOST, (1,), dtype, zeroed=True) for dtype in (a, b))
    function, args = (np.matmul, [x, y]) if is_ufunc else (np.einsum, ["i,i", x, y])
    call = Call(kind._of(x), function, "__call__", args, dict(settings), stays_narrow=stays_narrow)
    with np.errstate(all="ignore"):
        result: NativeCore = at_once(call, Part())
    return result.dtype.unpacked


def _unpacked_total(product: Contraction, dtype: np.dtype[Any], multiply: Function) -> Any:
    """A product whose result is small, from tiles of its operands that NumPy or CuPy multiply."""
    space = product.a.space
    total, limit = (
        space.xp.zeros(product.shape, dtype),
        space.tile_size * 8 // max(dtype.itemsize, 8),
    )
    for tile, piece in product.pieces(limit, limit):
        floats = _exact_floats(piece, dtype)
        value = multiply(unpack(piece.a, floats or dtype), unpack(piece.b, floats or dtype))
        if floats is not None:
            value = value.astype(np.int64)
        total[*tile, ...] += value.astype(dtype, copy=False)  # A scalar would warn as it wraps.
    return total


def _exact_floats(product: Contraction, dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """For integers, which BLAS lacks, floats in which no partial sum can be rounded."""
    if not product.a.space.on_host:  # cuBLAS may be set to round its inputs.
        return None
    kinds = {product.a.dtype.kind, product.b.dtype.kind}
    if not (kinds <= {*"biu"} and dtype.kind in "iu") and {*kinds, dtype.kind} != {"b"}:
        return None
    reach = product.terms * fused.magnitude(product.a) * fused.magnitude(product.b)
    return next((floats for floats, limit in _EXACT_UP_TO.items() if reach <= limit), None)


def _deliver(xp: Any, total: Any, *, casting: str, out: Any = None) -> Any:
    if out is not None:
        xp.copyto(out, total, casting=casting)
    return total
