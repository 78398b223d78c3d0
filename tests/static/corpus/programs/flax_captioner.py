"""An image captioner in Flax NNX: a convolutional encoder and a cross-attending decoder."""

from typing import Annotated

import jax
import jax.numpy as jnp
from flax import nnx

from anyarray import Dims


class ImageEncoder(nnx.Module):
    def __init__(self, channels: int, width: int, features: int, *, rngs: nnx.Rngs):
        self.conv1 = nnx.Conv(channels, width, kernel_size=(3, 3), rngs=rngs)
        self.norm = nnx.BatchNorm(width, rngs=rngs)
        self.conv2 = nnx.Conv(width, features, kernel_size=(3, 3), strides=2, rngs=rngs)

    def __call__(
        self, images: Annotated[jax.Array, Dims("batch h w c")]
    ) -> Annotated[jax.Array, Dims("batch regions features")]:
        x = nnx.relu(self.norm(self.conv1(images)))
        x = nnx.avg_pool(x, window_shape=(2, 2), strides=(2, 2))
        x = nnx.relu(self.conv2(x))
        batch, height, width, features = x.shape
        return x.reshape(batch, height * width, features)


class CrossAttention(nnx.Module):
    def __init__(self, dim: int, memory_dim: int, heads: int, *, rngs: nnx.Rngs):
        self.heads = heads
        self.query = nnx.Linear(dim, dim, rngs=rngs)
        self.key_value = nnx.Linear(memory_dim, 2 * dim, rngs=rngs)
        self.out = nnx.Linear(dim, dim, rngs=rngs)

    def split_heads(self, x):
        return x.reshape(*x.shape[:-1], self.heads, -1).swapaxes(1, 2)

    def __call__(self, x, memory):
        k, v = jnp.split(self.key_value(memory), 2, axis=-1)
        q, k, v = self.split_heads(self.query(x)), self.split_heads(k), self.split_heads(v)
        scores = q @ k.transpose(0, 1, 3, 2) / q.shape[-1] ** 0.5
        attended = jnp.einsum("bhqk,bhkd->bqhd", nnx.softmax(scores, axis=-1), v)
        return self.out(attended.reshape(x.shape))


class Captioner(nnx.Module):
    def __init__(self, vocab: int, max_len: int, dim: int, features: int, *, rngs: nnx.Rngs):
        self.encoder = ImageEncoder(3, 10, features, rngs=rngs)
        self.embed = nnx.Embed(vocab, dim, rngs=rngs)
        self.positions = nnx.Param(jnp.zeros((max_len, dim)))
        self.self_attention = nnx.MultiHeadAttention(
            num_heads=2, in_features=dim, decode=False, rngs=rngs
        )
        self.cross_attention = CrossAttention(dim, features, heads=2, rngs=rngs)
        self.norm = nnx.LayerNorm(dim, rngs=rngs)
        self.head = nnx.Linear(dim, vocab, rngs=rngs)

    def __call__(
        self,
        images: Annotated[jax.Array, Dims("batch h w 3")],
        tokens: Annotated[jax.Array, Dims("batch length")],
    ) -> Annotated[jax.Array, Dims("batch length vocab")]:
        memory = self.encoder(images)
        length = tokens.shape[1]
        x = self.embed(tokens) + self.positions[:length]
        causal = jnp.tril(jnp.ones((length, length), dtype=bool))
        x = x + self.self_attention(x, mask=causal[None, None])
        x = x + self.cross_attention(x, memory)
        return self.head(self.norm(x))


def caption_loss(model: Captioner, batch: dict[str, jax.Array]):
    inputs, targets = batch["caption"][:, :-1], batch["caption"][:, 1:]
    log_probs = nnx.log_softmax(model(batch["image"], inputs), axis=-1)
    picked = jnp.take_along_axis(log_probs, jnp.expand_dims(targets, -1), axis=-1).squeeze(-1)
    mask = targets > 0
    return -jnp.mean(jnp.sum(picked * mask, axis=1) / jnp.sum(mask, axis=1))


@nnx.jit
def train_step(model, batch):
    loss, grads = nnx.value_and_grad(caption_loss)(model, batch)
    params = nnx.state(model, nnx.Param)
    nnx.update(model, jax.tree.map(lambda p, g: p - 0.01 * g, params, grads))
    return loss


def main():
    model = Captioner(vocab=19, max_len=13, dim=22, features=14, rngs=nnx.Rngs(0))
    batch = {
        "image": jnp.ones((5, 12, 16, 3)),
        "caption": jnp.ones((5, 8), dtype=jnp.int32),
    }
    print(train_step(model, batch))


if __name__ == "__main__":
    main()
