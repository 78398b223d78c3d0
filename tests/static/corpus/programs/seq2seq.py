"""Translation with a bidirectional LSTM encoder, additive attention and a GRU decoder."""

from typing import NewType

import torch
from torch import Tensor, nn

from anyarray import Bool, Floating, Integer, Typed

Batch = NewType("Batch", int)
Source = NewType("Source", int)
Target = NewType("Target", int)
Memory = NewType("Memory", int)
Hidden = NewType("Hidden", int)
Vocab = NewType("Vocab", int)

PAD = 0


class Encoder(nn.Module):
    def __init__(self, vocab_size: int, emb_dim: int, enc_dim: int, dec_dim: int):
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, emb_dim, padding_idx=PAD)
        self.lstm = nn.LSTM(emb_dim, enc_dim, num_layers=2, batch_first=True, bidirectional=True)
        self.bridge = nn.Linear(2 * enc_dim, dec_dim)

    def forward(
        self, src: Typed[Tensor, Integer, Batch, Source]
    ) -> tuple[
        Typed[Tensor, Floating, Batch, Source, Memory], Typed[Tensor, Floating, Batch, Hidden]
    ]:
        outputs, (h, _) = self.lstm(self.embedding(src))
        last = torch.cat([h[-2], h[-1]], dim=1)
        return outputs, torch.tanh(self.bridge(last))


class AdditiveAttention(nn.Module):
    def __init__(self, memory_dim: int, query_dim: int, attn_dim: int):
        super().__init__()
        self.key = nn.Linear(memory_dim, attn_dim, bias=False)
        self.query = nn.Linear(query_dim, attn_dim)
        self.energy = nn.Linear(attn_dim, 1, bias=False)

    def forward(
        self,
        state: Typed[Tensor, Floating, Batch, Hidden],
        memory: Typed[Tensor, Floating, Batch, Source, Memory],
        mask: Typed[Tensor, Bool, Batch, Source],
    ) -> Typed[Tensor, Floating, Batch, Memory]:
        features = torch.tanh(self.key(memory) + self.query(state).unsqueeze(1))
        scores = self.energy(features).squeeze(2)
        weights = scores.masked_fill(~mask, -1e9).softmax(dim=1)
        return torch.bmm(weights.unsqueeze(1), memory).squeeze(1)


class Decoder(nn.Module):
    def __init__(self, vocab_size: int, emb_dim: int, memory_dim: int, dec_dim: int):
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, emb_dim, padding_idx=PAD)
        self.attention = AdditiveAttention(memory_dim, dec_dim, attn_dim=8)
        self.gru = nn.GRU(emb_dim + memory_dim, dec_dim)
        self.out = nn.Linear(dec_dim + memory_dim, vocab_size)

    def forward(self, token, state, memory, mask):
        context = self.attention(state, memory, mask)
        step = torch.cat([self.embedding(token), context], dim=1)
        output, hidden = self.gru(step.unsqueeze(0), state.unsqueeze(0))
        logits = self.out(torch.cat([output.squeeze(0), context], dim=1))
        return logits, hidden.squeeze(0)


class Seq2Seq(nn.Module):
    def __init__(self, src_vocab: int, tgt_vocab: int, emb_dim: int, enc_dim: int, dec_dim: int):
        super().__init__()
        self.encoder = Encoder(src_vocab, emb_dim, enc_dim, dec_dim)
        self.decoder = Decoder(tgt_vocab, emb_dim, 2 * enc_dim, dec_dim)

    def forward(
        self, src: Typed[Tensor, Integer, Batch, Source], tgt: Typed[Tensor, Integer, Batch, Target]
    ) -> Typed[Tensor, Floating, Batch, Target, Vocab]:
        memory, state = self.encoder(src)
        mask = src != PAD
        steps = []
        for t in range(tgt.size(1)):
            logits, state = self.decoder(tgt[:, t], state, memory, mask)
            steps.append(logits)
        return torch.stack(steps, dim=1)


def smoothed_loss(
    logits: Typed[Tensor, Floating, Batch, Target, Vocab],
    gold: Typed[Tensor, Integer, Batch, Target],
    smoothing: float = 0.1,
) -> Typed[Tensor, Floating]:
    log_probs = logits.log_softmax(dim=-1)
    nll = -log_probs.gather(2, gold.unsqueeze(2)).squeeze(2)
    uniform = -log_probs.mean(dim=-1)
    mask = (gold != PAD).float()
    per_token = ((1 - smoothing) * nll + smoothing * uniform) * mask
    return (per_token.sum(dim=1) / mask.sum(dim=1)).mean()


def main():
    torch.manual_seed(0)
    model = Seq2Seq(src_vocab=23, tgt_vocab=19, emb_dim=10, enc_dim=7, dec_dim=12)
    lengths = torch.tensor([9, 4, 6])
    src = torch.randint(1, 23, (3, 9))
    src = src * (torch.arange(9)[None, :] < lengths[:, None])
    tgt = torch.randint(1, 19, (3, 6))
    logits = model(src, tgt[:, :-1])
    loss = smoothed_loss(logits, tgt[:, 1:])
    loss.backward()
    print(loss.item())


if __name__ == "__main__":
    main()
