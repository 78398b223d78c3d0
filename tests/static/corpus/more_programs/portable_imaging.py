"""Image filters and colour statistics that work on any Array API library."""

from typing import Any, Literal, TypeVar

import numpy as np
import torch

from anyarray import Array, ArrayT, Floating, Typed, asarray, namespace

H = TypeVar("H")
W = TypeVar("W")
C = TypeVar("C")
N = TypeVar("N")

LUMA = (0.299, 0.587, 0.114)


def to_gray(image: Typed[ArrayT, Floating, H, W, Literal[3]]) -> Typed[ArrayT, Floating, H, W]:
    return image @ namespace(image).asarray(LUMA, dtype=image.dtype)


def pad_edges(image, radius):
    xp = namespace(image)
    image = xp.concat([image[:1, ...]] * radius + [image] + [image[-1:, ...]] * radius, axis=0)
    left, right = image[:, :1, ...], image[:, -1:, ...]
    return xp.concat([left] * radius + [image] + [right] * radius, axis=1)


def gaussian_blur(
    image: Typed[ArrayT, Floating, H, W, C], sigma: float = 1.0, radius: int = 2
) -> Typed[ArrayT, Floating, H, W, C]:
    xp = namespace(image)
    height, width = image.shape[:2]
    taps = xp.exp(-0.5 * (xp.arange(-radius, radius + 1, dtype=image.dtype) / sigma) ** 2)
    taps = taps / xp.sum(taps)
    padded = pad_edges(image, radius)
    rows = xp.stack([padded[i : i + height, ...] for i in range(2 * radius + 1)], axis=-1) @ taps
    return sum(taps[j] * rows[:, j : j + width, :] for j in range(2 * radius + 1))


def sobel(gray: Typed[ArrayT, Floating, H, W]) -> Typed[ArrayT, Floating, H, W, Literal[2]]:
    xp = namespace(gray)
    p = pad_edges(gray, 1)
    dx = p[:, 2:] - p[:, :-2]
    dy = p[2:, :] - p[:-2, :]
    gx = dx[:-2, :] + 2 * dx[1:-1, :] + dx[2:, :]
    gy = dy[:, :-2] + 2 * dy[:, 1:-1] + dy[:, 2:]
    return xp.stack([gx, gy], axis=-1)


def block_mean(image, factor):
    xp = namespace(image)
    h, w, c = image.shape
    blocks = xp.reshape(image, (h // factor, factor, w // factor, factor, c))
    return xp.mean(blocks, axis=(1, 3))


def orientation_histogram(
    gradients: Array[Floating, H, W, Literal[2]], bins: int = 7
) -> Array[Floating, Any]:
    xp = namespace(gradients)
    magnitude = xp.linalg.vector_norm(gradients, axis=-1)
    angle = xp.atan2(gradients[..., 1], gradients[..., 0])
    edges = xp.linspace(-xp.pi, xp.pi + 1e-4, bins + 1, dtype=gradients.dtype)
    angle = xp.expand_dims(angle, axis=-1)
    inside = xp.astype((angle >= edges[:-1]) & (angle < edges[1:]), gradients.dtype)
    return xp.sum(inside * magnitude[..., None], axis=(0, 1)) / xp.sum(magnitude)


def covariance(samples: Typed[ArrayT, Floating, N, C]) -> Typed[ArrayT, Floating, C, C]:
    xp = namespace(samples)
    centred = samples - xp.mean(samples, axis=0, keepdims=True)
    return xp.matrix_transpose(centred) @ centred / (samples.shape[0] - 1)


class ColourPCA:
    def __init__(self, keep=2):
        self.keep = keep
        self.mean = self.basis = None

    def fit(self, image):
        xp = namespace(image)
        pixels = xp.reshape(image, (-1, image.shape[-1]))
        values, vectors = xp.linalg.eigh(covariance(pixels))
        self.mean = xp.mean(pixels, axis=0)
        self.basis = vectors[:, -self.keep :]
        self.explained = xp.sum(values[-self.keep :]) / xp.sum(values)
        return self

    def reconstruct(self, image):
        scores = (image - self.mean) @ self.basis
        return scores @ self.basis.mT + self.mean


def psnr(a: Array[Floating, H, W, C], b: Array[Floating, H, W, C]) -> Array[Floating, C]:
    xp = namespace(a, b)
    return -10 * xp.log10(xp.mean((a - b) ** 2, axis=(0, 1)))


def report(image):
    xp = namespace(image)
    smooth = gaussian_blur(image, sigma=0.8)
    pca = ColourPCA().fit(block_mean(smooth, 2))
    quality = xp.stack([psnr(image, other) for other in (smooth, pca.reconstruct(image))])
    return {
        "edges": orientation_histogram(sobel(to_gray(smooth))),
        "psnr": quality @ xp.asarray(LUMA, dtype=image.dtype),
        "explained": pca.explained,
    }


def main():
    rng = np.random.default_rng(0)
    print(report(rng.random((8, 12, 3))))
    print(report(asarray(rng.random((10, 14, 3)), like=torch.zeros(1), dtype="float32")))


if __name__ == "__main__":
    main()
