"""The cost of `@checked`, beside its rivals'. Run: python -m tests.benchmarks.checks"""

import itertools
import timeit
from typing import Annotated, Any

import equinox
import jax
import jaxtyping
import numpy as np
import torch
from beartype import beartype

from anyarray import Array, Dims, Floating, checked
from tests.benchmarks.timing import best_times, print_table

LIBRARIES = {
    "NumPy": (np, np.ndarray),
    "PyTorch": (torch, torch.Tensor),
    "JAX": (jax.numpy, jax.Array),
}
SIGNATURES = {
    "(b n), (n m) -> (b m)": (["b n", "n m", "b m"], [(8, 16), (16, 4), (8, 4)]),
    "(*b n), (n) -> (*b n+1)": (["*b n", "n", "*b n+1"], [(2, 8, 16), (16,), (2, 8, 17)]),
}
theirs = jaxtyping.jaxtyped(typechecker=beartype)


def bare(result, annotations=(None, None, None)):
    """A function that does nothing, so that all of its time is overhead."""

    def function(x: annotations[0], y: annotations[1]) -> annotations[2]:
        return result

    return function


def asserted(result, cls, is_matmul):
    """The same checks by hand: one class, one dtype, ranks and sizes."""
    dtype = result.dtype

    def matmul(x, y):
        assert isinstance(x, cls) and isinstance(y, cls)  # noqa: PT018
        assert x.dtype == dtype and y.dtype == dtype  # noqa: PT018
        (b, n), (k, m) = x.shape, y.shape
        assert n == k
        assert isinstance(result, cls) and result.dtype == dtype  # noqa: PT018
        assert result.shape == (b, m)
        return result

    def extend(x, y):
        assert isinstance(x, cls) and isinstance(y, cls)  # noqa: PT018
        assert x.dtype == dtype and y.dtype == dtype  # noqa: PT018
        *b, n = x.shape
        assert y.shape == (n,)
        assert isinstance(result, cls) and result.dtype == dtype  # noqa: PT018
        assert result.shape == (*b, n + 1)
        return result

    return matmul if is_matmul else extend


def calls():
    rows = []
    for (label, (dims, shapes)), (library, (xp, cls)) in itertools.product(
        SIGNATURES.items(), LIBRARIES.items()
    ):
        x, y, result = (xp.ones(shape, dtype=xp.float32) for shape in shapes)
        functions = {
            "bare": bare(result),
            "ours": checked(bare(result, [Annotated[Array, Floating, Dims(d)] for d in dims])),
            "asserts": asserted(result, cls, "*" not in label),
            "theirs": theirs(bare(result, [jaxtyping.Float[cls, d] for d in dims])),
        }
        names = functions | {"x": x, "y": y}
        jobs = {name: f"{name}(x, y)" for name in functions}
        best = best_times(jobs, number=2000, rounds=40, names=names)
        ours, asserts, rival = (best[name] - best["bare"] for name in list(functions)[1:])
        ratios = f"{ours / asserts:.2f}", f"1/{rival / ours:.0f}"
        rows.append([f"`{label}`", library, f"{ours * 1e9:.0f} ns", *ratios])
    print_table(
        ["Signature", "Library", "Overhead", "÷ asserts", "÷ jaxtyping with beartype"], rows
    )


def pytrees():
    """A tree of 100 leaves: 50 layers, as dicts or as Equinox's modules."""
    linear = [equinox.nn.Linear(2 + n, 3 + n, key=jax.random.key(0)) for n in range(50)]
    dicts = [{"w": layer.weight, "b": layer.bias} for layer in linear]
    any_shape = jaxtyping.PyTree[jaxtyping.Float[jax.Array, "..."]]
    alike = jaxtyping.PyTree[jaxtyping.Float[jax.Array, "*?shape"], "T"]
    rows = []
    for (label, annotations), (nodes, tree) in itertools.product(
        {"one tree": (any_shape, Any, Any), "three, with `T` and `*?shape`": [alike] * 3}.items(),
        {"dicts": dicts, "Equinox": linear}.items(),
    ):
        names = {"ours": checked, "theirs": theirs}
        names = {name: decorate(bare(tree, annotations)) for name, decorate in names.items()}
        jobs = {name: f"{name}(tree, tree)" for name in names}
        best = best_times(jobs, number=10, rounds=20, names=names | {"tree": tree})
        ratio = f"1/{best['theirs'] / best['ours']:.0f}"
        rows.append([label, nodes, f"{best['ours'] * 1e6:.0f} µs", ratio])
    print_table(["Pytrees of 100 leaves", "Nodes", "Time", "÷ jaxtyping with beartype"], rows)


def decoration():
    """Each function has sizes of its own, so that neither side finds its source in a cache."""
    times = {}
    for name, decorate, annotate in [
        ("ours", checked, lambda dims: Annotated[Array, Floating, Dims(dims)]),
        ("theirs", theirs, lambda dims: jaxtyping.Float[np.ndarray, dims]),
    ]:
        functions = (
            bare(None, [annotate(dims) for dims in (f"b {n}", f"{n} m", "b m")])
            for n in range(1000)
        )
        timer = timeit.Timer(
            "decorate(next(f))", globals={"decorate": decorate, "f": iter([*functions])}
        )
        times[name] = min(timer.repeat(20, 50)) / 50
    ours, rival = times.values()
    print(f"Decorating takes {ours * 1e6:.0f} µs, {ours / rival:.2f} of their time.")


if __name__ == "__main__":
    calls()
    pytrees()
    decoration()
