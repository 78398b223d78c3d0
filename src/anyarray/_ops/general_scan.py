"""A scan in terms of any Array API namespace: O(n) work in O(log n) steps.

It writes to no array, so PyTorch and JAX can differentiate it, and Dask stays lazy.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from anyarray._contract.backend.interface import Backend

Combine = Callable[[Any, Any], Any]


def general_scan(
    backend: Backend,
    x: Any,
    op: Combine,
    *,
    axis: int,
    starts: Any,
    exclusive: bool = False,
    reverse: bool = False,
    identity: Any = None,
) -> Any:
    """Scan `x` along an axis. `starts` and `identity` are arrays of its library, or `None`."""
    xp = backend.namespace(x)
    along = _Along(xp, axis, backend.cut_like)
    if 0 in x.shape:
        return xp.concat([x], axis=axis)
    first = identity if exclusive else None
    if not reverse:
        return backend.cut_like(along.scan(x, op, starts, first), x)
    if starts is not None:
        # Going backwards, a segment is entered just below the start of the next one.
        starts = xp.roll(xp.flip(starts, axis=axis), 1, axis=axis)
    backwards = along.scan(xp.flip(x, axis=axis), lambda a, b: op(b, a), starts, first)
    return backend.cut_like(xp.flip(backwards, axis=axis), x)


class _Along(NamedTuple):
    """The steps of a forward scan along one axis."""

    xp: Any
    axis: int
    cut_like: Callable[[Any, Any], Any]  # or each step would double a lazy array's blocks

    def scan(self, x: Any, op: Combine, starts: Any, identity: Any) -> Any:
        """Scan forwards. The first element starts a segment, whatever its flag."""
        xp, totals = self.xp, self._inclusive(x, op, starts)
        if identity is None:
            return self._join(x) if totals is x else totals
        first = xp.broadcast_to(identity, self._cut(x, 0, 1).shape)
        shifted = self._join(first, self._cut(totals, 0, -1))
        return shifted if starts is None else xp.where(starts, identity, shifted)

    def _inclusive(self, x: Any, op: Combine, starts: Any) -> Any:
        """An inclusive scan: recursing on pairs gives the odd indices, one step more the even."""
        length = x.shape[self.axis]
        if length == 1:
            return x
        flags = later_flags = pair_flags = None
        if starts is not None:
            later_flags = self._cut(starts, 1, length, 2)
            pair_flags = self.xp.logical_or(self._cut(starts, 0, length - 1, 2), later_flags)
            flags = self._cut(starts, 2, length, 2) if length > 2 else None
        pairs = self._step(
            op, self._cut(x, 0, length - 1, 2), self._cut(x, 1, length, 2), later_flags
        )
        odd = self._inclusive(pairs, op, pair_flags)
        even = self._cut(x, 0, 1)
        if length > 2:
            before = self._cut(odd, 0, (length - 1) // 2)
            even = self._join(even, self._step(op, before, self._cut(x, 2, length, 2), flags))
        return self.cut_like(self._interleave(even, odd), x)

    def _step(self, op: Combine, earlier: Any, later: Any, starts: Any) -> Any:
        if starts is None:
            return op(earlier, later)
        # Segments must not meet even in a result that is dropped, or a NaN crosses in the gradient.
        where = self.xp.where
        return where(starts, later, op(where(starts, later, earlier), later))

    def _interleave(self, even: Any, odd: Any) -> Any:
        count, shape = odd.shape[self.axis], list(odd.shape)
        shape[self.axis] *= 2
        paired = self.xp.stack([self._cut(even, 0, count), odd], axis=self.axis + 1)
        # Each pair goes in one block, or the reshape would make a block of each element.
        model = self.xp.broadcast_to(self.xp.expand_dims(odd, axis=self.axis + 1), paired.shape)
        paired = self.cut_like(paired, model)
        merged = self.xp.reshape(paired, tuple(shape))
        return (
            merged if even.shape == odd.shape else self._join(merged, self._cut(even, count, None))
        )

    def _cut(self, x: Any, start: int, stop: int | None, step: int = 1) -> Any:
        return x[(*[slice(None)] * self.axis, slice(start, stop, step), ...)]

    def _join(self, *parts: Any) -> Any:
        return self.xp.concat(parts, axis=self.axis)
