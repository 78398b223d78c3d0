"""Random shapes and strides, weighted towards those that have a loop of their own."""

import numpy as np

from tests.kernels.memory import Arena, View, dense, parse


def random_shape(rng: np.random.Generator) -> tuple[int, ...]:
    """Long rows most often, since a fast loop needs them."""
    limits = [(), (40,), (700,), (700,), (6, 300), (50, 70), (70, 4), (3, 40, 40), (4, 40, 3)]
    return tuple(int(rng.integers(1, most + 1)) for most in limits[rng.integers(len(limits))])


def random_strides(rng, shape, width: int, *, unit: int, repeats: bool) -> tuple[int, ...]:
    """Multiples of `unit`. Elements overlap only if `repeats` allows it."""
    order = rng.permutation(len(shape)) if rng.random() < 0.3 else np.arange(len(shape))
    gap = unit * int(rng.integers(1, 9)) if rng.random() < 0.2 else 0
    padding = unit * int(rng.integers(1, 40)) if rng.random() < 0.4 else 0
    ordered = dense([shape[axis] for axis in order], width + gap, padding)
    strides = [ordered[place] for place in np.argsort(order)]
    for axis in range(len(shape)):
        if rng.random() < 0.08:
            strides[axis] *= -1
        elif repeats and rng.random() < 0.1:
            strides[axis] = unit * int(rng.choice([0, 0, 1, 3]))
    return tuple(strides)


def random_view(arena: Arena, shape, name: str, *, repeats: bool = False) -> View:
    """Elements such as "i4" or "u12be", at a random bit and with random strides."""
    rng, (kind, width, _) = arena.rng, parse(name)
    unit = width if kind == "f" else 8 if width % 8 == 0 and rng.random() < 0.8 else 1
    phase = int(rng.choice([0, 0, width % 8, rng.integers(8)])) if unit == 1 else 0
    strides = random_strides(rng, shape, width, unit=unit, repeats=repeats)
    return arena.place(shape, strides, name, phase)


def random_integer_name(rng: np.random.Generator, widest: int = 64) -> str:
    """Any sign, width and bit order."""
    return f"{rng.choice(['i', 'u'])}{rng.integers(1, widest + 1)}{rng.choice(['', 'be'])}"


def both_orders(*names: str) -> list[str]:
    """Each name, little-endian and big."""
    return [name + suffix for name in names for suffix in ("", "be")]
