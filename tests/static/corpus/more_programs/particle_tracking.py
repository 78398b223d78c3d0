"""Compare a bootstrap particle filter with the exact Kalman filter on a linear model."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax import random as jr
from jax.scipy.special import logsumexp
from jaxtyping import Array, Float


class Params(NamedTuple):
    dynamics: Float[Array, "state state"]
    control: Float[Array, "state input"]
    emission: Float[Array, "obs state"]
    state_std: Float[Array, " state"]
    obs_std: Float[Array, " obs"]

    @property
    def state_dim(self):
        return self.dynamics.shape[0]


def make_params(key, state_dim, input_dim, obs_dim):
    k1, k2 = jr.split(key)
    return Params(
        dynamics=0.8 * jnp.eye(state_dim) + 0.1 * jnp.eye(state_dim, k=1),
        control=jr.normal(k1, (state_dim, input_dim)),
        emission=jr.normal(k2, (obs_dim, state_dim)),
        state_std=jnp.full(state_dim, 0.3),
        obs_std=jnp.ones(obs_dim),
    )


def transition(params: Params, x: Float[Array, " state"], u: Float[Array, " input"]):
    return params.dynamics @ x + params.control @ u


def simulate(key, params: Params, inputs: Float[Array, "time input"]):
    def step(x, args):
        u, noise = args
        x = transition(params, x, u) + params.state_std * noise
        return x, x

    k1, k2 = jr.split(key)
    noise = jr.normal(k1, (len(inputs), params.state_dim))
    _, states = lax.scan(step, jnp.zeros(params.state_dim), (inputs, noise))
    clean = states @ params.emission.T
    return states, clean + params.obs_std * jr.normal(k2, clean.shape)


def kalman_filter(
    params: Params, inputs: Float[Array, "time input"], ys: Float[Array, "time obs"]
) -> tuple[Float[Array, "time state"], Float[Array, "time state state"]]:
    A, H = params.dynamics, params.emission

    def step(carry, args):
        mean, cov = carry
        u, y = args
        mean = transition(params, mean, u)
        cov = A @ cov @ A.T + jnp.diag(params.state_std**2)
        S = H @ cov @ H.T + jnp.diag(params.obs_std**2)
        gain = jnp.linalg.solve(S, H @ cov).T
        mean = mean + gain @ (y - H @ mean)
        cov = cov - gain @ S @ gain.T
        return (mean, cov), (mean, cov)

    d = params.state_dim
    return lax.scan(step, (jnp.zeros(d), jnp.zeros((d, d))), (inputs, ys))[1]


def systematic_resample(key, weights: Float[Array, " n"]):
    n = weights.shape[0]
    points = (jnp.arange(n) + jr.uniform(key)) / n
    return jnp.minimum(jnp.searchsorted(jnp.cumsum(weights), points), n - 1)


def particle_filter(key, params: Params, inputs, ys, num_particles=17):
    def step(particles, args):
        key, u, y = args
        move_key, pick_key = jr.split(key)
        particles = jax.vmap(transition, in_axes=(None, 0, None))(params, particles, u)
        particles += params.state_std * jr.normal(move_key, particles.shape)
        residual = (y - jnp.einsum("os,ns->no", params.emission, particles)) / params.obs_std
        log_w = -0.5 * jnp.sum(residual**2, axis=1)
        weights = jnp.exp(log_w - logsumexp(log_w))
        stats = {"mean": (weights[:, None] * particles).sum(axis=0), "ess": 1 / (weights @ weights)}
        return particles[systematic_resample(pick_key, weights)], stats

    start = jnp.zeros((num_particles, params.state_dim))
    _, history = lax.scan(step, start, (jr.split(key, ys.shape[0]), inputs, ys))
    return history


def main():
    keys = jr.split(jr.PRNGKey(0), 4)
    params = make_params(keys[0], state_dim=5, input_dim=2, obs_dim=3)
    inputs = jr.normal(keys[1], (9, 2))
    states, ys = simulate(keys[2], params, inputs)
    means, covs = kalman_filter(params, inputs, ys)
    stds = jnp.sqrt(jnp.diagonal(covs, axis1=1, axis2=2))
    runs = jax.vmap(lambda k: particle_filter(k, params, inputs, ys))(jr.split(keys[3], 6))
    gap = (runs["mean"].mean(axis=0) - means) / stds
    print("coverage", jnp.mean(jnp.abs(states - means) < 2 * stds))
    print("gap", jnp.abs(gap).max(), "ess", runs["ess"].min())


if __name__ == "__main__":
    main()
