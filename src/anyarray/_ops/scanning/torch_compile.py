"""`scan` under `torch.compile`.

The steps of the general scan depend on the length of the axis, so each length would need a graph of
its own. Where that length is symbolic, a named operator runs as one opaque operation. A function
has to be traced, so its axis is padded to one of a few lengths.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_scalar, has_static_value

from anyarray._contract.array.annotations import Array
from anyarray._ops.converting.asarray import asarray
from anyarray._ops.in_graph import fits_graph, in_graph, outside_graph
from anyarray._ops.namespace import require_backend
from anyarray._ops.scanning import arguments
from anyarray._ops.scanning.in_namespace import scan_in_namespace

_SHORTEST = 16
_GROWTH = 4  # The compiler allows a function eight graphs.


def traced(scan: Callable[..., Any], x: Any, op: Any, axis: Any, options: dict[str, Any]) -> Any:
    """Put a call of `scan` in the graph, if it scans a tensor."""
    if not isinstance(x, Array):
        require_backend(x, "the first argument of scan()")
    name = None if callable(op) else op
    given = (x, name, axis, options["starts"], options["identity"], options["exclusive"])
    if not (isinstance(x, Tensor) and op is not None and fits_graph(given)):
        return outside_graph(scan, x, op, axis=axis, **options)
    x, *rest = in_graph(_read, *given)
    starts = None if options["starts"] is None else rest[0]
    identity = rest[-1] if options["exclusive"] else None
    axis, reverse = operator.index(axis) % x.ndim, options["reverse"]
    if has_static_value(x.shape[axis]):
        return _scan(x, starts, identity, op, axis, reverse)
    # An opaque operation has no rules for `torch.func.grad` and `torch.vmap`.
    is_traced = callable(op) or torch._C._are_functorch_transforms_active()
    return (_padded if is_traced else _opaque)(x, starts, identity, op, axis, reverse)


def _read(
    x: Tensor, name: Any, axis: Any, starts: Any, identity: Any, exclusive: bool
) -> list[Tensor]:
    """The values, then the flags and the identity if there are any. A function has no `name`."""
    if isinstance(identity, torch.SymInt | torch.SymFloat):
        identity = guard_scalar(identity)  # Its value is checked.
    backend, op = require_backend(x, "x"), operator.add if name is None else name
    x, _, starts, identity = arguments.read(
        x, backend, op, axis, starts, identity, exclusive=exclusive
    )
    if identity is not None:
        identity = asarray(identity, like=x, dtype=x.dtype)
    return [one for one in (x, starts, identity) if one is not None]


def _scan(x: Tensor, starts: Any, identity: Any, op: Any, axis: int, reverse: bool) -> Any:
    options = {"starts": starts, "identity": identity, "exclusive": identity is not None}
    return scan_in_namespace(require_backend(x, "x"), x, op, axis=axis, reverse=reverse, **options)


def _padded(x: Tensor, starts: Any, identity: Any, op: Any, axis: int, reverse: bool) -> Any:
    """Scan with the last element repeated, each time as a segment, which no other can meet."""
    length, room = x.shape[axis], _SHORTEST
    while room < length:
        room *= _GROWTH
    # Padding comes last in the order of the scan, so the elements are paired as without it.
    offset = room - length if reverse else 0
    places = torch.arange(room, device=x.device) - offset
    sources = places.clamp(0, length - 1)
    along = [room if other == axis else 1 for other in range(x.ndim)]
    is_padding = (places != sources).reshape(along)
    flags = is_padding | (places == 0).reshape(along)
    if starts is not None:
        flags = flags | starts.index_select(axis, sources)
    x = x.index_select(axis, sources)
    totals = _scan(torch.where(is_padding, x.detach(), x), flags, identity, op, axis, reverse)
    return totals.index_select(axis, torch.arange(length, device=x.device) + offset)


@torch.library.custom_op("anyarray_ops::scan", mutates_args=())
def _opaque(
    x: Tensor, starts: Tensor | None, identity: Tensor | None, op: str, axis: int, reverse: bool
) -> Tensor:
    result: Tensor = _scan(x, starts, identity, op, axis, reverse)
    return result.contiguous()


@torch.library.custom_op("anyarray_ops::scan_backward", mutates_args=())
def _gradients(
    upstream: Tensor,
    x: Tensor,
    starts: Tensor | None,
    identity: Tensor | None,
    op: str,
    axis: int,
    reverse: bool,
) -> list[Tensor]:
    """The gradients for `x` and for the identity, if there is one, found by scanning again."""

    def forward(x: Tensor, identity: Tensor | None = None) -> Any:
        return _scan(x, starts, identity, op, axis, reverse)

    pull_back = torch.func.vjp(forward, *([x] if identity is None else [x, identity]))[1]
    return [one.clone(memory_format=torch.contiguous_format) for one in pull_back(upstream)]


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.options = inputs[3:]


def _backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    of_x, *others = _gradients(upstream, *ctx.saved_tensors, *ctx.options)
    return of_x, None, others[0] if others else None, None, None, None


_opaque.register_fake(lambda x, *_: x.new_empty(x.shape))
_opaque.register_autograd(_backward, setup_context=_save)
_gradients.register_fake(
    lambda upstream, x, starts, identity, *_: [
        one.new_empty(one.shape) for one in (x, identity) if one is not None
    ]
)
