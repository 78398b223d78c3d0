"""`flax.nnx`, whose layers take their features last."""

from typing import Annotated, Any, Self, TypeAlias

import jax.numpy as jnp
from jax import Array

from anyarray import Dims

_Input: TypeAlias = Annotated[Array, Dims("*batch {self.in_features}")]
_State: TypeAlias = Annotated[Array, Dims("*#batch {self.hidden_features}")]


def _each(value: Any, rank: int) -> Any:
    return (value,) * rank if isinstance(value, int) else value


def _slide(sizes: Any, window: Any, strides: Any, padding: Any) -> Any:
    """How many places a window has along each axis."""
    counts = []
    for axis, (size, length) in enumerate(zip(sizes, window, strict=True)):
        stride = _each(1 if strides is None else strides, len(window))[axis]
        if padding == "VALID":
            size -= length - 1
        elif isinstance(padding, int):
            size += 2 * padding - (length - 1)
        elif not isinstance(padding, str):
            size += sum(_each(padding[axis], 2)) - (length - 1)
        counts.append((size - 1) // stride + 1)
    return counts


def List(items: Any = ()) -> Any:
    return list(items)


def max_pool(
    inputs: Any, window_shape: Any, strides: Any = None, padding: Any = "VALID", **kwargs: Any
) -> Any:
    first = -len(window_shape) - 1
    counts = _slide(inputs.shape[first:-1], window_shape, strides, padding)
    return jnp.empty((*inputs.shape[:first], *counts, inputs.shape[-1]))


avg_pool = max_pool


class Module:
    def __init__(self) -> None: ...

    def train(self, **kwargs: Any) -> Self:
        return self

    eval = train


class Dropout(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        return inputs


class Sequential(Module):
    def __init__(self, *fns: Any) -> None:
        self.layers = list(fns)

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x


class Linear(Module):
    def __init__(self, in_features: int, out_features: int, **kwargs: Any) -> None:
        self.in_features, self.out_features = in_features, out_features
        self.kernel = jnp.empty((in_features, out_features))

    def __call__(self, inputs: _Input) -> Annotated[Array, Dims("*batch {self.out_features}")]: ...  # type: ignore[empty-body]


class Embed(Module):
    def __init__(self, num_embeddings: int, features: int, **kwargs: Any) -> None:
        self.num_embeddings, self.features = num_embeddings, features
        self.embedding = jnp.empty((num_embeddings, features))

    def __call__(self, inputs: Any) -> Any:
        return jnp.take(self.embedding, inputs, axis=0)

    def attend(self, query: Any) -> Any:
        return jnp.dot(query, self.embedding.T)


class LayerNorm(Module):
    def __init__(
        self, num_features: int, *args: Any, feature_axes: Any = -1, axis: Any = -1, **kwargs: Any
    ) -> None:
        self.num_features = num_features
        self._is_last = feature_axes == -1 and axis == -1

    def __call__(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        if self._is_last:
            Linear(self.num_features, 1)(x)
        return x


RMSNorm = BatchNorm = GroupNorm = LayerNorm


class Conv(Module):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        kernel_size: Any,
        strides: Any = 1,
        *,
        padding: Any = "SAME",
        input_dilation: Any = 1,
        kernel_dilation: Any = 1,
        **kwargs: Any,
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        self.kernel_size, self.strides, self.padding = _each(kernel_size, 1), strides, padding
        self._is_dilated = input_dilation != 1 or kernel_dilation != 1

    def __call__(self, inputs: _Input) -> Any:
        if self._is_dilated:
            raise NotImplementedError
        pooled = max_pool(inputs, self.kernel_size, self.strides, self.padding)
        return jnp.empty((*pooled.shape[:-1], self.out_features))


class MultiHeadAttention(Module):
    def __init__(
        self,
        num_heads: int,
        in_features: int,
        qkv_features: Any = None,
        out_features: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.num_heads, self.in_features = num_heads, in_features
        self.out_features = in_features if out_features is None else out_features
        self._kv = kwargs.get("in_kv_features") or (args[-1] if args else in_features)
        jnp.empty((qkv_features or in_features,)).reshape(num_heads, -1)

    def __call__(
        self,
        inputs_q: Annotated[Array, Dims("*batch targets {self.in_features}")],
        inputs_k: Annotated[Array, Dims("*batch sources {self._kv}")] | None = None,
        inputs_v: Annotated[Array, Dims("*batch sources {self._kv}")] | None = None,
        *,
        mask: Any = None,
        **kwargs: Any,
    ) -> Any:
        if mask is not None:
            sources = (inputs_q if inputs_k is None else inputs_k).shape[-2]
            mask + jnp.empty((*inputs_q.shape[:-2], self.num_heads, inputs_q.shape[-2], sources))
        return jnp.empty((*inputs_q.shape[:-1], self.out_features))


class GRUCell(Module):
    def __init__(self, in_features: int, hidden_features: int, **kwargs: Any) -> None:
        self.in_features, self.hidden_features = in_features, hidden_features

    def _step(self, state: _State, inputs: _Input) -> Any:
        return state + jnp.empty((*inputs.shape[:-1], self.hidden_features))

    def __call__(self, carry: Any, inputs: Any) -> Any:
        state = self._step(carry, inputs)
        return state, state


class LSTMCell(GRUCell):
    def __call__(self, carry: Any, inputs: Any) -> Any:
        c, h = self._step(carry[0], inputs), self._step(carry[1], inputs)
        return (c, h), h


SimpleCell, OptimizedLSTMCell = GRUCell, LSTMCell
