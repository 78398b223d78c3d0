"""A U-Net for semantic segmentation, with gated skip connections and a Dice loss."""

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor, nn


def double_conv(in_ch, out_ch):
    return nn.Sequential(
        nn.Conv2d(in_ch, out_ch, kernel_size=3, padding=1, bias=False),
        nn.BatchNorm2d(out_ch),
        nn.ReLU(inplace=True),
        nn.Conv2d(out_ch, out_ch, kernel_size=3, padding=1, bias=False),
        nn.BatchNorm2d(out_ch),
        nn.ReLU(inplace=True),
    )


class AttentionGate(nn.Module):
    def __init__(self, channels: int):
        super().__init__()
        self.from_skip = nn.Conv2d(channels, channels // 2, 1)
        self.from_gate = nn.Conv2d(channels, channels // 2, 1)
        self.score = nn.Conv2d(channels // 2, 1, 1)

    def forward(
        self, skip: Float[Tensor, "b c h w"], gate: Float[Tensor, "b c h w"]
    ) -> Float[Tensor, "b c h w"]:
        hidden = F.relu(self.from_skip(skip) + self.from_gate(gate))
        return skip * torch.sigmoid(self.score(hidden))


class Up(nn.Module):
    def __init__(self, in_ch: int, out_ch: int):
        super().__init__()
        self.up = nn.ConvTranspose2d(in_ch, out_ch, kernel_size=2, stride=2)
        self.gate = AttentionGate(out_ch)
        self.conv = double_conv(2 * out_ch, out_ch)

    def forward(
        self, x: Float[Tensor, "b c_in h w"], skip: Float[Tensor, "b c_out 2*h 2*w"]
    ) -> Float[Tensor, "b c_out 2*h 2*w"]:
        x = self.up(x)
        skip = self.gate(skip, x)
        return self.conv(torch.cat([skip, x], dim=1))


class UNet(nn.Module):
    def __init__(self, in_channels: int, num_classes: int, widths=(32, 64, 128)):
        super().__init__()
        self.pool = nn.MaxPool2d(2)
        self.downs = nn.ModuleList()
        channels = in_channels
        for width in widths:
            self.downs.append(double_conv(channels, width))
            channels = width
        self.bottleneck = double_conv(channels, channels * 2)
        self.ups = nn.ModuleList(Up(width * 2, width) for width in reversed(widths))
        self.head = nn.Conv2d(widths[0], num_classes, kernel_size=1)

    def forward(self, x: Float[Tensor, "b c h w"]) -> Float[Tensor, "b classes h w"]:
        skips = []
        for down in self.downs:
            x = down(x)
            skips.append(x)
            x = self.pool(x)
        x = self.bottleneck(x)
        for up in self.ups:
            x = up(x, skips.pop())
        return self.head(x)


def dice_loss(
    logits: Float[Tensor, "b classes h w"], labels: Int[Tensor, "b h w"], eps: float = 1e-6
) -> Float[Tensor, ""]:
    probs = logits.softmax(dim=1)
    one_hot = F.one_hot(labels, logits.shape[1]).permute(0, 3, 1, 2).float()
    overlap = (probs * one_hot).sum(dim=(0, 2, 3))
    total = probs.sum(dim=(0, 2, 3)) + one_hot.sum(dim=(0, 2, 3))
    return 1 - ((2 * overlap + eps) / (total + eps)).mean()


def normalize(images):
    mean = images.mean(dim=(2, 3), keepdim=True)
    std = images.std(dim=(2, 3), keepdim=True)
    return (images - mean) / (std + 1e-5)


def pixel_accuracy(
    logits: Float[Tensor, "b classes h w"], labels: Int[Tensor, "b h w"]
) -> Float[Tensor, "b"]:
    correct = logits.argmax(dim=1) == labels
    return correct.flatten(1).float().mean(dim=1)


def main():
    torch.manual_seed(0)
    model = UNet(in_channels=3, num_classes=5, widths=(6, 12))
    images = torch.randn(2, 3, 16, 28)
    labels = torch.randint(0, 5, (2, 16, 28))
    logits = model(normalize(images))
    loss = F.cross_entropy(logits, labels) + dice_loss(logits, labels)
    loss.backward()
    print(loss.item(), pixel_accuracy(logits, labels))


if __name__ == "__main__":
    main()
