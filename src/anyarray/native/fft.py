"""The standard's Fourier transforms."""

from collections.abc import Sequence
from inspect import isfunction
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from anyarray._contract.dtypes import DTypeLike
from anyarray.native._api.creation import asarray
from anyarray.native._api.standard.calling import Axes, Operand, compute, moved, named, unchanged
from anyarray.native._array.array import NativeArray

_Norm: TypeAlias = Literal["backward", "ortho", "forward"]


class _AlongOneAxis(Protocol):
    def __call__(
        self, x: Operand, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward"
    ) -> NativeArray: ...


class _AlongAxes(Protocol):
    def __call__(
        self,
        x: Operand,
        /,
        *,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: _Norm = "backward",
    ) -> NativeArray: ...


def _along_one_axis(name: str) -> _AlongOneAxis:
    def function(
        x: Operand, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward"
    ) -> NativeArray:
        return compute(name, x, n=n, axis=axis, norm=norm)

    return named(name, function)


def _along_axes(name: str) -> _AlongAxes:
    def function(
        x: Operand,
        /,
        *,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: _Norm = "backward",
    ) -> NativeArray:
        result = compute(name, x, s=s, axes=axes, norm=norm)
        transformed = next((given for given in (axes, s) if given is not None), result.shape)
        return result if len(transformed) else unchanged(result)

    return named(name, function)


fft: _AlongOneAxis = _along_one_axis("fft.fft")
ifft: _AlongOneAxis = _along_one_axis("fft.ifft")
rfft: _AlongOneAxis = _along_one_axis("fft.rfft")
irfft: _AlongOneAxis = _along_one_axis("fft.irfft")
hfft: _AlongOneAxis = _along_one_axis("fft.hfft")
ihfft: _AlongOneAxis = _along_one_axis("fft.ihfft")
fftn: _AlongAxes = _along_axes("fft.fftn")
ifftn: _AlongAxes = _along_axes("fft.ifftn")
rfftn: _AlongAxes = _along_axes("fft.rfftn")
irfftn: _AlongAxes = _along_axes("fft.irfftn")


def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: object = None
) -> NativeArray:
    """The frequency of each element of `fft`'s result, for samples `d` apart."""
    return asarray(compute("fft.fftfreq", n, d=d), dtype=dtype, device=device)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: object = None
) -> NativeArray:
    """The frequency of each element of `rfft`'s result, for samples `d` apart."""
    return asarray(compute("fft.rfftfreq", n, d=d), dtype=dtype, device=device)


def fftshift(x: Operand, /, *, axes: Axes = None) -> NativeArray:
    """The spectrum with the zero frequency moved to the middle."""
    return moved("fft.fftshift", x, axes=axes)


def ifftshift(x: Operand, /, *, axes: Axes = None) -> NativeArray:
    """The inverse of `fftshift`."""
    return moved("fft.ifftshift", x, axes=axes)


if not TYPE_CHECKING:
    _own = [name for name, x in globals().items() if isfunction(x) and x.__module__ == __name__]
    __all__ = sorted(name for name in _own if name[0] != "_")
