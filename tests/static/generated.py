"""Cases that are the same code over again, for each kind of array or with one bug each."""

from pathlib import Path

CASES = Path(__file__).with_name("cases")

TWELVE_BUGS = """
from typing import Literal
import numpy as np
import torch
from anyarray import Array, Float32, Float64, Typed
from names import Batch, K, M, N, Width

def normalise(x: {A}Float32, Batch, Width]) -> None: ...
def matmul(a: {A}Float32, M, K], b: {A}Float32, K, N]) -> {A}Float32, M, N]:
    return a @ b

def calls(
    x: {A}Float32, Batch, Width],
    wide: {A}Float64, Batch, Width],
    row: {A}Float32, Width],
    transposed: {A}Float32, Width, Batch],
) -> None:
    normalise(x)
    normalise(wide)  # array-dtype: `x` has dtype Float64, but must be Float32
    normalise(row)  # array-shape: `x` has 1 axis, but must have 2
    normalise(transposed)  # array-shape: `x` axis 0 is Width, but must be Batch
    matmul(x, transposed)
    matmul(x, x)  # array-shape: `b` axis 0 (K) is Batch, but `a` axis 1 set K = Width
    x @ x  # array-shape: cannot multiply [Batch, Width] @ [Batch, Width]: Width need not be Batch
    x + transposed  # array-shape: cannot broadcast
    normalise(x.T)  # array-shape: `x` axis 0 is Width, but must be Batch
    x.sum(2)  # array-shape: axis 2 is out of range
    x[0, 0, 0]  # array-shape: too many indices

def per_row(x: {A}Float32, Batch, Width]) -> {A}Float32, Batch]:
    return x.sum(0)  # array-shape: the result axis 0 is Width, but must be Batch

def shape() -> {A}Float32, Literal[2], Literal[3]]:
    return {xp}.zeros((3, 2), dtype={xp}.float32)  # array-shape: axis 0 is 3, but must be 2

def dtype() -> {A}Float32, Literal[2], Literal[3]]:
    return {xp}.zeros((2, 3), dtype={xp}.int32)  # array-dtype: has dtype Int32
"""

ATTENTION_BUGS = [
    ("q @ k.swapaxes(-1, -2)", "q @ k"),
    ("mask[:, None, None, :]", "mask[:, None, :, None]"),
    ("scores.max(axis=-1, keepdims=True)", "scores.max(axis=-1)"),
    ("bhts,bhsd->bthd", "bhts,bhtd->bthd"),
    ("-1) @ finish", "-1) @ finish.T"),
    ("k.transpose(-2, -1)", "k"),
    ("self.heads, d).transpose(1, 2)", "self.heads, d)"),
    ("~mask,", "~mask.T,"),
    ("weights @ k", "weights.mT @ k"),
    (".view(b, t, w)", ".view(t, b, w)"),
]


def files():
    """The text of each generated module, by its name."""
    made = {
        "twelve_array.py": TWELVE_BUGS.format(A="Array[", xp="np"),
        "twelve_numpy.py": TWELVE_BUGS.format(A="Typed[np.ndarray, ", xp="np"),
        "twelve_torch.py": TWELVE_BUGS.format(A="Typed[torch.Tensor, ", xp="torch"),
    }
    attention = (CASES / "attention.py").read_text()
    for number, (right, wrong) in enumerate(ATTENTION_BUGS):
        assert attention.count(right) == 1
        made[f"planted_{number}.py"] = attention.replace(right, wrong)
    return made
