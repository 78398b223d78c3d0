"""Calls on 64 elements, where the cost is all overhead, beside NumPy on the unpacked values."""

import tracemalloc

import numpy as np

from anyarray import native
from tests.benchmarks.timing import best_times

ROWS = [  # our statement, the dtype of `x`, and NumPy's statement if it is another
    ("x + x", "int4", None),
    ("x + x", "float32", None),
    ("x * 0.5", "float4_e2m1fn", None),
    ("x & x", "int4", None),
    ("x.sum()", "int4", None),
    ("int(x[3])", "int4", None),
    ("x[3] = 1", "int4", None),
    ("list(x)", "int4", None),
    ("np.asarray(x)", "int4", "x.copy()"),
    ("x[1:5]", "int4", None),
]


def outcome(statement, x):
    """What a statement gives, or leaves in `x`, and the most MB that it allocates."""
    names = {"np": np, "x": x}
    code = compile(statement if " = " in statement else f"x = {statement}", "row", "exec")
    exec(code, dict(names))  # A first call makes the plan.
    tracemalloc.start()
    exec(code, names)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.asarray(names["x"]), peak / 1e6


def rows():
    """The work, its baseline, our seconds, their ratio, our peak MB, and no peer."""
    for ours, dtype, other in ROWS:
        x = native.asarray(np.arange(64) % 5, dtype=dtype)
        values, theirs = np.array(x, np.float32 if x.dtype.kind == "f" else np.int8), other or ours
        result, peak = outcome(ours, x)
        np.testing.assert_array_equal(result, outcome(theirs, values)[0])
        jobs = {"ours": ours, "theirs": theirs.replace("x", "values")}
        best = best_times(jobs, number=500, rounds=100, names={"np": np, "x": x, "values": values})
        work, baseline = f"`{ours}`, 64 of `{dtype}`", "`ndarray.copy`" if other else "NumPy"
        yield work, baseline, best["ours"], best["ours"] / best["theirs"], peak, None, None
