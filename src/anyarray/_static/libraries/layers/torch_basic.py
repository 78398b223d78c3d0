"""`torch.nn`: modules, their containers, and the layers that work on the last axis."""

from collections.abc import Iterator
from typing import Any, Self

import torch
from torch.nn import functional as F


class Module:
    training: Any = torch.empty((), dtype=torch.bool)  # Either value occurs, as with data.

    def __init__(self) -> None: ...

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any: ...

    def register_buffer(self, name: str, tensor: Any, *args: Any, **kwargs: Any) -> None:
        setattr(self, name, tensor)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        return self

    register_parameter = add_module = register_module = register_buffer
    cpu = cuda = eval = train = apply = requires_grad_ = zero_grad = to
    float = double = half = bfloat16 = to


class ModuleList(Module):
    def __init__(self, modules: Any = None) -> None:
        self._layers = [] if modules is None else list(modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._layers)

    def __len__(self) -> int:
        return len(self._layers)

    def __getitem__(self, index: Any) -> Any:
        return self._layers[index]

    def __setitem__(self, index: Any, module: Any) -> None:
        self._layers[index] = module

    def __iadd__(self, modules: Any) -> Self:
        return self.extend(modules)

    def append(self, module: Any) -> Self:
        self._layers.append(module)
        return self

    def extend(self, modules: Any) -> Self:
        self._layers.extend(modules)
        return self

    def insert(self, index: int, module: Any) -> None:
        self._layers.insert(index, module)

    def add_module(self, name: str, module: Any) -> None:
        setattr(self, name, module)
        self._layers.append(module)


class ParameterList(ModuleList): ...


class Sequential(ModuleList):
    def __init__(self, *args: Any) -> None:
        if len(args) == 1 and isinstance(args[0], dict):
            self._layers = []
            for name, module in args[0].items():
                self.add_module(name, module)
        else:
            self._layers = list(args)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Sequential(*self._layers[index])
        return self._layers[index]

    def forward(self, input: Any) -> Any:
        for layer in self._layers:
            input = layer(input)
        return input


class ModuleDict(Module):
    def __init__(self, modules: Any = None) -> None:
        self._layers: dict[str, Any] = {}
        if modules is not None:
            self.update(modules)

    def __getitem__(self, key: str) -> Any:
        return self._layers[key]

    def __setitem__(self, key: str, module: Any) -> None:
        setattr(self, key, module)
        self._layers[key] = module

    def update(self, modules: Any) -> None:
        for key, module in dict(modules).items():
            self[key] = module

    def items(self) -> Any:
        return self._layers.items()

    def values(self) -> Any:
        return self._layers.values()


class ParameterDict(ModuleDict): ...


class Identity(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def forward(self, input: Any) -> Any:
        return input


class _Elementwise(Identity):
    def forward(self, input: Any) -> Any:
        return F.relu(input)


ReLU = ReLU6 = LeakyReLU = PReLU = ELU = SELU = CELU = GELU = SiLU = Mish = _Elementwise
Sigmoid = LogSigmoid = Tanh = Softplus = Softsign = Hardswish = Hardsigmoid = _Elementwise
Hardtanh = Dropout = Dropout1d = Dropout2d = Dropout3d = AlphaDropout = _Elementwise


class Softmax(Module):
    def __init__(self, dim: int | None = None) -> None:
        self.dim = dim

    def forward(self, input: Any) -> Any:
        return F.softmax(input, self.dim)


LogSoftmax = Softmax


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


class Embedding(Module):
    def __init__(self, num_embeddings: int, embedding_dim: int, *args: Any, **kwargs: Any) -> None:
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.weight = torch.empty((num_embeddings, embedding_dim))

    def forward(self, input: Any) -> Any:
        return F.embedding(input, self.weight)


class LayerNorm(Module):
    def __init__(self, normalized_shape: Any, *args: Any, **kwargs: Any) -> None:
        self.weight = self.bias = torch.empty(normalized_shape)
        self.normalized_shape = self.weight.shape

    def forward(self, input: Any) -> Any:
        return F.layer_norm(input, self.normalized_shape)


RMSNorm = LayerNorm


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

    def __init__(self, *args: Any, reduction: str = "mean", **kwargs: Any) -> None:
        self.reduction = reduction

    def forward(self, input: Any, target: Any) -> Any:
        return self._function(input, target, reduction=self.reduction)


class CrossEntropyLoss(_Loss):
    _function = F.cross_entropy


class NLLLoss(_Loss):
    _function = F.nll_loss


class BCELoss(_Loss):
    _function = F.binary_cross_entropy


class MSELoss(_Loss):
    _function = F.mse_loss


BCEWithLogitsLoss = BCELoss
L1Loss = SmoothL1Loss = HuberLoss = KLDivLoss = MSELoss
