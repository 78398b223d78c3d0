"""The reductions of `ArrayBase`."""

from typing import Any, Self, SupportsIndex, TypeAlias

from anyarray._contract.array.annotations import Array
from anyarray._contract.dtypes import DTypeLike
from anyarray._ops.base.core import Core, Operand, given

Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None


class Reductions(Core):
    """NumPy's reductions, which `_reduce` computes."""

    __slots__ = ()

    def _reduction(self, name: str, axis: Axes, out: Array | None, **options: Any) -> Self:
        options = given(axis=axis, **options)
        for option in options.keys() & {"initial", "mean", "where"}:
            options[option] = self._argument(options[option])
        if "dtype" in options:
            options["dtype"] = self._computable(options["dtype"])
        with self._computing():
            return self._deliver(self._reduce(name, **options), out, self.wrap)

    def all(
        self,
        axis: Axes = None,
        out: Array | None = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
    ) -> Self:
        """Whether every element is true."""
        return self._reduction("all", axis, out, keepdims=keepdims, where=where)

    def any(
        self,
        axis: Axes = None,
        out: Array | None = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
    ) -> Self:
        """Whether some element is true."""
        return self._reduction("any", axis, out, keepdims=keepdims, where=where)

    def argmax(
        self, axis: SupportsIndex | None = None, out: Array | None = None, *, keepdims: bool = False
    ) -> Self:
        """The index of the first largest element."""
        return self._reduction("argmax", axis, out, keepdims=keepdims)

    def argmin(
        self, axis: SupportsIndex | None = None, out: Array | None = None, *, keepdims: bool = False
    ) -> Self:
        """The index of the first smallest element."""
        return self._reduction("argmin", axis, out, keepdims=keepdims)

    def max(
        self,
        axis: Axes = None,
        out: Array | None = None,
        keepdims: bool = False,
        initial: Operand = None,
        where: Operand = True,
    ) -> Self:
        """The largest element."""
        return self._reduction("max", axis, out, keepdims=keepdims, initial=initial, where=where)

    def min(
        self,
        axis: Axes = None,
        out: Array | None = None,
        keepdims: bool = False,
        initial: Operand = None,
        where: Operand = True,
    ) -> Self:
        """The smallest element."""
        return self._reduction("min", axis, out, keepdims=keepdims, initial=initial, where=where)

    def ptp(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Self:
        """The largest element less the smallest."""
        return self._reduction("ptp", axis, out, keepdims=keepdims)

    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
        initial: Operand = None,
        where: Operand = True,
    ) -> Self:
        """The sum of the elements."""
        return self._reduction(
            "sum", axis, out, dtype=dtype, keepdims=keepdims, initial=initial, where=where
        )

    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
        initial: Operand = None,
        where: Operand = True,
    ) -> Self:
        """The product of the elements."""
        return self._reduction(
            "prod", axis, out, dtype=dtype, keepdims=keepdims, initial=initial, where=where
        )

    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
        *,
        where: Operand = True,
    ) -> Self:
        """The arithmetic mean."""
        return self._reduction("mean", axis, out, dtype=dtype, keepdims=keepdims, where=where)

    def var(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Operand = True,
        mean: Operand = None,
    ) -> Self:
        """The variance: squared deviations, summed and divided by their number less `ddof`."""
        return self._reduction(
            "var", axis, out, dtype=dtype, ddof=ddof, keepdims=keepdims, where=where, mean=mean
        )

    def std(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Operand = True,
        mean: Operand = None,
    ) -> Self:
        """The square root of the variance."""
        return self._reduction(
            "std", axis, out, dtype=dtype, ddof=ddof, keepdims=keepdims, where=where, mean=mean
        )
