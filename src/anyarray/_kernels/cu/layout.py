"""A job's axes in the order of memory, and the cutting of its rows into aligned groups."""

import functools
import math
from typing import NamedTuple, Self

from anyarray._kernels.interface import Operand

WIDEST_ACCESS = 128  # bits
_LARGEST_GROUP = 32  # elements; the code for each is unrolled


class Side(NamedTuple):
    """An operand without its strides."""

    bit: int  # of the first element, from address 0
    width: int
    big: bool
    kind: str

    @classmethod
    def of(cls, operand: Operand) -> Self:
        address, offset, _, width, big, kind = operand
        if kind not in ("u", "i", "f"):
            raise ValueError(f"expected a kind of 'u', 'i' or 'f', got {kind!r}")
        if width not in ((32, 64) if kind == "f" else range(1, 65)):
            raise ValueError(f"expected 1 to 64 bits, or 32 or 64 for a float; got {width!r}")
        return cls(8 * int(address) + int(offset), int(width), bool(big), kind)


class Axis(NamedTuple):
    size: int
    dst: int  # stride, in bits
    src: int


SINGLE = Axis(1, 0, 0)


class Job(NamedTuple):
    dst: Side
    src: Side
    axes: tuple[Axis, ...]  # innermost first; at least one

    @classmethod
    def of(cls, shape: tuple[int, ...], dst: Operand, src: Operand) -> Self:
        axes = [Axis(*map(int, axis)) for axis in zip(shape, dst.strides, src.strides, strict=True)]
        return cls(Side.of(dst), Side.of(src), tuple(reversed(axes)) or (SINGLE,))

    @property
    def size(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def shares_bytes(self) -> bool:
        """Whether an element of `dst` can start or end within a byte."""
        return math.gcd(self.dst.bit, self.dst.width, *(axis.dst for axis in self.axes)) % 8 != 0

    def moved(self, along: Axis, steps: int) -> Self:
        dst = self.dst._replace(bit=self.dst.bit + steps * along.dst)
        return self._replace(dst=dst, src=self.src._replace(bit=self.src.bit + steps * along.src))

    def columns(self, start: int, stop: int, step: int = 1) -> Self:
        """The same slice of every row. `step` divides its length."""
        row, *outer = self.axes
        part = Axis((stop - start) // step, step * row.dst, step * row.src)
        return self.moved(row, start)._replace(axes=(part, *outer))

    def arranged(self, *, by_source: bool = False) -> Self:
        """The job with its axes sorted, merged and running forwards through `dst`, or `src`."""

        def stride(axis: Axis) -> int:
            return axis.src if by_source else axis.dst

        job, merged = self, list[Axis]()
        # An axis that only repeats goes outermost, where it cannot shorten a row.
        for axis in sorted(self.axes, key=lambda axis: abs(stride(axis)) or math.inf):
            if stride(axis) < 0:
                job, axis = job.moved(axis, axis.size - 1), Axis(axis.size, -axis.dst, -axis.src)
            if merged and _continues(axis, merged[-1]):
                merged[-1] = merged[-1]._replace(size=merged[-1].size * axis.size)
            elif axis.size != 1:
                merged.append(axis)
        return job._replace(axes=tuple(merged) or (SINGLE,))


def _continues(outer: Axis, inner: Axis) -> bool:
    return (outer.dst, outer.src) == (inner.size * inner.dst, inner.size * inner.src)


class Grouping(NamedTuple):
    """How the dense path cuts each row."""

    head: int  # elements before the first group
    length: int  # elements in a group
    dst_unit: int  # bytes in an access, to which every group is aligned
    src_unit: int


def grouping(job: Job) -> Grouping | None:
    """The grouping with fewest accesses; `None` unless dense rows hold a byte-aligned group."""
    row, *outer = job.axes
    if (row.dst, abs(row.src)) != (job.dst.width, job.src.width):
        return None
    dst = job.dst.bit % WIDEST_ACCESS, math.gcd(WIDEST_ACCESS, *(axis.dst for axis in outer))
    start = job.src.bit - min(0, row.src)  # A row that runs backwards starts at its top.
    src = start % WIDEST_ACCESS, math.gcd(WIDEST_ACCESS, *(axis.src for axis in outer))
    best = _fewest_accesses(_Rows(row.dst, *dst), _Rows(row.src, *src))
    return best if best and best.head + best.length <= row.size else None


class _Rows(NamedTuple):
    step: int  # bits; the width, or its negative
    phase: int  # bits from an aligned address to the first row
    pitch: int  # bits; a power of two that divides the distance between any two rows

    def unit(self, head: int, length: int) -> int:
        """Bytes in the widest access that suits every group; 0 if one starts within a byte."""
        return math.gcd(self.phase + head * self.step, length * self.step, self.pitch) // 8


@functools.lru_cache(maxsize=1024)
def _fewest_accesses(dst: _Rows, src: _Rows) -> Grouping | None:
    length = _group_length(dst.step, abs(src.step))
    cuts = [Grouping(i, length, dst.unit(i, length), src.unit(i, length)) for i in range(length)]
    return min(
        (cut for cut in cuts if cut.dst_unit and cut.src_unit),
        key=lambda cut: dst.step / cut.dst_unit + abs(src.step) / cut.src_unit,
        default=None,
    )


def _group_length(dst_width: int, src_width: int) -> int:
    """The fewest elements in a group that make whole bytes, and a full vector on one side."""
    length = 8 // math.gcd(8, dst_width, src_width)
    while length < _LARGEST_GROUP and length * max(dst_width, src_width) < WIDEST_ACCESS:
        length *= 2
    # Two vectors are one 32-byte sector, so loading both wastes nothing and widens the store.
    if length * dst_width % 32 and length * src_width == WIDEST_ACCESS:
        length *= 2
    return length
