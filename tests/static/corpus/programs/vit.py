"""A vision transformer written with einops."""

import torch
from einops import einsum, rearrange, reduce, repeat
from einops.layers.torch import Rearrange
from jaxtyping import Float
from torch import Tensor, nn


class FeedForward(nn.Module):
    def __init__(self, dim, hidden_dim):
        super().__init__()
        self.net = nn.Sequential(
            nn.LayerNorm(dim),
            nn.Linear(dim, hidden_dim),
            nn.GELU(),
            nn.Linear(hidden_dim, dim),
        )

    def forward(self, x):
        return self.net(x)


class Attention(nn.Module):
    def __init__(self, dim, heads, dim_head):
        super().__init__()
        inner_dim = heads * dim_head
        self.heads = heads
        self.scale = dim_head**-0.5
        self.norm = nn.LayerNorm(dim)
        self.to_qkv = nn.Linear(dim, inner_dim * 3, bias=False)
        self.to_out = nn.Linear(inner_dim, dim)

    def forward(self, x: Float[Tensor, "b n dim"]) -> Float[Tensor, "b n dim"]:
        qkv = self.to_qkv(self.norm(x)).chunk(3, dim=-1)
        q, k, v = (rearrange(t, "b n (h d) -> b h n d", h=self.heads) for t in qkv)
        scores = einsum(q, k, "b h i d, b h j d -> b h i j") * self.scale
        weights = scores.softmax(dim=-1)
        out = torch.einsum("bhij,bhjd->bhid", weights, v)
        out = rearrange(out, "b h n d -> b n (h d)")
        return self.to_out(out)


class ViT(nn.Module):
    def __init__(
        self, *, image_size, patch_size, num_classes, dim, depth, heads, dim_head, channels=3
    ):
        super().__init__()
        height, width = image_size
        self.grid_height = height // patch_size
        num_patches = self.grid_height * (width // patch_size)
        patch_dim = channels * patch_size**2
        self.to_patches = nn.Sequential(
            Rearrange("b c (h p1) (w p2) -> b (h w) (p1 p2 c)", p1=patch_size, p2=patch_size),
            nn.LayerNorm(patch_dim),
            nn.Linear(patch_dim, dim),
        )
        self.cls_token = nn.Parameter(torch.zeros(1, 1, dim))
        self.pos_embedding = nn.Parameter(torch.randn(1, num_patches + 1, dim))
        self.layers = nn.ModuleList([])
        for _ in range(depth):
            attention = Attention(dim, heads, dim_head)
            self.layers.append(nn.ModuleList([attention, FeedForward(dim, dim * 2)]))
        self.norm = nn.LayerNorm(dim)
        self.head = nn.Linear(2 * dim, num_classes)

    def encode(self, images: Float[Tensor, "b c h w"]) -> Float[Tensor, "b tokens dim"]:
        x = self.to_patches(images)
        cls = repeat(self.cls_token, "1 1 d -> b 1 d", b=x.shape[0])
        x = torch.cat((cls, x), dim=1) + self.pos_embedding
        for attn, ff in self.layers:
            x = attn(x) + x
            x = ff(x) + x
        return self.norm(x)

    def forward(self, images: Float[Tensor, "b c h w"]) -> Float[Tensor, "b classes"]:
        tokens = self.encode(images)
        pooled = reduce(tokens[:, 1:], "b n d -> b d", "mean")
        return self.head(torch.cat([tokens[:, 0], pooled], dim=-1))

    def saliency(self, images: Float[Tensor, "b c h w"]) -> Float[Tensor, "b rows cols"]:
        tokens = self.encode(images)
        similarity = einsum(tokens[:, 0], tokens[:, 1:], "b d, b n d -> b n")
        return rearrange(similarity, "b (h w) -> b h w", h=self.grid_height)


def mixup(images, targets, lam):
    weight = rearrange(lam, "b -> b 1 1 1")
    images = weight * images + (1 - weight) * images.flip(0)
    targets = lam[:, None] * targets + (1 - lam[:, None]) * targets.flip(0)
    return images, targets


def main():
    torch.manual_seed(0)
    model = ViT(
        image_size=(8, 20), patch_size=4, num_classes=13, dim=22, depth=2, heads=6, dim_head=9
    )
    images = torch.randn(7, 3, 8, 20)
    targets = torch.rand(7, 13).softmax(dim=-1)
    images, targets = mixup(images, targets, torch.rand(7))
    loss = -(model(images).log_softmax(dim=-1) * targets).sum(dim=-1).mean()
    loss.backward()
    heat = repeat(model.saliency(images), "b h w -> b 1 (h p) (w q)", p=4, q=4)
    print(loss.item(), (images * heat.sigmoid()).shape)


if __name__ == "__main__":
    main()
