"""Correlate, calibrate and image radio interferometer data, in any array library."""

import math
from typing import Annotated, Literal, TypeVar

import numpy as np
from anyarray import Array, ArrayT, Complex, Dims, Floating, Typed, asarray, namespace

Ant = TypeVar("Ant")
Chan = TypeVar("Chan")
Time = TypeVar("Time")
Src = TypeVar("Src")

SPEED_OF_LIGHT = 299_792_458.0


def channelise(
    voltages: Annotated[Array, Dims("ant samples")], n_chan: int
) -> Annotated[Array, Dims("ant samples//{n_chan} {n_chan}")]:
    xp = namespace(voltages)
    n_ant, n_samples = voltages.shape
    n_frames = n_samples // n_chan
    frames = xp.reshape(voltages[:, : n_frames * n_chan], (n_ant, n_frames, n_chan))
    window = xp.sin(math.pi * (xp.arange(n_chan, dtype=xp.float64) + 0.5) / n_chan)
    return xp.fft.fft(frames * window, axis=-1)


def correlate(
    spectra: Typed[ArrayT, Complex, Ant, Time, Chan],
) -> Typed[ArrayT, Complex, Chan, Ant, Ant]:
    xp = namespace(spectra)
    x = xp.permute_dims(spectra, (2, 0, 1))
    return x @ xp.conj(xp.matrix_transpose(x)) / spectra.shape[1]


def spectral_kurtosis(
    spectra: Typed[ArrayT, Complex, Ant, Time, Chan],
) -> Typed[ArrayT, Floating, Ant, Chan]:
    xp = namespace(spectra)
    power = xp.abs(spectra) ** 2
    m = power.shape[1]
    ratio = xp.sum(power**2, axis=1) / xp.sum(power, axis=1) ** 2
    return (m + 1) / (m - 1) * (m * ratio - 1)


class Telescope:
    def __init__(
        self, positions: Array[Floating, Ant, Literal[3]], frequencies: Array[Floating, Chan]
    ):
        self.xp = namespace(positions, frequencies)
        self.positions = positions
        self.frequencies = frequencies

    @property
    def wavenumbers(self):
        return 2 * math.pi * self.frequencies / SPEED_OF_LIGHT

    def steering(self, lm: Array[Floating, Src, Literal[2]]) -> Array[Complex, Chan, Ant, Src]:
        xp = self.xp
        n = xp.sqrt(1 - xp.sum(lm**2, axis=1, keepdims=True))
        delays = self.positions @ xp.concat([lm, n], axis=1).T
        return xp.exp(1j * self.wavenumbers[:, None, None] * delays)

    def predict(self, lm, flux):
        a = self.steering(lm)
        return (a * flux) @ self.xp.conj(a).mT

    def dirty_image(self, vis, shape, weights=None, extent=0.3):
        xp = self.xp
        axes = [xp.linspace(-extent, extent, n, dtype=xp.float64) for n in shape]
        grid = xp.stack(xp.meshgrid(*axes, indexing="ij"), axis=-1)
        a = self.steering(xp.reshape(grid, (-1, 2)))
        power = xp.real(xp.sum(xp.conj(a) * (vis @ a), axis=1))
        if weights is not None:
            power = power * xp.expand_dims(weights, axis=1)
        return xp.reshape(xp.mean(power, axis=0), shape)


def apply_gains(
    vis: Typed[ArrayT, Complex, Chan, Ant, Ant], gains: Typed[ArrayT, Complex, Chan, Ant]
) -> Typed[ArrayT, Complex, Chan, Ant, Ant]:
    xp = namespace(vis, gains)
    return gains[:, :, None] * vis * xp.conj(gains)[:, None, :]


def stefcal(vis, model, iterations=4):
    xp = namespace(vis, model)
    gains = xp.ones(vis.shape[:-1], dtype=vis.dtype)
    for i in range(iterations):
        z = gains[..., None] * model
        update = xp.sum(xp.conj(vis) * z, axis=-2) / xp.sum(xp.abs(z) ** 2, axis=-2)
        gains = (gains + update) / 2 if i % 2 else update
    return gains


def reduce_observation(telescope, voltages, lm, flux):
    xp = namespace(voltages)
    spectra = channelise(voltages, telescope.frequencies.shape[0])
    clean = xp.all(xp.abs(spectral_kurtosis(spectra) - 1) < 1.5, axis=0)
    model = telescope.predict(lm, flux)
    vis = correlate(spectra) + model
    corrected = apply_gains(vis, 1 / stefcal(vis, model))
    return telescope.dirty_image(corrected, (7, 9), weights=xp.astype(clean, xp.float64))


def main():
    rng = np.random.default_rng(0)
    n_ant, n_chan, n_src = 5, 8, 4
    positions = rng.normal(size=(n_ant, 3)) * np.array([20.0, 20.0, 0.5])
    frequencies = np.linspace(50e6, 60e6, n_chan)
    voltages = 0.1 * rng.normal(size=(n_ant, 91))
    lm, flux = rng.uniform(-0.2, 0.2, size=(n_src, 2)), rng.uniform(1, 3, size=n_src)
    image = reduce_observation(Telescope(positions, frequencies), voltages, lm, flux)
    print(image.shape, asarray(image, backend="numpy").max())


if __name__ == "__main__":
    main()
