"""The standard's linear algebra. Each function takes a stack of matrices in its last two axes."""

from collections.abc import Sequence
from inspect import isfunction
from typing import TYPE_CHECKING, Literal, NamedTuple

from anyarray._contract.dtypes import DTypeLike
from anyarray.native._api.standard.calling import Axes, Operand, compute, compute_several, native
from anyarray.native._api.standard.manipulation import matrix_transpose as matrix_transpose
from anyarray.native._array.array import NativeArray


class Eigen(NamedTuple):
    """The result of `eig` and `eigh`."""

    eigenvalues: NativeArray
    eigenvectors: NativeArray


class QR(NamedTuple):
    """The result of `qr`."""

    Q: NativeArray
    R: NativeArray


class LogDeterminant(NamedTuple):
    """The result of `slogdet`."""

    sign: NativeArray
    logabsdet: NativeArray


class SVD(NamedTuple):
    """The result of `svd`."""

    U: NativeArray
    S: NativeArray
    Vh: NativeArray


def cholesky(x: Operand, /, *, upper: bool = False) -> NativeArray:
    """The Cholesky factor."""
    return compute("linalg.cholesky", x, upper=upper)


def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> NativeArray:
    """The cross product of vectors of three elements."""
    return compute("linalg.cross", x1, x2, axis=axis)


def det(x: Operand, /) -> NativeArray:
    """The determinant."""
    return compute("linalg.det", x)


def diagonal(x: Operand, /, *, offset: int = 0) -> NativeArray:
    """A read-only view of a diagonal."""
    return native(x).diagonal(offset, -2, -1)


def eig(x: Operand, /) -> Eigen:
    """Eigenvalues and eigenvectors."""
    return Eigen(*compute_several("linalg.eig", x))


def eigh(x: Operand, /) -> Eigen:
    """Eigenvalues and eigenvectors of a Hermitian matrix."""
    return Eigen(*compute_several("linalg.eigh", x))


def eigvals(x: Operand, /) -> NativeArray:
    """Eigenvalues."""
    return compute("linalg.eigvals", x)


def eigvalsh(x: Operand, /) -> NativeArray:
    """Eigenvalues of a Hermitian matrix."""
    return compute("linalg.eigvalsh", x)


def inv(x: Operand, /) -> NativeArray:
    """The inverse."""
    return compute("linalg.inv", x)


def matmul(x1: Operand, x2: Operand, /) -> NativeArray:
    """The matrix product."""
    return compute("matmul", x1, x2)


def matrix_norm(
    x: Operand, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> NativeArray:
    """A norm of each matrix."""
    return compute("linalg.matrix_norm", x, keepdims=keepdims, ord=ord)


def matrix_power(x: Operand, n: int, /) -> NativeArray:
    """The product of `n` copies."""
    result = compute("linalg.matrix_power", x, n)
    return result.copy("K") if n == 1 else result  # NumPy hands back `x` itself.


def matrix_rank(x: Operand, /, *, rtol: Operand | None = None) -> NativeArray:
    """How many singular values exceed `rtol` times the largest."""
    return compute("linalg.matrix_rank", x, rtol=rtol)


def outer(x1: Operand, x2: Operand, /) -> NativeArray:
    """The outer product of two vectors."""
    return compute("linalg.outer", x1, x2)


def pinv(x: Operand, /, *, rtol: Operand | None = None) -> NativeArray:
    """The pseudo-inverse."""
    x = native(x)
    # NumPy takes the default tolerance from the dtype, before it turns integers into floats.
    return compute("linalg.pinv", x if x.dtype.kind in "fc" else x.astype(float), rtol=rtol)


def qr(x: Operand, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QR:
    """The QR decomposition."""
    return QR(*compute_several("linalg.qr", x, mode=mode))


def slogdet(x: Operand, /) -> LogDeterminant:
    """The determinant's sign, and the logarithm of its magnitude."""
    return LogDeterminant(*compute_several("linalg.slogdet", x))


def solve(x1: Operand, x2: Operand, /) -> NativeArray:
    """The `x` for which `x1 @ x` is `x2`."""
    return compute("linalg.solve", x1, x2)


def svd(x: Operand, /, *, full_matrices: bool = True) -> SVD:
    """The singular value decomposition."""
    return SVD(*compute_several("linalg.svd", x, full_matrices=full_matrices))


def svdvals(x: Operand, /) -> NativeArray:
    """The singular values."""
    return compute("linalg.svdvals", x)


def tensordot(
    x1: Operand, x2: Operand, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> NativeArray:
    """The sum of products over pairs of axes."""
    return compute("tensordot", x1, x2, axes=axes)


def trace(x: Operand, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> NativeArray:
    """The sum of a diagonal."""
    return compute("linalg.trace", x, offset=offset, dtype=dtype)


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> NativeArray:
    """The dot product of vectors along an axis, with `x1` conjugated."""
    return compute("vecdot", x1, x2, axis=axis)


def vector_norm(
    x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> NativeArray:
    """A norm of the vectors along `axis`, or of all elements."""
    return compute("linalg.vector_norm", x, axis=axis, keepdims=keepdims, ord=ord)


if not TYPE_CHECKING:
    _own = [name for name, x in globals().items() if isfunction(x) and x.__module__ == __name__]
    __all__ = sorted([*_own, "matrix_transpose"])
