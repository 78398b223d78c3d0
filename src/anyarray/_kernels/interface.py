"""What a set of kernels offers, on whichever processor it runs.

Kernels see real elements of at most 64 bits: a complex number is one more axis, of length 2. They
take up to 66 axes, and return at once if one is empty. The caller guarantees that operands lie
within their memory, and that `dst` shares no bit with `src`. A kernel changes no bit outside the
elements of `dst`, and reads no byte outside the span from an operand's first byte to its last.
"""

from typing import Any, Literal, NamedTuple, Protocol


class Operand(NamedTuple):
    """Elements in memory. The one at index `i` starts at bit `offset + sum(i * strides)`."""

    address: int  # bytes
    offset: int  # bits; not negative
    strides: tuple[int, ...]  # bits; any sign
    width: int  # bits; 1 to 64
    big: bool  # bit 0 is the highest of byte 0, and an element's first bit is its highest
    kind: Literal["u", "i", "f"]  # a float is 32 or 64 bits wide, byte-aligned and not big


class Kernels(Protocol):
    """`table`, `steps` and `offsets` are contiguous arrays in memory that the kernels can read."""

    def convert(self, shape: tuple[int, ...], dst: Operand, src: Operand) -> None:
        """Integer to integer wraps, so equal widths move bits. Integer to float rounds as C does.

        Float to integer truncates, then wraps. NaN, and magnitudes from 2**63 up, give 0.
        """

    def translate(self, shape: tuple[int, ...], dst: Operand, src: Operand, table: Any) -> None:
        """Write the low bits of `table[code]`: a uint64 for each code of `src`, 1 to 8 bits wide.

        Both operands are read as raw bits, whatever their `kind`.
        """

    def quantize(self, shape: tuple[int, ...], dst: Operand, src: Operand, scale: float) -> None:
        """Float to integer: multiply in `src`'s precision, round half to even, and saturate.

        NaN gives 0.
        """

    def encode(
        self, shape: tuple[int, ...], dst: Operand, src: Operand, scale: float, steps: Any
    ) -> None:
        """Float to a code of `dst`, 1 to 8 bits wide, after multiplying in `src`'s precision.

        With `n = 2**dst.width`, `steps` holds `n - 1` ascending float64 edges, then `n + 1` uint64
        codes. A product that is above `i` of the edges gets code `i`, and NaN gets the last.
        """

    def shorten(self, shape: tuple[int, ...], dst: Operand, src: Operand, scale: float) -> None:
        """Float to the 16 bits of a bfloat16, after multiplying in `src`'s precision.

        It rounds half to even and saturates, and NaN stays NaN.
        """

    def gather(self, shape: tuple[int, ...], dst: Operand, src: Operand, offsets: Any) -> None:
        """Move bits between equal widths. Row `i` of `src` is moved on by `offsets[i]` bits.

        `offsets` holds an int64 of any sign for each index of axis 0, and `src.strides[0]` is 0.
        """

    def scatter(self, shape: tuple[int, ...], dst: Operand, src: Operand, offsets: Any) -> None:
        """As `gather`, but the rows of `dst` are moved. The last of equal rows wins."""

    def reduce(
        self, shape: tuple[int, ...], dst: Operand, src: Operand, op: Literal["sum", "min", "max"]
    ) -> None:
        """Fold integers of up to 32 bits into the aligned int64 values that `dst` already holds.

        `dst` has a stride of 0 along each axis to reduce.
        """

    def count(
        self, shape: tuple[int, ...], dst: Operand, src: Operand, pitch: int, first: int
    ) -> None:
        """Add to aligned int64 totals how often each code of `src`, 1 to 8 bits wide, occurs.

        `dst` has a stride of 0 along each axis to count. It holds the totals of the code `first`,
        0 or 1, and each later code's are `pitch` bits on. Ctrl-C does not stop a call.
        """

    def dot(
        self,
        shape: tuple[int, ...],
        a: Operand,
        b: Operand,
        a_values: Any,
        b_values: Any,
        sums: Any,
        single: bool,
    ) -> None:
        """Add the sum of `a * b` along the last of 3 axes to `sums`, a contiguous float64 array.

        An operand is codes of up to 8 bits, with a float64 value for each, or floats, with `None`.
        If `single`, products, and sums of up to 512 of them, may be rounded to float32.
        """
