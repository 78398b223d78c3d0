"""The wording of each operation's error."""

from typing import Any, Literal, assert_type, reveal_type

import jax
import jax.numpy as jnp
import numpy as np
import torch
from anyarray import Array, ArrayT, Float32, Int4, Typed, namespace, native
from numpy import zeros

from names import Batch, Lead, N, Rows, Time, Width


def numpy(x: Rows, v: Typed[np.ndarray, Float32, Time]) -> None:
    x @ x  # array-shape: cannot multiply [Batch, Width] @ [Batch, Width]: Width need not be Batch
    x + v  # array-shape: cannot broadcast [Batch, Width] with [Time]: Width need not be Time
    np.exp(x.T) * x  # array-shape: cannot broadcast [Width, Batch] with [Batch, Width]
    x += v  # array-shape: Width need not be Time
    v += v[None]  # array-shape: cannot update [Time] in place to [1, Time]
    x[0] = v  # array-shape: cannot write [Time] into [Width]: Time need not be Width
    x.sum(axis=2)  # array-shape: axis 2 is out of range for [Batch, Width]
    x.sum(axis=(0, -2))  # array-shape: axes (0, -2) name one axis of [Batch, Width] twice
    x.shape[2]  # array-shape: axis 2 is out of range for [Batch, Width]
    _, _, _ = x.shape  # array-shape: cannot unpack [Batch, Width] into 3 names
    x[0, 0, 0]  # array-shape: too many indices for [Batch, Width]: got 3
    x.transpose(0, 2, 1)  # array-shape: cannot permute [Batch, Width] by (0, 2, 1): it has 2 axes
    x.reshape(len(x), len(x))  # array-shape: to [Batch, Batch]: Width need not be Batch
    np.expand_dims(x, 3)  # array-shape: cannot add axis 3 to [Batch, Width]
    np.stack([x, x.T])  # array-shape: cannot stack [Batch, Width] and [Width, Batch]
    np.concatenate((x, v))  # array-shape: and [Time]: 2 axes and 1 axis
    np.where(v > 0, x, 0)  # array-shape: Time need not be Width
    np.einsum("bw,w->b", x, v)  # array-shape: to [Batch, Width], [Time]: Width need not be Time
    np.einsum("bwk->b", x)  # array-shape: 'bwk' is not for 2 axes
    x @ x  # anyarray: ignore[array-shape]


def literal_sizes() -> None:
    a = zeros((2, 3))
    a @ a  # array-shape: cannot multiply [2, 3] @ [2, 3]: 3 is not 2
    a.reshape(4, -1)  # array-shape: 6 is not a multiple of 4
    a[2]  # array-shape: index 2 is out of range for size 2 of [2, 3]
    a[0] = a  # array-shape: cannot write [2, 3] into [3]: 2 is not 1
    a[0] = a[:1]
    a[:1] += a  # array-shape: cannot update [1, 3] in place to [2, 3]: 2 is not 1
    a.squeeze(0)  # array-shape: cannot squeeze axis 0 of [2, 3]: 2 is not 1


def jax_arrays(x: Typed[jax.Array, Float32, Batch, Width]) -> None:
    jnp.matmul(x, jax.nn.relu(x))  # array-shape: Width need not be Batch


def packed(x: Typed[native.NativeArray, Int4, Batch, Width]) -> None:
    x.T + x  # array-shape: Batch need not be Width
    reveal_type(native.zeros((4, 2), "int4"))  # note: Revealed array is "Int4[4, 2]"


def portable(x: Typed[ArrayT, Float32, Batch, Width], y: Array[Float32, *Lead, N]) -> None:
    xp = namespace(x)
    xp.matmul(x, xp.exp(x))  # array-shape: Width need not be Batch
    reveal_type(y.sum(axis=-1, keepdims=True))  # note: Revealed array is "Float32[*Lead, 1]"
    reveal_type(abs(x)[: len(x), None])  # note: Revealed array is "Float32[Batch, 1, Width]"
    assert_type(len(y), int)


def asserted(x: Array[Float32, Batch, Width]) -> None:
    assert_type(x.T, Array[Float32, Width, Batch])
    assert_type(x.T, Array[Float32, Batch, Width])  # array-shape: axis 0 is Width, but must be Batch


def half_known(x: Typed[torch.Tensor, Float32, Batch, Literal[3]], anything: Any) -> None:
    reveal_type(x + anything)  # note: Revealed array is "Any[..., Batch, 3]"
    reveal_type(x[1:].max(dim=1).values)  # note: Revealed array is "Float32[Batch-1]"
    reveal_type(torch.cat([x, x]).flatten())  # note: Revealed array is "Float32[6*Batch]"


def fused(x: Typed[torch.Tensor, Float32, Batch, Time, Width], heads: int) -> None:
    b, t, _ = x.shape
    q, k, v = x.chunk(3, dim=-1)
    reveal_type(q)  # note: Revealed array is "Float32[Batch, Time, Width//3]"
    reveal_type(x.unbind(1)[0])  # note: Revealed array is "Float32[Batch, Width]"
    reveal_type(np.split(np.ones((4, 6)), 2, 1)[0])  # note: Revealed array is "Float64[4, 3]"
    q, k = (part.view(b, t, heads, -1).transpose(1, 2) for part in (q, k))
    attend = torch.nn.functional.scaled_dot_product_attention
    reveal_type(attend(x, x, v))  # note: Revealed array is "Floating[Batch, Time, Width//3]"
    attend(x, x.mT, x)  # array-shape: Width need not be Time
    q @ k  # array-shape: need not be Time


top = torch.zeros(2, 3)
top @ top  # array-shape: 3 is not 2
