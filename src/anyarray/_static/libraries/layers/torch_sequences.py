"""`torch.nn`: recurrent layers and attention."""

from typing import Any

import torch
from torch import Tensor, nn

from anyarray._static.libraries.layers.primitives import divide, expect, unknown


def _sequences(features: Any) -> Any:
    return (None, features), (None, None, features)


def _batch(shape: Any, batch_first: bool) -> Any:
    """The batch's size in a tuple, which is empty if there is no batch."""
    return () if len(shape) == 2 else (shape[0 if batch_first else 1],)


class _Recurrent(nn.Module):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.batch_first, self.bidirectional = batch_first, bidirectional
        # A size that is not known takes the name that it is first given, and messages show that.
        directions, output_size = 2 if bidirectional else 1, proj_size or hidden_size
        self._directions, self._width = directions, output_size

    def _run(self, input: Any) -> Any:
        """The output, and the batch."""
        features = self._directions * self._width
        if isinstance(input, Tensor):
            shape = expect(input, "the input", *_sequences(self.input_size))
            return torch.empty((*shape[:-1], features)), _batch(shape, self.batch_first)
        steps, _ = expect(input[0], "the packed input", (None, self.input_size))
        return input._replace(data=torch.empty((steps, features))), (unknown(),)

    def _state(self, given: Any, role: str, batch: Any, width: int) -> Any:
        shape = self._directions * self.num_layers, *batch, width
        return torch.empty(expect(given, role, shape))

    def forward(self, input: Any, hx: Any = None) -> Any:
        output, batch = self._run(input)
        return output, self._state(hx, "the hidden state", batch, self._width)


class GRU(_Recurrent): ...


class RNN(_Recurrent):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(input_size, hidden_size, num_layers, *args, **kwargs)


class LSTM(_Recurrent):
    def forward(self, input: Any, hx: Any = None) -> Any:
        (output, batch), (h, c) = self._run(input), (None, None) if hx is None else hx
        h = self._state(h, "the hidden state", batch, self._width)
        return output, (h, self._state(c, "the cell state", batch, self.hidden_size))


class _Cell(nn.Module):
    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        self.input_size, self.hidden_size = input_size, hidden_size

    def forward(self, input: Any, hx: Any = None) -> Any:
        shape = expect(input, "the input", (self.input_size,), (None, self.input_size))
        return torch.empty(expect(hx, "the state", (*shape[:-1], self.hidden_size)))


# fmt: off
class RNNCell(_Cell): ...
class GRUCell(_Cell): ...
# fmt: on


class LSTMCell(_Cell):
    def forward(self, input: Any, hx: Any = None) -> Any:
        h, c = (None, None) if hx is None else hx
        return super().forward(input, h), super().forward(input, c)


class MultiheadAttention(nn.Module):
    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.embed_dim, self.num_heads, self.batch_first = embed_dim, num_heads, batch_first
        self.head_dim = divide(embed_dim, num_heads, "features among the heads")
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.out_proj = nn.Linear(embed_dim, embed_dim, bias)
        added_keys = (1 if add_bias_kv else 0) + (1 if add_zero_attn else 0)
        self._added = added_keys

    def forward(
        self,
        query: Any,
        key: Any,
        value: Any,
        key_padding_mask: Any = None,
        need_weights: bool = True,
        attn_mask: Any = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> Any:
        queries = expect(query, "the query", *_sequences(self.embed_dim))
        batch, time = _batch(queries, self.batch_first), -2 if self.batch_first else 0
        steps = (*batch, None) if self.batch_first else (None, *batch)
        keys = expect(key, "the key", (*steps, self.kdim))
        expect(value, "the value", (*keys[:-1], self.vdim))
        targets, sources = queries[time], keys[time]
        expect(key_padding_mask, "the mask of padding", (*batch, sources))
        if not is_causal:  # With this hint, the mask may go unread.
            stacked = self.num_heads * (batch[0] if batch else 1)
            expect(attn_mask, "the mask", (targets, sources), (stacked, targets, sources))
        heads = () if average_attn_weights else (self.num_heads,)
        weights = torch.empty((*batch, *heads, targets, sources + self._added))
        return self.out_proj(query), weights if need_weights else None


class _TransformerLayer(nn.Module):
    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Any = None,
        layer_norm_eps: float = 0,
        batch_first: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.self_attn = nn.MultiheadAttention(d_model, nhead, batch_first=batch_first)

    def _attend(self, query: Any, source: Any, mask: Any, padding: Any, is_causal: Any) -> Any:
        return self.self_attn(query, source, source, padding, False, mask, is_causal=is_causal)[0]


class TransformerEncoderLayer(_TransformerLayer):
    def forward(
        self,
        src: Any,
        src_mask: Any = None,
        src_key_padding_mask: Any = None,
        is_causal: Any = False,
    ) -> Any:
        return self._attend(src, src, src_mask, src_key_padding_mask, is_causal)


class TransformerDecoderLayer(_TransformerLayer):
    def forward(
        self,
        tgt: Any,
        memory: Any,
        tgt_mask: Any = None,
        memory_mask: Any = None,
        tgt_key_padding_mask: Any = None,
        memory_key_padding_mask: Any = None,
        tgt_is_causal: Any = False,
        memory_is_causal: Any = False,
    ) -> Any:
        tgt = self._attend(tgt, tgt, tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        return self._attend(tgt, memory, memory_mask, memory_key_padding_mask, memory_is_causal)


class _Stack(nn.Module):
    def _keep(self, layer: Any, num_layers: int, norm: Any) -> None:
        self._layer, self.num_layers, self.norm = layer, num_layers, norm

    def _run(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        for _ in range(self.num_layers):
            x = self._layer(x, *args, **kwargs)
        return x if self.norm is None else self.norm(x)


class TransformerEncoder(_Stack):
    def __init__(
        self, encoder_layer: Any, num_layers: int, norm: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        self._keep(encoder_layer, num_layers, norm)

    def forward(
        self, src: Any, mask: Any = None, src_key_padding_mask: Any = None, is_causal: Any = None
    ) -> Any:
        padding = src_key_padding_mask
        return self._run(src, src_mask=mask, src_key_padding_mask=padding, is_causal=is_causal)


class TransformerDecoder(_Stack):
    def __init__(self, decoder_layer: Any, num_layers: int, norm: Any = None) -> None:
        self._keep(decoder_layer, num_layers, norm)

    def forward(self, tgt: Any, *args: Any, **kwargs: Any) -> Any:
        return self._run(tgt, *args, **kwargs)


class Transformer(nn.Module):
    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Any = None,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
        layer_norm_eps: float = 0,
        batch_first: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first
        self.encoder, self.decoder = custom_encoder, custom_decoder
        if custom_encoder is None:
            encoding = TransformerEncoderLayer(d_model, nhead, batch_first=batch_first)
            self.encoder = TransformerEncoder(encoding, num_encoder_layers)
        if custom_decoder is None:
            decoding = TransformerDecoderLayer(d_model, nhead, batch_first=batch_first)
            self.decoder = TransformerDecoder(decoding, num_decoder_layers)

    def forward(
        self,
        src: Any,
        tgt: Any,
        src_mask: Any = None,
        tgt_mask: Any = None,
        memory_mask: Any = None,
        src_key_padding_mask: Any = None,
        tgt_key_padding_mask: Any = None,
        memory_key_padding_mask: Any = None,
        src_is_causal: Any = None,
        tgt_is_causal: Any = None,
        memory_is_causal: Any = False,
    ) -> Any:
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        return self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )

    @staticmethod
    def generate_square_subsequent_mask(sz: int, *args: Any, **kwargs: Any) -> Any:
        return torch.empty((sz, sz))
