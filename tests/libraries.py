"""The host libraries, reached through their own APIs so that they can be the oracle for ours.

Each is imported on first use, since the core tests run where none is installed.
"""

import subprocess
import sys
import textwrap
from importlib import import_module

import ml_dtypes
import numpy as np


def _to_torch(values):
    import torch

    if values.dtype == ml_dtypes.bfloat16:
        return torch.tensor(values.astype("float32")).bfloat16()
    return torch.tensor(values.copy())


MAKERS = {
    "numpy": np.array,
    "torch": _to_torch,
    "jax": lambda values: import_module("jax.numpy").array(values),
    "dask": lambda values: import_module("dask.array").from_array(values),
    "array_api": lambda values: import_module("array_api_strict").asarray(values.copy()),
}
HOST_BACKENDS = list(MAKERS)


def make(backend, values):
    """A fresh array of `backend` with these values."""
    return MAKERS[backend](np.asarray(values))


def values_of(x):
    """An ndarray of `x`'s values, which shares its memory where the library allows."""
    if (torch := sys.modules.get("torch")) and isinstance(x, torch.Tensor):
        if x.dtype == torch.bfloat16:
            return x.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
        return x.numpy()
    if type(x).__module__.startswith("array_api_strict"):
        return np.from_dlpack(x)
    return np.asarray(x)


def run_python(code, *, env=None, timeout=120):
    """Run code in a new interpreter, and return what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=timeout,
        env=env,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
