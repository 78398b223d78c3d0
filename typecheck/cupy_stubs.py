"""With the stubs in `stubs/`, a CuPy array is a real type that satisfies `Array`."""

from typing import Any, NewType, assert_type

import cupy
import numpy as np
from numpy.typing import NDArray

from anyarray import Array, ArrayT, Float32

Batch = NewType("Batch", int)


def vector(x: Array[Float32, Batch]) -> None: ...
def on_host(x: NDArray[Any]) -> None: ...


def doubled(x: ArrayT) -> ArrayT:
    return x * 2


def satisfies_the_contract(
    x: cupy.ndarray, single: cupy.ndarray[Any, np.dtype[np.float32]]
) -> None:
    vector(x)
    vector(single)
    vector(cupy.zeros(3))
    assert_type(doubled(x), cupy.ndarray)
    doubled(single).get()


def is_not_any(x: cupy.ndarray) -> None:
    # `Any` would pass each of these.
    on_host(x)  # error: argument
    on_host(cupy.zeros(3))  # error: argument
    vector(x.device)  # error: argument
    doubled(x).to_device("cpu")  # error: attribute
    cupy.zeros("3")  # error: argument


def transfers(host: NDArray[np.float32]) -> None:
    with cupy.cuda.Device(0):
        x = cupy.asarray(host, blocking=True)
    assert_type(x.device.id, int)
    assert_type(cupy.cuda.runtime.getDeviceCount(), int)
    on_host(x.get())
    on_host(cupy.asnumpy(cupy.from_dlpack(x) @ x.T + 1))


def the_rest_of_cupy_stays_usable(x: cupy.ndarray) -> None:
    cupy.exp(x)
    cupy.cuda.Event().record()
