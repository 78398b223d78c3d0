"""NumPy in place of cuFFT and Thrust, whose kernels come with no source. It is queued likewise."""

import types

import numpy as np

from tests.cuda.standin.memory import array_at


def replace(standin):
    import cupy
    from cupy.cuda import thrust
    from cupy_backends.cuda import libs

    # CuPy imports cuBLAS for every product, though those of integers run in its own kernels.
    libs.cublas = types.ModuleType("cublas")

    def later(target, function, source, **options):
        stream = cupy.cuda.get_current_stream().ptr
        standin.enqueue(stream, lambda: np.copyto(target, function(source, **options)))

    def on_host(array):
        return array_at(array.data.ptr, array.shape, array.strides, array.dtype)

    def queued(transform):
        def function(a, n=None, axis=-1, norm=None):
            shape = transform(np.zeros(a.shape), n, axis).shape
            result = cupy.empty(shape, np.result_type(a.dtype, np.complex64))
            later(on_host(result), transform, on_host(a), n=n, axis=axis, norm=norm)
            return result

        return function

    def sort(dtype, address, keys, shape):
        values = array_at(address, tuple(shape), None, dtype)
        later(values, np.sort, values)

    def argsort(dtype, result, address, keys, shape):
        values = array_at(address, tuple(shape), None, dtype)
        later(array_at(result, values.shape, None, np.int64), np.argsort, values, stable=True)

    cupy.fft.fft, cupy.fft.ifft = queued(np.fft.fft), queued(np.fft.ifft)
    thrust.sort, thrust.argsort = sort, argsort
