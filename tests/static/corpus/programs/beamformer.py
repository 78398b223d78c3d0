"""A microphone array's front end for any array library: STFT, MVDR beams and a filter bank."""

import math
from typing import Any, Literal, TypeVar

import numpy as np

from anyarray import Array, ComplexFloating, Floating, namespace

Mic = TypeVar("Mic")
Sample = TypeVar("Sample")
Frame = TypeVar("Frame")
Freq = TypeVar("Freq")
Beam = TypeVar("Beam")
Band = TypeVar("Band")

SPEED_OF_SOUND = 343.0


def pre_emphasis(x: Array[Floating, Mic, Sample]) -> Array[Floating, Mic, Sample]:
    xp = namespace(x)
    x = x - xp.mean(x, axis=1, keepdims=True)
    return xp.concat([x[:, :1], x[:, 1:] - 0.97 * x[:, :-1]], axis=1)


def hann(xp, size):
    return 0.5 - 0.5 * xp.cos(2 * math.pi * xp.arange(size, dtype=xp.float64) / size)


def stft(
    x: Array[Floating, Mic, Sample], size: int, hop: int
) -> Array[ComplexFloating, Mic, Frame, Freq]:
    xp = namespace(x)
    count = 1 + (x.shape[-1] - size) // hop
    frames = xp.stack([x[:, i * hop : i * hop + size] for i in range(count)], axis=1)
    return xp.fft.rfft(frames * hann(xp, size), axis=-1)


def steering_vectors(
    positions: Array[Floating, Mic, Literal[2]],
    angles: Array[Floating, Beam],
    freqs: Array[Floating, Freq],
) -> Array[ComplexFloating, Freq, Mic, Beam]:
    xp = namespace(positions, angles, freqs)
    directions = xp.stack([xp.cos(angles), xp.sin(angles)], axis=0)
    delays = positions @ directions / SPEED_OF_SOUND
    return xp.exp(-2j * math.pi * freqs[:, None, None] * delays[None, :, :])


def covariance(
    spectra: Array[ComplexFloating, Mic, Frame, Freq],
) -> Array[ComplexFloating, Freq, Mic, Mic]:
    xp = namespace(spectra)
    mics, frames, _ = spectra.shape
    snapshots = xp.permute_dims(spectra, (2, 0, 1))
    cov = snapshots @ xp.conj(xp.matrix_transpose(snapshots)) / frames
    return cov + 1e-3 * xp.eye(mics)


def mvdr(
    spectra: Array[ComplexFloating, Mic, Frame, Freq],
    steering: Array[ComplexFloating, Freq, Mic, Beam],
) -> Array[ComplexFloating, Beam, Frame, Freq]:
    xp = namespace(spectra, steering)
    whitened = xp.linalg.solve(covariance(spectra), steering)
    weights = whitened / xp.sum(xp.conj(steering) * whitened, axis=1, keepdims=True)
    beams = xp.matmul(xp.conj(weights).mT, xp.moveaxis(spectra, 2, 0))
    return xp.permute_dims(beams, (1, 2, 0))


def mel_filters(freqs: Array[Floating, Freq], bands: int) -> Array[Floating, Band, Freq]:
    xp = namespace(freqs)
    mels = 2595 * xp.log10(1 + freqs / 700)
    edges = xp.linspace(0.0, float(xp.max(mels)), bands + 2)
    lower, centre, upper = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    rising = (mels - lower) / (centre - lower)
    falling = (upper - mels) / (upper - centre)
    return xp.clip(xp.minimum(rising, falling), min=0.0)


def log_energies(
    beams: Array[ComplexFloating, Beam, Frame, Freq], filters: Array[Floating, Band, Freq]
) -> Array[Floating, Beam, Frame, Band]:
    xp = namespace(beams, filters)
    energies = xp.log(xp.abs(beams) ** 2 @ filters.T + 1e-10)
    return energies - xp.expand_dims(xp.mean(energies, axis=1), axis=1)


def pool_frames(
    features: Array[Floating, Beam, Frame, Band], factor: int
) -> Array[Floating, Beam, Any, Band]:
    xp = namespace(features)
    beams, frames, bands = features.shape
    groups = frames // factor
    grouped = xp.reshape(features[:, : groups * factor, :], (beams, groups, factor, bands))
    return xp.mean(grouped, axis=2)


def main():
    rng = np.random.default_rng(0)
    size, hop, rate = 32, 12, 8000
    audio = rng.standard_normal((4, 160))
    positions = rng.uniform(-0.1, 0.1, (4, 2))
    freqs = np.fft.rfftfreq(size, 1 / rate)
    spectra = stft(pre_emphasis(audio), size, hop)
    steering = steering_vectors(positions, np.linspace(0, math.pi, 7), freqs)
    features = log_energies(mvdr(spectra, steering), mel_filters(freqs, 6))
    print(pool_frames(features, 3).shape)


if __name__ == "__main__":
    main()
