"""`flax.nnx`, whose layers take their features last."""

from typing import Any

import jax
import jax.numpy as jnp

from anyarray._static.libraries.layers.primitives import (
    divide,
    each,
    ends,
    expect,
    floats,
    slide,
    unknown,
)


def _image(inputs: Any, rank: int, features: Any) -> Any:
    """The batch, the `rank` axes that a window slides along, and the features."""
    shape = expect(inputs, "the input", (..., *(None,) * rank, features))
    return shape[: -rank - 1], shape[-rank - 1 : -1], shape[-1]


def _batch(inputs: Any, features: Any) -> Any:
    return expect(inputs, "the input", (..., features))[:-1]


def List(it: Any = (), /) -> Any:
    return list(it)


def avg_pool(
    inputs: Any,
    window_shape: Any,
    strides: Any = None,
    padding: Any = "VALID",
    count_include_pad: bool = True,
) -> Any:
    batch, space, features = _image(inputs, len(window_shape), None)
    return floats((*batch, *slide(space, window_shape, strides, padding), features), inputs)


def max_pool(inputs: Any, window_shape: Any, strides: Any = None, padding: Any = "VALID") -> Any:
    return avg_pool(inputs, window_shape, strides, padding).astype(inputs.dtype)


min_pool = max_pool


class Rngs:
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def __call__(self) -> Any:
        return jax.random.fold_in(unknown(), 0)

    default = params = dropout = __call__

    def normal(self, *args: Any, **kwargs: Any) -> Any:
        return jax.random.normal(self(), *args, **kwargs)

    def uniform(self, *args: Any, **kwargs: Any) -> Any:
        return jax.random.uniform(self(), *args, **kwargs)


class Module:
    def __init__(self) -> None: ...


class Dropout(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        return inputs


class Sequential(Module):
    def __init__(self, *fns: Any) -> None:
        self.layers = list(fns)

    def __call__(self, *args: Any, rngs: Any = None, **kwargs: Any) -> Any:
        x = self.layers[0](*args, **kwargs)
        for layer in self.layers[1:]:
            # A tuple or a dict is spread over the next layer's parameters.
            x = unknown() if isinstance(x, (tuple, dict)) else layer(x)
        return x


class Linear(Module):
    def __init__(
        self, in_features: int, out_features: int, *, use_bias: bool = True, **kwargs: Any
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        self.kernel = floats((in_features, out_features))
        self.bias = floats((out_features,)) if use_bias else None

    def __call__(self, inputs: Any, out_sharding: Any = None) -> Any:
        rows, columns = expect(self.kernel, "the kernel", (..., None, None))[-2:]
        return floats((*_batch(inputs, rows), columns), inputs)


class LinearGeneral(Module):
    def __init__(
        self, in_features: Any, out_features: Any, *, axis: Any = -1, **kwargs: Any
    ) -> None:
        self.in_features, self.out_features = each(in_features, 1), each(out_features, 1)
        last = (-1, (-1,), (-2, -1), (-3, -2, -1))
        self._takes_last_axes = axis in last and "batch_axis" not in kwargs

    def __call__(self, inputs: Any, out_sharding: Any = None) -> Any:
        if not self._takes_last_axes:
            return unknown()
        shape = expect(inputs, "the input", (..., *self.in_features))
        return floats((*shape[: -len(self.in_features)], *self.out_features), inputs)


class Embed(Module):
    def __init__(self, num_embeddings: int, features: int, **kwargs: Any) -> None:
        self.num_embeddings, self.features = num_embeddings, features
        self.embedding = floats((num_embeddings, features))

    def __call__(self, inputs: Any, out_sharding: Any = None) -> Any:
        return floats((*jnp.shape(inputs), self.features))

    def attend(self, query: Any, out_sharding: Any = None) -> Any:
        return jnp.dot(query, self.embedding.T)


class _Norm(Module):
    def __init__(
        self,
        num_features: int,
        *args: Any,
        use_scale: bool = True,
        feature_axes: Any = -1,
        axis: Any = -1,
        **kwargs: Any,
    ) -> None:
        self.num_features = num_features
        is_checked = use_scale and feature_axes == -1 and axis == -1
        self._shape = (..., num_features) if is_checked else (...,)

    def __call__(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return floats(expect(x, "the input", self._shape), x)


# fmt: off
class LayerNorm(_Norm): ...
class RMSNorm(_Norm): ...
class BatchNorm(_Norm): ...
class GroupNorm(_Norm): ...
class InstanceNorm(_Norm): ...
# fmt: on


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
        self.kernel_size, self.strides, self.padding = each(kernel_size, 1), strides, padding
        self.input_dilation, self.kernel_dilation = input_dilation, kernel_dilation

    def __call__(self, inputs: Any, out_sharding: Any = None) -> Any:
        batch, space, _ = _image(inputs, len(self.kernel_size), self.in_features)
        padding = self.padding if self.input_dilation == 1 else unknown()
        space = slide(space, self.kernel_size, self.strides, padding, self.kernel_dilation)
        return floats((*batch, *space, self.out_features), inputs)


class ConvTranspose(Module):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        kernel_size: Any,
        strides: Any = None,
        *,
        padding: Any = "SAME",
        kernel_dilation: Any = None,
        **kwargs: Any,
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        self.kernel_size, self.strides, self.padding = each(kernel_size, 1), strides, padding
        self.kernel_dilation = kernel_dilation

    def _spread(self, size: int, axis: int) -> Any:
        rank = len(self.kernel_size)
        stride = each(self.strides or 1, rank)[axis]
        reach = each(self.kernel_dilation or 1, rank)[axis] * (self.kernel_size[axis] - 1) + 1
        if not isinstance(self.padding, str):
            return (size - 1) * stride + 2 + ends(self.padding, rank)[axis] - reach
        return size * stride + (max(reach - stride, 0) if self.padding == "VALID" else 0)

    def __call__(self, inputs: Any) -> Any:
        batch, space, _ = _image(inputs, len(self.kernel_size), self.in_features)
        space = [self._spread(size, axis) for axis, size in enumerate(space)]
        return floats((*batch, *space, self.out_features), inputs)


class MultiHeadAttention(Module):
    def __init__(
        self,
        num_heads: int,
        in_features: int,
        qkv_features: Any = None,
        out_features: Any = None,
        num_kv_heads: Any = None,
        in_kv_features: Any = None,
        **kwargs: Any,
    ) -> None:
        self.num_heads, self.in_features = num_heads, in_features
        self.qkv_features = in_features if qkv_features is None else qkv_features
        self.out_features = in_features if out_features is None else out_features
        self.in_kv_features = in_features if in_kv_features is None else in_kv_features
        self.head_dim = divide(self.qkv_features, num_heads, "features among the heads")

    def __call__(
        self,
        inputs_q: Any,
        inputs_k: Any = None,
        inputs_v: Any = None,
        *,
        mask: Any = None,
        **kwargs: Any,
    ) -> Any:
        query = expect(inputs_q, "the query", (..., None, self.in_features))
        inputs_k = inputs_q if inputs_k is None else inputs_k
        key = expect(inputs_k, "the key", (*query[:-2], None, self.in_kv_features))
        expect(inputs_v, "the value", key)
        if mask is not None:
            mask + floats((*query[:-2], self.num_heads, query[-2], key[-2]))
        return floats((*query[:-1], self.out_features), inputs_q)


class _Cell(Module):
    def __init__(self, in_features: int, hidden_features: int, **kwargs: Any) -> None:
        self.in_features, self.hidden_features = in_features, hidden_features

    def initialize_carry(self, input_shape: Any, *args: Any, **kwargs: Any) -> Any:
        return floats((*input_shape[:-1], self.hidden_features))

    def _step(self, state: Any, inputs: Any) -> Any:
        old = floats(expect(state, "the carry", (..., self.hidden_features)), state)
        return old + floats((*_batch(inputs, self.in_features), self.hidden_features), inputs)

    def __call__(self, carry: Any, inputs: Any) -> Any:
        state = self._step(carry, inputs)
        return state, state


class _LSTMCell(_Cell):
    def initialize_carry(self, input_shape: Any, *args: Any, **kwargs: Any) -> Any:
        state = super().initialize_carry(input_shape)
        return state, state

    def __call__(self, carry: Any, inputs: Any) -> Any:
        state = self._step(carry[1], inputs) * carry[0]
        return (state, state), state


# fmt: off
class SimpleCell(_Cell): ...
class GRUCell(_Cell): ...
class LSTMCell(_LSTMCell): ...
class OptimizedLSTMCell(_LSTMCell): ...
# fmt: on


class RNN(Module):
    def __init__(
        self, cell: Any, *, time_major: bool = False, return_carry: bool = False, **kwargs: Any
    ) -> None:
        self.cell, self.time_major, self.return_carry = cell, time_major, return_carry

    def __call__(
        self, inputs: Any, *, return_carry: Any = None, time_major: Any = None, **kwargs: Any
    ) -> Any:
        if not isinstance(self.cell, _Cell):
            return unknown()
        shape = expect(inputs, "the input", (..., None, self.cell.in_features))
        is_major = self.time_major if time_major is None else time_major
        step = shape[1:] if is_major else (*shape[:-2], shape[-1])
        carry, output = self.cell(self.cell.initialize_carry(step), floats(step, inputs))
        outputs = floats((*shape[:-1], output.shape[-1]), inputs)
        has_carry = self.return_carry if return_carry is None else return_carry
        return (carry, outputs) if has_carry else outputs
