"""The functional forms of layers, in `torch.nn`, `jax.nn` and `flax.nnx`."""

from functools import partial, reduce

from anyarray._static.libraries.arrays.reductions import along_axis
from anyarray._static.libraries.call import Call, Unsure
from anyarray._static.libraries.registry import TORCH, Rule, rule, rule_in
from anyarray._static.libraries.signatures import ANYTHING, same_shape, signature
from anyarray._static.rules import combining, dtypes, rearranging, shapes
from anyarray._static.rules.dtypes import COMPLEX, FLOATING, INTEGER
from anyarray._static.rules.shapes import Action, Shape
from anyarray._static.sizes.algebra import Size, larger
from anyarray._static.sizes.conflicts import DTypeConflict
from anyarray._static.sizes.facts import require_equal
from anyarray._static.values import data
from anyarray._static.values.base import FALSE, NONE, Value
from anyarray._static.values.data import ArrayValue, Items

F = "torch.nn.functional"
_JAX = "jax.nn flax.nnx"
_SEQUENCES = "torch.nn.utils.rnn"
_PACKED = ("data", "batch_sizes", "sorted_indices", "unsorted_indices")


def each_rank(names: str) -> str:
    """Names such as `convNd`, for one to three axes."""
    return " ".join(names.replace("N", rank) for rank in "123")


def output(call: Call, shape: Shape, weight: ArrayValue | None = None) -> ArrayValue:
    """The result of a layer. Under autocast, its floats are not as wide as its input's."""
    dtype = call.array().dtype
    if weight and dtypes.common(dtypes.common(dtype, weight.dtype), INTEGER):
        return call.result(dtypes.ANY_DTYPE, shape)
    kinds = [kind for kind in (FLOATING, COMPLEX) if dtypes.common(dtype, kind)]
    return call.result(frozenset().union(*kinds) or dtypes.ANY_DTYPE, shape)


def require_channels(call: Call, size: Size, first: int, *names: str) -> None:
    """Check the arguments from position `first` on, which have one element for each channel."""
    for position, name in enumerate(names, first):
        if isinstance(vector := call.raw(position, name), ArrayValue):
            action = Action(f"use {{}} as the {name} of {size} channels", vector.shape)
            require_equal(shapes.elements(vector.shape), size, action)


@rule_in(F, "linear")
def _linear(call: Call) -> Value:
    x, weight = call.array().shape, call.array(1, "weight")
    if shapes.least_rank(weight.shape) < 2:
        return output(call, combining.matmul(x, weight.shape[::-1]), weight)
    outputs, inputs = shapes.with_rank(weight.shape, 2, "use a weight")
    action = Action(f"apply a layer of {inputs or 'some'} inputs to {{}}", x)
    lead, (size,) = shapes.split_last(x, 1, action)
    require_equal(size, inputs, action)
    if (bias := call.optional_array(2, "bias")) and len(bias.shape) == 1:
        combining.stretch(bias.shape, (outputs,), Action("add a bias of {}", bias.shape))
    return output(call, (*lead, outputs), weight)


@rule_in(F, "embedding")
def _embedding(call: Call) -> Value:
    indices, table = call.array(), call.array(1, "weight")
    if not dtypes.common(indices.dtype, INTEGER):
        raise DTypeConflict(f"cannot look up {indices}: it must hold integers")
    _, width = shapes.with_rank(table.shape, 2, "use a table of embeddings")
    return call.result(table.dtype, (*indices.shape, width))


@rule_in(F, "batch_norm instance_norm group_norm")
def _channel_norm(call: Call) -> Value:
    x = call.array().shape
    shapes.split_last(x, 2, action := Action("normalise the channels of {}", x))
    channels = shapes.size_at(x, 1)
    if call.name == "group_norm":
        require_channels(call, channels, 2, "weight", "bias")
        rearranging.exact_quotient(channels, call.size(1, "num_groups"), action)
    else:
        require_channels(call, channels, 1, "running_mean", "running_var", "weight", "bias")
    return output(call, x)


@rule_in(F, "layer_norm rms_norm")
def _layer_norm(call: Call) -> Value:
    x, wanted = call.array().shape, call.shape(1, "normalized_shape")
    if axes := shapes.fixed(wanted):
        action = Action("normalise {} over {}", x, wanted)
        lead, last = shapes.split_last(x, len(axes), action)
        x = (*lead, *shapes.agree(last, wanted, action))
    for position, name in enumerate(("weight", "bias"), 2):
        if given := call.optional_array(position, name):
            action = Action(f"normalise over {{}} with a {name} of {{}}", wanted, given.shape)
            shapes.agree(given.shape, wanted, action)
    return output(call, x)


def _attention_inputs(call: Call) -> tuple[Shape, Shape, Shape, Action]:
    q, k, v = (call.array(*pair).shape for pair in enumerate(("query", "key", "value")))
    return q, k, v, Action("attend from {} to {} and {}", q, k, v)


@rule_in(F, "scaled_dot_product_attention")
def _attention(call: Call) -> Value:
    *inputs, action = _attention_inputs(call)
    (q_lead, (queries, width)), (k_lead, (keys, k_width)), (v_lead, (values, out)) = (
        shapes.split_last(shape, 2, action) for shape in inputs
    )
    require_equal(width, k_width, action)
    require_equal(keys, values, action)
    if call.get(None, "enable_gqa") not in (NONE, FALSE):
        k_lead, v_lead = (shapes.with_size(lead or (1,), -1, 1) for lead in (k_lead, v_lead))
    lead = combining.broadcast(q_lead, k_lead, action)
    if mask := call.optional_array(3, "attn_mask"):
        scores = (*lead, queries, keys)
        combining.stretch(mask.shape, scores, Action("mask {} with {}", scores, mask.shape))
    return call.result(FLOATING, (*combining.broadcast(lead, v_lead, action), queries, out))


@rule_in(_JAX, "dot_product_attention")
def _attention_with_heads_last(call: Call) -> Value:
    call.without("return_residual")
    *inputs, action = _attention_inputs(call)
    (lead, (queries, heads, width)), (k_lead, (keys, groups, k_width)), (_, (*values, out)) = (
        shapes.split_last(shape, 3, action) for shape in inputs
    )
    require_equal(width, k_width, action)
    shapes.agree((keys, groups), tuple(values), action)
    rearranging.exact_quotient(heads, groups, action)
    for size, other in zip(shapes.trailing(lead)[-1:], shapes.trailing(k_lead)[-1:], strict=False):
        require_equal(size, other, action)
    for position, name in enumerate(("bias", "mask"), 3):
        if mask := call.optional_array(position, name):
            scores = (heads, queries, keys)
            combining.broadcast(scores, mask.shape, Action("mask {} with {}", scores, mask.shape))
    return call.result(FLOATING, (*lead, queries, heads, out))


@rule_in(f"{F} {_JAX}", "one_hot")
def _one_hot(call: Call) -> Value:
    x, classes = call.array().shape, call.size(1, "num_classes")
    if call.is_torch:
        return call.result(INTEGER, (*x, None if classes == -1 else classes))
    shape = rearranging.expand_dims(x, [call.axis(None, default=-1)], size=classes)
    return call.result(call.dtype(None, FLOATING), shape)


@rule_in(f"{F} {_JAX}", "glu")
def _glu(call: Call) -> Value:
    x, axis = call.array(), call.axis(1, default=-1)
    half = rearranging.exact_quotient(shapes.size_at(x.shape, axis), 2, Action("halve {}", x.shape))
    return call.result(dtypes.inexact(x.dtype), shapes.with_size(x.shape, axis, half))


@rule_in(f"{F} torch", "cosine_similarity")
def _cosine_similarity(call: Call) -> Value:
    common = combining.broadcast(call.array(0).shape, call.array(1).shape)
    return call.result(FLOATING, shapes.with_size(common, call.axis(2, default=1)))


@rule_in(_SEQUENCES, "pad_sequence")
def _pad_sequence(call: Call) -> Value:
    arrays, count = call.arrays(call.raw(0, "sequences"))
    steps = reduce(larger, [shapes.size_at(x.shape, 0) for x in arrays])
    lead = (count, steps) if call.flag(1, "batch_first") else (steps, count)
    return call.result(arrays[0].dtype, shapes.with_size(arrays[0].shape, 0, *lead))


@rule_in(_SEQUENCES, "pack_padded_sequence")
def _pack_sequence(call: Call) -> Value:
    x = call.array()
    shapes.split_last(x.shape, 2, Action("pack {}", x.shape))
    steps = shapes.with_size(shapes.with_size(x.shape, 0), 0, None)
    parts = call.result(x.dtype, steps), call.result(INTEGER, (None,)), None, None
    return Items(parts, _PACKED)


@rule_in(_SEQUENCES, "pad_packed_sequence")
def _unpack_sequence(call: Call) -> Value:
    if not (packed := data.listed(data.as_sequence(call.get(0, "sequence")))):
        raise Unsure
    steps = call.as_array(packed[0])
    padded = call.result(steps.dtype, shapes.with_size(steps.shape, 0, None, None))
    return Items((padded, call.result(INTEGER, (None,))))


def _initialise(made: Call | None, call: Call) -> Value:
    """One of JAX's initialisers, whose dtype may have been chosen when it was `made`."""
    is_plain = made is None or (made.count < 2 and made.raw(None, "dtype") == NONE)
    return call.result(call.dtype(2, FLOATING if is_plain else dtypes.ANY_DTYPE), call.shape(1))


_INITIALISERS = "jax.nn.initializers flax.nnx.initializers"
rule_in(_INITIALISERS, "zeros ones")(partial(_initialise, None))
rule_in(
    _INITIALISERS,
    "constant uniform normal truncated_normal orthogonal variance_scaling glorot_normal "
    "glorot_uniform xavier_normal xavier_uniform he_normal he_uniform kaiming_normal "
    "kaiming_uniform lecun_normal lecun_uniform",
)(lambda made: Rule(partial(_initialise, made), made.library, made.name))
rule_in(
    "torch.nn.init",
    "uniform_ normal_ trunc_normal_ constant_ ones_ zeros_ eye_ orthogonal_ "
    "xavier_uniform_ xavier_normal_ kaiming_uniform_ kaiming_normal_",
)(lambda call: call.raw(0, "tensor"))
rule_in("torch.nn.utils torch.nn.utils.parametrizations", "weight_norm spectral_norm")(
    lambda call: call.raw(0, "module")
)

_ACTIVATION = same_shape(dtypes.rounded)
rule_in(f"{F} {_JAX}", "relu relu6 gelu silu elu selu celu leaky_relu softplus sigmoid tanh")(
    _ACTIVATION
)
rule_in(_JAX, "swish soft_sign hard_tanh hard_sigmoid hard_swish log_sigmoid")(_ACTIVATION)
rule_in(f"{F} jax.nn", "mish")(_ACTIVATION)
rule_in(F, "softsign hardswish hardsigmoid hardtanh logsigmoid threshold prelu")(_ACTIVATION)
rule("relu", TORCH)(same_shape())
rule("sigmoid", TORCH)(same_shape(dtypes.inexact))
rule_in(F, f"dropout alpha_dropout {each_rank('dropoutNd')} local_response_norm")(same_shape())
rule_in(F, "gumbel_softmax")(lambda call: call.array(0, "logits"))
rule_in(F, "normalize")(along_axis(axis=2))
rule_in("flax.nnx", "softmax log_softmax")(along_axis(dtypes.inexact))
rule_in(_JAX, "standardize")(along_axis(dtypes.inexact))
_BILINEAR = "input1: *batch m, input2: *batch n, weight: out m n -> *batch out"
rule_in(F, "bilinear")(signature(_BILINEAR, ANYTHING, options="bias"))
