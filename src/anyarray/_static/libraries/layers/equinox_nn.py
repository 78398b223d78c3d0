"""`equinox.Module` and `equinox.nn`, whose layers take one example, without a batch."""

from dataclasses import dataclass
from typing import Any

from anyarray._static.libraries.layers.primitives import (
    divide,
    each,
    ends,
    expect,
    floats,
    slide,
    unknown,
)


@dataclass
class Module: ...


class StatefulLayer(Module): ...


def _with_state(x: Any, args: Any, kwargs: Any) -> Any:
    """A layer that is given a state returns one too."""
    return (x, unknown()) if args or "state" in kwargs else x


class _Unchanged(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        return x


# fmt: off
class Identity(_Unchanged): ...
class Dropout(_Unchanged): ...
# fmt: on


class PReLU(Module):
    def __init__(self, init_alpha: Any = 0.25) -> None:
        self.negative_slope = floats(()) * init_alpha

    def __call__(self, x: Any) -> Any:
        return floats((x * self.negative_slope).shape, x)


class Lambda(Module):
    def __init__(self, fn: Any) -> None:
        self.fn = fn

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        return self.fn(x)


class Sequential(StatefulLayer):
    def __init__(self, layers: Any) -> None:
        self.layers = tuple(layers)

    def __getitem__(self, i: Any) -> Any:
        chosen = list(self.layers)[i]
        if isinstance(chosen, list):
            return Sequential(chosen)
        return chosen if isinstance(i, int) else unknown()

    def __call__(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        for layer in self.layers:
            if isinstance(layer, StatefulLayer):
                x, _ = layer(x, state=unknown(), key=unknown())  # type: ignore[operator]
            else:
                x = layer(x, key=unknown())
        return _with_state(x, args, kwargs)


class Linear(Module):
    def __init__(
        self, in_features: Any, out_features: Any, use_bias: bool = True, *args: Any, **kwargs: Any
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        rows = 1 if out_features == "scalar" else out_features
        self.weight = floats((rows, 1 if in_features == "scalar" else in_features))
        self.bias = floats((rows,)) if use_bias else None

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        if self.in_features == "scalar":
            x = floats((1, *expect(x, "the input", ())), x)
        y = self.weight @ x
        if self.bias is not None:
            y = y + self.bias
        return y[0] if self.out_features == "scalar" else y


class MLP(Module):
    def __init__(
        self, in_size: Any, out_size: Any, width_size: int, depth: int, *args: Any, **kwargs: Any
    ) -> None:
        self.in_size, self.out_size = in_size, out_size
        self.width_size, self.depth = width_size, depth
        self._layer = Linear(in_size, out_size, use_bias=False)

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        if self.in_size != "scalar":
            expect(x, "one example", (self.in_size,))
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
        self.weight = floats((num_embeddings, embedding_size)) if weight is None else weight
        self.num_embeddings, self.embedding_size = expect(self.weight, "the weight", (None, None))

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        expect(x, "one index", ())
        return self.weight[0]


class RotaryPositionalEmbedding(Module):
    def __init__(self, embedding_size: int, *args: Any, **kwargs: Any) -> None:
        self.embedding_size = embedding_size

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        return floats(expect(x, "the input", (None, self.embedding_size)), x)


class _Norm(Module):
    def __init__(self, shape: Any, *args: Any, **kwargs: Any) -> None:
        self.shape = each(shape, 1)

    def __call__(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return _with_state(x.reshape(expect(x, "the input", self.shape)), args, kwargs)


# fmt: off
class LayerNorm(_Norm): ...
class RMSNorm(_Norm): ...
# fmt: on


class GroupNorm(Module):
    def __init__(
        self,
        groups: int,
        channels: Any = None,
        eps: float = 0,
        channelwise_affine: bool = True,
        dtype: Any = None,
    ) -> None:
        self.groups, self.channels = groups, channels
        self.channelwise_affine = channelwise_affine

    def __call__(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        divide(x.shape[0], self.groups, "channels into groups")
        if self.channelwise_affine and self.channels != 1:
            expect(x, "the input", (self.channels, ...))
        return _with_state(x, args, kwargs)


class BatchNorm(StatefulLayer):
    def __init__(self, input_size: int, *args: Any, **kwargs: Any) -> None:
        self.input_size = input_size

    def __call__(self, x: Any, state: Any, **kwargs: Any) -> Any:
        return floats(expect(x, "the input", (self.input_size, ...)), x), unknown()


class _Convolution(Module):
    _rank: int

    def _keep(
        self, rank: int, inputs: int, outputs: int, window: Any, groups: int, use_bias: bool
    ) -> None:
        self.num_spatial_dims, self.in_channels, self.out_channels = rank, inputs, outputs
        self.kernel_size, self.stride, self.dilation = (each(x, rank) for x in window)
        grouped = divide(inputs, groups, "channels into groups")
        self.weight = floats((outputs, grouped, *self.kernel_size))
        self.bias = floats((outputs, *(1,) * rank)) if use_bias else None

    def _space(self, x: Any) -> Any:
        return expect(x, "one example", (self.in_channels, *(None,) * self.num_spatial_dims))[1:]


class Conv(_Convolution):
    def __init__(
        self,
        num_spatial_dims: int,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        use_bias: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        window, self._padding = (kernel_size, stride, dilation), padding
        self._keep(num_spatial_dims, in_channels, out_channels, window, groups, use_bias)

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        space = slide(self._space(x), self.kernel_size, self.stride, self._padding, self.dilation)
        return floats((self.out_channels, *space), x)


class _ConvOfRank(Conv):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(self._rank, *args, **kwargs)


class Conv1d(_ConvOfRank):
    _rank = 1


class Conv2d(_ConvOfRank):
    _rank = 2


class Conv3d(_ConvOfRank):
    _rank = 3


class ConvTranspose(_Convolution):
    def __init__(
        self,
        num_spatial_dims: int,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        use_bias: bool = True,
        padding_mode: str = "ZEROS",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        window = kernel_size, stride, dilation
        self._keep(num_spatial_dims, in_channels, out_channels, window, groups, use_bias)
        self._padding = padding if padding_mode == "ZEROS" else unknown()
        self.output_padding = each(output_padding, num_spatial_dims)

    def _spread(self, size: int, axis: int) -> Any:
        stride, extra = self.stride[axis], self.output_padding[axis]
        if isinstance(self._padding, str) and self._padding in ("SAME", "SAME_LOWER"):
            return size * stride - extra
        reach = self.dilation[axis] * (self.kernel_size[axis] - 1) + 1
        padding = ends(self._padding, self.num_spatial_dims)[axis]
        return (size - 1) * stride + reach - padding + extra

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        space = [self._spread(size, axis) for axis, size in enumerate(self._space(x))]
        return floats((self.out_channels, *space), x)


class _ConvTransposeOfRank(ConvTranspose):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        output_padding: Any = 0,
        padding: Any = 0,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        window = kernel_size, stride, padding, output_padding
        super().__init__(self._rank, in_channels, out_channels, *window, *args, **kwargs)


class ConvTranspose1d(_ConvTransposeOfRank):
    _rank = 1


class ConvTranspose2d(_ConvTransposeOfRank):
    _rank = 2


class ConvTranspose3d(_ConvTransposeOfRank):
    _rank = 3


class _Pool(Module):
    _rank: int

    def __init__(
        self, kernel_size: Any, stride: Any = 1, padding: Any = 0, use_ceil: bool = False
    ) -> None:
        self.kernel_size, self.stride = each(kernel_size, self._rank), each(stride, self._rank)
        self._padding, self.use_ceil = padding, use_ceil

    def _pooled(self, space: Any) -> Any:
        return slide(space, self.kernel_size, self.stride, self._padding, 1, self.use_ceil)

    def __call__(self, x: Any, **kwargs: Any) -> Any:
        shape = expect(x, "one example", (None,) * (self._rank + 1))
        return floats((shape[0], *self._pooled(shape[1:])), x).astype(unknown())


class _AdaptivePool(_Pool):
    def __init__(self, target_shape: Any) -> None:
        self.target_shape = each(target_shape, self._rank)

    def _pooled(self, space: Any) -> Any:
        return self.target_shape


class MaxPool1d(_Pool):
    _rank = 1


class MaxPool2d(_Pool):
    _rank = 2


class MaxPool3d(_Pool):
    _rank = 3


class AvgPool1d(_Pool):
    _rank = 1


class AvgPool2d(_Pool):
    _rank = 2


class AvgPool3d(_Pool):
    _rank = 3


class AdaptiveMaxPool1d(_AdaptivePool):
    _rank = 1


class AdaptiveMaxPool2d(_AdaptivePool):
    _rank = 2


class AdaptiveMaxPool3d(_AdaptivePool):
    _rank = 3


class AdaptiveAvgPool1d(_AdaptivePool):
    _rank = 1


class AdaptiveAvgPool2d(_AdaptivePool):
    _rank = 2


class AdaptiveAvgPool3d(_AdaptivePool):
    _rank = 3


class _Cell(Module):
    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        self.input_size, self.hidden_size = input_size, hidden_size

    def _step(self, input: Any, hidden: Any) -> Any:
        expect(input, "the input", (self.input_size,))
        return floats(expect(hidden, "the hidden state", (self.hidden_size,)), input)


class GRUCell(_Cell):
    def __call__(self, input: Any, hidden: Any, **kwargs: Any) -> Any:
        return self._step(input, hidden)


class LSTMCell(_Cell):
    def __call__(self, input: Any, hidden: Any, **kwargs: Any) -> Any:
        state = self._step(input, hidden[0]) * hidden[1]
        return state, state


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

    def __call__(self, query: Any, key_: Any, value: Any, mask: Any = None, **kwargs: Any) -> Any:
        targets, _ = expect(query, "the query", (None, self.query_size))
        sources, _ = expect(key_, "the key", (None, self.key_size))
        expect(value, "the value", (sources, self.value_size))
        expect(mask, "the mask", (targets, sources), (self.num_heads, targets, sources))
        return floats((targets, self.output_size), query)
