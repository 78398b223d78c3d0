"""Loops, branches, closures and containers."""

import functools
import json
from typing import reveal_type

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.integrate
import scipy.optimize
from jaxtyping import Array, Float


def collected(x: Float[np.ndarray, "t n"], w: Float[np.ndarray, "n m"]) -> None:
    rows = []
    for row in x:
        rows.append(row @ w)
    reveal_type(np.stack(rows, axis=1))  # note: Revealed array is "Floating[m, t]"
    frames = [x[i : i + 4] for i in range(len(x) - 3)]
    reveal_type(np.stack(frames))  # note: Revealed array is "Floating[t-3, 4, n]"
    for i, (a, b) in enumerate(zip(x, x @ w, strict=True)):
        a + b * i  # array-shape: n need not be m


def second_round(h: Float[np.ndarray, "n"], w: Float[np.ndarray, "n m"], steps: int) -> None:
    for _ in range(steps):
        h = h @ w  # array-shape: m need not be n


def first_round_only(x: Float[np.ndarray, "n"], up: Float[np.ndarray, "n m"], steps: int) -> None:
    for step in range(steps):
        if step == 0:
            x = x @ up
            continue
        x = x + up[0]


def layer_by_layer() -> None:
    sizes = [5, 7, 3]
    weights = {f"w{i}": np.ones(pair) for i, pair in enumerate(zip(sizes, sizes[1:], strict=False))}
    x = np.ones((2, 5))
    for w in weights.values():
        x = x @ w
    reveal_type(x)  # note: Revealed array is "Float64[2, 3]"
    x @ weights["w0"]  # array-shape: 3 is not 5


def halved_until_small() -> None:
    x = np.ones(40)
    while len(x) > 6:
        x = x[::2]
    reveal_type(x)  # note: Revealed array is "Float64[5]"


def optional(x: Float[np.ndarray, "b n"], mask: Float[np.ndarray, "b"] | None = None) -> None:
    if mask is not None:
        x * mask  # array-shape: n need not be b


def _project(x, w, transposed=False):
    return x @ (w.T if transposed else w)  # array-shape: cannot multiply [2, 3] @ [4, 3]: 3 is not 4


def helper_from_its_callers() -> None:
    x, w = np.ones((2, 3)), np.ones((4, 3))
    _project(x, w, transposed=True)
    _project(x, w)


def _by_rank(x, kind):
    if kind == "images":
        return x[:, :, 0]
    return x[:, 0]


def caller_knows_better(kind) -> None:
    _by_rank(np.ones((2, 3)), kind)


def _logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)[None]

    return wrapper


@_logged
def _columns(x):
    return x.T


def decorated() -> None:
    reveal_type(_columns(np.ones((2, 3))))  # note: Revealed array is "Float64[1, 3, 2]"


def _require_points(x):
    assert x.shape[-1] == 3  # array-shape: the assertion `x.shape[-1] == 3` fails


def asserted() -> None:
    _require_points(np.ones((5, 2)))


def expected_errors() -> None:
    x = np.ones((2, 3))
    with pytest.raises(ValueError, match="matmul"):
        x @ x
    try:
        x @ x
    except (KeyError, ValueError):
        pass
    try:
        x @ x  # array-shape: 3 is not 2
    except KeyError:
        pass


def changed_behind_our_back(register, fill) -> None:
    seen, shape = [np.ones(2)], [2]

    def hook(y):
        seen.append(y)

    register(hook)
    fill(shape)
    np.stack(seen)[1] + np.ones(shape)[0, 0]


def _batches(x, size):
    for start in range(0, len(x), size):
        yield x[start : start + size]


def generated() -> None:
    for batch in _batches(np.ones((10, 3)), 4):
        batch.T @ np.ones(4)  # array-shape: 2 is not 4


def sizes_from_data(x: Float[np.ndarray, "n"]) -> None:
    kept = x[x > 0]
    kept[1:] - kept[:-1]
    kept[1:] - kept  # array-shape: kept.shape[0]-1 is not kept.shape[0]


def optimised(x: Float[np.ndarray, "n d"]) -> None:
    best = scipy.optimize.minimize(lambda w, scale: scale * (x @ w).sum(), x[0], args=(2,))
    reveal_type(best.x)  # note: Revealed array is "Floating[d]"
    scipy.optimize.least_squares(lambda w: x @ w, x[:, 0])  # array-shape: d need not be n
    path = scipy.integrate.solve_ivp(lambda t, y: -y, (0, 1), x[0], t_eval=x[:, 0])
    reveal_type(path.y)  # note: Revealed array is "Any[d, n]"
    scipy.integrate.odeint(lambda y, t: x @ y, x[0], x[:, 0])  # array-shape: n need not be d


def at_most_one_round(wanted: bool) -> None:
    x, steps = np.ones((2, 3)), []
    if wanted:
        steps.append(np.ones((3, 4)))
    for w in steps:
        x = x @ w


def filled_through_an_alias(which: int) -> None:
    left, right = [np.ones(2)], [np.ones(2)]
    (left, right)[which].append(np.ones(2))
    if which == 0:
        np.stack(left)[1]


def after_the_header(x: Float[np.ndarray, "t n"]) -> Float[np.ndarray, "t-1 n"]:
    rows = iter(x)
    header = next(rows)
    return np.stack([row - header for row in rows])


def guards(x: Float[np.ndarray, "n d"], y: Float[np.ndarray, "m d"], log) -> None:
    log("%d by %d", len(x), x.shape[1])
    if len(x) - len(y):
        return
    x + y
    x @ x  # array-shape: d need not be n


def other_errors(x: Float[np.ndarray, "n d"]) -> None:
    try:
        x @ x  # array-shape: d need not be n
    except json.JSONDecodeError:
        pass

    def wrong():
        return x @ x

    with pytest.raises(ValueError, match="matmul"):
        wrong()


def softmax(x: Float[np.ndarray, "... d"]) -> None:
    x / x.sum(-1, keepdims=True)
    x / x.sum(-1)  # array-shape: d need not be the last axis of ...


def unannotated(x):
    b, t, c = x.size()
    x.view(b, t, c, 2)  # array-shape: cannot reshape [b, t, c] to [b, t, c, 2]


def scalars_grow(x: Float[np.ndarray, "n"]) -> None:
    total = x.sum()
    total += x


def transformed(xs: Float[Array, "b t i"], w: Float[Array, "i h"], u: Float[Array, "h h"]) -> None:
    def step(h, x):
        h = jnp.tanh(x @ w + h @ u)
        return h, h

    last, every = jax.jit(jax.vmap(lambda x: jax.lax.scan(step, jnp.zeros(len(u)), x)))(xs)
    reveal_type(every.astype(float)[..., 0] + last[:, :1] > 0)  # note: Revealed array is "Bool[b, t]"
    jax.lax.scan(lambda h, x: (x, h), u[0], xs[0])  # array-shape: h need not be i
    jax.grad(lambda v: xs @ v)(w)  # array-shape: cannot take a gradient


class Buffer:
    def __init__(self):
        self.data = np.ones(2)

    def peek(self):
        self.data = np.ones(3)
        try:
            return self.data.sum()
        finally:
            self.data = np.ones(2)

    def grow(self):
        yield
        self.data = np.ones(3)

    async def grow_later(self):
        self.data = np.ones(3)


class Level:
    def __init__(self, parent: "Level"):
        self.depth, self.data = parent.depth + 1, np.ones(2)


def an_object_is_built_from_its_like(level: Level) -> None:
    level.data + np.ones(3)  # array-shape: 2 is not 3


def effects_come_in_their_order() -> None:
    first, second, third = Buffer(), Buffer(), Buffer()
    first.peek()
    first.data + np.ones(2)
    first.data + np.ones(3)  # array-shape: 2 is not 3
    _steps, _task = second.grow(), third.grow_later()
    second.data + np.ones(2) + third.data


SIZE = 2


def uses_a_global() -> None:
    np.ones(SIZE) + np.ones(2)


uses_a_global()
SIZE, _ = 3, None
