"""An MLP-Mixer with attention pooling in Equinox, written for one image and vmapped."""

import equinox as eqx
import jax
import jax.numpy as jnp
import jax.random as jr
from jaxtyping import Array, Float, Int, PRNGKeyArray


class MixerBlock(eqx.Module):
    token_mlp: eqx.nn.MLP
    channel_mlp: eqx.nn.MLP
    norm1: eqx.nn.LayerNorm
    norm2: eqx.nn.LayerNorm

    def __init__(self, num_patches: int, dim: int, mlp_dim: int, *, key: PRNGKeyArray):
        token_key, channel_key = jr.split(key)
        self.token_mlp = eqx.nn.MLP(num_patches, num_patches, mlp_dim, depth=1, key=token_key)
        self.channel_mlp = eqx.nn.MLP(dim, dim, mlp_dim, depth=1, key=channel_key)
        self.norm1 = eqx.nn.LayerNorm(dim)
        self.norm2 = eqx.nn.LayerNorm(dim)

    def __call__(self, x: Float[Array, "patches dim"]) -> Float[Array, "patches dim"]:
        y = jax.vmap(self.norm1)(x)
        x = x + jax.vmap(self.token_mlp)(y.T).T
        y = jax.vmap(self.norm2)(x)
        return x + jax.vmap(self.channel_mlp)(y)


class AttentionPool(eqx.Module):
    queries: Float[Array, "heads head_dim"]
    to_kv: eqx.nn.Linear
    heads: int = eqx.field(static=True)

    def __init__(self, dim: int, heads: int, head_dim: int, *, key: PRNGKeyArray):
        self.queries = jnp.ones((heads, head_dim))
        self.to_kv = eqx.nn.Linear(dim, 2 * heads * head_dim, key=key)
        self.heads = heads

    def __call__(self, x: Float[Array, "patches dim"]) -> Float[Array, " pooled"]:
        kv = jax.vmap(self.to_kv)(x).reshape(x.shape[0], 2, self.heads, -1)
        k, v = kv[:, 0], kv[:, 1]
        scores = jnp.einsum("hd,nhd->hn", self.queries, k) / k.shape[-1] ** 0.5
        weights = jax.nn.softmax(scores, axis=-1)
        pooled = weights[:, None, :] @ jnp.transpose(v, (1, 0, 2))
        return pooled.squeeze(1).ravel()


class Mixer(eqx.Module):
    stem: eqx.nn.Conv2d
    blocks: list[MixerBlock]
    pool: AttentionPool
    head: eqx.nn.Linear

    def __init__(self, image_shape, patch, dim, mlp_dim, depth, num_classes, *, key):
        channels, height, width = image_shape
        num_patches = (height // patch) * (width // patch)
        stem_key, pool_key, head_key, *block_keys = jr.split(key, 3 + depth)
        self.stem = eqx.nn.Conv2d(channels, dim, patch, stride=patch, key=stem_key)
        self.blocks = [MixerBlock(num_patches, dim, mlp_dim, key=k) for k in block_keys]
        self.pool = AttentionPool(dim, heads=4, head_dim=7, key=pool_key)
        self.head = eqx.nn.Linear(4 * 7, num_classes, key=head_key)

    def __call__(self, image: Float[Array, "c h w"]) -> Float[Array, " classes"]:
        x = self.stem(image)
        x = x.reshape(x.shape[0], -1).T
        for block in self.blocks:
            x = block(x)
        return self.head(self.pool(x))


def cross_entropy(
    logits: Float[Array, "batch classes"], labels: Int[Array, " batch"]
) -> Float[Array, ""]:
    targets = jax.nn.one_hot(labels, logits.shape[1])
    return -jnp.mean(jnp.sum(targets * jax.nn.log_softmax(logits), axis=1))


def compute_loss(
    model: Mixer, images: Float[Array, "batch c h w"], labels: Int[Array, " batch"]
) -> Float[Array, ""]:
    images = images - images.mean(axis=(0, 2, 3), keepdims=True)
    return cross_entropy(jax.vmap(model)(images), labels)


@eqx.filter_jit
def make_step(model, images, labels):
    loss, grads = eqx.filter_value_and_grad(compute_loss)(model, images, labels)
    updates = jax.tree.map(lambda g: -0.01 * g, grads)
    return eqx.apply_updates(model, updates), loss


def main():
    model = Mixer((3, 6, 10), patch=2, dim=12, mlp_dim=17, depth=1, num_classes=9, key=jr.key(0))
    images = jnp.ones((5, 3, 6, 10))
    labels = jnp.arange(5)
    model, loss = make_step(model, images, labels)
    print(loss)


if __name__ == "__main__":
    main()
