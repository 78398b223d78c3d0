"""`scipy.sparse`, as far as products and conversions go."""

from typing import Any

import numpy as np

from anyarray._static.libraries.layers.primitives import unknown


def _product(a: Any, b: Any) -> Any:
    dense = [np.zeros(x.shape, unknown()) if isinstance(x, _Sparse) else x for x in (a, b)]
    result = dense[0] @ dense[1]
    return _Sparse(result.shape) if isinstance(a, _Sparse) and isinstance(b, _Sparse) else result


class _Sparse:
    def __init__(self, shape: Any) -> None:
        self.shape = shape

    def __matmul__(self, other: Any) -> Any:
        return _product(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return _product(other, self)

    @property
    def T(self) -> Any:
        return _Sparse(self.shape[::-1])

    def toarray(self, *others: Any, **options: Any) -> Any:
        return np.zeros(self.shape, unknown())

    def resize(self, *shape: Any) -> None:
        self.shape = unknown()

    def tocsr(self, *others: Any, **options: Any) -> Any:
        return _Sparse(self.shape)

    tocsc = tocoo = tolil = copy = astype = tocsr


def csr_matrix(arg1: Any, shape: Any = None, *others: Any, **options: Any) -> Any:
    if shape is None:
        return _Sparse(arg1.shape if arg1.ndim == 2 else unknown())
    return _Sparse(tuple(shape))


# These are functions, so that `isinstance` with one of them is never decided. `coo_array` is left
# out: one row of it times a vector is a scalar.
csc_matrix = coo_matrix = lil_matrix = csr_array = csc_array = lil_array = csr_matrix
