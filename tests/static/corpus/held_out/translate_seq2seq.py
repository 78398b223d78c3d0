"""A small encoder-decoder transformer that learns to reverse sentences."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

PAD, BOS, EOS = 0, 1, 2


@dataclass
class Config:
    src_vocab: int = 19
    tgt_vocab: int = 23
    width: int = 12
    heads: int = 2
    hidden: int = 20
    depth: int = 2
    max_len: int = 16


def sinusoids(length, width):
    rates = torch.exp(-math.log(10000.0) * torch.arange(0, width, 2) / width)
    angles = torch.arange(length).unsqueeze(1) * rates
    table = torch.zeros(length, width)
    table[:, 0::2] = angles.sin()
    table[:, 1::2] = angles.cos()
    return table


class Attention(nn.Module):
    def __init__(self, width: int, heads: int):
        super().__init__()
        self.heads, self.head_dim = heads, width // heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)

    def split(self, x):
        return x.view(x.size(0), -1, self.heads, self.head_dim).transpose(1, 2)

    def forward(
        self,
        x: Float[Tensor, "b q d"],
        context: Float[Tensor, "b k d"],
        keep: Bool[Tensor, "#b #q k"],
    ) -> Float[Tensor, "b q d"]:
        q = self.split(self.query(x))
        k, v = map(self.split, self.key_value(context).chunk(2, dim=-1))
        scores = q @ k.transpose(-2, -1) / math.sqrt(self.head_dim)
        weights = scores.masked_fill(~keep.unsqueeze(1), -1e9).softmax(dim=-1)
        return self.out((weights @ v).transpose(1, 2).flatten(2))


class Layer(nn.Module):
    def __init__(self, cfg: Config, cross: bool = False):
        super().__init__()
        self.attend = Attention(cfg.width, cfg.heads)
        self.cross = Attention(cfg.width, cfg.heads) if cross else None
        self.mlp = nn.Sequential(
            nn.Linear(cfg.width, cfg.hidden), nn.ReLU(), nn.Linear(cfg.hidden, cfg.width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(cfg.width) for _ in range(3))

    def forward(self, x, keep, memory=None, memory_keep=None):
        x = self.norms[0](x + self.attend(x, x, keep))
        if self.cross is not None:
            x = self.norms[1](x + self.cross(x, memory, memory_keep))
        return self.norms[2](x + self.mlp(x))


class Translator(nn.Module):
    def __init__(self, cfg: Config):
        super().__init__()
        self.src_embed = nn.Embedding(cfg.src_vocab, cfg.width, padding_idx=PAD)
        self.tgt_embed = nn.Embedding(cfg.tgt_vocab, cfg.width, padding_idx=PAD)
        self.register_buffer("positions", sinusoids(cfg.max_len, cfg.width))
        self.encoder = nn.ModuleList([Layer(cfg) for _ in range(cfg.depth)])
        self.decoder = nn.ModuleList([Layer(cfg, cross=True) for _ in range(cfg.depth)])
        self.generator = nn.Linear(cfg.width, cfg.tgt_vocab)

    def encode(
        self, src: Int[Tensor, "b s"]
    ) -> tuple[Float[Tensor, "b s d"], Bool[Tensor, "b 1 s"]]:
        keep = (src != PAD)[:, None, :]
        x = self.src_embed(src) + self.positions[: src.shape[1]]
        for layer in self.encoder:
            x = layer(x, keep)
        return x, keep

    def decode(self, tgt: Int[Tensor, "b t"], memory, memory_keep) -> Float[Tensor, "b t vocab"]:
        steps = tgt.size(1)
        causal = torch.ones(steps, steps, dtype=torch.bool).tril()
        keep = causal & (tgt != PAD).unsqueeze(1)
        y = self.tgt_embed(tgt) + self.positions[:steps]
        for layer in self.decoder:
            y = layer(y, keep, memory, memory_keep)
        return self.generator(y)


@torch.no_grad()
def greedy(model: Translator, src, limit=4):
    memory, keep = model.encode(src)
    tokens = torch.full((len(src), 1), BOS)
    done = torch.zeros(len(src), dtype=torch.bool)
    for _ in range(limit):
        best = model.decode(tokens, memory, keep)[:, -1].argmax(dim=-1)
        best = best.masked_fill(done, PAD)
        tokens = torch.cat([tokens, best[:, None]], dim=1)
        done |= best == EOS
        if done.all():
            break
    return tokens[:, 1:]


def main():
    torch.manual_seed(0)
    cfg = Config()
    model = Translator(cfg)
    src = torch.randint(3, cfg.src_vocab, (3, 7))
    tgt = F.pad(F.pad(src.flip(1), (1, 0), value=BOS), (0, 1), value=EOS)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    for _ in range(2):
        logits = model.decode(tgt[:, :-1], *model.encode(src))
        loss = F.cross_entropy(logits.reshape(-1, cfg.tgt_vocab), tgt[:, 1:].reshape(-1))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(loss.item(), greedy(model.eval(), src).tolist())


if __name__ == "__main__":
    main()
