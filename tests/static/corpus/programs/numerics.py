"""Kalman filtering, PCA, k-means, least squares and finite differences in NumPy."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

import numpy as np

from anyarray import Dims, Floating, Integer, Typed

N = TypeVar("N")
D = TypeVar("D")
K = TypeVar("K")


@dataclass
class StateSpace:
    transition: Annotated[np.ndarray, Dims("state state")]
    observation: Annotated[np.ndarray, Dims("obs state")]
    process_noise: Annotated[np.ndarray, Dims("state state")]
    sensor_noise: Annotated[np.ndarray, Dims("obs obs")]


def kalman_filter(
    model: StateSpace, measurements: Annotated[np.ndarray, Dims("time obs")]
) -> Annotated[np.ndarray, Dims("time state")]:
    A, H = model.transition, model.observation
    n = A.shape[0]
    x, P = np.zeros(n), np.eye(n)
    estimates = np.empty((len(measurements), n))
    for t, z in enumerate(measurements):
        x = A @ x
        P = A @ P @ A.T + model.process_noise
        S = H @ P @ H.T + model.sensor_noise
        gain = np.linalg.solve(S, H @ P).T
        x = x + gain @ (z - H @ x)
        P = (np.eye(n) - gain @ H) @ P
        estimates[t] = x
    return estimates


def pca(
    data: Typed[np.ndarray, Floating, N, D], k: int
) -> tuple[Typed[np.ndarray, Floating, N, K], Typed[np.ndarray, Floating, K, D]]:
    centred = data - data.mean(axis=0)
    u, s, vt = np.linalg.svd(centred, full_matrices=False)
    return u[:, :k] * s[:k], vt[:k]


def squared_distances(a, b):
    a2 = np.sum(a**2, axis=1, keepdims=True)
    b2 = np.sum(b**2, axis=1)
    return a2 - 2 * a @ b.T + b2


def kmeans(
    points: Typed[np.ndarray, Floating, N, D], centres: Typed[np.ndarray, Floating, K, D]
) -> tuple[Typed[np.ndarray, Floating, K, D], Typed[np.ndarray, Integer, N]]:
    for _ in range(20):
        labels = squared_distances(points, centres).argmin(axis=1)
        members = labels[:, None] == np.arange(len(centres))
        counts = np.maximum(members.sum(axis=0), 1)
        updated = members.T @ points / counts[:, np.newaxis]
        if np.allclose(updated, centres):
            break
        centres = updated
    return centres, labels


def weighted_fit(X, y, weights):
    design = np.hstack([np.ones((X.shape[0], 1)), X])
    root = np.sqrt(weights)
    coef, *_ = np.linalg.lstsq(design * root[:, None], y * root, rcond=None)
    residual = y - design.dot(coef)
    precision = np.einsum("ni,n,nj->ij", design, weights, design)
    variance = residual @ residual / (design.shape[0] - design.shape[1])
    return coef, coef / np.sqrt(variance * np.diag(np.linalg.inv(precision)))


def laplacian(
    u: Annotated[np.ndarray, Dims("ny nx")], h: float
) -> Annotated[np.ndarray, Dims("ny-2 nx-2")]:
    vertical = u[2:, 1:-1] + u[:-2, 1:-1]
    horizontal = u[1:-1, 2:] + u[1:-1, :-2]
    return (vertical + horizontal - 4 * u[1:-1, 1:-1]) / h**2


def diffuse(nx, ny, steps, h=0.1):
    xx, yy = np.meshgrid(np.arange(nx) * h, np.arange(ny) * h)
    u = np.zeros((ny, nx))
    source = np.exp(-(xx**2 + yy**2))
    for _ in range(steps):
        u[1:-1, 1:-1] += 0.2 * h**2 * (laplacian(u, h) + source[1:-1, 1:-1])
    flux = np.diff(u, axis=1) / h
    return flux * (xx[:, 1:] + xx[:, :-1]) / 2


def main():
    rng = np.random.default_rng(0)
    model = StateSpace(
        transition=np.eye(4) + 0.1 * np.eye(4, k=2),
        observation=np.eye(2, 4),
        process_noise=0.01 * np.eye(4),
        sensor_noise=0.5 * np.eye(2),
    )
    track = kalman_filter(model, rng.normal(size=(9, 2)))
    data = rng.normal(size=(23, 7))
    scores, components = pca(data, 3)
    error = np.linalg.norm(scores @ components + data.mean(axis=0) - data, axis=1)
    centres, labels = kmeans(scores, scores[:5])
    spread = np.linalg.norm(scores - centres[labels], axis=1)
    coef, t_values = weighted_fit(data, error, 1 / (1 + spread))
    print(track[-1], np.column_stack([coef, t_values]), diffuse(13, 10, steps=6).sum())


if __name__ == "__main__":
    main()
