"""Correct code, all of it."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, NewType, Protocol, TypeAlias, TypeVar, cast

import numpy as np
import torch
from anyarray import AnyShape, Array, BFloat16, Dims, Float32, Float64, Floating, Typed
from torch import Tensor

from names import Batch, Lead, M, Matrix, N, Rows, Time, Width, flip, points, rows

Channel = NewType("Channel", int)
Wide = TypeVar("Wide", Float32, Float64)


def rebinding(x: Array[Float32, Width, Batch], y: Rows) -> Array[Float32, Batch, Width]:
    x = x.T
    rows(x)
    x = flip(x)
    z = flip(x)
    z = flip(z)
    rows(flip(z))
    kept: list[Array[Float32, Width, Batch]] = [z]
    y = y.T
    y = y @ y.T
    kept.append(x)
    if isinstance(x, np.ndarray) and x is not None:
        print(x)
    return flip(x)


def only_rebinding(x: Array[Float32, M, N], y: Array[Float32, N, M]) -> Array[Float32, N, M]:
    x = y
    return x


def constrained(x: Array[Wide, M, N]) -> Array[Wide, N, M]:
    x = x.T
    return x


def loops(x: Rows, square: Typed[np.ndarray, Float32, Width, Width], n: int) -> Rows:
    y, previous = x, None
    for step in range(n):
        x = x @ square
        if step % 2:
            y @ x
        y = y.T
        if previous is not None:
            x -= previous
        previous = x
    while True:
        y = y[None]
        if y.ndim > 4:
            break
    y[0, 0, 0, 0]
    return x


def branches(x: Rows, batched: bool, axis: int | None) -> Rows:
    if batched:
        x = x[None]
    x.sum(axis, keepdims=batched)
    if batched:
        x = x[0, :, :]
    return x


def dead_branches(x: Rows) -> Rows:
    if x.ndim == 3:
        x = x[0, :, :]
    if len(x.shape) != 2:
        x = x.T
        sys.exit(1)
    if sys.version_info < (3,):  # noqa: UP036
        x = x.T
    return x


def guarded(x: Rows, y: Typed[np.ndarray, Float32, Time, Channel]) -> Rows:
    if len(x) == 0:
        return np.zeros((0, 3), np.float32)
    if y.shape[1] == 3:
        points(y)
    assert x.shape == y.shape
    return x + y


def matched(x: Rows) -> None:
    match x.shape:
        case (_, _, _):
            x[0, 0, 0]
    match [x.T]:
        case [x]:
            x @ np.ones((x.shape[1], 2))


def exceptions(x: Rows, y: Rows) -> None:
    try:
        x = x.T
        x = np.linalg.cholesky(y)
    except ValueError:
        x @ y
    finally:
        print(x)
    with contextlib.suppress(ValueError):
        y @ y


def in_place(x: Matrix[M, N], bias: Typed[Tensor, Float64, N]) -> Matrix[M, N]:
    x += bias
    x *= 2
    x[0] = bias
    x[:, 0] = 1
    y = x.clone()
    return y


def reshaped_in_place(x: Matrix[M, N], y: Rows) -> None:
    alias = x
    alias.unsqueeze_(0)
    x[0, 0, 0]
    y.shape = (1, 1, -1)
    y[0, 0, 0]
    out = torch.empty(0)
    torch.add(x, x, out=out)
    out[0, 0]


def growing_lists(x: Rows) -> None:
    parts = [x]
    parts.append(x)
    np.stack(parts)[1]
    shape = [2, 3]
    shape.append(4)
    np.zeros(shape)[0, 0, 0]


def closures(x: Rows, y: Rows) -> Callable[[], object]:
    def turn() -> None:
        nonlocal y
        y = y.T

    def later() -> object:
        return x[0, 0, 0]

    turn()
    x @ y
    x = x[None]
    return later


def numbers_for_names(image: Typed[np.ndarray, Float32, M, N, Channel]) -> None:
    image @ np.ones(3)
    image - np.zeros((1, 1, 3))


def new_names(x: Typed[np.ndarray, Float32, Width]) -> Typed[np.ndarray, Float32, Batch, Width]:
    return x[None]


def free_result(x: Rows) -> Typed[np.ndarray, Float32, N]:
    return x.reshape(-1)


def runs(x: Typed[Tensor, Float32, *Lead, N], v: Typed[Tensor, Float32, N]) -> Typed[Tensor, Float32, *Lead]:
    *lead, n = x.shape
    flat = x.reshape(-1, n)
    x[0, 0, 0]
    x.sum(3)
    return (flat @ v).reshape(*lead)


def families(x: Typed[np.ndarray, Floating, *AnyShape]) -> Typed[np.ndarray, Float32, Literal[2]]:
    return x / np.sqrt(2)


def autocast(x: Matrix[M, N]) -> Typed[Tensor, BFloat16, M, M]:
    with torch.autocast("cpu"):
        return x @ x.T


def escapes(x: Rows, sparse: Any) -> Typed[np.ndarray, Float32, Time]:
    anything: Any = x
    anything @ anything
    cast(Any, x) @ x
    (sparse * x[0]) + x[:, 0]
    return cast("Typed[np.ndarray, Float32, Time]", x[0])


def other_meanings(x: Typed[np.matrix, Float32, M, N], y: Typed[np.matrix, Float32, N, M]) -> None:
    x * y
    x[0][0, 0]


class Inferred:
    def __init__(self, x: Rows) -> None:
        self.x = x

    def use(self) -> None:
        self.x = self.x[None]
        self.x[0, 0, 0]


class Abstract(Protocol):
    def apply(self, x: Rows) -> Rows:
        """An empty body must still count as one."""


def empty_generator() -> Iterator[Rows]:
    return
    yield


def compared_by_a_call(x: Rows, y: Typed[np.ndarray, Float32, Time, Width]) -> Rows:
    np.testing.assert_equal(x.shape, y.shape)
    return x + y


def changing_sizes(sizes: list[int]) -> None:
    previous = None
    for size in sizes:
        current = np.zeros(size)
        if previous is not None:
            np.concatenate([previous, previous]) + current
        previous = current


def axes_in_a_dtype() -> None:
    np.zeros(3, dtype=(np.float32, 2))[0, 1]


Tree: TypeAlias = "Forest | Leaf"
Forest: TypeAlias = "list[Tree] | dict[str, Forest]"


class Leaf:
    parent: Forest


def recursive_aliases(tree: Tree, x: Rows) -> Forest:
    return [tree, recursive_aliases(tree, x)]


class TwoInputs(torch.nn.Module):
    def __init__(self, left: int, right: int) -> None:
        super().__init__()
        self.left, self.right = torch.nn.Linear(left, 4), torch.nn.Linear(right, 4)

    def forward(self, a: Tensor, b: Tensor) -> Any:
        return self.left(a) + self.right(b)


def built_with_equal_arguments(cell: TwoInputs, n: int) -> Any:
    x = torch.zeros(3, 6 * n)
    return cell.forward(x, x)


class Diagonal:
    def __init__(self, diag: Annotated[Tensor, Float32, Dims("*#batch n")]) -> None:
        self.diag = diag

    def sample(self, like: Annotated[Tensor, Float32, Dims("*batch n")], count: int) -> Annotated[Tensor, Float32, Dims("count *batch n")]:
        return torch.randn(count, *self.diag.shape)
