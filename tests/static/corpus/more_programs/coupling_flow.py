"""A conditional RealNVP flow in Equinox, fitted by maximum likelihood."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import optax


class ActNorm(eqx.Module):
    loc: jax.Array
    log_scale: jax.Array

    def __init__(self, data):
        self.loc = data.mean(axis=0)
        self.log_scale = jnp.log(data.std(axis=0))

    def forward(self, x, context):
        return (x - self.loc) * jnp.exp(-self.log_scale), -self.log_scale.sum()

    def inverse(self, z, context):
        return z * jnp.exp(self.log_scale) + self.loc


class Coupling(eqx.Module):
    hidden: eqx.nn.Linear
    output: eqx.nn.Linear
    cut: int = eqx.field(static=True)

    def __init__(self, dim, context_dim, width, *, key):
        k1, k2 = jax.random.split(key)
        self.cut = dim // 2
        self.hidden = eqx.nn.Linear(self.cut + context_dim, width, key=k1)
        self.output = eqx.nn.Linear(width, 2 * (dim - self.cut), key=k2)

    def shift_and_scale(self, fixed, context):
        h = jax.nn.silu(self.hidden(jnp.concatenate([fixed, context])))
        shift, raw = jnp.split(self.output(h), 2)
        return shift, jnp.tanh(raw)

    def forward(self, x, context):
        fixed, moving = x[: self.cut], x[self.cut :]
        shift, log_scale = self.shift_and_scale(fixed, context)
        moving = moving * jnp.exp(log_scale) + shift
        return jnp.concatenate([fixed, moving])[::-1], jnp.sum(log_scale)

    def inverse(self, z, context):
        fixed, moving = jnp.split(z[::-1], [self.cut])
        shift, log_scale = self.shift_and_scale(fixed, context)
        return jnp.hstack([fixed, (moving - shift) * jnp.exp(-log_scale)])


class Flow(eqx.Module):
    layers: list
    dim: int = eqx.field(static=True)

    def __init__(self, data, context_dim, width=12, depth=2, *, key):
        self.dim = data.shape[1]
        self.layers = [ActNorm(data)] + [
            Coupling(self.dim, context_dim, width, key=k) for k in jax.random.split(key, depth)
        ]

    def log_prob(self, x, context):
        total = 0.0
        for layer in self.layers:
            x, log_det = layer.forward(x, context)
            total += log_det
        return total - 0.5 * (x @ x + self.dim * math.log(2 * math.pi))

    def sample(self, key, context, count):
        z = jax.random.normal(key, (count, self.dim))
        for layer in reversed(self.layers):
            z = jax.vmap(layer.inverse, in_axes=(0, None))(z, context)
        return z


def nll(flow, xs, contexts):
    return -jnp.mean(jax.vmap(flow.log_prob)(xs, contexts))


def fit(flow, xs, contexts, steps=2, learning_rate=1e-2):
    optimiser = optax.sgd(learning_rate)
    state = optimiser.init(eqx.filter(flow, eqx.is_array))

    @eqx.filter_jit
    def update(flow, state):
        loss, grads = eqx.filter_value_and_grad(nll)(flow, xs, contexts)
        updates, state = optimiser.update(grads, state)
        return eqx.apply_updates(flow, updates), state, loss

    for _ in range(steps):
        flow, state, loss = update(flow, state)
    return flow, loss


def covariance(samples):
    centred = samples - jnp.mean(samples, axis=0, keepdims=True)
    return centred.T @ centred / (samples.shape[0] - 1)


def main():
    keys = jax.random.split(jax.random.key(0), 5)
    n, dim, context_dim = 14, 7, 2
    contexts = jax.random.normal(keys[0], (n, context_dim))
    mixing = jax.random.normal(keys[1], (context_dim, dim))
    xs = contexts @ mixing + jax.random.normal(keys[2], (n, dim))
    flow, loss = fit(Flow(xs, context_dim, key=keys[3]), xs, contexts)
    samples = flow.sample(keys[4], contexts[0], count=9)
    print(loss, jnp.linalg.norm(covariance(samples) - jnp.eye(dim)))


if __name__ == "__main__":
    main()
