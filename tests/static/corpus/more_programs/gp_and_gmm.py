"""Cluster inputs with a Gaussian mixture, and regress on them with a Gaussian process."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from anyarray import Dims

Points = Annotated[np.ndarray, Dims("n d")]


@dataclass
class RBF:
    lengthscales: np.ndarray
    variance: float = 1.0

    def __call__(self, a: Points, b: Annotated[np.ndarray, Dims("m d")] | None = None):
        b = a if b is None else b
        diff = (a[:, np.newaxis, :] - b[np.newaxis, :, :]) / self.lengthscales
        return self.variance * np.exp(-0.5 * np.sum(diff**2, axis=2))


class GaussianProcess:
    def __init__(self, kernel, noise=0.05):
        self.kernel = kernel
        self.noise = noise

    def fit(self, X: Points, y: Annotated[np.ndarray, Dims("n")]):
        self.X_, self.y_ = X, y
        K = self.kernel(X) + self.noise * np.eye(len(X))
        self.L_ = linalg.cholesky(K, lower=True)
        self.alpha_ = linalg.cho_solve((self.L_, True), y)
        return self

    @property
    def log_evidence(self):
        fit = self.y_ @ self.alpha_
        return -0.5 * (fit + self.y_.size * np.log(2 * np.pi)) - np.log(np.diag(self.L_)).sum()

    def predict(self, X, full_cov=False):
        cross = self.kernel(self.X_, X)
        mean = cross.T @ self.alpha_
        v = linalg.solve_triangular(self.L_, cross, lower=True)
        if full_cov:
            return mean, self.kernel(X) - v.T @ v
        return mean, self.kernel.variance - np.einsum("ij,ij->j", v, v)

    def draw(self, X, n_draws, rng):
        mean, cov = self.predict(X, full_cov=True)
        root = np.linalg.cholesky(cov + 1e-8 * np.eye(cov.shape[0]))
        return mean + rng.standard_normal((n_draws, len(X))) @ root.T


def tune(X, y):
    def objective(theta):
        return -GaussianProcess(RBF(np.exp(theta[1:]), np.exp(theta[0]))).fit(X, y).log_evidence

    start = np.zeros(X.shape[1] + 1)
    best = optimize.minimize(objective, start, method="L-BFGS-B", options={"maxiter": 2})
    return RBF(np.exp(best.x[1:]), float(np.exp(best.x[0])))


class GaussianMixture:
    def __init__(self, n_components, n_iter=3, reg=1e-2):
        self.n_components, self.n_iter, self.reg = n_components, n_iter, reg

    def _log_joint(self, X: Points) -> Annotated[np.ndarray, Dims("n {self.n_components}")]:
        n, d = X.shape
        out = np.empty((n, self.n_components))
        for k, (mu, cov) in enumerate(zip(self.means_, self.covs_)):
            z = np.linalg.solve(cov, (X - mu).T)
            maha = np.sum((X - mu) * z.T, axis=1)
            out[:, k] = -0.5 * (maha + np.linalg.slogdet(cov)[1] + d * np.log(2 * np.pi))
        return out + np.log(self.weights_)

    def _m_step(self, X: Points, resp: Annotated[np.ndarray, Dims("n k")]) -> None:
        mass = resp.sum(axis=0) + 1e-10
        self.weights_ = mass / X.shape[0]
        self.means_ = resp.T @ X / mass[:, None]
        centred = X[None] - self.means_[:, None]
        scatter = np.einsum("nk,kni,knj->kij", resp, centred, centred)
        self.covs_ = scatter / mass[:, None, None] + self.reg * np.eye(X.shape[1])

    def predict_proba(self, X):
        joint = self._log_joint(X)
        return np.exp(joint - logsumexp(joint, axis=1, keepdims=True))

    def fit(self, X, rng):
        seeds = X[rng.choice(len(X), self.n_components, replace=False)]
        resp = np.eye(self.n_components)[cdist(X, seeds).argmin(axis=1)]
        for _ in range(self.n_iter):
            self._m_step(X, resp)
            resp = self.predict_proba(X)
        return self


def main():
    rng = np.random.default_rng(3)
    centres = 2 * rng.normal(size=(4, 3))
    X = np.vstack([c + 0.6 * rng.normal(size=(7, 3)) for c in centres])
    y = np.sin(X @ np.array([0.5, -0.3, 0.2])) + 0.05 * rng.normal(size=len(X))
    order = rng.permutation(len(X))
    train, test = order[:19], order[19:]
    gp = GaussianProcess(tune(X[train], y[train])).fit(X[train], y[train])
    mean, var = gp.predict(X[test])
    z2 = (y[test] - mean) ** 2 / (var + gp.noise)
    resp = GaussianMixture(4).fit(X[train], rng).predict_proba(X[test])
    print("calibration by cluster", z2 @ resp / (resp.sum(axis=0) + 1e-9))
    low, high = np.percentile(gp.draw(X[test], 15, rng), [5, 95], axis=0)
    print("coverage", np.mean((low <= y[test]) & (y[test] <= high)))


if __name__ == "__main__":
    main()
