"""The rules for the functions of neural networks, transforms and einops agree with the real ones.

`oracle` explains how a case is written.
"""

import ast
import re
import subprocess
import sys

import pytest

from tests.static import oracle

TORCH = oracle.TORCH.having(
    """import einops, torch.nn.functional as F, torch.utils.checkpoint
from torch import nn
from torch.nn.utils import rnn
def hidden(x): return eval("x")
def twice(x): return x + x"""
)
JAX = oracle.JAX.having(
    """import einops, optax, numpy as np, equinox as eqx
from flax import nnx
from jax import lax
def hidden(x): return eval("x")
def total(x, *others): return x.sum()
def with_aux(x, y): return x.sum(), y
class Holder(nnx.Module):
    def __init__(self, x): self.x = nnx.data(x)
    def __call__(self): return self.x
class Pair(eqx.Module):
    a: jax.Array
    n: int"""
)


def each(template, **names):
    """A case for each word of each of `names`, which stands in `template` after an `@`."""
    cases = oracle.split(template)
    for name, words in names.items():
        cases = [case.replace(f"@{name}", word) for case in cases for word in words.split()]
    return [*dict.fromkeys(cases)]


def each_rank(template):
    """A case for one to three axes: `@N` is their number, and `@S` their sizes."""
    return [
        case.replace("@N", str(rank))
        .replace("@S", " ".join("567"[:rank]))
        .replace("@K", " ".join(["<<1|2|3>>"] * rank))
        .replace("@T", f"({'<<1|2>>, ' * rank})")
        for case in oracle.split(template)
        for rank in (1, 2, 3)
    ]


def with_one_hidden(trial, scope, rng):
    """The text of a trial, in which one argument is something that the engine cannot know."""
    tree = ast.parse(trial.text, mode="eval")
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    arguments = [x for call in calls for x in (*call.args, *(k.value for k in call.keywords))]
    if choices := [x for x in arguments if not isinstance(x, ast.Starred)]:
        chosen, text = rng.choice(choices), trial.text
        start, end = chosen.col_offset, chosen.end_col_offset
        yield f"{text[:start]}hidden({text[start:end]}){text[end:]}"


def assert_agrees(backend, cases):
    """JAX takes longer over each draw."""
    draws = 4 if backend.library is oracle.TORCH.library else 2
    oracle.assert_agrees(backend, cases, draws=draws, respell=with_one_hidden)


IMAGES = [
    *each(
        "\n".join(
            each_rank("""
            !@M.conv@Nd(f{<<b|>> c @S}, f{o c @K}, <<None|f{o}>>, <<1|2|@T>>, <<0|1|@T>>, <<1|@T>>)
            @M.conv@Nd(f{b 4 @S}, weight=f{6 2 @K}, groups=2, padding=<<1|'same'|'valid'>>)
            !@M.conv_transpose@Nd(f{<<b|>> c @S}, f{c o @K}, f{o}, 2, <<0|@T>>, <<0|1>>, 1, @T)
            @M.conv_transpose@Nd(f{b 4 @S}, f{4 o @K}, stride=@T, groups=2, dilation=2)
            !F.max_pool@Nd(f{<<b|>> c @S}, <<2|3>>, <<None|1|3|@T>>, <<0|1>>, <<1|2>>, $bool, $bool)
            F.max_pool@Nd(f{b c @S}, kernel_size=@T, stride=3, ceil_mode=$bool)
            F.avg_pool@Nd(f{<<b|>> c @S}, <<2|3>>, <<2|3|@T>>, <<0|1>>, $bool)
            F.adaptive_avg_pool@Nd(f{<<b|>> c @S}, <<1|3|@T>>)
            F.adaptive_max_pool@Nd(f{<<b|>> c @S}, output_size=<<3|@T>>, return_indices=$bool)
            F.dropout@Nd(f{b c @S}, 0.5)
            ~F.conv@Nd(f{b c @S}, f{o c @K}, <<stride|padding|dilation>>=hidden(2))
            ~F.max_pool@Nd(f{b c @S}, 2, <<stride|ceil_mode|return_indices>>=hidden(True))
            !F.<<interpolate|upsample>>(f{b c @S}, <<3|@T|None, 2|None, 1.5|scale_factor=@T>>)
            """)
        ),
        M="F torch",
    ),
    *oracle.split("""
    F.conv2d(i{b c 5 5}, i{o c 2 2}); ~F.conv2d(f{b c 5 5}, f{o c 2 2}, **hidden({'stride': 2}))
    F.adaptive_avg_pool2d(f{b c h w}, (None, 2)); F.adaptive_avg_pool2d(f{a b c h w}, 1)
    !F.interpolate(f{b c h w}, size=(3, 4), mode=<<'bilinear'|'linear'|'area'|'bicubic'>>)
    F.interpolate(f{b c 6 7}, scale_factor=(0.5, 0.3)); F.upsample(f{b c w}, 4)
    ~F.interpolate(f{b c h w}, <<size|scale_factor>>=hidden(2))
    !F.pixel_shuffle(f{*s 8 h w}, 2); !torch.pixel_shuffle(f{*s 8 h w}, upscale_factor=2)
    !F.pixel_unshuffle(f{*s c 4 6}, 2); !torch.pixel_unshuffle(f{*s c 4 6}, 2)
    !F.unfold(f{<<b|>> c 6 7}, <<2|(2, 3)>>, <<1|2>>, <<0|(1, 2)>>, stride=<<1|2>>)
    !F.fold(f{<<b|>> 8 12}, (4, 5), 2); !F.fold(f{b 8 9}, 4, kernel_size=2, padding=1, stride=2)
    !F.grid_sample(f{b c h w}, f{b p q 2}); !F.grid_sample(f{b c d h w}, grid=f{b p q r 3})
    """),
]

NETWORKS = [
    *each(
        "F.@A(f{*s})",
        A="relu relu6 gelu silu elu selu celu leaky_relu softplus softsign sigmoid tanh mish "
        "hardswish hardsigmoid hardtanh logsigmoid dropout alpha_dropout",
    ),
    *each(
        "nn.init.@A(<<|tensor=>>f{m n})",
        A="uniform_ normal_ trunc_normal_ ones_ zeros_ eye_ orthogonal_ xavier_uniform_ "
        "xavier_normal_ kaiming_uniform_ kaiming_normal_",
    ),
    *each(
        "!nn.utils.@A(<<|module=>>nn.Linear($n, 3))(f{b n})",
        A="weight_norm spectral_norm parametrizations.weight_norm parametrizations.spectral_norm",
    ),
    *oracle.split("""
    nn.init.constant_(f{*s}, 1); F.threshold(f{*s}, 0, 1); F.prelu(f{b c}, f{c})
    torch.relu(a{*s}); torch.sigmoid(a{*s}); F.relu(a{*s}); F.local_response_norm(f{b c w}, 2)
    F.gumbel_softmax(<<|logits=>>f{b n}); F.normalize(f{m n}, <<2, |dim=>>$axis)
    !F.linear(f{*s n}, f{m n}); F.linear(f{*s n}, weight=f{m n}, bias=f{#m})
    F.linear(f{*s n}, f{n}); F.linear(<<i{b n}, i|c{b n}, c|d{b n}, d>>{m n})
    F.bilinear(f{*s m}, f{*s n}, f{o m n}, <<None|f{o}>>)
    !F.embedding(<<l|l|f>>{*s}, <<f|d|i>>{v n}); F.one_hot(l{*s}, <<|num_classes=>>4)
    ?F.one_hot(l{*s}<<|, -1>>); !F.glu(f{4 *s 6}<<|, 0|, dim=-1>>)
    F.batch_norm(f{b c *s}, f{c}, f{c}, <<|weight=>>f{c}); F.instance_norm(f{b c 3}, bias=f{c})
    F.group_norm(f{2 6 *s}, <<2|3|4>>, <<None|f{6}>>, bias=f{6})
    !F.layer_norm(f{*s m n}, <<($n,), f{n}|[$m, $n], bias=f{m n}>>)
    !F.rms_norm(f{*s n}, normalized_shape=($n,), weight=f{n})
    F.scaled_dot_product_attention(f{b h t e}, f{#b h s e}, f{#b h s v}, <<None|b{#b 1 t s}>>)
    !F.scaled_dot_product_attention(query=f{t e}, key=f{s e}, value=f{s v}, attn_mask=f{t s})
    F.scaled_dot_product_attention(f{b 4 t e}, f{b 2 s e}, f{b <<1|2>> s e}, enable_gqa=True)
    !F.cosine_similarity(f{m n}, f{#m n}<<|, 0|, dim=-1>>); !torch.cosine_similarity(f{m n}, f{n})
    rnn.pad_sequence([f{2 *s}, f{5 *s}]<<|, True>>)
    ?rnn.pad_sequence([f{m *s}, f{n *s}]<<|, True|, batch_first=False>>)
    ?rnn.pack_padded_sequence(f{2 3 n}, [2, 1], batch_first=True).data
    ?rnn.pad_packed_sequence(rnn.pack_padded_sequence(f{3 2 *s}, [2, 1]), $bool)
    """),
]

_REDUCTION = "<<|, reduction='none'|, reduction='sum'>>"
LOSSES = [
    *each(
        f"""!F.@A(f{{*s n}}, <<|target=>>f{{#n}}{_REDUCTION})
        ~F.@A(f{{n}}, f{{n}}, <<reduction=hidden('none')|reduce=False|'none'|None, False>>)""",
        A="mse_loss l1_loss smooth_l1_loss huber_loss kl_div poisson_nll_loss",
    ),
    *each(
        f"!F.@A(f{{*s}} / 2, f{{*s}} / 2{_REDUCTION})",
        A="binary_cross_entropy binary_cross_entropy_with_logits",
    ),
    *each(
        f"""F.@A(f{{b c *s}}, l{{b *s}}{_REDUCTION}); F.@A(f{{c}}, l{{<<|1>>}}{_REDUCTION})
        !F.@A(f{{b c h w}}, l{{b h w}}, f{{c}}, None, -100, None, 'none')""",
        A="cross_entropy nll_loss",
    ),
    f"F.cross_entropy(f{{b c *s}}, f{{b c *s}}{_REDUCTION})",
    f"F.ctc_loss(f{{9 b 4}}, l{{b 2}}, 0 * l{{b}} + 9, <<0 * l{{b}} + 2|[2] * $b>>{_REDUCTION})",
    "F.huber_loss(f{n}, f{n}, 'none')",
    "F.mse_loss(f{n}, f{n}, None, None, 'none')",
]

TORCH_TRANSFORMS = [
    *each(
        """!@M.vmap(torch.dot)(f{b n}, f{b n})
        !@M.vmap(torch.outer, <<|in_dims=>>(1, None), out_dims=<<0|1|-1>>)(f{m b}, f{n})
        @M.vmap(lambda x, *, y: (x + y, x.sum()), out_dims=(1, 0))(f{b n}, y=f{n})""",
        M="torch torch.func",
    ),
    *each(
        "torch.func.@A(lambda x, y: x * y.sum(), <<0|1>>)(f{m}, f{n})", A="jacfwd jacrev hessian"
    ),
    *each(
        """!torch.func.@A(lambda x, y: (x @ y).sum(0), argnums=<<0|1|(0, 1)>>)(f{m n}, f{n})
        torch.func.@A(lambda x: (x.sum(), x), has_aux=True)(f{*s})""",
        A="grad grad_and_value",
    ),
    *each("torch.@A()(twice)(f{*s})", A="no_grad enable_grad inference_mode"),
    *each("torch.jit.@A(twice)(f{*s})", A="export ignore unused"),
    "torch.jit.script(nn.Linear(2, 3))(f{b 2})",
    "torch.compile(twice, disable=True)(f{*s})",
    "torch.utils.checkpoint.checkpoint(torch.sum, f{m n}, use_reentrant=False, dim=$axis)",
]

EINOPS = oracle.split("""
    !einops.rearrange(f{a 6 c}, 'a (h p) c -> h (a c) p', <<h=2|p=2|h=4|h=2, p=3|>>)
    !einops.rearrange(f{*s m n}, '... m n -> <<n ... m|(...) 1 (m n)|m () n ...|m n|m m n ...>>')
    !einops.rearrange(f{a 1 *s}, pattern='a <<1|()>> ... -> ... a')
    einops.rearrange([f{m n}, f{m n}], 'k m n -> m (k n)')
    einops.rearrange(tensor=f{m n}, pattern='m n -> n m', m=$m)
    ?einops.rearrange(f{6 n}, '(a b) n -> a b n', a=hidden(2))
    ~einops.rearrange(f{6 n}, '(a b) n -> a b n', **hidden({'a': 2}))
    ~einops.rearrange(f{m n}, hidden('m n -> n m'))
    !einops.reduce(f{b 4 w}, 'b (h 2) w -> <<b h|b 1 w|()|b z>>', <<|reduction=>>'max')
    !einops.reduce(f{*s n}, '... n -> <<n|...|>>', 'sum')
    !einops.repeat(f{m n}, 'm n -> <<m k n|(m 2) (k n)|m k|m n>>', k=3)
    einops.einsum(f{*s i j}, f{j k}, '... row j, j k -> ... k row'); einops.einsum(f{n n}, 'n n ->')
    !einops.einsum(f{b i}, f{b j}, 'b i, b j -> <<i j|b|z>>')
    !einops.parse_shape(f{a b *s c}, 'a _ ... c')['<<a|c>>']
    !einops.pack([f{b *s n}, f{b m n}, f{b n}], 'b * n')
    einops.unpack(*einops.pack([f{b *s}, f{b m}], 'b *'), 'b *')
    ?einops.unpack(f{b 7}, [[], [2, 2], [-1]], 'b *')
""")

_OPTAX = "optax optax.losses"
JAX_NETWORKS = [
    *each(
        "@M.@A(<<f|f|i>>{*s})",
        M="jax.nn nnx",
        A="relu relu6 gelu silu swish elu selu celu leaky_relu softplus soft_sign sigmoid tanh "
        "hard_tanh hard_sigmoid hard_swish log_sigmoid",
    ),
    *each(
        """!@M.glu(f{4 *s 6}<<|, 0|, axis=-1>>); @M.standardize(f{m n}, $axis)
        @M.one_hot(i{*s}, 4<<|, axis=0|, dtype=jnp.int8>>)
        @M.dot_product_attention(f{b t 4 e}, f{b s 4 e}, f{b s 4 e}, mask=b{#b 1 t s})
        @M.dot_product_attention(f{t 4 e}, key=f{s 2 e}, value=f{s 2 e})
        @M.initializers.zeros(jax.random.key(0), $*s)
        @M.initializers.ones(jax.random.key(0), $*s, jnp.int8)
        @M.initializers.constant(1<<|, jnp.int8>>)(jax.random.key(0), $*s)
        @M.initializers.variance_scaling(1, 'fan_in', 'normal')(jax.random.key(0), (2, 3))""",
        M="jax.nn nnx",
    ),
    *each(
        "@M.initializers.@A()(jax.random.key(0), (2, 3)<<|, jnp.float16>>)",
        M="jax.nn nnx",
        A="uniform normal truncated_normal orthogonal glorot_normal glorot_uniform xavier_normal "
        "xavier_uniform he_normal he_uniform kaiming_normal kaiming_uniform lecun_normal "
        "lecun_uniform",
    ),
    *oracle.split("jax.nn.mish(f{*s}); nnx.softmax(f{m n}, $axis); nnx.log_softmax(f{m n})"),
    *each("!@M.@A(f{*s n}<<|, f{*s n}|, targets=f{n}>>)", M=_OPTAX, A="l2_loss squared_error"),
    *each("!@M.@A(f{*s n}, f{#n})", M=_OPTAX, A="huber_loss sigmoid_binary_cross_entropy"),
    *each(
        """@M.softmax_cross_entropy(f{b n}, f{#b n}<<|, 0|, axis=1>>)
        !@M.softmax_cross_entropy_with_integer_labels(logits=f{*s n}, labels=l{*s})
        @M.softmax_cross_entropy_with_integer_labels(f{n b}, l{b}, axis=0)""",
        M=_OPTAX,
    ),
]

JAX_TRANSFORMS = [
    *each(
        """!@A(lambda x, y: x @ y)(f{b n}, f{b n}); @A(lambda x: x, axis_size=$b)(f{b n})
        !@A(lambda x, y: jnp.outer(x, y), in_axes=(-1, None), out_axes=<<0|1|-1>>)(f{m b}, f{n})
        @A(lambda x, y: (x, y), in_axes=(0, None), out_axes=(1, <<0|None>>))(f{b n}, f{m})
        ~@A(lambda x: x.sum(), in_axes=hidden(1))(f{m n})
        ~@A(lambda x: x.sum(), **hidden({'in_axes': 1}))(f{m n})
        ~@A(lambda x: (x, 1))(f{b n})""",
        A="jax.vmap nnx.vmap eqx.filter_vmap",
    ),
    *oracle.split("""
    !jax.vmap(lambda p: p['w'] @ p['x'], ({'w': None, 'x': 1},))({'w': f{m n}, 'x': f{n b}})
    jax.vmap(lambda p, y: p[0] + p[1] + y, [(0, None), 1], 1)((f{b n}, f{n}), f{n b})
    jax.vmap(lambda x: {'a': x}, out_axes={'a': 1})(f{b n})['a']
    !jax.vmap(lambda x, y: x + y)(f{b n}, y=f{b n}); jax.vmap(jax.vmap(jnp.sum))(f{a b *s})
    nnx.vmap(in_axes=(None, 0))(lambda x, y: x + y)(f{n}, f{b n})
    eqx.filter_vmap(lambda p, k: p.a.reshape(p.n, k))(Pair(f{b 6}, 2), 3)
    jax.pmap(jnp.sum<<|, 'devices'>>)(f{1 n}); nnx.pmap(lambda x: x.sum())(f{1 n})
    ~jax.pmap(lambda x, n: jnp.ones(n), static_broadcasted_argnums=1)(f{1 n}, 3)
    !jax.grad(lambda x: x.sum(0))(f{n}); jax.grad(total, -1)(f{m}, f{n})
    jax.grad(lambda p: p['w'].sum())({'w': f{*s}})['w']; ~jax.grad(lambda x: x * x)(2.0)
    ~jax.grad(total, argnums=hidden(1))(f{m}, f{n})
    ~jax.grad(with_aux, 0, hidden(True))(f{m}, f{n})
    ~eqx.filter_grad(lambda p: p[0].sum())((f{m}, i{n}))
    jax.tree.map(lambda x, y: x @ y, (f{m n}, [f{n}]), (f{n}, [f{n k}]))
    jax.tree_util.tree_map(jnp.sum, {'a': f{*s}, 'b': None})['a']
    jax.tree.leaves({'a': (f{m}, None), 'b': [f{n k}]})
    ~jax.tree_util.tree_leaves({'b': f{m}, 'a': f{n k}})
    eqx.combine(*eqx.partition(Pair(f{*s}, 2), eqx.<<is_array|is_inexact_array>>)).a
    ~eqx.partition(Pair(i{*s}, 2), eqx.is_inexact_array)[0].a
    eqx.apply_updates(jnp.ones($*s), jnp.ones($*s))
    optax.apply_updates([jnp.ones(2)], [jnp.ones(2)])
    eqx.nn.inference_mode(Pair(f{*s}, 2)).a
    """),
    *each(
        """@M.@A(total, argnums=<<0|1|(0, 1)>>)(f{*s}, f{n})
        @M.@A(with_aux, has_aux=True)(f{*s}, f{n})""",
        M="jax nnx",
        A="grad value_and_grad",
    ),
    *each(
        "eqx.@A(<<total|with_aux, has_aux=True>>)(f{*s}, f{n})",
        A="filter_grad filter_value_and_grad",
    ),
    *each(
        """jax.@A(lambda x, y: x * y.sum(), <<0|1>>)(f{m}, f{*s})
        jax.@A(with_aux, <<0, |has_aux=>>True)(f{m}, f{n})""",
        A="jacfwd jacrev jacobian hessian",
    ),
    *each(
        "!@A(lambda x, y: x @ y)(f{m n}, f{n})",
        A="jax.jit jax.checkpoint jax.remat nnx.jit nnx.remat eqx.filter_jit eqx.filter_checkpoint",
    ),
    *each("@A(lambda x: x)(np.ones($*s))", A="jax.jit nnx.jit eqx.filter_jit"),
    *each("~@A(total)", A="jax.custom_jvp jax.custom_vjp nnx.custom_vjp"),
    *each("nnx.@A(<<|value=>>f{m n})[...]", A="Param Variable BatchStat"),
    "(Holder(f{*s})(), nnx.data(1))[0]",
]

CONTROL = [
    *oracle.split("""
    !lax.scan(lambda c, x: (c + x, x.sum()), f{n}, f{t n})
    lax.scan(lambda c, x: (c + x, x.sum()), init=f{*s}, xs=f{t *s}, reverse=True)
    lax.scan(lambda c, _: (c, c), (f{m}, f{n}), None, length=$t)
    lax.scan(lambda c, x: (c + x[0] @ x[1], None), 0.0, (f{t n}, f{t n}))
    lax.scan(lambda c, x: (c + x, x.sum()), jnp.asarray(0), f{t})
    ?lax.scan(lambda c, _: (c, c), f{n}, length=hidden(2))
    !nnx.scan(lambda c, x: (c + x, x.sum()))(f{n}, f{t n})
    lax.associative_scan(jnp.add, f{t *s}, axis=$axis)
    nnx.scan(lambda x, c: c + x, in_axes=(1, nnx.Carry), out_axes=nnx.Carry)(f{n t}, f{n})
    nnx.scan(out_axes=(1, nnx.Carry))(lambda c, x: (x, c))(f{m}, f{t n})
    !lax.map(lambda p: p[0] @ p[1], (f{t n}, f{t n})); lax.map(jnp.sum, f{t n}, batch_size=2)
    lax.cond(True, jnp.sin, jnp.cos, operand=f{*s})
    """),
    *each(
        """!@M.fori_loop(0, 3, lambda i, x: f{m m} @ x, f{m})
        !@M.while_loop(lambda x: False, lambda x: x + f{n}, f{m n})
        !@M.cond(b{}, lambda x, y: x, lambda x, y: y, f{*s}, f{*s})
        !@M.switch(1, [lambda x: x, lambda x: -x, lambda x: x + f{n}], f{m n})""",
        M="lax nnx",
    ),
]

SCIPY = oracle.NUMPY.having(
    """import scipy.integrate, scipy.optimize
def hidden(x): return eval("x")"""
)
SOLVERS = each("""
!scipy.optimize.minimize(lambda w, a: ((a @ w) ** 2).sum(), d{n}, args=(d{m n},)).x
!scipy.optimize.least_squares(lambda w: d{m n} @ w, d{n}).x
scipy.optimize.root(lambda w: w - 1, d{*s n}).x; scipy.optimize.fsolve(lambda w: w - 1, d{n})
scipy.integrate.solve_ivp(lambda t, y: -y, (0, 1), d{n}, t_eval=xp.linspace(0, 1, $m)).y
?scipy.integrate.solve_ivp(lambda t, y: -y, (0, 1), d{n}).y
scipy.integrate.odeint(lambda y, t: -d{m n}[0] * y, d{n}, xp.linspace(0, 1, $m))
""")
GROUPS = {
    "solvers": (SCIPY, SOLVERS),
    "images": (TORCH, IMAGES),
    "networks": (TORCH, NETWORKS),
    "losses": (TORCH, LOSSES),
    "torch transforms": (TORCH, TORCH_TRANSFORMS),
    "einops": (TORCH, EINOPS),
    "jax networks": (JAX, JAX_NETWORKS),
    "jax transforms": (JAX, JAX_TRANSFORMS),
    "control": (JAX, CONTROL),
}


@pytest.mark.parametrize("group", GROUPS)
def test_rules_agree_with_the_library(group):
    """The engine claims what the library computes, and reports only what it refuses."""
    assert_agrees(*GROUPS[group])


_LIST_RULES = """
from anyarray._static.libraries import registry
from anyarray._static.libraries.arrays import reductions  # The frameworks import it.

registry.BY_FULL_NAME.clear(), registry.IN_LIBRARIES.clear()
import anyarray._static.libraries.frameworks

print(*registry.BY_FULL_NAME, *(f"torch.{name}" for _, name in registry.IN_LIBRARIES))
"""


def test_every_rule_has_a_case():
    """Each name that a module of `frameworks` files is called above."""
    aliases = {"F": "torch.nn.functional", "nn": "torch.nn", "rnn": "torch.nn.utils.rnn"}
    aliases |= {"lax": "jax.lax", "nnx": "flax.nnx", "eqx": "equinox"}
    text = "\n".join(case for _, cases in GROUPS.values() for case in cases)
    called = {aliases.get(a, a) + rest for a, rest in re.findall(r"(\w+)((?:\.\w+)+)\(", text)}
    output = subprocess.check_output([sys.executable, "-c", _LIST_RULES], text=True)
    # The primitives are what the tests of layers run on, and Numba would compile for seconds.
    filed = {name for name in output.split() if not name.startswith(("anyarray.", "numba."))}
    assert len(filed) > 200
    assert not filed - called
