"""MobileNetV3-like image classifier, trained with mixup."""

from collections import namedtuple

import torch
from torch import nn

Stage = namedtuple("Stage", "kernel expand channels stride se")
STAGES = [Stage(3, 1, 8, 1, False), Stage(3, 3, 12, 2, True), Stage(5, 2, 12, 1, True)]


def round_channels(value, divisor=4):
    return max(divisor, int(value + divisor / 2) // divisor * divisor)


class ConvBNAct(nn.Sequential):
    def __init__(self, c_in, c_out, kernel=1, stride=1, groups=1, act=nn.Hardswish):
        super().__init__(
            nn.Conv2d(c_in, c_out, kernel, stride, padding=kernel // 2, groups=groups, bias=False),
            nn.BatchNorm2d(c_out),
            act(),
        )


class SqueezeExcite(nn.Module):
    def __init__(self, channels, ratio=4):
        super().__init__()
        squeezed = round_channels(channels // ratio)
        self.down = nn.Linear(channels, squeezed)
        self.up = nn.Linear(squeezed, channels)

    def forward(self, x):
        b, c, _, _ = x.shape
        pooled = x.mean(dim=(2, 3))
        gate = torch.sigmoid(self.up(self.down(pooled).relu()))
        return x * gate.view(b, c, 1, 1)


class InvertedResidual(nn.Module):
    def __init__(self, c_in, stage, drop=0.1):
        super().__init__()
        mid = c_in * stage.expand
        layers = [] if stage.expand == 1 else [ConvBNAct(c_in, mid)]
        layers.append(ConvBNAct(mid, mid, stage.kernel, stage.stride, groups=mid))
        if stage.se:
            layers.append(SqueezeExcite(mid))
        layers.append(ConvBNAct(mid, stage.channels, act=nn.Identity))
        self.body = nn.Sequential(*layers)
        self.skip = stage.stride == 1 and c_in == stage.channels
        self.drop = drop

    def forward(self, x):
        out = self.body(x)
        if not self.skip:
            return out
        if self.training:
            alive = torch.rand(x.shape[0], 1, 1, 1) > self.drop
            out = out * alive / (1 - self.drop)
        return x + out


class MobileNet(nn.Module):
    def __init__(self, classes, stem=8, last=28):
        super().__init__()
        self.stem = ConvBNAct(3, stem, kernel=3, stride=2)
        self.blocks = nn.Sequential()
        width = stem
        for stage in STAGES:
            self.blocks.append(InvertedResidual(width, stage))
            width = stage.channels
        self.neck = ConvBNAct(width, last)
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.fc = nn.Linear(last, classes)

    def features(self, images):
        return self.neck(self.blocks(self.stem(images)))

    def forward(self, images):
        return self.fc(torch.flatten(self.pool(self.features(images)), 1))

    def activation_maps(self, images):
        return torch.einsum("bchw,kc->bkhw", self.features(images), self.fc.weight)


def normalise(images):
    mean = torch.tensor([0.485, 0.456, 0.406])
    std = torch.tensor([0.229, 0.224, 0.225])
    return (images.permute(0, 3, 1, 2) - mean[:, None, None]) / std[:, None, None]


def mixup(images, labels, classes, lam=0.7):
    order = torch.randperm(images.size(0))
    soft = nn.functional.one_hot(labels, classes).float()
    return lam * images + (1 - lam) * images[order], lam * soft + (1 - lam) * soft[order]


def top_k(logits, labels, ks=(1, 2)):
    hits = logits.topk(max(ks), dim=1).indices.eq(labels.unsqueeze(1))
    return {k: hits[:, :k].any(dim=1).float().mean().item() for k in ks}


def main():
    torch.manual_seed(1)
    classes = 7
    images = normalise(torch.rand(6, 18, 14, 3))
    labels = torch.randint(classes, (6,))
    net = MobileNet(classes)
    sgd = torch.optim.SGD(net.parameters(), lr=0.05, momentum=0.9)
    for _ in range(2):
        mixed, soft = mixup(images, labels, classes)
        loss = -(soft * net(mixed).log_softmax(dim=1)).sum(dim=1).mean()
        sgd.zero_grad()
        loss.backward()
        sgd.step()
    net.eval()
    with torch.no_grad():
        print(top_k(net(images), labels), net.activation_maps(images).shape)


if __name__ == "__main__":
    main()
