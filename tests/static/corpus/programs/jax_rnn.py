"""A GRU sequence classifier in plain JAX, trained by gradient descent."""

from functools import partial
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from anyarray import Floating, Integer, Typed

Batch = TypeVar("Batch")
Time = TypeVar("Time")
Input = TypeVar("Input")
Hidden = TypeVar("Hidden")
Classes = TypeVar("Classes")


class GRUParams(NamedTuple):
    w_gates: jax.Array
    b_gates: jax.Array
    w_input: jax.Array
    w_hidden: jax.Array


def glorot(rng, fan_in, fan_out):
    scale = np.sqrt(2 / (fan_in + fan_out))
    return jnp.asarray(scale * rng.standard_normal((fan_in, fan_out)))


def init_params(rng, input_dim: int, hidden_dim: int, num_classes: int) -> dict:
    cell = GRUParams(
        w_gates=glorot(rng, input_dim + hidden_dim, 2 * hidden_dim),
        b_gates=jnp.zeros(2 * hidden_dim),
        w_input=glorot(rng, input_dim, hidden_dim),
        w_hidden=glorot(rng, hidden_dim, hidden_dim),
    )
    return {
        "cell": cell,
        "h0": jnp.zeros(hidden_dim),
        "w_out": glorot(rng, 2 * hidden_dim, num_classes),
        "b_out": jnp.zeros(num_classes),
    }


def gru_cell(
    p: GRUParams, h: Typed[jax.Array, Floating, Hidden], x: Typed[jax.Array, Floating, Input]
) -> Typed[jax.Array, Floating, Hidden]:
    gates = jax.nn.sigmoid(jnp.concatenate([x, h]) @ p.w_gates + p.b_gates)
    update, reset = jnp.split(gates, 2)
    candidate = jnp.tanh(x @ p.w_input + jnp.dot(reset * h, p.w_hidden))
    return (1 - update) * h + update * candidate


def unroll(
    params: dict, xs: Typed[jax.Array, Floating, Time, Input]
) -> Typed[jax.Array, Floating, Time, Hidden]:
    def step(h, x):
        h = gru_cell(params["cell"], h, x)
        return h, h

    _, states = lax.scan(step, params["h0"], xs)
    return states


def predict(
    params: dict,
    inputs: Typed[jax.Array, Floating, Batch, Time, Input],
    lengths: Typed[jax.Array, Integer, Batch],
) -> Typed[jax.Array, Floating, Batch, Classes]:
    states = jax.vmap(unroll, in_axes=(None, 0))(params, inputs)
    mask = jnp.arange(inputs.shape[1])[None, :] < lengths[:, None]
    mean = jnp.einsum("bth,bt->bh", states, mask) / mask.sum(axis=1, keepdims=True)
    peak = jnp.where(mask[..., None], states, -1.0).max(axis=1)
    features = jnp.concatenate([mean, peak], axis=-1)
    return features @ params["w_out"] + params["b_out"]


def loss_fn(params, inputs, lengths, labels):
    logits = predict(params, inputs, lengths)
    log_probs = logits - jax.nn.logsumexp(logits, axis=-1, keepdims=True)
    picked = jnp.take_along_axis(log_probs, labels[:, None], axis=1)
    w = params["cell"].w_hidden
    orthogonality = jnp.sum((w.T @ w - jnp.eye(w.shape[0])) ** 2)
    return -jnp.mean(picked) + 1e-3 * orthogonality


@partial(jax.jit, static_argnames="lr")
def train_step(params, inputs, lengths, labels, lr=0.1):
    grads = jax.grad(loss_fn)(params, inputs, lengths, labels)
    return jax.tree.map(lambda p, g: p - lr * g, params, grads)


def main():
    rng = np.random.default_rng(0)
    batch, time, input_dim, hidden_dim, num_classes = 3, 7, 5, 11, 4
    params = init_params(rng, input_dim, hidden_dim, num_classes)
    inputs = jnp.asarray(rng.standard_normal((batch, time, input_dim)))
    lengths = jnp.array([7, 2, 5])
    labels = jnp.asarray(rng.integers(num_classes, size=batch))
    for _ in range(2):
        params = train_step(params, inputs, lengths, labels)
    print(params["b_out"])


if __name__ == "__main__":
    main()
