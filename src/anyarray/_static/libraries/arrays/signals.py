"""Fourier transforms, and convolutions of vectors."""

from anyarray._static.libraries.arrays.reductions import along_axis
from anyarray._static.libraries.call import Call, Unsure
from anyarray._static.libraries.registry import LIKE_NUMPY, rule, rule_in
from anyarray._static.rules import dtypes, shapes
from anyarray._static.rules.shapes import Action
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.facts import resolved
from anyarray._static.values.base import NONE, Value

_TRANSFORMS = [
    f"{kind}{rank}"
    for kind in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
    for rank in ("", "2", "n")
]


@rule(" ".join(f"fft.{name}" for name in _TRANSFORMS))
@rule_in("scipy.fft", " ".join(_TRANSFORMS))
def _transform(call: Call) -> Value:
    name, x = call.name.removeprefix("fft."), call.array()
    lengths: list[Size] | None = None
    if name.endswith("fft"):
        axes = [call.axis(2, default=-1)]
        lengths = [call.size(1, "n")] if call.raw(1, "n") != NONE else None
    else:
        if call.has(1, "s") and (lengths := [*(shapes.fixed(call.shape(1, "s")) or ())]) == []:
            raise Unsure
        if not name.endswith("2") and not lengths and shapes.fixed(x.shape) is None:
            raise Unsure
        count = 2 if name.endswith("2") else len(lengths or x.shape)
        axes = call.axes(2, "axes", "dim") or [*range(-count, 0)]
    to_real, shape = name.startswith(("irfft", "hfft")), x.shape
    for place, axis in enumerate(axes):
        size = shapes.size_at(shape, axis)
        is_last = place == len(axes) - 1
        if lengths and place < len(lengths) and lengths[place] != -1:
            size = lengths[place]
        elif is_last and to_real:
            size = algebra.rejoined(algebra.multiply(2, algebra.subtract(size, 1)))
        if is_last and name.startswith(("rfft", "ihfft")):
            size = _half(size)
        shape = shapes.with_size(shape, axis, size)
    return call.result(dtypes.FLOATING if to_real else dtypes.COMPLEX, shape)


@rule("fft.fftfreq fft.rfftfreq")
@rule_in("scipy.fft", "fftfreq rfftfreq")
def _frequencies(call: Call) -> Value:
    size = call.size(0, "n")
    return call.result(dtypes.FLOATING, (_half(size) if "rfft" in call.name else size,))


def _half(size: Size) -> Size:
    return algebra.add(algebra.floor_divide(size, 2), 1)


@rule("convolve correlate", *LIKE_NUMPY)
def _convolve(call: Call) -> Value:
    a, v = call.array(0).shape, call.array(1, "v").shape
    action = Action(f"{call.name} {{}} with {{}}", a, v)
    (m,), (n,) = (shapes.with_rank(shape or (1,), 1, action) for shape in (a, v))
    mode = call.option(2, "mode", default="full" if call.name == "convolve" else "valid")
    if mode == "full":
        return call.result(dtypes.ANY_DTYPE, (algebra.subtract(algebra.add(m, n), 1),))
    # Unless it is known not to be, the first is taken for the longer.
    if isinstance(gap := algebra.subtract(resolved(m), resolved(n)), int) and gap < 0:
        m, n = n, m
    size = m if mode == "same" else algebra.add(algebra.subtract(m, n), 1)
    return call.result(dtypes.ANY_DTYPE, (size,))


rule("fft.fftshift fft.ifftshift")(along_axis())
