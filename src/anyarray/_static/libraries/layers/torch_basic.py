"""`torch.nn`: modules, their containers, the layers that work on the last axis, and losses."""

from typing import Any, Self

import torch
from torch.nn import functional as F

from anyarray._static.libraries.layers.primitives import expect, gathered, layers_of, unknown


class Module:
    training: Any = torch.empty((), dtype=torch.bool)  # Either value occurs, as with data.

    def __init__(self) -> None: ...

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any: ...

    def register_buffer(self, name: str, tensor: Any, persistent: bool = True) -> None:
        setattr(self, name, tensor)

    def register_parameter(self, name: str, param: Any) -> None:
        setattr(self, name, param)

    def add_module(self, name: str, module: Any) -> None:
        setattr(self, name, module)

    def register_module(self, name: str, module: Any) -> None:
        self.add_module(name, module)

    def register_forward_hook(self, *args: Any, **kwargs: Any) -> None:
        self.add_module("forward", unknown())  # A hook may replace the input or the result.

    register_forward_pre_hook = register_forward_hook

    def to(self, *args: Any, **kwargs: Any) -> Self:
        return self

    cpu = cuda = eval = train = apply = requires_grad_ = to
    float = double = half = bfloat16 = to


class DataParallel(Module):
    def __init__(
        self, module: Any, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        self.module, self.dim = module, dim

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return gathered(self.module(*inputs, **kwargs)) if self.dim == 0 else unknown()


class _List(Module):
    _layers: list[Any]
    _names: tuple[str, ...] = ()  # of the layers that are attributes too

    def __iter__(self) -> Any:
        return iter(layers_of(self))

    def __len__(self) -> int:
        return len(layers_of(self))

    def __getitem__(self, index: Any) -> Any:
        return layers_of(self)[index]

    def __setitem__(self, index: Any, module: Any) -> None:
        self._layers[index] = module

    def __delitem__(self, index: Any) -> None:
        self._layers = unknown()

    def __iadd__(self, modules: Any) -> Self:
        return self.extend(modules)

    def append(self, module: Any) -> Self:
        self._layers.append(module)
        return self

    def extend(self, modules: Any) -> Self:
        self._layers.extend(modules)
        return self

    def insert(self, index: int, module: Any) -> Any:
        self._layers.insert(index, module)
        return unknown()

    def pop(self, key: Any) -> Any:
        return self._layers.pop(key)

    def add_module(self, name: str, module: Any) -> None:
        setattr(self, name, module)
        self._layers.append(module)
        self._names = (*self._names, name)


class ModuleList(_List):
    def __init__(self, modules: Any = None) -> None:
        self._layers = [] if modules is None else list(modules)


class ParameterList(_List):
    def __init__(self, values: Any = None) -> None:
        self._layers = [] if values is None else list(values)


class Sequential(_List):
    def __init__(self, *args: Any) -> None:
        if len(args) == 1 and isinstance(args[0], dict):
            self._layers = []
            for name, module in args[0].items():
                self.add_module(name, module)
        else:
            self._layers = list(args)

    def __getitem__(self, index: Any) -> Any:
        chosen = layers_of(self)[index]
        if isinstance(chosen, list):
            return Sequential(*chosen)
        return chosen if isinstance(index, int) else unknown()

    def forward(self, input: Any) -> Any:
        for layer in layers_of(self):
            input = layer(input)
        return input


class _Dict(Module):
    def __init__(self, modules: Any = None, parameters: Any = None) -> None:
        self._layers: dict[str, Any] = {}
        for given in modules, parameters:
            if given is not None:
                self.update(given)

    def __getitem__(self, key: str) -> Any:
        # An attribute may have replaced the item.
        item = self._layers[key]
        return getattr(self, key) if isinstance(key, str) else item

    def __setitem__(self, key: str, module: Any) -> None:
        setattr(self, key, module)
        self._layers[key] = module

    def add_module(self, name: str, module: Any) -> None:
        self[name] = module

    def update(self, modules: Any) -> None:
        for key, module in dict(modules).items():
            self[key] = module

    def pop(self, key: str) -> Any:
        return self._layers.pop(key)

    def items(self) -> Any:
        return self._layers.items()

    def values(self) -> Any:
        return self._layers.values()


# fmt: off
class ModuleDict(_Dict): ...
class ParameterDict(_Dict): ...
# fmt: on


class Identity(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def forward(self, input: Any) -> Any:
        return input


class _Elementwise(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def forward(self, input: Any) -> Any:
        return F.relu(input)


# fmt: off
class ReLU(_Elementwise): ...
class LeakyReLU(_Elementwise): ...
class PReLU(_Elementwise): ...
class ELU(_Elementwise): ...
class SELU(_Elementwise): ...
class CELU(_Elementwise): ...
class GELU(_Elementwise): ...
class SiLU(_Elementwise): ...
class Mish(_Elementwise): ...
class Sigmoid(_Elementwise): ...
class LogSigmoid(_Elementwise): ...
class Tanh(_Elementwise): ...
class Softplus(_Elementwise): ...
class Softsign(_Elementwise): ...
class Hardswish(_Elementwise): ...
class Hardsigmoid(_Elementwise): ...
class Hardtanh(_Elementwise): ...
class Dropout(_Elementwise): ...
class Dropout1d(_Elementwise): ...
class Dropout2d(_Elementwise): ...
class Dropout3d(_Elementwise): ...
class AlphaDropout(_Elementwise): ...
class LocalResponseNorm(_Elementwise): ...
class ReLU6(Hardtanh): ...
# fmt: on


class _AlongAxis(Module):
    def __init__(self, dim: int | None = None) -> None:
        self.dim = dim

    def forward(self, input: Any) -> Any:
        return F.softmax(input, self.dim)


# fmt: off
class Softmax(_AlongAxis): ...
class LogSoftmax(_AlongAxis): ...
# fmt: on


class GLU(Module):
    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, input: Any) -> Any:
        return F.glu(input, self.dim)


class Linear(Module):
    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, *args: Any, **kwargs: Any
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        self.weight = torch.empty((out_features, in_features))
        self.bias = torch.empty((out_features,)) if bias else None

    def forward(self, input: Any) -> Any:
        return F.linear(input, self.weight)


class LazyLinear(Linear):
    def __init__(self, out_features: int, *args: Any, **kwargs: Any) -> None:
        self.out_features, self.weight = out_features, torch.empty((out_features, unknown()))


class Bilinear(Module):
    def __init__(
        self, in1_features: int, in2_features: int, out_features: int, *args: Any, **kwargs: Any
    ) -> None:
        self.out_features = out_features
        self.weight = torch.empty((out_features, in1_features, in2_features))

    def forward(self, input1: Any, input2: Any) -> Any:
        return F.bilinear(input1, input2, self.weight)


class CosineSimilarity(Module):
    def __init__(self, dim: int = 1, eps: float = 0) -> None:
        self.dim = dim

    def forward(self, x1: Any, x2: Any) -> Any:
        return F.cosine_similarity(x1, x2, self.dim)


class _Table(Module):
    def __init__(self, num_embeddings: int, embedding_dim: int, *args: Any, **kwargs: Any) -> None:
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.weight = torch.empty((num_embeddings, embedding_dim))

    @classmethod
    def from_pretrained(cls, embeddings: Any, *args: Any, **kwargs: Any) -> Any:
        table = cls(*expect(embeddings, "the embeddings", (None, None)))
        table.weight = embeddings
        return table


class Embedding(_Table):
    def forward(self, input: Any) -> Any:
        return F.embedding(input, self.weight)


class EmbeddingBag(_Table):
    def forward(self, input: Any, offsets: Any = None, per_sample_weights: Any = None) -> Any:
        # The last offset may only mark the end.
        bags = expect(input, "bags", (None, None))[0] if offsets is None else unknown()
        return torch.empty((bags, self.weight.shape[1]))


class _LastAxesNorm(Module):
    def __init__(
        self,
        normalized_shape: Any,
        eps: Any = 0,
        elementwise_affine: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        scale = torch.empty(normalized_shape)
        self.normalized_shape, self.weight = scale.shape, scale if elementwise_affine else None


class LayerNorm(_LastAxesNorm):
    def __init__(
        self,
        normalized_shape: Any,
        eps: float = 0,
        elementwise_affine: bool = True,
        bias: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(normalized_shape, eps, elementwise_affine)
        self.bias = self.weight if bias else None

    def forward(self, input: Any) -> Any:
        return F.layer_norm(input, self.normalized_shape)


class RMSNorm(_LastAxesNorm):
    def forward(self, x: Any) -> Any:
        return F.rms_norm(x, self.normalized_shape)


class Flatten(Module):
    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Any) -> Any:
        return torch.flatten(input, self.start_dim, self.end_dim)


class Unflatten(Module):
    def __init__(self, dim: int, unflattened_size: Any) -> None:
        self.dim, self.unflattened_size = dim, unflattened_size

    def forward(self, input: Any) -> Any:
        return torch.unflatten(input, self.dim, self.unflattened_size)


class _Loss(Module):
    _function: Any
    _weights = 0  # positional parameters that have nothing to do with the reduction

    def __init__(self, *args: Any, reduction: str = "mean", **kwargs: Any) -> None:
        is_plain = len(args) <= self._weights and "reduce" not in kwargs
        self.reduction = reduction if is_plain and "size_average" not in kwargs else unknown()

    def forward(self, input: Any, target: Any) -> Any:
        return self._function(input, target, reduction=self.reduction)


class CrossEntropyLoss(_Loss):
    _function, _weights = F.cross_entropy, 1


class NLLLoss(_Loss):
    _function, _weights = F.nll_loss, 1


class BCELoss(_Loss):
    _function, _weights = F.binary_cross_entropy, 1


class BCEWithLogitsLoss(_Loss):
    _function, _weights = F.binary_cross_entropy_with_logits, 1


class MSELoss(_Loss):
    _function = F.mse_loss


class L1Loss(_Loss):
    _function = F.l1_loss


class SmoothL1Loss(_Loss):
    _function = F.smooth_l1_loss


class HuberLoss(_Loss):
    _function = F.huber_loss


class KLDivLoss(_Loss):
    _function = F.kl_div
