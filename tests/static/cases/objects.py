"""What `__init__` stores, configs, and layers."""

from dataclasses import dataclass, field
from typing import Annotated, NamedTuple, TypedDict, reveal_type

import numpy as np
import torch
from anyarray import Dims, Floating
from jaxtyping import Float, Int
from torch import Tensor, nn

from parts import Block, Config, double


class Model(nn.Module):
    def __init__(self, cfg: Config) -> None:
        super().__init__()
        self.embed = nn.Embedding(cfg.vocabulary, cfg.width)
        self.blocks = nn.ModuleList([Block(cfg) for _ in range(cfg.depth)])
        self.fused = nn.Linear(cfg.width, 3 * cfg.width)
        self.head = nn.Linear(cfg.width, cfg.vocabulary)
        self.register_buffer("gain", torch.ones(cfg.hidden))

    def forward(self, tokens: Int[Tensor, "b t"]) -> Float[Tensor, "b t v"]:
        x = self.embed(tokens)
        for block in self.blocks:
            x = block(x)
        reveal_type(self.fused(x))  # note: Revealed array is "Floating[b, t, 3*cfg.width]"
        self.head(self.fused(x))  # array-shape: Linear: cannot apply a layer of cfg.width inputs to [b, t, 3*cfg.width]
        x * self.gain  # array-shape: cfg.width is not 4*cfg.width
        self.embed(x)  # array-dtype: it must hold integers
        return self.head(x)

    def swapped(self, x: Float[Tensor, "b t w"]) -> None:
        self.head(x)
        self.head(x.mT)  # array-shape: t need not be cfg.width (= w)


class Unannotated(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.up = nn.Linear(config.n_embd, 4 * config.n_embd)
        self.down = nn.Linear(config.n_embd, config.n_embd)

    def forward(self, x):
        return self.down(self.up(x))  # array-shape: 4*config.n_embd is not config.n_embd


def pyramid(x: Float[Tensor, "b 3 h w"]) -> None:
    half = nn.Conv2d(3, 8, 3, stride=2, padding=1)(x)
    reveal_type(half)  # note: Revealed array is "Floating[b, 8, (h+1)//2, (w+1)//2]"
    half + nn.MaxPool2d(2)(nn.Conv2d(3, 8, 1)(x))
    torch.cat([nn.Upsample(scale_factor=2)(half), x], dim=1)
    torch.cat([half, x], dim=1)  # array-shape: (h+1)//2 is not h
    half + half.mT  # array-shape: (w+1)//2 need not be (h+1)//2
    nn.Conv2d(3, 3, 3)(x) + x  # array-shape: w-2 is not w


class Scaled(nn.Linear):
    def forward(self, input):
        return super().forward(input) * 2


def subclass_of_a_layer() -> None:
    layer = Scaled(3, 4)
    reveal_type(layer(torch.ones(5, 3)) @ layer.weight)  # note: Revealed array is "Floating[5, 3]"


def across_modules(x: Float[Tensor, "b n"]) -> None:
    double(x) + x  # array-shape: 2*n is not n
    double(x[0])  # array-shape: axis 1 is out of range for [n]


@dataclass
class Grid:
    rows: int
    columns: int = 4
    margins: list[int] = field(default_factory=lambda: [1, 2])

    def __post_init__(self):
        self.cells = np.zeros((self.rows, self.columns + sum(self.margins)))

    @classmethod
    def square(cls, side):
        return cls(side, columns=side)


def dataclasses() -> None:
    reveal_type(Grid(3).cells)  # note: Revealed array is "Float64[3, 7]"
    reveal_type(Grid.square(2).cells)  # note: Revealed array is "Float64[2, 5]"


class Affine(NamedTuple):
    weight: Float[np.ndarray, "i o"]
    bias: Float[np.ndarray, "o"]


class Batch(TypedDict):
    inputs: Float[np.ndarray, "b i"]


def records(layer: Affine, batch: Batch, extra: dict[str, Float[np.ndarray, "b"]]) -> None:
    batch["inputs"] @ layer.weight + layer.bias
    batch["inputs"] + layer.bias  # array-shape: i need not be o
    layer.bias + extra["any"]  # array-shape: o need not be b
    Affine(layer.weight.T, layer.bias)  # array-shape: `bias` axis 0 (o) is o, but `weight` axis 1 set o = i


class Window:
    def __init__(self, size: int) -> None:
        self.size = size

    def pad(self, x: Annotated[np.ndarray, Floating, Dims("*b n")]) -> Annotated[np.ndarray, Dims("*b n+{self.size}")]:
        ends = np.zeros((*x.shape[:-1], self.size + 1))
        return np.concatenate([x, ends], axis=-1)  # array-shape: is n+size+1, but must be n+{self.size} = n+size


class Cache:
    """What another method changes may have any value."""

    def __init__(self) -> None:
        self.keys = np.zeros((1, 4))
        self.seen = []

    def add(self, key) -> None:
        self.keys = np.concatenate([self.keys, key])
        self.seen.append(key)

    def read(self) -> None:
        self.keys[5] + np.stack(self.seen)[3]


class Owner:
    def __init__(self) -> None:
        self.cache = Cache()

    def read(self) -> None:
        self.cache.keys[5]


def followed_state() -> None:
    cache = Cache()
    cache.add(np.ones((2, 4)))
    reveal_type(cache.keys)  # note: Revealed array is "Float64[3, 4]"


class Swapped(nn.Module):
    def __init__(self, d: int, h: int, tied: bool) -> None:
        super().__init__()
        self.up, self.down, self.tied = nn.Linear(d, h), nn.Linear(d, h), tied

    def forward(self, x: Float[Tensor, "b t w"]) -> None:
        assert x.size(1) <= self.up.in_features
        if self.tied:
            self.down(self.up(x))
        self.down(self.up(x))  # array-shape: h need not be d (= w)
        x @ x  # array-shape: w need not be t


class Base:
    outputs = 1

    def features(self, x):
        return x

    def run(self, x: Float[np.ndarray, "b n"]) -> None:
        _mean, _spread = np.ones((self.outputs, len(x)))
        self.features(x)[0, 0, 0]


class Derived(Base):
    outputs = 2

    def features(self, x):
        return x[None]


@dataclass(kw_only=True)
class Options:
    rows: int = 2


@dataclass
class Sized(Options):
    columns: int = 3


def overridden(changes: dict[str, int]) -> None:
    reveal_type(np.ones(Sized(7).columns))  # note: Revealed array is "Float64[7]"
    options = Options()
    for name, value in changes.items():
        setattr(options, name, value)
    np.ones(options.rows) + np.ones(5)
    layer = nn.Linear(3, 4)
    layer.weight.data = torch.ones(9, 3)
    reveal_type(layer(torch.ones(3)))  # note: Revealed array is "Floating[9]"
    layer.register_forward_hook(lambda _, __, y: y[:2])
    layer(torch.ones(3)) + torch.ones(2)
