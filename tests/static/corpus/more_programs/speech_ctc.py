"""Waveform to characters: log filterbanks, dilated causal convolutions, a BiGRU and CTC."""

import itertools
from types import SimpleNamespace
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from anyarray import Bool, Floating, Integer, Typed

B = TypeVar("B")
C = TypeVar("C")
T = TypeVar("T")

hp = SimpleNamespace(
    n_fft=32, hop=8, n_mels=11, conv_channels=4, width=10, rnn=7, vocab=9, dilations=[1, 2, 4]
)


def triangular_filters(n_freqs: int, n_mels: int) -> Typed[Tensor, Floating, Any, Any]:
    bins = torch.linspace(0, 1, n_freqs).unsqueeze(1)
    edges = torch.linspace(0, 1, n_mels + 2) ** 1.3
    widths = edges[1:] - edges[:-1]
    rising = (bins - edges[:-2]) / widths[:-1]
    falling = (edges[2:] - bins) / widths[1:]
    return torch.minimum(rising, falling).clamp(min=0)


def length_mask(lengths: Typed[Tensor, Integer, B], total: int) -> Typed[Tensor, Bool, B, Any]:
    return torch.arange(total)[None, :] < lengths[:, None]


def normalize(
    feats: Typed[Tensor, Floating, B, T, C], mask: Typed[Tensor, Bool, B, T]
) -> Typed[Tensor, Floating, B, T, C]:
    weight = mask.unsqueeze(-1).float()
    count = weight.sum(dim=1, keepdim=True)
    mean = (feats * weight).sum(dim=1, keepdim=True) / count
    var = ((feats - mean) ** 2 * weight).sum(dim=1, keepdim=True) / count
    return (feats - mean) * weight / (var + 1e-5).sqrt()


class Frontend(nn.Module):
    def __init__(self, n_fft, hop, n_mels):
        super().__init__()
        self.n_fft, self.hop = n_fft, hop
        self.register_buffer("window", torch.hann_window(n_fft))
        self.register_buffer("filters", triangular_filters(n_fft // 2 + 1, n_mels))

    def forward(self, wave: Typed[Tensor, Floating, B, Any], lengths: Typed[Tensor, Integer, B]):
        wave = torch.cat([wave[:, :1], wave[:, 1:] - 0.97 * wave[:, :-1]], dim=1)
        spec = torch.stft(wave, self.n_fft, self.hop, window=self.window, return_complex=True)
        feats = torch.log(spec.abs().pow(2).transpose(1, 2) @ self.filters + 1e-6)
        frames = lengths // self.hop + 1
        return normalize(feats, length_mask(frames, feats.size(1))), frames


class GatedCausalConv(nn.Module):
    def __init__(self, channels, dilation, kernel_size=3):
        super().__init__()
        self.left = (kernel_size - 1) * dilation
        self.conv = nn.Conv1d(channels, 2 * channels, kernel_size, dilation=dilation)
        self.norm = nn.BatchNorm1d(channels)
        self.out = nn.Conv1d(channels, channels, 1)

    def forward(self, x: Typed[Tensor, Floating, B, C, T]) -> Typed[Tensor, Floating, B, C, T]:
        y = F.glu(self.conv(F.pad(x, (self.left, 0))), dim=1)
        return x + self.out(self.norm(y))


class Recognizer(nn.Module):
    def __init__(self, hp):
        super().__init__()
        self.frontend = Frontend(hp.n_fft, hp.hop, hp.n_mels)
        self.subsample = nn.Conv2d(1, hp.conv_channels, kernel_size=3, stride=2, padding=1)
        self.project = nn.Linear(hp.conv_channels * ((hp.n_mels + 1) // 2), hp.width)
        self.tcn = nn.Sequential(*[GatedCausalConv(hp.width, d) for d in hp.dilations])
        self.rnn = nn.GRU(hp.width, hp.rnn, batch_first=True, bidirectional=True)
        self.classifier = nn.Linear(2 * hp.rnn, hp.vocab)

    def forward(self, wave, lengths):
        feats, frames = self.frontend(wave, lengths)
        x = self.subsample(feats.unsqueeze(1)).relu()
        b, c, t, f = x.size()
        x = self.project(x.permute(0, 2, 1, 3).contiguous().view(b, t, c * f))
        x = self.tcn(x.transpose(1, 2)).transpose(1, 2)
        x, _ = self.rnn(x)
        return self.classifier(x).log_softmax(dim=-1), (frames + 1) // 2


def greedy_decode(
    log_probs: Typed[Tensor, Floating, B, T, C], frames: Typed[Tensor, Integer, B]
) -> list[list[int]]:
    best = log_probs.argmax(dim=-1) * length_mask(frames, log_probs.shape[1])
    return [[k for k, _ in itertools.groupby(row.tolist()) if k != 0] for row in best]


def main():
    torch.manual_seed(0)
    clips = [torch.randn(n) for n in (200, 168, 131)]
    texts = [torch.randint(1, hp.vocab, (n,)) for n in (5, 4, 2)]
    wave = pad_sequence(clips, batch_first=True)
    lengths = torch.tensor([len(clip) for clip in clips])
    text_lengths = torch.tensor([len(text) for text in texts])
    model = Recognizer(hp)
    log_probs, frames = model(wave, lengths)
    loss = F.ctc_loss(log_probs.transpose(0, 1), torch.cat(texts), frames, text_lengths)
    loss.backward()
    print(f"ctc {loss.item():.3f}", greedy_decode(log_probs.detach(), frames))


if __name__ == "__main__":
    main()
