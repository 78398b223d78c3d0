"""PointNet part segmentation, with a learned alignment and local neighbourhood features."""

from typing import Literal, TypeVar

import torch
import torch.nn.functional as F
from anyarray import Floating, Integer, Typed
from torch import Tensor, nn

B = TypeVar("B")
N = TypeVar("N")
C = TypeVar("C")
K = TypeVar("K")
XYZ = Literal[3]


def normalise(cloud: Typed[Tensor, Floating, B, N, XYZ]) -> Typed[Tensor, Floating, B, N, XYZ]:
    cloud = cloud - cloud.mean(dim=1, keepdim=True)
    radius = cloud.norm(dim=2).amax(dim=1)
    return cloud / radius.view(-1, 1, 1)


def knn(points: Typed[Tensor, Floating, B, N, C], k: int) -> Typed[Tensor, Integer, B, N, K]:
    squares = (points**2).sum(dim=-1, keepdim=True)
    distances = squares - 2 * torch.bmm(points, points.transpose(1, 2)) + squares.transpose(1, 2)
    return distances.topk(k, dim=-1, largest=False)[1]


def group(
    points: Typed[Tensor, Floating, B, N, C], idx: Typed[Tensor, Integer, B, N, K]
) -> Typed[Tensor, Floating, B, N, K, C]:
    batch = torch.arange(points.size(0)).view(-1, 1, 1)
    return points[batch, idx] - points.unsqueeze(2)


class SharedMLP(nn.Sequential):
    def __init__(self, *widths):
        layers = []
        for n_in, n_out in zip(widths[:-1], widths[1:]):
            layers += [nn.Conv1d(n_in, n_out, 1), nn.BatchNorm1d(n_out), nn.ReLU()]
        super().__init__(*layers)


class TNet(nn.Module):
    def __init__(self, k):
        super().__init__()
        self.k = k
        self.mlp = SharedMLP(k, 10, 18)
        self.fc = nn.Linear(18, k * k)

    def forward(self, x: Typed[Tensor, Floating, B, C, N]) -> Typed[Tensor, Floating, B, C, C]:
        pooled = torch.max(self.mlp(x), 2)[0]
        return self.fc(pooled).view(-1, self.k, self.k) + torch.eye(self.k)


class PartSegmenter(nn.Module):
    def __init__(self, num_parts, num_shapes, width=12, global_width=20, neighbours=5):
        super().__init__()
        self.num_shapes = num_shapes
        self.neighbours = neighbours
        self.edge = nn.Linear(3, 8)
        self.local = SharedMLP(3 + 8, width)
        self.align = TNet(width)
        self.lift = SharedMLP(width, 16, global_width)
        self.decoder = SharedMLP(width + global_width + num_shapes, 14)
        self.classifier = nn.Conv1d(14, num_parts, kernel_size=1)

    def forward(
        self, cloud: Typed[Tensor, Floating, B, N, XYZ], shape_id: Typed[Tensor, Integer, B]
    ):
        n_points = cloud.shape[1]
        edges = self.edge(group(cloud, knn(cloud, self.neighbours))).max(dim=2).values
        x = self.local(torch.cat([cloud, edges], dim=-1).transpose(2, 1))
        trans = self.align(x)
        x = torch.bmm(trans, x)
        summary = self.lift(x).amax(dim=2)
        summary = torch.cat([summary, F.one_hot(shape_id, self.num_shapes).float()], dim=1)
        x = torch.cat([x, summary.unsqueeze(2).expand(-1, -1, n_points)], dim=1)
        return self.classifier(self.decoder(x)), trans


def orthogonality(trans: Typed[Tensor, Floating, B, C, C]) -> Typed[Tensor, Floating]:
    identity = torch.eye(trans.size(1))[None]
    return torch.linalg.norm(trans @ trans.mT - identity, dim=(1, 2)).mean()


def mean_iou(logits: Typed[Tensor, Floating, B, C, N], parts: Typed[Tensor, Integer, B, N]):
    predicted = logits.argmax(dim=1)
    ious = []
    for part in range(logits.shape[1]):
        inter = ((predicted == part) & (parts == part)).sum(dim=1)
        union = ((predicted == part) | (parts == part)).sum(dim=1)
        ious.append(inter / union.clamp(min=1))
    return torch.stack(ious, dim=1).mean().item()


def main():
    torch.manual_seed(0)
    model = PartSegmenter(num_parts=6, num_shapes=7)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    clouds = normalise(torch.randn(4, 23, 3))
    shapes, parts = torch.randint(7, (4,)), torch.randint(6, (4, 23))
    for epoch in range(2):
        logits, trans = model(clouds + 0.01 * torch.randn_like(clouds), shapes)
        loss = F.cross_entropy(logits, parts) + 1e-3 * orthogonality(trans)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(epoch, loss.item(), mean_iou(logits, parts))


if __name__ == "__main__":
    main()
