"""Latent factor models for a ratings table, and neighbour search in their embeddings."""

from typing import Any, TypeVar

import numpy as np

from anyarray import Floating, Integer, Typed

N, M, D = TypeVar("N"), TypeVar("M"), TypeVar("D")


class Factoriser:
    def __init__(self, rank, sweeps=3, seed=0):
        self.rank, self.sweeps = rank, sweeps
        self.rng = np.random.default_rng(seed)

    def fit(self, ratings, seen=None):
        n_users, n_items = ratings.shape
        seen = np.ones_like(ratings) if seen is None else seen.astype(float)
        self.users = self.rng.random((n_users, self.rank))
        self.items = self.rng.random((n_items, self.rank))
        self.history = []
        for _ in range(self.sweeps):
            self.sweep(ratings, seen)
            self.history.append(np.sum(seen * (ratings - self.estimate) ** 2) / seen.sum())
        return self

    @property
    def estimate(self):
        return self.users @ self.items.T

    def sweep(self, ratings, seen):
        raise NotImplementedError


class ALS(Factoriser):
    ridge = 0.1

    def solve(self, fixed, ratings, seen):
        gram = np.einsum("ui,ik,il->ukl", seen, fixed, fixed) + self.ridge * np.eye(self.rank)
        rhs = (seen * ratings) @ fixed
        return np.linalg.solve(gram, rhs[..., np.newaxis])[..., 0]

    def sweep(self, ratings, seen):
        self.users = self.solve(self.items, ratings, seen)
        self.items = self.solve(self.users, ratings.T, seen.T)


class NMF(Factoriser):
    def sweep(self, ratings, seen):
        known = seen * ratings
        self.users *= (known @ self.items) / ((seen * self.estimate) @ self.items + 1e-9)
        self.items *= (known.T @ self.users) / ((seen * self.estimate).T @ self.users + 1e-9)


def whiten(x: Typed[np.ndarray, Floating, N, D], keep: int) -> Typed[np.ndarray, Floating, N, Any]:
    centred = x - x.mean(axis=0)
    _, s, vt = np.linalg.svd(centred, full_matrices=False)
    return centred @ vt[:keep].T / s[:keep] * np.sqrt(len(x))


def fast_ica(x, components, rng, iterations=10, tol=1e-5):
    z = whiten(x, components)
    w, _ = np.linalg.qr(rng.normal(size=(components, components)))
    for _ in range(iterations):
        g = np.tanh(z @ w.T)
        step = g.T @ z / z.shape[0] - (1 - g**2).mean(axis=0)[:, None] * w
        values, vectors = np.linalg.eigh(step @ step.T)
        new = (vectors / np.sqrt(values)) @ vectors.T @ step
        change = np.abs(np.abs((new * w).sum(axis=1)) - 1).max()
        w = new
        if change < tol:
            break
    return z @ w.T


def distances(
    a: Typed[np.ndarray, Floating, N, D], b: Typed[np.ndarray, Floating, M, D]
) -> Typed[np.ndarray, Floating, N, M]:
    squared = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    return np.sqrt(np.clip(squared, 0, None))


def nearest(table: Typed[np.ndarray, Floating, N, M], k: int) -> Typed[np.ndarray, Integer, N, Any]:
    return np.argsort(table, axis=1)[:, :k]


def knn_predict(queries, reference, targets, k=3):
    table = distances(queries, reference)
    index = nearest(table, k)
    weights = 1 / (np.take_along_axis(table, index, axis=1) + 1e-6)
    weights /= weights.sum(axis=1, keepdims=True)
    return (weights[:, :, None] * targets[index]).sum(axis=1)


def main():
    rng = np.random.default_rng(7)
    ratings = rng.random((17, 6)) @ rng.random((6, 11))
    seen = rng.random(ratings.shape) < 0.8
    models = {"als": ALS(rank=4).fit(ratings, seen), "nmf": NMF(rank=5).fit(ratings)}
    embeddings = {name: model.users for name, model in models.items()}
    embeddings["ica"] = fast_ica(ratings, 2, rng)
    embeddings["all"] = np.hstack(list(embeddings.values()))
    split = 10
    for name, points in embeddings.items():
        guess = knn_predict(points[split:], points[:split], ratings[:split])
        print(name, np.sqrt(np.mean((guess - ratings[split:]) ** 2)))


if __name__ == "__main__":
    main()
