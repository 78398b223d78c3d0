"""RetinaNet-style detection head: anchors, matching, losses and decoding."""

from typing import Annotated, NamedTuple

import torch
import torch.nn.functional as F
from anyarray import Dims
from torch import Tensor, nn


class Target(NamedTuple):
    boxes: Annotated[Tensor, Dims("objects 4")]
    labels: Annotated[Tensor, Dims("objects")]


def box_area(boxes: Annotated[Tensor, Dims("n 4")]) -> Annotated[Tensor, Dims("n")]:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def box_iou(
    a: Annotated[Tensor, Dims("n 4")], b: Annotated[Tensor, Dims("m 4")]
) -> Annotated[Tensor, Dims("n m")]:
    top_left = torch.max(a[:, None, :2], b[:, :2])
    bottom_right = torch.min(a[:, None, 2:], b[:, 2:])
    inter = (bottom_right - top_left).clamp(min=0).prod(dim=2)
    return inter / (box_area(a)[:, None] + box_area(b) - inter)


def centre_and_size(boxes):
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]


def encode(
    boxes: Annotated[Tensor, Dims("n 4")], anchors: Annotated[Tensor, Dims("n 4")]
) -> Annotated[Tensor, Dims("n 4")]:
    xy, wh = centre_and_size(boxes)
    anchor_xy, anchor_wh = centre_and_size(anchors)
    return torch.cat([(xy - anchor_xy) / anchor_wh, torch.log(wh / anchor_wh)], dim=1)


def decode(deltas: Annotated[Tensor, Dims("*b n 4")], anchors: Annotated[Tensor, Dims("n 4")]):
    anchor_xy, anchor_wh = centre_and_size(anchors)
    shift, scale = deltas.chunk(2, dim=-1)
    xy, wh = anchor_xy + shift * anchor_wh, anchor_wh * scale.exp()
    return torch.cat([xy - wh / 2, xy + wh / 2], dim=-1)


def grid_anchors(height, width, stride, ratios):
    root = torch.tensor(ratios).sqrt()
    half = torch.stack([stride / root, stride * root], dim=1)
    base = torch.cat([-half, half], dim=1)
    ys, xs = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    shifts = (torch.stack((xs, ys, xs, ys), dim=-1) + 0.5) * stride
    return (shifts.view(-1, 1, 4) + base.view(1, -1, 4)).reshape(-1, 4)


class DetectionHead(nn.Module):
    strides = (8, 16)

    def __init__(self, channels: int, num_classes: int, ratios=(0.5, 1.0, 2.0)):
        super().__init__()
        self.num_classes = num_classes
        self.ratios = ratios
        self.tower = nn.Sequential(
            nn.Conv2d(channels, 16, 3, padding=1), nn.GroupNorm(4, 16), nn.ReLU()
        )
        self.cls = nn.Conv2d(16, self.num_anchors * num_classes, 3, padding=1)
        self.reg = nn.Conv2d(16, self.num_anchors * 4, 3, padding=1)

    @property
    def num_anchors(self):
        return len(self.ratios)

    def forward(self, pyramid: list[Tensor]):
        logits, deltas, anchors = [], [], []
        for level, stride in zip(pyramid, self.strides):
            n, _, h, w = level.shape
            x = self.tower(level)
            logits.append(self.cls(x).permute(0, 2, 3, 1).reshape(n, -1, self.num_classes))
            deltas.append(self.reg(x).permute(0, 2, 3, 1).reshape(n, -1, 4))
            anchors.append(grid_anchors(h, w, stride, self.ratios))
        return torch.cat(logits, dim=1), torch.cat(deltas, dim=1), torch.cat(anchors)


def image_loss(logits, deltas, anchors, target: Target, threshold=0.3):
    best, matched = box_iou(anchors, target.boxes).max(dim=1)
    positive = best > threshold
    onehot = F.one_hot(target.labels[matched], logits.shape[-1]).float() * positive.unsqueeze(1)
    bce = F.binary_cross_entropy_with_logits(logits, onehot, reduction="none")
    focal = (bce * (logits.sigmoid() - onehot) ** 2).sum()
    wanted = encode(target.boxes[matched], anchors)
    regression = F.smooth_l1_loss(deltas[positive], wanted[positive], reduction="sum")
    return (focal + regression) / positive.sum().clamp(min=1)


def fast_nms(boxes, logits, top_k=13, threshold=0.5):
    scores, labels = logits.sigmoid().max(dim=-1)
    scores, order = scores.topk(top_k)
    boxes, labels = boxes[order], labels[order]
    overlap = box_iou(boxes, boxes).triu(diagonal=1) * (labels[:, None] == labels[None, :])
    keep = overlap.amax(dim=0) < threshold
    return torch.cat([boxes, scores[:, None]], dim=1)[keep]


def random_target(count, num_classes):
    corner = torch.rand(count, 2) * 30
    boxes = torch.cat([corner, corner + 12 + 10 * torch.rand(count, 2)], dim=1)
    return Target(boxes, torch.randint(num_classes, (count,)))


def main():
    torch.manual_seed(0)
    head = DetectionHead(channels=12, num_classes=7)
    pyramid = [torch.randn(2, 12, 48 // s, 80 // s) for s in head.strides]
    targets = [random_target(count, 7) for count in (9, 11)]
    logits, deltas, anchors = head(pyramid)
    losses = [image_loss(logits[i], deltas[i], anchors, t) for i, t in enumerate(targets)]
    torch.stack(losses).mean().backward()
    with torch.no_grad():
        for boxes, scores in zip(decode(deltas, anchors), logits):
            print(len(fast_nms(boxes, scores)), "detections")


if __name__ == "__main__":
    main()
