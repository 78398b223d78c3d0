"""A tour of anyarray. It needs no array library but NumPy."""

from typing import TypeVar

import numpy as np

import anyarray
from anyarray import Array, CheckError, Floating, Integer, checked

Time = TypeVar("Time")
Channel = TypeVar("Channel")


@checked
def bandpass(
    power: Array[Integer, Time, Channel], gain: Array[Floating, Channel]
) -> Array[Floating, Channel]:
    """Annotated once, this takes NumPy, PyTorch, JAX, Dask or CuPy arrays."""
    return power.sum(axis=0) * gain


def main() -> None:
    power = np.random.default_rng(0).integers(0, 16, (4096, 832), dtype="uint8")

    print("A call that fits its annotations:")
    print(" ", anyarray.describe(bandpass(power, np.ones(832))))

    print("\nCalls that do not:")
    for gain in (np.ones(64), np.ones(832, "int32")):
        try:
            bandpass(power, gain)
        except CheckError as error:
            print(f"{type(error).__name__}: {error}")

    print("\nDtypes that NumPy lacks:")
    for name in ("uint4", "int24", "complex_int4_be"):
        dtype = anyarray.dtype(name)
        print(f"  {dtype}: {dtype.bits} bits, unpacks to {dtype.unpacked}")


if __name__ == "__main__":
    main()
