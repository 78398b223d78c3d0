"""Welch spectra, coherence and Haar denoising for any Array API library."""

import math
from typing import Annotated, TypeVar

import numpy as np
import torch

from anyarray import Array, ArrayT, Dims, Floating, Typed, namespace

C, T, F = TypeVar("C"), TypeVar("T"), TypeVar("F")


def hann(size, like):
    xp = namespace(like)
    return 0.5 - 0.5 * xp.cos(2 * math.pi * xp.arange(size, dtype=like.dtype) / size)


def frames(
    x: Annotated[Array, Dims("*lead time")], size: int, hop: int
) -> Annotated[Array, Dims("*lead frames {size}")]:
    xp = namespace(x)
    starts = range(0, x.shape[-1] - size + 1, hop)
    return xp.stack([x[..., s : s + size] for s in starts], axis=-2)


def stft(x, size, hop=None, detrend=True):
    xp = namespace(x)
    pieces = frames(x, size, hop or size // 2)
    if detrend:
        pieces = pieces - xp.mean(pieces, axis=-1, keepdims=True)
    return xp.fft.rfft(pieces * hann(size, x), axis=-1)


def welch(x: Annotated[Array, Dims("c t")], size: int) -> Annotated[Array, Dims("c {size}//2+1")]:
    xp = namespace(x)
    power = xp.mean(xp.abs(stft(x, size)) ** 2, axis=1)
    return power / xp.sum(hann(size, x) ** 2)


def coherence(x, size):
    xp = namespace(x)
    spectra = xp.permute_dims(stft(x, size), (2, 0, 1))
    cross = spectra @ xp.conj(xp.matrix_transpose(spectra))
    auto = xp.sum(xp.abs(spectra) ** 2, axis=-1)
    return xp.abs(cross) ** 2 / (auto[:, :, None] * auto[:, None, :])


def centroid(
    psd: Typed[ArrayT, Floating, C, F], freqs: Typed[ArrayT, Floating, F]
) -> Typed[ArrayT, Floating, C]:
    xp = namespace(psd, freqs)
    return xp.sum(psd * freqs, axis=1) / xp.sum(psd, axis=1)


def band_powers(psd, freqs, bands):
    xp = namespace(psd)
    masks = xp.stack([(freqs >= low) & (freqs < high) for low, high in bands.values()], axis=1)
    totals = psd @ xp.astype(masks, psd.dtype)
    return totals / xp.expand_dims(xp.sum(totals, axis=1), axis=1)


class Haar:
    def __init__(self, levels=2):
        self.levels = levels

    def analyse(self, x):
        details = []
        for _ in range(self.levels):
            even, odd = x[..., 0::2], x[..., 1::2]
            details.append((even - odd) / math.sqrt(2))
            x = (even + odd) / math.sqrt(2)
        return x, details

    def synthesise(self, coarse, details):
        xp = namespace(coarse)
        for detail in reversed(details):
            pairs = xp.stack([coarse + detail, coarse - detail], axis=-1) / math.sqrt(2)
            coarse = xp.reshape(pairs, (*detail.shape[:-1], 2 * detail.shape[-1]))
        return coarse

    def denoise(self, x: Typed[ArrayT, Floating, C, T]) -> Typed[ArrayT, Floating, C, T]:
        xp = namespace(x)
        coarse, details = self.analyse(x)
        cut = xp.std(details[0], axis=1, keepdims=True) * math.sqrt(2 * math.log(x.shape[1]))
        shrunk = [xp.sign(d) * xp.clip(xp.abs(d) - cut, min=0.0) for d in details]
        return self.synthesise(coarse, shrunk)


def report(x, rate, size=16):
    xp = namespace(x)
    freqs = xp.arange(size // 2 + 1, dtype=x.dtype) * rate / size
    psd = welch(x, size)
    shares = band_powers(psd, freqs, {"slow": (0, 10), "fast": (10, 33)})
    linked = xp.mean(coherence(x, size), axis=0) - xp.eye(x.shape[0], dtype=x.dtype)
    residual = xp.std(x - Haar().denoise(x), axis=-1)
    columns = xp.stack([centroid(psd, freqs), xp.max(linked, axis=1), residual], axis=1)
    return xp.concat([columns, shares], axis=1)


def main():
    rng = np.random.default_rng(9)
    rate, samples = 64, 56
    tones = np.array([4.0, 9.0, 14.0, 21.0])
    time = np.arange(samples) / rate
    signal = np.sin(2 * np.pi * tones[:, None] * time) + 0.2 * rng.standard_normal((4, samples))
    print(report(signal, rate))
    print(report(torch.from_numpy(signal), rate))


if __name__ == "__main__":
    main()
