"""The stand-ins for the layers of PyTorch, Equinox, Flax and einops agree with the real ones.

`oracle` explains how a case is written.
"""

import ast
import importlib
import inspect
import itertools
import re

import pytest

from anyarray._static.checker import Checker
from anyarray._static.libraries import table
from tests.static import oracle, test_frameworks
from tests.static.test_frameworks import assert_agrees, each, each_rank

TORCH = test_frameworks.TORCH.having(
    """from collections import OrderedDict
from einops.layers.torch import Rearrange, Reduce
class Named(nn.Sequential):
    def __init__(self, n, *layers):
        super().__init__(*layers)
        self.first = nn.Linear(n, 7)
        self.second = nn.Linear(7, 8)
class Causal(nn.Conv1d):
    def forward(self, x):
        x = F.pad(x, (self.dilation[0] * (self.kernel_size[0] - 1), 0))
        return self._conv_forward(x, self.weight, self.bias)
class Tied(nn.Linear):
    def __init__(self, n): super().__init__(n, 2 * n, bias=False)
    def forward(self, x): return F.linear(super().forward(x), self.weight.T)
class Stateful(nn.Module):
    def __init__(self, x):
        super().__init__()
        self.register_buffer("a", tensor=x, persistent=False)
        self.register_parameter("b", param=nn.Parameter(x))
    def forward(self): return self.a, self.b
def having(owner, **changes):
    for name, value in changes.items(): setattr(owner, name, value)
    return owner
def named(): return nn.Sequential(OrderedDict(a=nn.Linear(2, 3), b=nn.Linear(3, 4)))
def popped(layers):
    layers.pop(-1)
    return layers
def deleted(layers):
    layers.__delitem__(-1)
    return layers
def replaced(layers, key, layer):
    layers[key] = layer
    return layers
def packed(x): return rnn.pack_padded_sequence(x, [2, 1])
def encoder(**options): return nn.TransformerEncoderLayer(4, 2, 3, **options)
def decoder(**options): return nn.TransformerDecoderLayer(4, 2, 3, **options)"""
)
JAX = test_frameworks.JAX.having(
    """K = jax.random.key(0)
def R(): return nnx.Rngs(0)
def zeros(key, shape, dtype=None): return jnp.zeros(shape)
class Doubled(nnx.Linear):
    def __call__(self, x): return jnp.concatenate([super().__call__(x)] * 2, -1)
class Net(eqx.Module):
    layer: eqx.nn.Linear
    def __init__(self, n, key): self.layer = eqx.nn.Linear(n, 3, key=key)
    def __call__(self, x): return self.layer(x)
def stateful(layer, x):
    return jax.vmap(lambda x: layer(x, eqx.nn.State(layer))[0], axis_name="b")(x)
def ensemble(n):
    return eqx.filter_vmap(lambda k: eqx.nn.Linear(2, 3, key=k))(jax.random.split(K, n))"""
)

_REDUCTION = "<<|reduction='none'|reduction='sum'>>"
TORCH_BASIC = [
    *each(
        "nn.@A()(f{b c h w})",
        A="Identity ReLU ReLU6 LeakyReLU PReLU ELU SELU CELU GELU SiLU Mish Sigmoid LogSigmoid "
        "Tanh Softplus Softsign Hardswish Hardsigmoid Hardtanh Dropout Dropout2d Dropout3d "
        "AlphaDropout",
    ),
    *each("!nn.@A(<<|dim=>><<0|-1|2>>)(f{m n})", A="Softmax LogSoftmax"),
    *each(
        "!nn.@A(<<$n|[$m, $n]>><<|, 0.1, False>>)(f{*s m n}); nn.@A((2, 3)).weight",
        A="LayerNorm RMSNorm",
    ),
    *each(
        f"""nn.@A({_REDUCTION})(f{{b c *s}}, l{{b *s}}); nn.@A(f{{c}})(f{{b c}}, target=l{{b}})
        ~nn.@A(None, None, -100, <<False|None, 'none'>>)(f{{b c}}, l{{b}})""",
        A="CrossEntropyLoss NLLLoss",
    ),
    *each(
        f"""!nn.@A({_REDUCTION})(f{{*s}} / 2, f{{*s}} / 2)
        ~nn.@A(<<reduce=False|'none'|None, None, 'none'|**hidden({{'reduction': 'none'}})>>)"""
        "(f{n} / 2, f{n} / 2)",
        A="BCELoss BCEWithLogitsLoss MSELoss L1Loss SmoothL1Loss HuberLoss KLDivLoss",
    ),
    *each(
        """nn.@A(5, 3).<<weight|embedding_dim>>; nn.@A.from_pretrained(f{v n})(l{b t})
        !nn.@A(5, embedding_dim=$n)(l{b t})""",
        A="Embedding EmbeddingBag",
    ),
    *oracle.split("""
    nn.Dropout1d()(f{b c w}); nn.LocalResponseNorm(2)(f{b c w}); !nn.GLU(<<|0>>)(f{4 *s 6})
    !nn.Linear($n, $m<<|, False|, dtype=torch.float32>>)(f{*s n}); nn.LazyLinear($m)(f{*s n})
    nn.Linear(in_features=2, out_features=3, bias=$bool).<<weight|bias|in_features|out_features>>
    nn.LayerNorm(3, elementwise_affine=$bool, bias=$bool).<<weight|bias|normalized_shape>>
    nn.Linear(2, 3).double().eval().to('cpu')(d{b 2}); nn.Linear(2, 3, dtype=torch.cfloat)(c{b 2})
    nn.Linear(hidden($n), 3)(f{b n}); ?nn.Linear($n, hidden(3))(f{b n})
    !nn.Bilinear($m, $n, 3)(f{*s m}, f{*s n}); !nn.CosineSimilarity(<<|0|dim=-1>>)(f{m n}, f{m n})
    ?nn.EmbeddingBag(5, 3, include_last_offset=$bool)(l{4}, torch.tensor([0, 2, 4]))
    nn.Flatten(<<|0|1, 2|end_dim=-2>>)(f{a b c d}); nn.Unflatten(1, (2, <<3|-1>>))(f{b 6})
    ?nn.DataParallel(nn.Linear($n, 3))(f{b n}); nn.DataParallel(nn.Linear(2, 3)).module.weight
    !nn.Sequential(nn.Linear($n, 4), nn.ReLU(), nn.Linear(<<4|4|5>>, 2))(f{*s n})
    named()<<|[0]|[:1]|.a|.append(nn.Linear(4, 5))>>(f{b 2}); len(named())
    ~having(named(), b=nn.Linear(3, 9))(f{b 2}); ~(named() + nn.Sequential(nn.Flatten()))(f{b t 2})
    ~having(named(), b=hidden(nn.Linear(3, 9)))(f{b 2})
    ~popped(named())(f{b 2}); ~deleted(named())(f{b 2}); ~popped(nn.ModuleList(named()))[-1].weight
    ~replaced(named(), 1, nn.Linear(3, 9))(f{b 2})
    ~nn.Sequential().insert(0, nn.Linear(5, 2))(f{5})
    replaced(nn.Sequential(nn.ReLU(), nn.ReLU()), 1, nn.Linear(3, 9))(f{b 3})
    Named($n)(f{b n}); ~Named(3, nn.Linear(2, 3))(f{b 2}); ~Named(3).append(nn.Flatten())(f{b t 3})
    ~nn.Sequential(<<hidden(nn.Flatten())|*hidden([nn.Flatten()])>>)(f{a b c})
    ~having(nn.Sequential(), a=hidden(nn.Flatten()))(f{a b c})
    [layer(f{b 2}) for layer in nn.ModuleList([nn.Linear(2, 3)]).extend([nn.Linear(2, 4)])]
    nn.ModuleDict({'a': nn.Linear(2, 3), 'b': nn.ReLU()})['<<a|b>>'](f{b 2})
    ~having(nn.ModuleDict({'a': nn.Linear(2, 3)}), a=nn.Linear(2, 9))['a'](f{b 2})
    nn.ParameterList([nn.Parameter(f{m n})])[0]; nn.ParameterDict({'a': nn.Parameter(f{n})})['a']
    Tied($n)(torch.ones(2, $n)); Stateful(f{*s})()
    having(nn.Linear(2, 3), weight=nn.Parameter(f{3 n}))(f{n})
    isinstance(nn.GELU(), nn.<<ReLU|GELU|Identity|Module>>); having(nn.Module(), a=f{n}).a
    !Rearrange('b (h p) -> b h p', p=2)(f{b 6}); !Reduce('b n -> b', <<|reduction=>>'sum')(f{b n})
    Reduce('b -> b k', 'repeat', k=3)(f{b})
    """),
]

TORCH_IMAGES = [
    *each_rank("""
    !nn.Conv@Nd($c, $o, <<1|3|@T>>, <<1|2|@T>>, <<0|1|@T>>, <<1|2>>)(f{<<b|>> c @S})
    !nn.Conv@Nd(4, <<6|6|5>>, 3, groups=2, padding=<<1|'same'|'valid'>>, bias=False)(f{b 4 @S})
    nn.Conv@Nd(4, 6, @T, 2, groups=2).<<weight|bias|out_channels|kernel_size|stride|padding>>
    ~nn.Conv@Nd($c, 2, 3, <<stride=hidden(2)|padding=hidden('same')>>)(f{b c @S})
    ~nn.Conv@Nd($c, 2, 3, **hidden({'stride': 2}))(f{b c @S})
    !nn.ConvTranspose@Nd($c, $o, <<3|@T>>, <<2|3>>, <<0|1>>, <<0|1>>, dilation=@T)(f{<<b|>> c @S})
    nn.ConvTranspose@Nd(4, 6, @T, groups=2).<<weight|bias|in_channels|kernel_size|output_padding>>
    !nn.MaxPool@Nd(<<2|3>>, <<None|1|@T>>, <<0|1>>, <<1|2>>, $bool, $bool)(f{<<b|>> c @S})
    nn.MaxPool@Nd(2).<<kernel_size|stride>>; ~nn.MaxPool@Nd(2, ceil_mode=hidden(True))(f{b c @S})
    nn.AvgPool@Nd(<<2|3>><<|, @T|, 2, 1, True|, ceil_mode=True>>)(f{<<b|>> c @S})
    !nn.AdaptiveMaxPool@Nd(<<3|@T>>, $bool)(f{<<b|>> c @S})
    nn.AdaptiveAvgPool@Nd(<<|output_size=>><<1|3|@T>>)(f{<<b|>> c @S})
    !nn.BatchNorm@Nd($c, affine=$bool, track_running_stats=$bool)(f{2 c @S})
    nn.BatchNorm@Nd(3, 0.1, 0.1, $bool, $bool).<<weight|bias|running_mean|num_features>>
    nn.InstanceNorm@Nd($c, affine=$bool)(f{<<b|>> c @S})
    !nn.Upsample(<<3|@T|scale_factor=2|None, 1.5>>)(f{b c @S})
    """),
    *each(
        "nn.@A1d(<<1|(1, 2)>>)(f{b c 5}); nn.@A2d(<<1|(1, 2, 0, 1)>>)(f{b c 5 6})",
        A="ZeroPad ReflectionPad ReplicationPad",
    ),
    *oracle.split("""
    nn.ConstantPad1d(2, 1.0)(f{*s w}); nn.ConstantPad2d((1, 0, 2, 0), value=0)(f{*s h w})
    nn.LazyConv2d($o, 3, stride=2)(f{b c 5 6}); Causal($c, 2, 3, dilation=2)(torch.ones($c, $w))
    having(nn.Conv2d(2, 3, 3), stride=(2, 2))(f{b 2 7 7})
    ?nn.ConvTranspose2d(2, 3, 3, 2)(f{b 2 4 4}, output_size=(<<9|10>>, 10))
    !nn.BatchNorm1d($c).eval()(f{b c}); !nn.SyncBatchNorm($c).eval()(f{2 c *s})
    nn.GroupNorm(2, 6, affine=$bool)(f{2 6 *s}); !nn.GroupNorm(<<2|4>>, 6)(f{2 6 3})
    nn.InstanceNorm1d(7, affine=hidden(False))(f{b c 3})
    nn.GroupNorm(2, 4, affine=hidden(False))(f{2 6 3})
    nn.BatchNorm1d(7, affine=hidden(False), track_running_stats=False)(f{2 c 3})
    nn.UpsamplingNearest2d(scale_factor=2)(f{b c h w}); nn.UpsamplingBilinear2d((3, 4))(f{b c h w})
    !nn.PixelShuffle(2)(f{b 8 h w}); !nn.PixelUnshuffle(downscale_factor=2)(f{b c 4 6})
    !nn.Unfold(2, stride=<<1|2>>)(f{b c 4 5}); !nn.Fold((4, 5), kernel_size=2)(f{b 8 12})
    """),
]

TORCH_SEQUENCES = [
    *each(
        """!nn.@A($n, $h, <<1|2>>, batch_first=$bool, bidirectional=$bool)(f{t <<b|>> n})
        nn.@A(2, 3, 2).<<hidden_size|num_layers>>
        ?nn.@A($n, 3, batch_first=$bool)(packed(f{3 2 n}))[1]
        ?rnn.pad_packed_sequence(nn.@A($n, 3, bidirectional=$bool)(packed(f{3 2 n}))[0])
        ~nn.@A($n, 3)(hidden(packed(f{3 2 n})))
        ~nn.@A($n, 3, <<batch_first|bidirectional>>=hidden(True))(f{t b n})
        ~nn.@A($n, 3, **hidden({'num_layers': 2, 'batch_first': True}))(f{t b n})""",
        A="RNN GRU LSTM",
    ),
    *each(
        """!nn.@A($n, $h, 2, batch_first=True, bidirectional=True)(f{b t n}, f{4 b h})
        !nn.@A($n, $h)(f{t n}, hx=f{1 h}); !nn.@ACell($n, $h)(f{<<b n}, f{b h|n}, f{h|b n>>})""",
        A="RNN GRU",
    ),
    *oracle.split("""
    nn.RNN($n, 3, 1, 'relu', True, True)(f{b t n})
    nn.GRU($n, 3, 1, True, True, 0.0, True)(f{b t n})
    !nn.LSTM($n, 4, proj_size=2, bidirectional=True)(f{t b n}, (f{2 b 2}, f{2 b 4}))
    !nn.LSTMCell($n, $h)(f{b n}<<|, (f{b h}, f{b h})>>); isinstance(nn.LSTM(2, 3), nn.<<GRU|LSTM>>)
    !nn.MultiheadAttention(4, <<2|2|3>>)(f{t b 4}, f{s b 4}, f{s b 4}, b{b s}, $bool, f{t s}, $bool)
    !nn.MultiheadAttention(4, 2, kdim=$k, vdim=$v, batch_first=True)(f{b t 4}, f{b s k}, f{b s v})
    !nn.MultiheadAttention(4, 2, 0, True, $bool, $bool)(f{t 4}, f{s 4}, f{s 4}, attn_mask=f{2 t s})
    !nn.MultiheadAttention(4, 2)(f{t 3 4}, f{s 3 4}, f{s 3 4}, attn_mask=f{6 t s})
    ~nn.MultiheadAttention(4, 2, batch_first=hidden(True))(f{b t 4}, f{b s 4}, f{b s 4}, b{b s})
    ~nn.MultiheadAttention(4, 2)(f{t 4}, f{s 4}, f{s 4}, average_attn_weights=hidden(False))
    !encoder()(f{t b 4}, f{t t}, f{b t}); !encoder(batch_first=True)(src=f{<<b|>> t 4})
    nn.TransformerEncoderLayer(4, 2, 3, 0.0, 'gelu', 0.1, True)(f{b t 4}, None, f{b t})
    !nn.TransformerDecoderLayer(4, 2, 3)(f{t b 4}, f{s b 4}, f{t t}, f{t s}, f{b t}, f{b s})
    !nn.TransformerEncoder(encoder(), 2, <<None|nn.LayerNorm(4)>>)(f{t b 4}, mask=f{t t})
    nn.TransformerEncoder(encoder(), hidden(2))(f{t b 4})
    !nn.TransformerDecoder(decoder(batch_first=True), 2)(f{b t 4}, f{b s 4}, memory_mask=f{t s})
    !nn.Transformer(4, 2, 1, 1, 3)(f{s b 4}, f{t b 4}, f{s s}, f{t t}, src_key_padding_mask=f{b s})
    !nn.Transformer(4, 2, 1, 1, 3, batch_first=True)(src=f{b s 4}, tgt=f{b t 4})
    nn.Transformer.generate_square_subsequent_mask($t)
    """),
]

_PADDING = "<<0|1|@T|'SAME'|'VALID'|((1, 0),) * @N>>"
EQUINOX = [
    *each_rank(f"""
    !eqx.nn.Conv@Nd($c, $o, <<3|@T>>, <<1|@T>>, {_PADDING}, <<1|2>>, key=K)(f{{c @S}})
    !eqx.nn.ConvTranspose@Nd($c, $o, <<3|@T>>, <<2|3>>, <<0|1>>, {_PADDING}, @T, key=K)(f{{c @S}})
    eqx.nn.MaxPool@Nd(<<2|3>>, <<1|2|3>>, <<0|1>>, $bool)(<<f|i>>{{c @S}})
    eqx.nn.AvgPool@Nd(@T, stride=2, use_ceil=$bool)(f{{c @S}})
    !eqx.nn.AdaptiveMaxPool@Nd(<<1|@T>>)(f{{c @S}}); !eqx.nn.AdaptiveAvgPool@Nd(1)(f{{c @S}})
    """),
    *each(
        "!eqx.nn.@A(<<$n)(f{n}|($m, $n))(f{m n}>>); eqx.nn.@A($n)(f{n}, None)[0]",
        A="LayerNorm RMSNorm",
    ),
    *oracle.split("""
    eqx.nn.Conv(2, 4, 6, 3, padding=1, groups=2, padding_mode='REFLECT', key=K)(f{4 5 6})
    eqx.nn.ConvTranspose(1, 4, 6, 3, 2, 1, 0, groups=2, key=K)(f{4 5})
    eqx.nn.Conv2d(4, 6, 3, groups=2, key=K).<<weight|bias|kernel_size|stride|out_channels>>
    eqx.nn.ConvTranspose1d(4, 6, 3, groups=2, key=K).weight
    ~eqx.nn.Conv1d(2, 3, 3, <<padding=hidden('SAME')|stride=hidden(2)>>, key=K)(f{2 7})
    ~eqx.nn.ConvTranspose1d(2, 3, 3, 2, padding=<<hidden('SAME')|'same'>>, key=K)(f{2 7})
    eqx.nn.Identity(3)(f{*s}); eqx.nn.Dropout(0.1)(f{*s}, key=K); eqx.nn.PReLU()(f{*s})
    !eqx.nn.Linear($n, $m, $bool, key=K)(f{n}); !eqx.nn.Linear('scalar', 3, key=K)(f{})
    eqx.nn.Linear($n, 'scalar', key=K)(f{n}); eqx.nn.Linear(2, 3, key=K).<<weight|bias|in_features>>
    jax.vmap(Net($n, K))(jnp.ones((2, $n))); eqx.nn.MLP($n, <<2|'scalar'>>, 7, <<0|1>>, key=K)(f{n})
    eqx.filter_vmap(lambda layer, x: layer(x))(ensemble(4), f{4 2}); ensemble(4).weight
    eqx.nn.Sequential([eqx.nn.Linear($n, 3, key=K), eqx.nn.Lambda(jax.nn.relu)])<<|[0]|[:1]>>(f{n})
    stateful(eqx.nn.BatchNorm($c, 'b', mode='ema'), jnp.ones((2, $c, 3)))
    stateful(eqx.nn.Sequential([eqx.nn.BatchNorm($c, 'b', mode='batch')]), jnp.ones((2, $c)))
    !eqx.nn.Embedding(5, $n, key=K)(l{}); eqx.nn.Embedding(weight=f{v n})(0)
    !eqx.nn.RotaryPositionalEmbedding(4)(f{t 4})
    isinstance(eqx.nn.Identity(), eqx.nn.StatefulLayer)
    !eqx.nn.GroupNorm(2, <<6|channelwise_affine=False>>)(f{6 *s}); isinstance(Net(2, K), eqx.Module)
    !eqx.nn.GRUCell(2, 3, key=K)(jnp.ones(<<2|2|4|(5, 2)>>), jnp.ones(<<3|3|4>>))
    !eqx.nn.LSTMCell(2, 3, key=K)(jnp.ones(2), (jnp.ones(<<3|4>>), jnp.ones(<<3|3|4>>)))
    !eqx.nn.MultiheadAttention(2, 4, $k, $v, $o, key=K)(f{t 4}, f{s k}, f{s v}, b{<<2|>> t s})
    """),
]

_FLAX_PADS = "<<'SAME'|'VALID'|'CIRCULAR'|1|[(1, 2)] * @N>>"
_CHEAP = "kernel_init=zeros, rngs=R()"
FLAX = [
    *each_rank(f"""
    nnx.Conv($c, $o, @T, @T, padding={_FLAX_PADS}, kernel_dilation=@T, {_CHEAP})(f{{*s @S c}})
    nnx.ConvTranspose($c, $o, @T, <<None|3|@T>>, padding={_FLAX_PADS}, {_CHEAP})(f{{*s @S c}})
    nnx.avg_pool(f{{b @S c}}, @T, <<None|@T>>, <<'SAME'|'VALID'|[(1, 0)] * @N>>)
    """),
    *each("nnx.@A(f{*s 5 6 c}, window_shape=(2, 3), strides=(2, 2))", A="max_pool min_pool"),
    *each(
        "!nnx.@A($n, rngs=R())(<<f|i>>{a b n}); nnx.@A($n, dtype=jnp.float16, rngs=R())(f{a b n})",
        A="LayerNorm RMSNorm BatchNorm InstanceNorm",
    ),
    *each(
        f"""!nnx.@A($n, $h, recurrent_kernel_init=zeros, {_CHEAP})(f{{#b h}}, f{{b n}})
        nnx.@A(2, 3, recurrent_kernel_init=zeros, {_CHEAP}).initialize_carry((4, 2), R())""",
        A="GRUCell SimpleCell",
    ),
    *each(
        f"nnx.@A($n, $h, recurrent_kernel_init=zeros, {_CHEAP})((f{{b h}}, f{{b h}}), f{{b n}})",
        A="LSTMCell OptimizedLSTMCell",
    ),
    *each(
        """!nnx.Linear($n, $m, use_bias=$bool, @C)(f{*s n}); Doubled($n, 3, @C)(jnp.ones($n))
        nnx.Linear(2, 3, @C).<<kernel[...]|bias[...]|in_features|out_features>>
        nnx.LinearGeneral($n, (2, 3), @C)(f{*s n}); ~nnx.LinearGeneral($m, 2, axis=0, @C)(f{m n})
        nnx.LinearGeneral(($m, $n), 2, axis=(-2, -1), @C)(f{*s m n})
        !nnx.Conv($c, 2, 3, padding='<<CAUSAL|REFLECT>>', strides=2, @C)(f{b 7 c})
        ?nnx.Conv(2, 2, 3, padding=<<1, input_dilation=2|hidden('VALID')>>, @C)(f{b 7 2})
        nnx.ConvTranspose(2, 2, 3, 2, padding='VALID', kernel_dilation=2, @C)(f{b 4 2})
        ~nnx.ConvTranspose(2, 2, 3, 2, padding=hidden('VALID'), @C)(f{b 4 2})
        nnx.Sequential(nnx.Linear($n, 3, @C), nnx.relu, nnx.Dropout(0.0))(f{b n})
        ~nnx.Sequential(lambda x: (x, x), lambda x, y=None: x)(f{b n})
        nnx.List([nnx.Linear($n, 3, @C)])[0](f{b n}); isinstance(nnx.Dropout(0.1), nnx.Module)
        nnx.MultiHeadAttention(2, 4, decode=False, @C)(f{b t 4}, mask=b{#b 1 t t})
        nnx.MultiHeadAttention(2, 4, 6, $o, in_kv_features=$k, decode=False, @C)(f{t 4}, f{s k})
        nnx.RNN(nnx.<<GRU|LSTM>>Cell($n, 3, @C), time_major=$bool)(f{b t n}, return_carry=$bool)
        """.replace("@C", _CHEAP)
    ),
    *oracle.split("""
    !nnx.GroupNorm(4, 2, rngs=R())(f{a b 4}); nnx.BatchNorm($c, axis=1, rngs=R())(f{a c b})
    nnx.LayerNorm(7, use_scale=False, use_bias=False, rngs=R())(f{b n})
    nnx.Embed(5, $n, rngs=R())(l{*s}); !nnx.Embed(5, $n, rngs=R()).attend(f{*s n})
    nnx.Rngs(0).<<normal|uniform>>($*s); jax.random.normal(R()<<|.params|.dropout>>(), $*s)
    """),
]

SPARSE = each(
    """sparse.@A(d{m n}) @ d{n <<|k>>}; d{<<|k>> m} @ sparse.@A(d{m n}).tocsr()
    (sparse.@A(d{m n}).T @ sparse.@A(d{m k})).toarray(); ~sparse.@A(d{m n}) * hidden(2) @ d{n}
    sparse.@A(d{m n}, shape=($m, $n)).shape; ~sparse.@A(($m, $n)).toarray()
    ~sparse.@A(d{m n}) @ hidden(sparse.eye($n)) @ d{n}; ~hidden(sparse.@A(d{m n})) @ d{n k}""",
    A="csr_matrix csc_matrix coo_matrix lil_matrix csr_array csc_array lil_array",
)

GROUPS = {
    "sparse": (test_frameworks.SCIPY.having("from scipy import sparse"), SPARSE),
    "torch basic": (TORCH, TORCH_BASIC),
    "torch images": (TORCH, TORCH_IMAGES),
    "torch sequences": (TORCH, TORCH_SEQUENCES),
    "equinox": (JAX, EQUINOX),
    "flax": (JAX, FLAX),
}


@pytest.mark.parametrize("group", GROUPS)
def test_stand_ins_agree_with_the_library(group):
    """The engine claims what the real layer computes, and reports only what it refuses."""
    assert_agrees(*GROUPS[group])


def _definitions():
    """For each file of stand-ins, the real module and the statements that define a name."""
    for path, module in {p: name for name, paths in table.LAYERS.items() for p in paths}.items():
        nodes = ast.parse(path.read_text()).body
        named = {x.name: x for x in nodes if isinstance(x, ast.ClassDef | ast.FunctionDef)}
        yield importlib.import_module(module), named


def _lineage(node, named):
    bases = [named[base.id] for base in node.bases if getattr(base, "id", "") in named]
    return [node, *(ancestor for base in bases for ancestor in _lineage(base, named))]


def _public_classes(module, named):
    for name, node in named.items():
        if isinstance(node, ast.ClassDef) and not name.startswith("_") and name != "Module":
            yield getattr(module, name), _lineage(node, named)


def test_every_stand_in_has_a_case():
    """Each public class and function is named above, with its library's prefix."""
    text = "\n".join(case for _, cases in GROUPS.values() for case in cases)
    prefixes = {
        "torch.nn": r"(?<!eqx\.)\bnn\.",
        "equinox.nn": r"eqx\.(nn\.)?",
        "flax.nnx": r"nnx\.",
    }
    missing = [
        f"{module.__name__}.{name}"
        for module, named in _definitions()
        for name in named
        if not name.startswith("_")
        and not re.search(rf"{prefixes.get(module.__name__, '')}(<<[\w|]*)?\b{name}\b", text)
    ]
    assert not missing


def test_stand_ins_have_the_real_ancestors():
    """`isinstance` tells stand-ins apart as it does the real layers."""
    for module, named in _definitions():
        for (real, line), (other, (node, *_)) in itertools.permutations(
            _public_classes(module, named), 2
        ):
            assert (node in line) == issubclass(real, other), (real, other)


def test_stand_ins_have_the_real_parameters():
    """The positional parameters that a stand-in names are the first ones of the real method."""
    for module, named in _definitions():
        for real, line in _public_classes(module, named):
            methods = {x.name: x for c in line[::-1] for x in c.body if type(x) is ast.FunctionDef}
            for name in methods.keys() & {"__init__", "forward", "__call__"}:
                theirs = inspect.signature(getattr(real, name)).parameters.values()
                names = [x.name for x in theirs if x.kind is x.POSITIONAL_OR_KEYWORD]
                ours = [x.arg for x in methods[name].args.args]
                shared = min(len(ours), len(names))
                assert ours[:shared] == names[:shared] or real.__name__.endswith("Dict"), real


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (
            "nn.GRU(3, 4)(torch.ones(5, 2, 3), torch.ones(1, 5, 4))",
            "cannot use [1, 5, 4] as the hidden state, which must be [1, 2, 4]: 5 is not 2",
        ),
        (
            "nn.BatchNorm1d(3)(torch.ones(2, 3, 4, 5))",
            "cannot use [2, 3, 4, 5] as the input, which must be [?, 3] or [?, 3, ?]",
        ),
        (
            "nn.MultiheadAttention(10, 3)",
            "cannot divide the features among the heads: 10 is not a multiple of 3",
        ),
        (
            "nn.Conv1d(3, 4, 2)(torch.ones(2, 5, 8))",
            "cannot convolve [2, 5, 8] with weights of [4, 3, 2]: 5 is not 3",
        ),
    ],
)
def test_messages_say_what_a_layer_needs(expression, message, tmp_path):
    """A message has the argument's role and both shapes, and nothing of the stand-in's own."""
    path = str(tmp_path / "model.py")
    source = f"import torch\nfrom torch import nn\n{expression}"
    (found,) = Checker(texts={path: source}).check(path).messages
    assert re.fullmatch(rf"([A-Z]\w+: )?{re.escape(message)}", found.text)
