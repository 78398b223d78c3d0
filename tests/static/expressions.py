"""Expressions for the plugin to predict and for each library to compute.

They use `x: Float32[B, T, W]`, `m: Float32[W, K]`, `i: Int32[B, T, W]` and `flag: Bool[T, 1]`.
"""

from anyarray.mypy._libraries import table
from anyarray.mypy._values import Library

SIZES = {"B": 2, "T": 3, "W": 4, "K": 5}

EVERYWHERE = """
x + x; x - 1; 2.5 * i; i / i; i // 2; i % 3; x ** 2; -x; ~flag; abs(x); i << 1; flag & flag
x > 0; x == x; x * flag; x + i; i + True; x * 1j; x @ m; m.T @ x[0, 0]; x[0, 0] @ m; x @ x.mT
x[0]; x[:, 1]; x[..., None]; x[None, ..., 0]; x[:, :1]; x[:, None, :, -1]; x[0, 0, 0]; x.real
x.sum(); i.sum(1); flag.sum(); x.mean(-1); x.std(0); x.var((0, 1)); x.max(); x.argmax(1)
x.prod(0); flag.any(0); flag.all(); x.sum(axis=(0, 2), keepdims=True); x.cumsum(1); x.clip(0, 1)
x.reshape(-1); x.reshape(x.shape[0], -1); x.reshape((*x.shape[:2], 2, -1)); x.flatten(); x.ravel()
x.swapaxes(0, 2); flag.squeeze(1); x.conj(); x.round()
xp.zeros((2, 3)); xp.ones(4, dtype=xp.int32); xp.empty(x.shape); xp.full((2,), 1.5); xp.eye(3)
xp.eye(2, 3); xp.arange(len(x)); xp.zeros_like(i); xp.ones_like(x, dtype=xp.int32)
xp.full_like(x, 2); xp.asarray(x); xp.zeros((2,), dtype=xp.float64); xp.tril(m); xp.roll(x, 1)
xp.where(flag, x, 0); xp.matmul(x, m); xp.moveaxis(x, 0, -1); xp.reshape(x, (-1, x.shape[2]))
xp.stack([x, x], 1); xp.stack((x, x), axis=-1); xp.concat([x, x], axis=1); xp.concatenate([m, m])
xp.einsum("btw,wk->kb", x, m); xp.einsum("...w,wk", x, m); xp.squeeze(flag, 1); xp.sum(x, 0)
xp.zeros(2, dtype=int); xp.zeros(2, dtype=float); xp.ones(2, dtype=bool); xp.ones(2, dtype=complex)
xp.zeros(2, dtype=xp.bool); xp.zeros(2, dtype=xp.double); i * 2**-3; i * 2**3; x * float(i.ndim)
"""
LIKE_NUMPY = """
x.T; x[::-1]; x.transpose(); x.transpose(1, 0, 2); x.transpose((2, 0, 1)); xp.transpose(m)
xp.permute_dims(x, (0, 2, 1)); xp.matrix_transpose(x); xp.expand_dims(x, (0, -1)); x.max(1)
x.astype(xp.int8); xp.astype(i, xp.float16); x.copy(); i.mean(); x.cumsum(); xp.flip(x)
xp.zeros(3, "int16"); xp.zeros_like(x, shape=(7,)); xp.float32(2) * x; x.flatten("F")
xp.array(x); xp.ones(2, xp.dtype("int8")); xp.swapaxes(x, axis1=0, axis2=1); xp.ones(2, xp.single)
xp.ones(2, "f8"); xp.ones(2, "<i2"); xp.ones(2, "u1"); xp.ones(2, "c8")
"""
TORCH = """
m.T; m.t(); x.transpose(0, -1); x.permute(2, 0, 1); xp.permute(x, (1, 0, 2)); x.unsqueeze(-2)
x.view(x.size(0), -1); x.flatten(1); x.flatten(0, 1); x.sum(1, True); x.mean(dim=0, keepdim=True)
x.max(1).values; x.min(dim=-1)[1]; xp.max(x, x); x.softmax(-1); x.logsumexp(0); xp.cat([x, x], -1)
x.to(xp.float16); x.to("cpu"); x.type_as(i); x.long(); i.float(); x.double(); x.bool(); x.numpy()
x.masked_fill(flag, 0); x.clamp(min=0); x.contiguous(); x.relu(); xp.randn(2, 3); xp.zeros(2, 3)
xp.bmm(x, x.mT); xp.einsum("btw,wk->k", [x, m]); xp.nn.functional.gelu(x); xp.rand_like(x)
xp.from_numpy(x.numpy()); xp.zeros(1, 2).squeeze(1); x.movedim(1, 0); i.int(); x.half()
x.to(xp.long); x.to(xp.int); x.to(xp.short); x.to(xp.float); x.to(xp.half); x.to(xp.cfloat)
x.to(xp.bfloat16); xp.transpose(input=x, dim0=0, dim1=1); xp.swapaxes(x, axis0=0, axis1=2)
"""


def split(text):
    return [part.strip() for line in text.split("\n") for part in line.split(";") if part]


def table_calls(module, functions, library):
    """A call of each elementwise function and reduction in the table that the module has."""
    calls = []
    for name, operation in functions.items():
        kind = operation.__qualname__.partition(".")[0]
        if hasattr(module, name) and kind in ("elementwise", "reduction"):
            for x in ("x", "i", "flag"):
                calls += [f"xp.{name}({x})", f"xp.{name}({x}, {x})", f"xp.{name}({x}, axis=0)"]
    return [call for call in calls if library is not Library.TORCH or "equal(" not in call]


def for_library(name, module):
    """What must be predicted in full, and what must be right wherever the library computes it."""
    library, functions = table.MODULES[name]
    own = TORCH if library is Library.TORCH else LIKE_NUMPY
    return split(EVERYWHERE + own), table_calls(module, functions, library)


def module_text(name, cls, expressions):
    lines = [
        '# mypy: disable-error-code="call-overload, call-arg, arg-type, attr-defined, type-var"',
        f"import {name} as xp",
        f"import {cls.rpartition('.')[0]}",
        "from typing import Literal, TypeVar, reveal_type",
        "from anyarray import Bool, Float32, Int32, Typed",
        *(f"{axis} = TypeVar('{axis}')" for axis in SIZES),
        f"def f(x: Typed[{cls}, Float32, B, T, W], m: Typed[{cls}, Float32, W, K],",
        f"      i: Typed[{cls}, Int32, B, T, W], flag: Typed[{cls}, Bool, T, Literal[1]]) -> None:",
        *(f"    reveal_type({expression})" for expression in expressions),
    ]
    return "\n".join(lines) + "\n"
