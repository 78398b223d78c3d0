"""Recover a heat source from a few sensors, using linear triangles and a sine basis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg as la
from numpy.typing import NDArray
from scipy import optimize, sparse


@dataclass
class Mesh:
    nodes: NDArray[np.float64]  # (n_nodes, 2)
    cells: NDArray[np.int64]  # (n_cells, 3)

    @classmethod
    def unit_square(cls, nx, ny):
        x, y = np.meshgrid(np.linspace(0, 1, nx), np.linspace(0, 1, ny), indexing="ij")
        ids = np.arange(nx * ny).reshape(nx, ny)
        sw, se = ids[:-1, :-1].ravel(), ids[1:, :-1].ravel()
        nw, ne = ids[:-1, 1:].ravel(), ids[1:, 1:].ravel()
        cells = np.vstack([np.column_stack([sw, se, ne]), np.column_stack([sw, ne, nw])])
        return cls(np.stack([x.ravel(), y.ravel()], axis=1), cells)

    @property
    def n_nodes(self):
        return self.nodes.shape[0]

    @cached_property
    def interior(self):
        return np.all((self.nodes > 0) & (self.nodes < 1), axis=1)


def element_matrices(mesh):
    corners = mesh.nodes[mesh.cells]
    jacobian = corners[:, 1:] - corners[:, :1]
    area = 0.5 * np.abs(np.linalg.det(jacobian))
    reference = np.array([[-1.0, 1.0, 0.0], [-1.0, 0.0, 1.0]])
    grads = np.linalg.inv(jacobian) @ reference
    stiffness = np.einsum("e,edi,edj->eij", area, grads, grads)
    mass = area[:, None, None] * (np.ones((3, 3)) + np.eye(3)) / 12
    return stiffness, mass


def assemble(mesh, local):
    rows = np.repeat(mesh.cells, 3, axis=1).ravel()
    cols = np.tile(mesh.cells, (1, 3)).ravel()
    shape = (mesh.n_nodes, mesh.n_nodes)
    return sparse.coo_matrix((local.ravel(), (rows, cols)), shape=shape).toarray()


def sine_basis(points, mx, my):
    along_x = np.sin(np.pi * np.outer(points[:, 0], np.arange(1, mx + 1)))
    along_y = np.sin(np.pi * np.outer(points[:, 1], np.arange(1, my + 1)))
    return (along_x[:, :, None] * along_y[:, None, :]).reshape(len(points), mx * my)


def solve_poisson(mesh, K, loads):
    free = mesh.interior
    u = np.zeros(loads.shape)
    u[free] = la.cho_solve(la.cho_factor(K[np.ix_(free, free)]), loads[free])
    return u


def sensor_matrix(mesh, sensors, radius=0.15):
    distance = np.linalg.norm(sensors[:, None] - mesh.nodes[None], axis=-1)
    weights = np.exp(-((distance / radius) ** 2))
    return weights / weights.sum(axis=1, keepdims=True)


def invert(G, data, alpha=1e-7):
    n_modes = G.shape[1]

    def objective(c):
        misfit = G @ c - data
        return 0.5 * (misfit @ misfit + alpha * c @ c), G.T @ misfit + alpha * c

    result = optimize.minimize(objective, np.zeros(n_modes), jac=True, options={"maxiter": 15})
    return result.x


def tikhonov_path(G, data, alphas):
    U, s, Vt = np.linalg.svd(G, full_matrices=False)
    filters = s / (s**2 + alphas[:, None])
    return (filters * (U.T @ data)) @ Vt


def main():
    rng = np.random.default_rng(0)
    mesh = Mesh.unit_square(7, 6)
    K, M = (assemble(mesh, local) for local in element_matrices(mesh))
    basis = sine_basis(mesh.nodes, 4, 2)
    sensors = rng.uniform(0.1, 0.9, size=(13, 2))
    G = sensor_matrix(mesh, sensors) @ solve_poisson(mesh, K, M @ basis)
    truth = rng.standard_normal(8)
    data = G @ truth + 1e-5 * rng.standard_normal(len(sensors))
    error = basis @ (invert(G, data) - truth)
    print("L2 error", np.sqrt(error @ M @ error))
    alphas = np.logspace(-10, -4, 5)
    residuals = np.linalg.norm(tikhonov_path(G, data, alphas) @ G.T - data, axis=1)
    print("L-curve slope", np.diff(np.log(residuals)) / np.diff(np.log(alphas)))


if __name__ == "__main__":
    main()
