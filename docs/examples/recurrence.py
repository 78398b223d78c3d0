"""Two uses of `scan`: a linear recurrence, and running sums within frames."""

from typing import Any

import numpy as np

from anyarray import namespace, native, scan


def then(earlier: Any, later: Any) -> Any:
    """The step `h -> a * h + b` that does one such step and then another. Each is a pair (a, b)."""
    a, b = later[..., 0], later[..., 1]
    return namespace(later).stack([a * earlier[..., 0], a * earlier[..., 1] + b], axis=-1)


def recurrence(a: Any, b: Any) -> Any:
    """`h[t] = a[t] * h[t - 1] + b[t]` from `h[-1] = 0`, for vectors of any backend."""
    steps = namespace(a, b).stack([a, b], axis=-1)
    return scan(steps, then, axis=0)[..., 1]


def main() -> None:
    print("decay:", recurrence(np.full(5, 0.5), np.array([8.0, 0, 0, 1, 0])))

    counts = native.asarray([1, 3, 2, 0, 1, 1, 3, 2], dtype="uint2")
    frame_starts = np.arange(8) % 3 == 0
    print("per frame:", scan(counts, starts=frame_starts))


if __name__ == "__main__":
    main()
