"""Tables for `encode`, and the floats at which rounding goes wrong."""

import numpy as np


def random_steps(rng: np.random.Generator, width: int) -> np.ndarray:
    """Edges that are spread out, crowded, tied, tiny, huge or unused, and then random codes."""
    count = 2**width - 1
    kinds = [
        rng.standard_normal(count),
        rng.integers(-40, 40, count) / 2,
        1000 + rng.random(count),
        rng.standard_normal(count) * 10.0 ** rng.integers(-50, 50, count),
        rng.choice([0.0, -0.0, -5e-324, 1e-50, -1e300, 1e300, np.inf], count),
    ]
    edges = np.sort(np.choose(rng.choice(rng.integers(0, len(kinds), 2), count), kinds))
    return np.concatenate([edges.view(np.uint64), rng.integers(0, 2**64, count + 2, np.uint64)])


def around(points: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Each point and its neighbours in `dtype`, with both zeros, infinities and NaNs."""
    with np.errstate(all="ignore"):
        points = np.append(points, [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan]).astype(dtype)
        nearby = [np.nextafter(points, np.inf), np.nextafter(points, -np.inf), points * 1.001]
    return np.concatenate([points, *nearby])
