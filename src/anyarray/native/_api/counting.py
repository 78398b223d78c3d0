"""`count_codes`."""

import math

import numpy as np

from anyarray._ops.base.recipes import reduced_axes
from anyarray.native._api.standard.calling import Axes, Operand, native
from anyarray.native._array.array import NativeArray
from anyarray.native._compute.counting.codes import add_counts, has_codes, kept_shape


def count_codes(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NativeArray:
    """How often each code occurs along `axis`, or in all of `x`, without unpacking it.

    A code is an element's bits, read as an unsigned integer: the index into a lookup table, or
    15 for the -1 of `int4`.

    Parameters
    ----------
    x
        An array of a real dtype of at most 8 bits.
    keepdims
        Whether the counted axes stay in the result, with a length of 1.

    Returns
    -------
    NativeArray
        Of int64, with the other axes of `x`, and then an axis of the `2 ** x.dtype.bits` codes.

    Examples
    --------
    >>> from anyarray import native
    >>> count_codes(native.asarray([[0, 3, 3], [1, 1, 1]], dtype="uint2"), axis=1)
    NativeArray([[1, 0, 0, 2],
                 [0, 3, 0, 0]], dtype=int64)
    """
    x = native(x)
    view, codes = x._view, 2**x.dtype.bits
    if not has_codes(x.dtype):
        advice = "; count x.real and x.imag apart" if view.is_complex else ""
        raise TypeError(f"count_codes() needs a real dtype of at most 8 bits; got {view}{advice}")
    axes = reduced_axes(axis, x.ndim)
    shape = [size for a, size in enumerate(kept_shape(view, axes)) if keepdims or a not in axes]
    with x._computing():
        counts = view.space.xp.zeros((math.prod(shape), codes), np.int64)
        add_counts(counts, view, axes)
        return x.wrap(counts.reshape(*shape, codes))


count_codes.__module__ = "anyarray.native"  # Pickles name it by its public path.
