"""A tour of anyarray. It needs no array library but NumPy."""

import tempfile
from pathlib import Path
from typing import TypeVar

import numpy as np

import anyarray
from anyarray import Array, CheckError, Floating, Integer, checked, native

Time = TypeVar("Time")
Channel = TypeVar("Channel")


@checked
def bandpass(
    power: Array[Integer, Time, Channel], gain: Array[Floating, Channel]
) -> Array[Floating, Channel]:
    """Annotated once, this takes NumPy, PyTorch, JAX, Dask, CuPy or packed arrays."""
    return power.sum(axis=0) * gain


def main(path: Path) -> None:
    samples = np.random.default_rng(0).normal(8, 2, (4096, 832))
    native.quantize(samples, "uint4").tofile(path)
    power = native.memmap(path, "uint4", (-1, 832))
    print(f"{anyarray.describe(power)}, mapped from a file of {path.stat().st_size:,} bytes:")
    print(power)

    band = power[:, 1:4]
    print(f"\nChannels 1 to 3 are a view that starts at bit {band.bit_offset}, inside a byte:")
    print(" ", bandpass(band, np.full(3, 1 / 4096)))

    print("\nA call that fits its annotations:")
    print(" ", anyarray.describe(bandpass(power, np.ones(832))))

    print("\nCalls that do not:")
    for gain in (np.ones(64), np.ones(832, "int32")):
        try:
            bandpass(power, gain)
        except CheckError as error:
            print(f"{type(error).__name__}: {error}")

    print("\nRequantised to 2 bits:")
    coarse = native.quantize(power[0, :8], "uint2", scale=0.2)
    print(f"  {power[0, :8]} becomes {coarse}, which is the bytes {coarse.tobytes().hex(' ')}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "recording"))
