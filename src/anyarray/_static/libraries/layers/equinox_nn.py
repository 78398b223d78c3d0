"""`equinox.Module` and `equinox.nn`, whose layers take one example, without a batch."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import jax.numpy as jnp
import torch
from jax import Array

from anyarray import Dims

_Vector: TypeAlias = Annotated[Array, Dims("{self.input_size}")]
_State: TypeAlias = Annotated[Array, Dims("{self.hidden_size}")]


@dataclass
class Module: ...


def _through(layer: Any, x: Any, rank: int) -> Any:
    """What one of PyTorch's layers does to an image without a batch."""
    image = torch.empty(x.shape).permute(*range(rank + 1))
    return jnp.empty(layer(image).shape)


class Identity(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        return x


Dropout = PReLU = Identity


class Lambda(Module):
    def __init__(self, fn: Any) -> None:
        self.fn = fn

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        return self.fn(x)


class Sequential(Module):
    def __init__(self, layers: Any) -> None:
        self.layers = tuple(layers)

    def __getitem__(self, index: int) -> Any:
        return self.layers[index]

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x


class Linear(Module):
    def __init__(
        self, in_features: Any, out_features: Any, use_bias: bool = True, *args: Any, **kwargs: Any
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        rows = 1 if out_features == "scalar" else out_features
        self.weight = jnp.empty((rows, 1 if in_features == "scalar" else in_features))
        self.bias = jnp.empty((rows,)) if use_bias else None

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        y = self.weight @ (x[None] if self.in_features == "scalar" else x)
        if self.bias is not None:
            y = y + self.bias
        return y[0] if self.out_features == "scalar" else y


class MLP(Module):
    def __init__(self, in_size: Any, out_size: Any, *args: Any, **kwargs: Any) -> None:
        self.in_size, self.out_size = in_size, out_size
        self._layer = Linear(in_size, out_size)

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        return self._layer(x)


class Embedding(Module):
    def __init__(
        self,
        num_embeddings: Any = None,
        embedding_size: Any = None,
        weight: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.weight = jnp.empty((num_embeddings, embedding_size)) if weight is None else weight
        self.num_embeddings: int = self.weight.shape[0]
        self.embedding_size: int = self.weight.shape[1]

    def __call__(self, x: Annotated[Array, Dims("")], **kwargs: Any) -> Any:
        return self.weight[0]


class LayerNorm(Module):
    def __init__(self, shape: Any, *args: Any, **kwargs: Any) -> None:
        self.weight = jnp.empty(shape)
        self.shape = self.weight.shape

    def __call__(self, x: Annotated[Array, Dims("*{self.shape}")], **kwargs: Any) -> Any:
        return x * self.weight


RMSNorm = LayerNorm


class GroupNorm(Module):
    def __init__(self, groups: int, channels: Any = None, *args: Any, **kwargs: Any) -> None:
        self.channels = channels

    def __call__(self, x: Annotated[Array, Dims("{self.channels} ...")], **kwargs: Any) -> Any:
        return x


class _LikeTorch(Module):
    _class: Any
    _rank: int

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._layer = self._class(*args, **kwargs)

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        return _through(self._layer, x, self._rank)


class Conv1d(_LikeTorch):
    _class, _rank = torch.nn.Conv1d, 1


class Conv2d(_LikeTorch):
    _class, _rank = torch.nn.Conv2d, 2


class Conv3d(_LikeTorch):
    _class, _rank = torch.nn.Conv3d, 3


class ConvTranspose2d(_LikeTorch):
    _class, _rank = torch.nn.ConvTranspose2d, 2

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        output_padding: Any = 0,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        options = stride, padding, output_padding, groups, True, dilation
        super().__init__(in_channels, out_channels, kernel_size, *options)


class MaxPool2d(_LikeTorch):
    _class, _rank = torch.nn.MaxPool2d, 2

    def __init__(
        self, kernel_size: Any, stride: Any = 1, padding: Any = 0, use_ceil: bool = False
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode=use_ceil)


AvgPool2d = MaxPool2d


class AdaptiveAvgPool2d(_LikeTorch):
    _class, _rank = torch.nn.AdaptiveAvgPool2d, 2

    def __init__(self, target_shape: Any) -> None:
        super().__init__(target_shape)


AdaptiveMaxPool2d = AdaptiveAvgPool2d


class GRUCell(Module):
    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        self.input_size, self.hidden_size = input_size, hidden_size

    def __call__(self, input: _Vector, hidden: _State, **kwargs: Any) -> _State: ...  # type: ignore[empty-body]


class LSTMCell(GRUCell):
    def __call__(self, input: _Vector, hidden: Any, **kwargs: Any) -> Any:
        return super().__call__(input, hidden[0]), super().__call__(input, hidden[1])


class MultiheadAttention(Module):
    def __init__(
        self,
        num_heads: int,
        query_size: int,
        key_size: Any = None,
        value_size: Any = None,
        output_size: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.num_heads, self.query_size = num_heads, query_size
        self.key_size = query_size if key_size is None else key_size
        self.value_size = query_size if value_size is None else value_size
        self.output_size = query_size if output_size is None else output_size

    def __call__(  # type: ignore[empty-body]
        self,
        query: Annotated[Array, Dims("targets {self.query_size}")],
        key_: Annotated[Array, Dims("sources {self.key_size}")],
        value: Annotated[Array, Dims("sources {self.value_size}")],
        mask: Annotated[Array, Dims("... targets sources")] | None = None,
        **kwargs: Any,
    ) -> Annotated[Array, Dims("targets {self.output_size}")]: ...
