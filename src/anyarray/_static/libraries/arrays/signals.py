"""Fourier transforms, convolutions and filters."""

from anyarray._static.libraries.arrays.reductions import along_axis
from anyarray._static.libraries.call import Call, Operation, Unsure, per_axis
from anyarray._static.libraries.registry import LIKE_NUMPY, TORCH, rule, rule_in
from anyarray._static.rules import dtypes, shapes, windows
from anyarray._static.rules.dtypes import ANY_DTYPE
from anyarray._static.rules.rearranging import at_least_zero
from anyarray._static.rules.shapes import Action
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.facts import require_equal, resolved
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Constant, Value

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
    if len({shapes.locate(x.shape, axis) for axis in axes}) < len(axes):
        raise Unsure  # NumPy transforms an axis twice.
    to_real, shape = name.startswith(("irfft", "hfft")), x.shape
    for place, axis in enumerate(axes):
        size = shapes.size_at(shape, axis)
        is_last = place == len(axes) - 1
        if lengths and place < len(lengths) and lengths[place] != -1:
            size = lengths[place]
        elif is_last and to_real:
            size = algebra.rejoined(algebra.multiply(2, algebra.subtract(size, 1))) or None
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


def _convolved(m: Size, n: Size, mode: object) -> Size:
    if mode == "full":
        return algebra.subtract(algebra.add(m, n), 1)
    if m is None or n is None:
        return None
    # Of two unrelated lengths, the first is taken for the longer.
    if algebra.excess(resolved(m), resolved(n)) == -1:
        m, n = n, m
    return m if mode == "same" else algebra.add(algebra.subtract(m, n), 1)


def _mode(call: Call, default: str) -> object:
    if (mode := call.option(2, "mode", default=default)) not in ("full", "same", "valid"):
        raise Unsure
    return mode


@rule("convolve correlate", *LIKE_NUMPY)
def _convolve(call: Call) -> Value:
    a, v = call.array(0).shape, call.array(1, "v").shape
    action = Action(f"{call.name} {{}} with {{}}", a, v)
    (m,), (n,) = (shapes.with_rank(shape or (1,), 1, action) for shape in (a, v))
    mode = _mode(call, "full" if call.name == "convolve" else "valid")
    return call.result(ANY_DTYPE, (_convolved(m, n, mode),))


@rule_in("scipy.signal", "convolve correlate fftconvolve oaconvolve")
def _convolve_each_axis(call: Call) -> Value:
    a, b, mode = call.array(0, "in1").shape, call.array(1, "in2").shape, _mode(call, "full")
    if mode == "same":
        return call.result(ANY_DTYPE, a)
    if (axes := shapes.fixed(a)) is None or call.has(None, "axes") or call.count > 3:
        raise Unsure
    others = shapes.with_rank(b, len(axes), Action(f"{call.name} {{}} with {{}}", a, b))
    return call.result(ANY_DTYPE, tuple(map(_convolved, axes, others, [mode] * len(axes))))


def _filter(position: int) -> Operation:
    """A function whose signal has that position, and is followed by the axis."""

    def operation(call: Call) -> Value:
        if call.count > position + 2:
            raise Unsure
        call.without("zi")  # The final state comes back too.
        return call.result(ANY_DTYPE, call.array(position, "x", "data").shape)

    return operation


@rule_in("scipy.signal", "hilbert resample")
def _resample(call: Call) -> Value:
    x, is_hilbert = call.array().shape, call.name == "hilbert"
    if not is_hilbert and call.has(2, "t"):
        raise Unsure
    axis = call.axis(2, default=-1) if is_hilbert else call.axis(3, default=0)
    size = call.size(1, "N", "num", default=shapes.size_at(x, axis))
    return call.result(ANY_DTYPE, shapes.with_size(x, axis, size))


@rule("stft", TORCH)
def _stft(call: Call) -> Value:
    x, width = call.array(), call.size(1, "n_fft")
    action = Action("take the spectrogram of {}", x.shape)
    batch, (length,) = shapes.split_last(x.shape, 1, action)
    hop = call.size(2, "hop_length", default=algebra.floor_divide(width, 4))
    is_centred = call.flag(5, "center", default=True)
    padding = algebra.multiply(2, algebra.floor_divide(width, 2)) if is_centred else 0
    frames = windows.Window(width, hop, padding).positions(length, action)
    # Unless `onesided` says otherwise, only a real signal and window have half a spectrum.
    window = call.array(4, "window").dtype if call.has(4, "window") else x.dtype
    bins = None
    if call.has(8, "onesided"):
        bins = _half(width) if call.flag(8, "onesided") else width
    elif dtypes.within(x.dtype, dtypes.COMPLEX):
        bins = width
    elif dtypes.within(x.dtype | window, dtypes.FLOATING):
        bins = _half(width)
    if not call.flag(9, "return_complex"):
        raise Unsure
    return call.result(dtypes.COMPLEX, (*batch, bins, frames))


@rule("istft", TORCH)
def _istft(call: Call) -> Value:
    batch, _ = shapes.split_last(call.array().shape, 2, "invert a spectrogram")
    return call.result(ANY_DTYPE, (*batch, call.size(8, "length")))


@rule_in("jax.lax", "conv_general_dilated")
def _general_convolution(call: Call) -> Value:
    x, kernel = call.array(0, "lhs").shape, call.array(1, "rhs").shape
    action = Action("convolve {} with {}", x, kernel)
    call.without("batch_group_count")
    strides = shapes.fixed(call.shape(2, "window_strides"))
    if strides is None or call.has(4, "lhs_dilation") or call.count > 8:
        raise Unsure
    rank = len(strides)
    layouts = _layouts(call.get(6, "dimension_numbers"), rank)
    inputs, weights = (
        dict(zip(layout, shapes.with_rank(shape, rank + 2, action), strict=True))
        for layout, shape in zip(layouts, (x, kernel), strict=False)
    )
    groups = call.size(7, "feature_group_count", default=1)
    require_equal(inputs["C"], algebra.multiply(weights["I"], groups), action)
    sizes = {"N": inputs["N"], "C": weights["O"]}
    padding, dilations = call.get(3, "padding"), per_axis(call.get(5, "rhs_dilation"), rank, 1)
    pairs = data.listed(data.as_sequence(padding)) or [None] * rank
    # The kernel's layout gives the order of the strides.
    space = [letter for letter in layouts[1] if letter not in "OI"]
    for letter, stride, pair, dilation in zip(space, strides, pairs, dilations, strict=False):
        if padding in (Constant("SAME"), Constant("SAME_LOWER")):
            sizes[letter] = algebra.ceil_divide(inputs[letter], stride)
        else:
            ends = 0 if padding == Constant("VALID") else algebra.total(per_axis(pair, 2))
            reach = windows.Window(weights[letter], dilation=dilation).reach
            slack = algebra.subtract(algebra.add(inputs[letter], ends), reach)
            sizes[letter] = at_least_zero(algebra.add(algebra.floor_divide(slack, stride), 1))
    return call.result(ANY_DTYPE, tuple(map(sizes.get, layouts[2])))


def _layouts(value: Value, rank: int) -> list[str]:
    """The letters of the axes of a convolution's input, kernel and result."""
    if value == NONE and rank < 10:
        return [letters + "012345678"[:rank] for letters in ("NC", "OI", "NC")]
    match [data.as_key(item) for item in data.listed(data.as_sequence(value)) or ()]:
        case [str(x), str(kernel), str(result)]:
            space = sorted({*x} - {*"NCOI"})
            wanted = [sorted([*space, *letters]) for letters in ("NC", "OI", "NC")]
            if len(space) == rank and [*map(sorted, (x, kernel, result))] == wanted:
                return [x, kernel, result]
    raise Unsure


rule("fft.fftshift fft.ifftshift")(along_axis())
rule_in("scipy.fft", "fftshift ifftshift")(along_axis())
rule_in("scipy.signal", "lfilter filtfilt")(_filter(2))
rule_in("scipy.signal", "sosfilt sosfiltfilt")(_filter(1))
rule_in("scipy.signal", "detrend")(_filter(0))
rule_in("scipy.signal", "get_window")(lambda call: call.result(ANY_DTYPE, (call.size(1, "Nx"),)))
