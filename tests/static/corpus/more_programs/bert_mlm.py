"""A small BERT encoder, pre-trained on masked tokens and sentence order."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn


@dataclass
class BertConfig:
    vocab_size: int = 37
    hidden_size: int = 24
    num_heads: int = 4
    num_layers: int = 2
    intermediate_size: int = 40
    max_positions: int = 16
    dropout: float = 0.1
    pad_id: int = 0
    mask_id: int = 1

    @property
    def head_size(self) -> int:
        return self.hidden_size // self.num_heads


class Embeddings(nn.Module):
    def __init__(self, config: BertConfig):
        super().__init__()
        self.words = nn.Embedding(config.vocab_size, config.hidden_size, padding_idx=config.pad_id)
        self.positions = nn.Embedding(config.max_positions, config.hidden_size)
        self.segments = nn.Embedding(2, config.hidden_size)
        self.norm = nn.LayerNorm(config.hidden_size)
        self.register_buffer("position_ids", torch.arange(config.max_positions).unsqueeze(0))

    def forward(self, ids: Int[Tensor, "b t"], segment_ids=None) -> Float[Tensor, "b t d"]:
        if segment_ids is None:
            segment_ids = torch.zeros_like(ids)
        x = self.words(ids) + self.segments(segment_ids)
        x = x + self.positions(self.position_ids[:, : ids.size(1)])
        return self.norm(x)


class EncoderLayer(nn.Module):
    def __init__(self, config: BertConfig):
        super().__init__()
        self.config = config
        width = config.hidden_size
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        self.dense = nn.Linear(width, width)
        self.up = nn.Linear(width, config.intermediate_size)
        self.down = nn.Linear(config.intermediate_size, width)
        self.norms = nn.ModuleList([nn.LayerNorm(width) for _ in range(2)])
        self.dropout = nn.Dropout(config.dropout)

    def split_heads(self, x):
        new_shape = x.size()[:-1] + (self.config.num_heads, self.config.head_size)
        return x.view(new_shape).permute(0, 2, 1, 3)

    def forward(
        self, x: Float[Tensor, "b t d"], keep: Bool[Tensor, "b t"]
    ) -> Float[Tensor, "b t d"]:
        q, k, v = [self.split_heads(proj(x)) for proj in (self.query, self.key, self.value)]
        scores = q @ k.transpose(-1, -2) / math.sqrt(self.config.head_size)
        scores = scores.masked_fill(~keep[:, None, None, :], -1e4)
        context = self.dropout(scores.softmax(dim=-1)) @ v
        context = context.transpose(1, 2).flatten(2)
        x = self.norms[0](x + self.dense(context))
        return self.norms[1](x + self.down(F.gelu(self.up(x))))


class Bert(nn.Module):
    def __init__(self, config: BertConfig):
        super().__init__()
        self.config = config
        self.embeddings = Embeddings(config)
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.num_layers))
        self.pooler = nn.Linear(config.hidden_size, config.hidden_size)

    def encode(self, ids, segment_ids=None):
        keep = ids != self.config.pad_id
        hidden = self.embeddings(ids, segment_ids)
        for layer in self.layers:
            hidden = layer(hidden, keep)
        return hidden, torch.tanh(self.pooler(hidden[:, 0]))


class BertForPretraining(Bert):
    def __init__(self, config: BertConfig):
        super().__init__(config)
        self.transform = nn.Sequential(
            nn.Linear(config.hidden_size, config.hidden_size),
            nn.GELU(),
            nn.LayerNorm(config.hidden_size),
        )
        self.bias = nn.Parameter(torch.zeros(config.vocab_size))
        self.order_head = nn.Linear(config.hidden_size, 2)

    def forward(self, ids, positions: Int[Tensor, "b m"], segment_ids=None):
        hidden, pooled = self.encode(ids, segment_ids)
        index = positions.unsqueeze(-1).expand(-1, -1, hidden.size(-1))
        picked = self.transform(hidden.gather(1, index))
        logits = picked @ self.embeddings.words.weight.T + self.bias
        return {"tokens": logits, "order": self.order_head(pooled)}


def mask_tokens(ids: Int[Tensor, "b t"], count: int, mask_id: int):
    positions = torch.rand(ids.shape).argsort(dim=1)[:, :count]
    return ids.scatter(1, positions, mask_id), positions, ids.gather(1, positions)


def main():
    torch.manual_seed(0)
    config = BertConfig()
    model = BertForPretraining(config)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch, length = 5, 11
    ids = torch.randint(2, config.vocab_size, (batch, length))
    ids[0, -2:] = config.pad_id
    segments = (torch.arange(length) >= 7).long().expand(batch, length)
    order = torch.randint(0, 2, (batch,))
    for step in range(2):
        inputs, positions, labels = mask_tokens(ids, 3, config.mask_id)
        out = model(inputs, positions, segment_ids=segments if step else None)
        loss = F.cross_entropy(out["tokens"].view(-1, config.vocab_size), labels.reshape(-1))
        loss = loss + F.cross_entropy(out["order"], order)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        accuracy = (out["tokens"].argmax(-1) == labels).float().mean()
        print(f"step {step}: loss {loss.item():.3f}, accuracy {accuracy:.2f}")


if __name__ == "__main__":
    main()
