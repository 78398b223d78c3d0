"""A bidirectional GRU sequence tagger in plain JAX."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int


class GRU(NamedTuple):
    w_gates: Array
    b_gates: Array
    w_input: Array
    w_state: Array


def glorot(rng, fan_in, fan_out):
    scale = np.sqrt(2 / (fan_in + fan_out))
    return jnp.asarray(scale * rng.standard_normal((fan_in, fan_out)))


def init_gru(rng, inputs, hidden):
    return GRU(
        w_gates=glorot(rng, inputs + hidden, 2 * hidden),
        b_gates=jnp.zeros(2 * hidden),
        w_input=glorot(rng, inputs, hidden),
        w_state=glorot(rng, hidden, hidden),
    )


def init_model(rng, vocab, embed, hidden, tags):
    return {
        "table": glorot(rng, vocab, embed),
        "left": init_gru(rng, embed, hidden),
        "right": init_gru(rng, embed, hidden),
        "head": (glorot(rng, 2 * hidden, tags), jnp.zeros(tags)),
    }


def cell(p: GRU, h: Float[Array, " hidden"], x: Float[Array, " embed"]) -> Float[Array, " hidden"]:
    gates = jax.nn.sigmoid(jnp.concatenate([x, h]) @ p.w_gates + p.b_gates)
    reset, update = jnp.split(gates, 2)
    proposal = jnp.tanh(x @ p.w_input + (reset * h) @ p.w_state)
    return update * h + (1 - update) * proposal


def unroll(
    p: GRU, xs: Float[Array, "time embed"], valid, reverse=False
) -> Float[Array, "time hidden"]:
    def step(h, item):
        x, real = item
        h = jnp.where(real, cell(p, h, x), h)
        return h, h

    start = jnp.zeros(p.w_state.shape[0])
    _, states = jax.lax.scan(step, start, (xs, valid), reverse=reverse)
    return states


def tag_one(params, words: Int[Array, " time"], valid) -> Float[Array, "time tags"]:
    xs = params["table"][words]
    ahead = unroll(params["left"], xs, valid)
    behind = unroll(params["right"], xs, valid, reverse=True)
    w, b = params["head"]
    return jnp.concatenate([ahead, behind], axis=-1) @ w + b


def loss_fn(params, words: Int[Array, "batch time"], tags: Int[Array, "batch time"], lengths):
    valid = jnp.arange(words.shape[1])[None, :] < lengths[:, None]
    logits = jax.vmap(tag_one, in_axes=(None, 0, 0))(params, words, valid)
    logp = jax.nn.log_softmax(logits, axis=-1)
    picked = jnp.take_along_axis(logp, tags[..., None], axis=-1).squeeze(-1)
    per_sentence = -(picked * valid).sum(axis=1) / lengths
    correct = (logits.argmax(axis=-1) == tags) & valid
    return per_sentence.mean(), correct.sum() / valid.sum()


@partial(jax.jit, static_argnames="lr")
def train_step(params, batch, lr=0.1):
    grads, accuracy = jax.grad(loss_fn, has_aux=True)(params, *batch)
    norm = jnp.sqrt(sum(jnp.sum(g**2) for g in jax.tree.leaves(grads)))
    rate = lr / jnp.maximum(1.0, norm)
    return jax.tree.map(lambda p, g: p - rate * g, params, grads), accuracy


def main():
    rng = np.random.default_rng(5)
    vocab, n_tags, size, steps = 17, 3, 4, 9
    params = init_model(rng, vocab, embed=5, hidden=6, tags=n_tags)
    words = jnp.asarray(rng.integers(0, vocab, size=(size, steps)))
    lengths = jnp.asarray(rng.integers(2, steps, size=size))
    batch = (words, words % n_tags, lengths)
    for epoch in range(2):
        params, accuracy = train_step(params, batch)
        print(f"epoch {epoch}: accuracy {float(accuracy):.2f}")


if __name__ == "__main__":
    main()
