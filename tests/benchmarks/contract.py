"""`isinstance` and import time. Run: python -m tests.benchmarks.contract"""

import compileall
import statistics

import jax
import numpy as np
import torch
from array_api_compat import is_array_api_obj

import anyarray
from tests.benchmarks.timing import best_times, print_table
from tests.libraries import run_python


class Plain:
    pass


def recognition():
    subjects = {
        "NumPy array": np.ones(3),
        "PyTorch tensor": torch.ones(3),
        "JAX array": jax.numpy.ones(3),
        "list (miss)": [1.0],
        "plain object (miss)": Plain(),
    }
    jobs = {
        "ours": "isinstance(x, Array)",
        "jax": "isinstance(x, JaxArray)",
        "compat": "is_array(x)",
    }
    names = {"Array": anyarray.Array, "JaxArray": jax.Array, "is_array": is_array_api_obj}
    rows = []
    for label, x in subjects.items():
        best = best_times(jobs, number=20_000, rounds=50, names=names | {"x": x})
        ratios = [f"{best['ours'] / best[peer]:.2f}" for peer in ("jax", "compat")]
        rows.append([label, f"{best['ours'] * 1e9:.0f} ns", *ratios])
    print_table(["`x`", "`isinstance(x, Array)`", "÷ `jax.Array`", "÷ `is_array_api_obj`"], rows)


def import_time():
    compileall.compile_dir(anyarray.__path__[0], quiet=1)  # as pip does on installing
    code = """
        from time import perf_counter as now
        start = now(); import numpy; middle = now(); from anyarray import Array; end = now()
        from anyarray import checked
        print(middle - start, end - middle, now() - end)
    """
    runs = [map(float, run_python(code).split()) for _ in range(21)]
    numpy, ours, checks = (statistics.median(column) * 1e3 for column in zip(*runs, strict=True))
    print(f"Importing `Array` adds {ours:.1f} ms to NumPy's {numpy:.0f} ms.")
    print(f"The first use of `checked` adds {checks:.1f} ms.")


if __name__ == "__main__":
    recognition()
    import_time()
