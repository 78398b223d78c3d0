"""Fit a Gaussian HMM by Baum-Welch, then classify sequences from their state statistics."""

from typing import TypeVar

import numpy as np
from anyarray import Floating, Integer, Typed

T = TypeVar("T")
D = TypeVar("D")
K = TypeVar("K")


class GaussianHMM:
    def __init__(self, n_states, n_features, seed=0):
        rng = np.random.default_rng(seed)
        self.n_states = n_states
        self.start = np.full(n_states, 1 / n_states)
        self.trans = rng.dirichlet(np.ones(n_states), size=n_states)
        self.means = rng.normal(size=(n_states, n_features))
        self.variances = np.ones((n_states, n_features))

    def log_emissions(
        self, obs: Typed[np.ndarray, Floating, T, D]
    ) -> Typed[np.ndarray, Floating, T, K]:
        diff = obs[:, np.newaxis, :] - self.means
        return -0.5 * np.sum(diff**2 / self.variances + np.log(2 * np.pi * self.variances), axis=2)

    def posteriors(self, obs):
        like = np.exp(self.log_emissions(obs))
        length = len(obs)
        alpha = np.zeros((length, self.n_states))
        beta = np.ones_like(alpha)
        scale = np.zeros(length)
        for t in range(length):
            prior = self.start if t == 0 else alpha[t - 1] @ self.trans
            scale[t] = prior @ like[t]
            alpha[t] = prior * like[t] / scale[t]
        for t in range(length - 2, -1, -1):
            beta[t] = self.trans @ (like[t + 1] * beta[t + 1]) / scale[t + 1]
        ahead = like[1:] * beta[1:] / scale[1:, None]
        pairs = np.einsum("ti,ij,tj->ij", alpha[:-1], self.trans, ahead)
        return alpha * beta, pairs

    def fit(self, sequences, n_iter=2):
        stacked = np.vstack(sequences)
        for _ in range(n_iter):
            gammas, pairs = zip(*[self.posteriors(seq) for seq in sequences])
            counts = sum(pairs) + 1e-3
            self.trans = counts / counts.sum(axis=1, keepdims=True)
            self.start = np.mean([g[0] for g in gammas], axis=0)
            gamma = np.concatenate(gammas)
            mass = gamma.sum(axis=0)[:, None]
            self.means = gamma.T @ stacked / mass
            self.variances = gamma.T @ stacked**2 / mass - self.means**2 + 0.05
        return self

    def viterbi(self, obs: Typed[np.ndarray, Floating, T, D]) -> Typed[np.ndarray, Integer, T]:
        log_b = self.log_emissions(obs)
        score = np.log(self.start + 1e-12) + log_b[0]
        pointers = []
        for row in log_b[1:]:
            options = score[:, None] + np.log(self.trans)
            pointers.append(options.argmax(axis=0))
            score = options.max(axis=0) + row
        path = [score.argmax()]
        for back in reversed(pointers):
            path.append(back[path[-1]])
        return np.array(path[::-1])


class SoftmaxRegression:
    def __init__(self, n_classes, l2=0.01):
        self.n_classes = n_classes
        self.l2 = l2
        self.coef_ = None
        self.intercept_ = None

    def predict_proba(self, X):
        logits = X.dot(self.coef_.T) + self.intercept_
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def fit(self, X, y, lr=0.5, epochs=10):
        n_samples, n_features = X.shape
        self.coef_ = np.zeros((self.n_classes, n_features))
        self.intercept_ = np.zeros(self.n_classes)
        onehot = np.eye(self.n_classes)[y]
        for _ in range(epochs):
            error = self.predict_proba(X) - onehot
            self.coef_ -= lr * (error.T @ X / n_samples + self.l2 * self.coef_)
            self.intercept_ -= lr * error.mean(axis=0)
        return self


def describe(hmm, seq):
    occupancy = np.bincount(hmm.viterbi(seq), minlength=hmm.n_states) / len(seq)
    return np.concatenate([occupancy, seq.mean(axis=0)])


def main():
    rng = np.random.default_rng(3)
    labels = np.arange(8) % 3
    sequences = [rng.normal(size=(11 + i, 2)) + label for i, label in enumerate(labels)]
    hmm = GaussianHMM(n_states=4, n_features=2).fit(sequences)
    X = np.stack([describe(hmm, seq) for seq in sequences])
    X = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9)
    proba = SoftmaxRegression(n_classes=3).fit(X, labels).predict_proba(X)
    print("accuracy", np.mean(proba.argmax(axis=1) == labels))
    print("log loss", -np.log(proba[np.arange(len(labels)), labels]).mean())


if __name__ == "__main__":
    main()
