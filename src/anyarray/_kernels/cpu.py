"""The kernels for host memory. This module satisfies `interface.Kernels`."""

import os

try:
    from anyarray._kernels._loops import convert, gather, quantize, reduce, scatter, translate
except ModuleNotFoundError as error:
    raise ImportError("anyarray was installed without a C compiler") from error

__all__ = ["convert", "gather", "quantize", "reduce", "scatter", "translate"]
