"""Integrate a softened N-body system, then fit a NumPy network to the accelerations."""

from dataclasses import dataclass, field

import numpy as np

G = 1.0
SOFTENING = 0.3


@dataclass
class System:
    pos: np.ndarray
    vel: np.ndarray
    mass: np.ndarray
    trail: list = field(default_factory=list)

    @classmethod
    def random(cls, n, rng, ndim=3):
        mass = rng.uniform(0.5, 1.5, n)
        vel = 0.2 * rng.standard_normal((n, ndim))
        vel -= np.average(vel, axis=0, weights=mass)
        return cls(rng.standard_normal((n, ndim)), vel, mass)

    @property
    def separations(self):
        return self.pos[None, :, :] - self.pos[:, None, :]

    def acceleration(self):
        dx = self.separations
        inv_r3 = ((dx**2).sum(axis=-1) + SOFTENING**2) ** -1.5
        return G * (dx * (inv_r3 * self.mass)[..., None]).sum(axis=1)

    def energy(self):
        kinetic = 0.5 * self.mass @ (self.vel**2).sum(axis=1)
        i, j = np.triu_indices(len(self.mass), k=1)
        r = np.hypot(np.linalg.norm(self.pos[i] - self.pos[j], axis=1), SOFTENING)
        return kinetic - G * np.sum(self.mass[i] * self.mass[j] / r)

    def angular_momentum(self):
        return np.cross(self.pos, self.mass[:, None] * self.vel).sum(axis=0)

    def leapfrog(self, dt, steps):
        for _ in range(steps):
            self.vel += 0.5 * dt * self.acceleration()
            self.pos += dt * self.vel
            self.vel += 0.5 * dt * self.acceleration()
            self.trail.append(self.pos.copy())
        return np.array(self.trail)


def make_dataset(trajectory, mass, dt):
    accel = (trajectory[2:] - 2 * trajectory[1:-1] + trajectory[:-2]) / dt**2
    inner = trajectory[1:-1]
    frames, n, ndim = inner.shape
    centre = np.einsum("tnd,n->td", inner, mass) / mass.sum()
    offset = inner - centre[:, np.newaxis]
    radius = np.linalg.norm(offset, axis=2, keepdims=True)
    masses = np.tile(mass, (frames, 1))
    features = np.concatenate([offset, radius, masses[:, :, None]], axis=2)
    return features.reshape(frames * n, ndim + 2), accel.reshape(-1, ndim)


class Dense:
    def __init__(self, n_in, n_out, rng):
        self.W = rng.standard_normal((n_in, n_out)) / np.sqrt(n_in)
        self.b = np.zeros((1, n_out))

    def forward(self, x):
        self.x = x
        return np.dot(x, self.W) + self.b

    def backward(self, grad, lr):
        upstream = grad @ self.W.T
        self.W -= lr * self.x.T @ grad
        self.b -= lr * grad.sum(axis=0, keepdims=True)
        return upstream


class Tanh:
    def forward(self, x):
        self.out = np.tanh(x)
        return self.out

    def backward(self, grad, lr):
        return grad * (1 - self.out**2)


class Network:
    def __init__(self, widths, rng):
        self.layers = []
        for i in range(len(widths) - 1):
            if i:
                self.layers.append(Tanh())
            self.layers.append(Dense(widths[i], widths[i + 1], rng))

    def __call__(self, x):
        for layer in self.layers:
            x = layer.forward(x)
        return x

    def train_batch(self, x, y, lr=0.05):
        residual = self(x) - y
        grad = 2 * residual / residual.size
        for layer in self.layers[::-1]:
            grad = layer.backward(grad, lr)
        return np.mean(residual**2)


def minibatches(X, Y, batch_size, rng):
    order = rng.permutation(X.shape[0])
    for start in range(0, len(order), batch_size):
        rows = order[start : start + batch_size]
        yield X[rows], Y[rows]


def main():
    rng = np.random.default_rng(7)
    dt = 0.02
    system = System.random(7, rng)
    before = system.energy()
    trajectory = system.leapfrog(dt, steps=10)
    print("drift", system.energy() - before, "spin", system.angular_momentum())
    X, Y = make_dataset(trajectory, system.mass, dt)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    net = Network([X.shape[1], 14, 9, Y.shape[1]], rng)
    for epoch in range(2):
        losses = [net.train_batch(xb, yb) for xb, yb in minibatches(X, Y, 12, rng)]
        print(epoch, np.mean(losses))
    error = np.linalg.norm(net(X) - Y, axis=1).reshape(-1, len(system.mass))
    print("mass-weighted error", error.mean(axis=0) @ system.mass)


if __name__ == "__main__":
    main()
