"""Results keep their axes. Pyright sees them; to the other checkers a result fits any."""

from typing import Any, Literal, NewType, TypeVar, TypeVarTuple

from anyarray import AnyShape, Array, Bool, Float32, Floating, Integer

B = NewType("B", int)
W = NewType("W", int)
H = TypeVar("H")
T = TypeVar("T")
Lead = TypeVarTuple("Lead")
One = Literal[1]


def rows(x: Array[Float32, B, W]) -> Any: ...
def row(x: Array[Float32, W]) -> Any: ...
def column(x: Array[Float32, B, One]) -> Any: ...
def mask(x: Array[Bool, B, W]) -> Any: ...


def broadcasting(x: Array[Float32, B, W], w: Array[Float32, W], b: Array[Float32, B]) -> None:
    rows(x + w), rows(w - x), rows(2 * x / 3), rows(abs(-x * x)), rows(b[:, None] * w)
    rows(b[:, None] ** w[None, :]), rows(x.real)
    mask(x > w), mask(x >= 0), mask(x == w), mask((x != 0) & (x < 1))
    rows(w * 2)  # error: argument, only in pyright
    rows(w[:, None] * b)  # error: argument, only in pyright
    rows(x > w)  # error: argument, only in pyright
    rows(x == w)  # error: argument, only in pyright
    x + b  # error: operator, only in pyright
    b * x  # error: operator, only in pyright
    x < x.T  # error: operator, only in pyright


def products(x: Array[Float32, B, W], w: Array[Float32, W], square: Array[Float32, W, W]) -> None:
    rows(x @ square), row(square @ w), row(w @ x.T @ x)
    row(x @ w)  # error: argument, only in pyright
    x @ x  # error: operator, only in pyright
    w @ x  # error: operator, only in pyright


def attention(
    q: Array[Floating, B, H, T, W], k: Array[Floating, B, One, T, W], keep: Array[Bool, B, T]
) -> Array[Floating, B, H, T, W]:
    scores = q @ k.mT * keep[:, None, None, :]
    scores - scores.sum(axis=-1)  # error: operator, only in pyright
    q @ k  # error: operator, only in pyright
    return (scores / scores.sum(axis=-1, keepdims=True)) @ k


def reductions(x: Array[Float32, B, W], cube: Array[Float32, H, B, W], axis: int) -> None:
    row(x.sum(0)), row(x.max(axis=-2)), column(x.mean(axis=1, keepdims=True))
    row(cube.std(axis=(0, 1))), row(cube.sum(axis)), row(cube.max(0)), row(cube.sum(dim=(0, 1)))
    row(x.sum(1))  # error: argument, only in pyright
    row(x.any(axis=0))  # error: argument, only in pyright
    row(x.min(axis=0, keepdims=True))  # error: argument, only in pyright
    row(x.sum(axis=2))  # error: argument, only in pyright
    x - x.mean(-3)  # error: operator, only in pyright


def indexing(x: Array[Float32, B, W], ids: Array[Integer, H], key: tuple[int, ...]) -> None:
    row(x[0]), row(x[-1, :]), rows(x[...]), rows(x[1:]), column(x[:, 0][..., None])
    rows(x[ids]), rows(x[ids, :]), row(x[x > 0]), rows(x[[0, 1]]), row(x[key]), rows(x[1:, ::2])
    x[None, 0, :], x[0, ..., 0], x[0, 0, None], x[:, *key], x[()]
    row(x[:, 0])  # error: argument, only in pyright
    row(x[1:])  # error: argument, only in pyright
    rows(x[None])  # error: argument, only in pyright
    x[0, 0, 0]  # error: index, only in pyright
    x[:, 0, 1:]  # error: index, only in pyright


def unknown_indices(x: Array[Float32, B, W], w: Array[Float32, W], key: Any, part: slice) -> None:
    x[:key, 0] * w, x[key, :][:, 0], x[part, 0] * w, x[:, w.argmax()] * w[0], x.sum(key) * w


def unknown_axes(
    x: Array[Float32, B, W],
    run: Array[Float32, *Lead, W],
    loose: Array[Float32, *AnyShape, W],
    wide: Array[Float32, B, Any],
    five: Array[Float32, B, B, B, B, W],
    bare: Array,
) -> Array[Float32, *Lead]:
    rows(run + x), rows(x + run), rows(loose * x), rows(x * loose), rows(bare - x), rows(x - bare)
    rows(wide + 1), rows(wide + x), rows(x + wide), rows(x.reshape(-1, 2)), rows(bare.T)
    run @ x.T, x @ run, x.T @ wide, five + x, x + five, five @ x.T, x.T @ five, run[0, 0, 0]
    return run.sum(axis=-1)


def same_axes(x: Array[Float32, *Lead]) -> Array[Float32, *Lead]:
    return x


def inferred_runs(x: Array[Float32, B, W], unknown: Any) -> None:
    y = same_axes(x.reshape(-1, 2, 2))
    y[:, :, 0], y.shape[2], y.sum(2) * 2, same_axes(unknown).T[0, 0]


def sizes(x: Array[Float32, B, H]) -> tuple[B, int]:
    _, _, _ = x.shape  # error: unpacking, only in pyright
    count = x.shape[0]
    count //= 2
    return x.shape[0], len(range(x.shape[1]))
