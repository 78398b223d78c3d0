"""`cupy.fft.fft` and `ifft` without cuFFT: NumPy's, queued on the current stream."""

import numpy as np

from tests.cuda.standin.memory import array_at


def replace(standin):
    import cupy

    def on_host(array):
        return array_at(array.data.ptr, array.shape, array.strides, array.dtype)

    def queued(transform):
        def function(a, *, axis=-1, norm=None):
            result = cupy.empty(a.shape, np.result_type(a.dtype, np.complex64))
            source, target = on_host(a), on_host(result)
            standin.enqueue(
                cupy.cuda.get_current_stream().ptr,
                lambda: np.copyto(target, transform(source, axis=axis, norm=norm)),
            )
            return result

        return function

    cupy.fft.fft, cupy.fft.ifft = queued(np.fft.fft), queued(np.fft.ifft)
