"""Classify point clouds with a PointNet that pools by attention, in Flax NNX."""

from dataclasses import dataclass
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx


@dataclass(frozen=True)
class Hyper:
    coords: int = 3
    widths: tuple[int, ...] = (8, 12)
    queries: int = 2
    classes: int = 5
    lr: float = 1e-2


class SharedLayer(nnx.Module):
    def __init__(self, d_in: int, d_out: int, *, rngs: nnx.Rngs):
        self.local = nnx.Linear(d_in, d_out, rngs=rngs)
        self.context = nnx.Linear(d_in, d_out, use_bias=False, rngs=rngs)
        self.norm = nnx.LayerNorm(d_out, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        summary = x.max(axis=1, keepdims=True)
        return nnx.relu(self.norm(self.local(x) - self.context(summary)))


class AttentionPool(nnx.Module):
    def __init__(self, width: int, queries: int, *, rngs: nnx.Rngs):
        self.seeds = nnx.Param(jax.random.normal(rngs.params(), (queries, width)))

    def __call__(self, x: jax.Array) -> jax.Array:
        scores = jnp.einsum("bnd,qd->bqn", x, self.seeds[...]) / x.shape[-1] ** 0.5
        pooled = jax.nn.softmax(scores, axis=-1) @ x
        return pooled.reshape(x.shape[0], -1)


class PointNet(nnx.Module):
    def __init__(self, hp: Hyper, *, rngs: nnx.Rngs):
        sizes = (hp.coords + 1, *hp.widths)
        self.trunk = nnx.Sequential(*[SharedLayer(a, b, rngs=rngs) for a, b in pairwise(sizes)])
        self.pool = AttentionPool(sizes[-1], hp.queries, rngs=rngs)
        self.head = nnx.Linear(hp.queries * sizes[-1], hp.classes, rngs=rngs)

    def __call__(self, points: jax.Array) -> jax.Array:
        centred = points - points.mean(axis=1)[:, None, :]
        radius = jnp.linalg.norm(centred, axis=-1, keepdims=True)
        features = self.trunk(jnp.concatenate([centred, radius], axis=-1))
        return self.head(self.pool(features))


def make_clouds(rng, count, points, hp):
    labels = rng.integers(hp.classes, size=count)
    stretch = rng.uniform(0.2, 2.0, size=(hp.classes, hp.coords))
    clouds = rng.normal(size=(count, points, hp.coords)) * stretch[labels][:, None]
    return clouds.astype(np.float32), labels


def batches(x, y, size):
    for start in range(0, len(x) - size + 1, size):
        yield {"points": x[start : start + size], "label": y[start : start + size]}


@nnx.jit
def train_step(model, optimizer, batch):
    def objective(m):
        logits = m(batch["points"])
        return optax.softmax_cross_entropy_with_integer_labels(logits, batch["label"]).mean()

    loss, grads = nnx.value_and_grad(objective)(model)
    optimizer.update(model, grads)
    return loss


def confusion(logits, labels):
    identity = np.eye(logits.shape[1])
    table = identity[labels].T @ identity[np.asarray(logits).argmax(axis=1)]
    return table / np.maximum(table.sum(axis=1, keepdims=True), 1)


def main():
    hp = Hyper()
    x, y = make_clouds(np.random.default_rng(6), 14, 10, hp)
    model = PointNet(hp, rngs=nnx.Rngs(0))
    print("before", np.diag(confusion(model(jnp.asarray(x)), y)))
    optimizer = nnx.Optimizer(model, optax.sgd(hp.lr), wrt=nnx.Param)
    losses = [float(train_step(model, optimizer, batch)) for batch in batches(x, y, 7)]
    print("after", np.diag(confusion(model(jnp.asarray(x)), y)), losses)


if __name__ == "__main__":
    main()
