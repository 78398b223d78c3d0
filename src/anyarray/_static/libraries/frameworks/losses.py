"""The losses of PyTorch and Optax."""

from anyarray._static.libraries.call import Call, Unsure
from anyarray._static.libraries.frameworks.networks import F, require_channels
from anyarray._static.libraries.registry import rule_in
from anyarray._static.rules import combining, dtypes, shapes
from anyarray._static.rules.dtypes import FLOATING, INTEGER
from anyarray._static.rules.shapes import Action, Shape
from anyarray._static.values.base import NONE, Value

_OPTAX = "optax optax.losses"
_REDUCTION_AT = {
    "huber_loss": 2,
    **dict.fromkeys(("mse_loss", "l1_loss", "smooth_l1_loss", "kl_div"), 4),
    **dict.fromkeys(("binary_cross_entropy", "binary_cross_entropy_with_logits"), 5),
    **dict.fromkeys(("cross_entropy", "nll_loss"), 6),
    "poisson_nll_loss": 7,
}
"""The position of `reduction`. Except in `huber_loss`, the older `reduce` comes just before."""


def _reduced(call: Call, shape: Shape) -> Value:
    position = _REDUCTION_AT[call.name]
    call.without("size_average")
    if position > 2 and (call.raw(position - 1, "reduce") != NONE or 3 < call.count <= position):
        raise Unsure
    is_kept = call.option(position, "reduction", default="mean") == "none"
    return call.result(FLOATING, shape if is_kept else ())


def _scoring(x: Shape, target: Shape) -> Action:
    return Action("score {} against the targets {}", x, target)


@rule_in(F, "cross_entropy nll_loss")
def _classification(call: Call) -> Value:
    x, target = call.array().shape, call.array(1, "target")
    shapes.split_last(x, 1, action := _scoring(x, target.shape))
    if len(shapes.leading(x)) < 2:  # One example's target may have an axis of length 1, or none.
        return _reduced(call, shapes.ANY_SHAPE if shapes.fixed(x) is None else ())
    require_channels(call, shapes.size_at(x, 1), 2, "weight")
    each = shapes.with_size(x, 1)
    # Targets are either classes or their probabilities.
    are_classes = call.name == "nll_loss" or not dtypes.common(target.dtype, FLOATING)
    if not are_classes and dtypes.common(target.dtype, INTEGER):
        if shapes.fixed(x) is None or shapes.fixed(target.shape) is None:
            return _reduced(call, each)
        are_classes = len(target.shape) != len(x)
    shapes.agree(each if are_classes else x, target.shape, action)
    return _reduced(call, each)


@rule_in(F, "mse_loss l1_loss smooth_l1_loss huber_loss kl_div poisson_nll_loss")
def _regression(call: Call) -> Value:
    x, target = call.array().shape, call.array(1, "target").shape
    return _reduced(call, combining.broadcast(x, target, _scoring(x, target)))


@rule_in(F, "binary_cross_entropy binary_cross_entropy_with_logits")
def _binary(call: Call) -> Value:
    x, target = call.array().shape, call.array(1, "target").shape
    return _reduced(call, shapes.agree(x, target, _scoring(x, target)))


@rule_in(F, "ctc_loss")
def _ctc(call: Call) -> Value:
    x = call.array(0, "log_probs").shape
    if len(shapes.leading(x)) >= 3:
        _, batch, _ = shapes.with_rank(x, 3, Action("align {}", x))
        for position, name in ((2, "input_lengths"), (3, "target_lengths")):
            lengths = call.array(position, name).shape
            action = Action(f"align {{}} by `{name}` of {{}}", x, lengths)
            shapes.agree((batch,), (shapes.elements(lengths),), action)
    is_kept = call.option(5, "reduction", default="mean") == "none"
    return call.result(FLOATING, shapes.with_size(shapes.with_size(x, -1), 0) if is_kept else ())


def _optax_inputs(call: Call) -> tuple[Shape, Shape]:
    x = call.array(0, "predictions", "logits").shape
    has_targets = call.raw(1, "targets", "labels") != NONE
    return x, call.array(1, "targets", "labels").shape if has_targets else x


@rule_in(_OPTAX, "l2_loss squared_error huber_loss sigmoid_binary_cross_entropy")
def _elementwise(call: Call) -> Value:
    x, target = _optax_inputs(call)
    combine = shapes.agree if call.name in ("l2_loss", "squared_error") else combining.broadcast
    return call.result(FLOATING, combine(x, target, _scoring(x, target)))


@rule_in(_OPTAX, "softmax_cross_entropy softmax_cross_entropy_with_integer_labels")
def _softmax_cross_entropy(call: Call) -> Value:
    (x, labels), axis = _optax_inputs(call), call.axis(2, default=-1)
    action = _scoring(x, labels)
    if call.name == "softmax_cross_entropy":
        return call.result(FLOATING, shapes.with_size(combining.broadcast(x, labels, action), axis))
    each = shapes.with_size(x, axis)
    shapes.agree(shapes.rank_only(each), shapes.rank_only(labels), action)
    return call.result(FLOATING, combining.broadcast(each, labels, action))
