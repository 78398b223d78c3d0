"""`torch.nn`: recurrent layers and attention."""

from typing import Annotated, Any, TypeAlias

import torch
from torch import Tensor, nn

from anyarray import Dims

_Sequences: TypeAlias = Annotated[Tensor, Dims("_ _")] | Annotated[Tensor, Dims("_ _ _")]
_Vectors: TypeAlias = Annotated[Tensor, Dims("_")] | Annotated[Tensor, Dims("_ _")]


def _same(
    state: Annotated[Tensor, Dims("*shape")], expected: Annotated[Tensor, Dims("*shape")]
) -> None: ...


def _batch_of(input: Any, batch_first: bool) -> Any:
    """The batch's size in a tuple, which is empty if there is no batch."""
    return () if input.ndim == 2 else (input.shape[0 if batch_first else 1],)


def _length_of(input: Any, batch_first: bool) -> Any:
    return input.shape[-2 if batch_first else 0]


class GRU(nn.Module):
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
        **kwargs: Any,
    ) -> None:
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.batch_first, self.bidirectional = batch_first, bidirectional
        self._directions, self._width = 2 if bidirectional else 1, proj_size or hidden_size
        self._input = nn.Linear(input_size, self._directions * self._width)

    def _state(self, input: Any, given: Any, width: int) -> Any:
        batch = _batch_of(input, self.batch_first)
        state = torch.empty((self._directions * self.num_layers, *batch, width))
        if given is not None:
            _same(given, state)
        return state

    def _output(self, input: Any) -> Any:
        # A packed sequence gives another.
        return self._input(input) if isinstance(input, Tensor) else input

    def forward(self, input: _Sequences, hx: Any = None) -> Any:
        return self._output(input), self._state(input, hx, self._width)


class RNN(GRU):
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


class LSTM(GRU):
    def forward(self, input: _Sequences, hx: Any = None) -> Any:
        h, c = (None, None) if hx is None else hx
        states = self._state(input, h, self._width), self._state(input, c, self.hidden_size)
        return self._output(input), states


class GRUCell(nn.Module):
    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        self.input_size, self.hidden_size = input_size, hidden_size
        self._input = nn.Linear(input_size, hidden_size)

    def forward(self, input: _Vectors, hx: Any = None) -> Any:
        state = self._input(input)
        if hx is not None:
            _same(hx, state)
        return state


RNNCell = GRUCell


class LSTMCell(GRUCell):
    def forward(self, input: _Vectors, hx: Any = None) -> Any:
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
        **kwargs: Any,
    ) -> None:
        self.embed_dim, self.num_heads, self.batch_first = embed_dim, num_heads, batch_first
        self.head_dim = torch.empty((embed_dim,)).reshape(num_heads, -1).shape[1]
        self.out_proj = nn.Linear(embed_dim, embed_dim)
        self._key = nn.Linear(embed_dim if kdim is None else kdim, embed_dim)
        self._value = nn.Linear(embed_dim if vdim is None else vdim, embed_dim)
        self._added = int(add_bias_kv) + int(add_zero_attn)

    def forward(
        self,
        query: _Sequences,
        key: _Sequences,
        value: _Sequences,
        key_padding_mask: Any = None,
        need_weights: bool = True,
        attn_mask: Any = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> Any:
        _same(self._value(value), self._key(key))
        batch = _batch_of(query, self.batch_first)
        _same(torch.empty(_batch_of(key, self.batch_first)), torch.empty(batch))
        targets, sources = _length_of(query, self.batch_first), _length_of(key, self.batch_first)
        if key_padding_mask is not None:
            _same(key_padding_mask, torch.empty((*batch, sources)))
        if attn_mask is not None:
            _same(torch.empty(attn_mask.shape[-2:]), torch.empty((targets, sources)))
        heads = () if average_attn_weights else (self.num_heads,)
        weights = torch.empty((*batch, *heads, targets, sources + self._added))
        return self.out_proj(query), weights if need_weights else None


class TransformerEncoderLayer(nn.Module):
    def __init__(
        self, d_model: int, nhead: int, *args: Any, batch_first: bool = False, **kwargs: Any
    ) -> None:
        layout = args[4] if len(args) > 4 else batch_first
        self.self_attn = nn.MultiheadAttention(d_model, nhead, batch_first=layout)

    def forward(
        self,
        src: Any,
        src_mask: Any = None,
        src_key_padding_mask: Any = None,
        is_causal: Any = None,
    ) -> Any:
        return self.self_attn(src, src, src, src_key_padding_mask, False, src_mask)[0]


class TransformerDecoderLayer(TransformerEncoderLayer):
    def forward(  # type: ignore[override]
        self,
        tgt: Any,
        memory: Any,
        tgt_mask: Any = None,
        memory_mask: Any = None,
        tgt_key_padding_mask: Any = None,
        memory_key_padding_mask: Any = None,
        **kwargs: Any,
    ) -> Any:
        tgt = super().forward(tgt, tgt_mask, tgt_key_padding_mask)
        return self.self_attn(tgt, memory, memory, memory_key_padding_mask, False, memory_mask)[0]


class TransformerEncoder(nn.Module):
    def __init__(self, encoder_layer: Any, *args: Any, **kwargs: Any) -> None:
        self._layer = encoder_layer

    def forward(
        self, src: Any, mask: Any = None, src_key_padding_mask: Any = None, is_causal: Any = None
    ) -> Any:
        return self._layer(src, mask, src_key_padding_mask)


class TransformerDecoder(nn.Module):
    def __init__(self, decoder_layer: Any, *args: Any, **kwargs: Any) -> None:
        self._layer = decoder_layer

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._layer(*args, **kwargs)
