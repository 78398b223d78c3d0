"""What the body of a function may do with an `Array` or an `ArrayT`."""

from typing import Any, NewType, assert_type

import numpy as np
from numpy.typing import NDArray

from anyarray import Array, ArrayT, Float32

Batch = NewType("Batch", int)
Vector = Array[Float32, Batch]


def operators(x: Vector, host: object) -> None:
    # `object` has none of these operators, so each must come from `x`.
    x + host, x - host, x * host, x @ host, x / host, x // host, x % host, x**host
    x & host, x | host, x ^ host, x << host, x >> host
    host + x, host - x, host * x, host @ x, host / x, host // x, host % x, host**x
    host & x, host | x, host ^ x, host << x, host >> x
    x < host, x <= host, x > host, x >= host, (x == host).any(), (x != host).any()
    assert_type(-x, Vector)
    assert_type(+x, Vector)
    assert_type(~x, Vector)


def operators_keep_the_class(x: ArrayT, host: object) -> list[ArrayT]:
    return [
        *(x + host, x - host, x * host, x @ host, x / host, x // host, x % host),
        *(x**host, x & host, x | host, x ^ host, x << host, x >> host),
        *(host + x, host - x, host * x, host @ x, host / x, host // x, host % x),
        *(host**x, host & x, host | x, host ^ x, host << x, host >> x),
        *(x < host, x <= host, x > host, x >= host, x == host, x != host),
        *(x[0], x.T, x.real, x.imag, x.sum(axis=0), x.reshape(-1)),
    ]


def unary_operators_keep_the_class(x: ArrayT) -> tuple[ArrayT, ArrayT, ArrayT]:
    return -x, +x, ~x


def in_place(x: Vector, y: ArrayT) -> None:
    x += 2
    x -= 2
    x *= 2
    x @= 2
    x /= 2
    x //= 2
    x %= 2
    x **= 2
    x &= 2
    x |= 2
    x ^= 2
    x <<= 2
    x >>= 2
    y += x
    y[0] = x[0]
    assert_type(x, Vector)
    assert_type(y, ArrayT)


def results_are_not_any(x: ArrayT) -> None:
    assert_type(x @ x.T + 1, ArrayT)
    assert_type(1 - x[0].sum(), ArrayT)
    assert_type(x == x, ArrayT)
    x == 0  # error: comparison, only in mypy


def mixed_with_numpy(x: Vector, y: ArrayT, host: NDArray[np.float32]) -> tuple[Vector, ArrayT]:
    return host * x, y * host


def members(x: Vector) -> Any:
    x[0] = 1
    x.astype(float)  # error: attribute
    x.numpy()  # error: attribute
    return x.shape[0], x.dtype, x.ndim, x.T, x[1:, None], x.mean(axis=0), [row.T for row in x]


def other_protocols(x: Vector, y: ArrayT) -> None:
    bool(x), bool(y)
    abs(x), abs(y)  # error: argument, only in mypy
    int(x), int(y)  # error: argument, only in ty
    float(x), float(y)  # error: argument, only in ty
    sum([x, x]), sum([y, y])
    np.sum(x), np.exp(y)  # error: argument, only in ty
    divmod(x, 2), divmod(2, y)  # error: argument, only in ty
    len(x), len(y)  # error: argument, only in mypy and ty
