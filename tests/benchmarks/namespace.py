"""The namespace against NumPy, on float32. Run: python -m tests.benchmarks.namespace"""

import numpy as np

from anyarray import native
from tests.benchmarks.timing import best_times, print_table

OPERATIONS = [
    "xp.add(x, y)",
    "x * y",
    "xp.exp(x)",
    "xp.greater(x, 0.5)",
    "xp.where(mask, x, y)",
    "xp.astype(x, xp.float64)",
    "xp.sum(x)",
    "xp.max(x)",
    "xp.mean(x, axis=0)",
    "xp.std(x)",
    "xp.cumulative_sum(x, axis=1)",
    "xp.concat([x, y])",
    "xp.sort(x, stable=False)",
    "xp.matmul(x, y)",
    "xp.fft.rfft(x)",
    "xp.reshape(x, (-1,))",
]


def main():
    x, y = np.random.default_rng(0).random((2, 1000, 1000), np.float32)
    arrays = {"x": x, "y": y, "mask": x > y}
    ours = {name: native.asarray(array) for name, array in arrays.items()}
    rows = []
    for operation in OPERATIONS:
        code = compile(operation, "operation", "eval")
        scopes = {"numpy": {"xp": np, **arrays}, "native": {"xp": native, **ours}}
        jobs = {
            name: lambda scope=scope, code=code: eval(code, scope) for name, scope in scopes.items()
        }
        best = best_times(jobs, number=10, rounds=25)
        ratio = best["native"] / best["numpy"]
        rows.append([f"`{operation}`", f"{best['numpy'] * 1e6:,.0f} µs", f"{ratio:.2f}"])
    print_table(["Operation", "NumPy", "Native ÷ NumPy"], rows)


if __name__ == "__main__":
    main()
