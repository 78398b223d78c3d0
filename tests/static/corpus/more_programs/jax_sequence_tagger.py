"""A transformer tagger in plain JAX: parameters are dicts, layers are stacked and scanned."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int


class Config(NamedTuple):
    vocab: int = 17
    max_len: int = 11
    d_model: int = 8
    heads: int = 2
    d_head: int = 5
    d_ff: int = 12
    depth: int = 3
    tags: int = 6


def init_params(rng, cfg: Config):
    def normal(*shape):
        return (0.1 * rng.standard_normal(shape)).astype(np.float32)

    def block():
        return {
            "qkv": normal(3, cfg.d_model, cfg.heads, cfg.d_head),
            "out": normal(cfg.heads * cfg.d_head, cfg.d_model),
            "gain": np.ones(cfg.d_model, np.float32),
            "up": {"w": normal(cfg.d_model, cfg.d_ff), "b": np.zeros(cfg.d_ff, np.float32)},
            "down": {"w": normal(cfg.d_ff, cfg.d_model), "b": np.zeros(cfg.d_model, np.float32)},
        }

    blocks = [block() for _ in range(cfg.depth)]
    return {
        "tokens": normal(cfg.vocab, cfg.d_model),
        "positions": normal(cfg.max_len, cfg.d_model),
        "blocks": jax.tree.map(lambda *leaves: np.stack(leaves), *blocks),
        "head": {"w": normal(cfg.d_model, cfg.tags), "b": np.zeros(cfg.tags, np.float32)},
    }


def dense(p, x: Float[Array, "... d_in"]) -> Float[Array, "... d_out"]:
    return x @ p["w"] + p["b"]


def rms_norm(x: Float[Array, "seq d"], gain: Float[Array, " d"]) -> Float[Array, "seq d"]:
    return gain * x * jax.lax.rsqrt(jnp.mean(x**2, axis=-1, keepdims=True) + 1e-6)


def attend(
    q: Float[Array, "seq k"],
    k: Float[Array, "seq k"],
    v: Float[Array, "seq k"],
    valid: Bool[Array, " seq"],
) -> Float[Array, "seq k"]:
    scores = q @ k.T / jnp.sqrt(q.shape[-1])
    return jax.nn.softmax(jnp.where(valid[None, :], scores, -1e9), axis=-1) @ v


def encode(params, ids: Int[Array, " seq"], valid: Bool[Array, " seq"]) -> Float[Array, "seq tags"]:
    seq_len = ids.shape[0]

    def layer(x, p):
        q, k, v = jnp.einsum("sd,cdhk->cshk", rms_norm(x, p["gain"]), p["qkv"])
        heads = jax.vmap(attend, in_axes=(1, 1, 1, None), out_axes=1)(q, k, v, valid)
        x = x + heads.reshape(seq_len, -1) @ p["out"]
        x = x + dense(p["down"], jax.nn.relu(dense(p["up"], x)))
        return x, None

    x = params["tokens"][ids] + params["positions"][:seq_len]
    x, _ = jax.lax.scan(layer, x, params["blocks"])
    return dense(params["head"], x)


def loss_fn(params, batch, smoothing=0.1):
    ids, tags, lengths = batch
    valid = jnp.arange(ids.shape[1]) < lengths[:, None]
    logits = jax.vmap(encode, in_axes=(None, 0, 0))(params, ids, valid)
    logp = jax.nn.log_softmax(logits)
    nll = -jnp.take_along_axis(logp, tags[..., None], axis=-1).squeeze(-1)
    per_token = (1 - smoothing) * nll - smoothing * logp.mean(axis=-1)
    correct = (logits.argmax(axis=-1) == tags) & valid
    return jnp.sum(per_token * valid) / valid.sum(), correct.sum(axis=1) / lengths


@partial(jax.jit, static_argnames="lr")
def train_step(params, velocity, batch, lr=0.05):
    (loss, accuracy), grads = jax.value_and_grad(loss_fn, has_aux=True)(params, batch)
    velocity = jax.tree.map(lambda m, g: 0.9 * m + g, velocity, grads)
    params = jax.tree.map(lambda p, m: p - lr * m, params, velocity)
    return params, velocity, {"loss": loss, "accuracy": accuracy.mean()}


def main():
    cfg = Config()
    rng = np.random.default_rng(0)
    params = init_params(rng, cfg)
    velocity = jax.tree.map(np.zeros_like, params)
    batch_size, seq_len = 4, 7
    ids = rng.integers(0, cfg.vocab, size=(batch_size, seq_len))
    lengths = rng.integers(2, seq_len + 1, size=batch_size)
    batch = (ids, ids % cfg.tags, lengths)
    for step in range(2):
        params, velocity, metrics = jax.device_get(train_step(params, velocity, batch))
        print(step, {name: float(value) for name, value in metrics.items()})


if __name__ == "__main__":
    main()
