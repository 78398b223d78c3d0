"""LQR, condensed MPC and sampling-based MPC for a chain of carts joined by springs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg


@dataclass
class Plant:
    A: NDArray[np.float64]
    B: NDArray[np.float64]

    @property
    def nx(self) -> int:
        return self.A.shape[0]

    @property
    def nu(self) -> int:
        return self.B.shape[1]

    def discretise(self, dt: float) -> "Plant":
        top = np.hstack([self.A, self.B])
        bottom = np.zeros((self.nu, self.nx + self.nu))
        phi = linalg.expm(np.vstack([top, bottom]) * dt)
        return Plant(phi[: self.nx, : self.nx], phi[: self.nx, self.nx :])


def chain(carts, driven):
    springs = -2 * np.eye(carts) + np.eye(carts, k=1) + np.eye(carts, k=-1)
    A = np.block([[np.zeros((carts, carts)), np.eye(carts)], [springs, -0.1 * np.eye(carts)]])
    B = np.zeros((2 * carts, len(driven)))
    for column, cart in enumerate(driven):
        B[carts + cart, column] = 1.0
    return Plant(A, B)


def lqr(plant, Q, R):
    P = linalg.solve_discrete_are(plant.A, plant.B, Q, R)
    K = np.linalg.solve(R + plant.B.T @ P @ plant.B, plant.B.T @ P @ plant.A)
    return K, P


class CondensedMPC:
    def __init__(self, plant, Q, R, terminal, horizon=5, limit=1.0):
        nx, nu = plant.nx, plant.nu
        powers = [np.linalg.matrix_power(plant.A, k) for k in range(horizon + 1)]
        free = np.vstack(powers[1:])
        forced = np.zeros((horizon * nx, horizon * nu))
        for i in range(horizon):
            for j in range(i + 1):
                forced[i * nx : (i + 1) * nx, j * nu : (j + 1) * nu] = powers[i - j] @ plant.B
        weights = linalg.block_diag(*[Q] * (horizon - 1), terminal)
        self.hessian = forced.T @ weights @ forced + np.kron(np.eye(horizon), R)
        self.linear = forced.T @ weights @ free
        self.plan = np.zeros((horizon, nu))
        self.limit = limit

    def __call__(self, x):
        u = self.plan.ravel()
        rate = 1 / np.linalg.eigvalsh(self.hessian)[-1]
        for _ in range(8):
            u = np.clip(u - rate * (self.hessian @ u + self.linear @ x), -self.limit, self.limit)
        plan = u.reshape(self.plan.shape)
        self.plan = np.concatenate([plan[1:], plan[-1:]], axis=0)
        return plan[0]


def path_integral(plant, Q, R, rng, samples=13, horizon=4):
    def policy(x):
        controls = rng.normal(size=(samples, horizon, plant.nu))
        states = np.tile(x, (samples, 1))
        cost = np.einsum("sti,ij,stj->s", controls, R, controls)
        for t in range(horizon):
            states = states @ plant.A.T + controls[:, t] @ plant.B.T
            cost += np.sum(states @ Q * states, axis=1)
        weight = np.exp(cost.min() - cost)
        return weight @ controls[:, 0] / weight.sum()

    return policy


def simulate(plant, policy, x0, steps):
    xs = np.empty((steps + 1, plant.nx))
    xs[0] = x0
    us = []
    for t in range(steps):
        us.append(policy(xs[t]))
        xs[t + 1] = plant.A @ xs[t] + plant.B @ us[-1]
    return xs, np.stack(us)


def main():
    rng = np.random.default_rng(8)
    plant = chain(3, driven=[0, 2]).discretise(0.2)
    Q = np.diag(np.concatenate([np.full(3, 5.0), np.ones(3)]))
    R = 0.1 * np.eye(plant.nu)
    K, P = lqr(plant, Q, R)
    print("spectral radius", np.abs(np.linalg.eigvals(plant.A - plant.B @ K)).max())
    policies = {
        "lqr": lambda x: -K @ x,
        "mpc": CondensedMPC(plant, Q, R, P),
        "mppi": path_integral(plant, Q, R, rng),
    }
    x0 = rng.normal(size=plant.nx)
    for name, policy in policies.items():
        xs, us = simulate(plant, policy, x0, steps=9)
        stage = ((xs[:-1] @ Q) * xs[:-1]).sum(axis=1) + ((us @ R) * us).sum(axis=1)
        print(name, stage.sum() + xs[-1] @ P @ xs[-1])


if __name__ == "__main__":
    main()
