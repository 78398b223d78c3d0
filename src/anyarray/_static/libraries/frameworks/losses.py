"""The losses of PyTorch and Optax."""

from anyarray._static.libraries.call import Call, Unsure
from anyarray._static.libraries.registry import rule_in
from anyarray._static.libraries.signatures import signature
from anyarray._static.rules import combining, dtypes, shapes
from anyarray._static.rules.dtypes import FLOATING, INTEGER
from anyarray._static.rules.shapes import Action, Shape
from anyarray._static.values.base import Value

_F = "torch.nn.functional"
_OPTAX = "optax optax.losses"


def _reduced(call: Call, shape: Shape) -> Value:
    call.without("reduce", "size_average")
    if call.count > 3:
        raise Unsure
    is_kept = call.option(None, "reduction", default="mean") == "none"
    return call.result(FLOATING, shape if is_kept else ())


@rule_in(_F, "cross_entropy nll_loss")
def _classification(call: Call) -> Value:
    x, target = call.array().shape, call.array(1, "target")
    action = Action("score {} against the targets {}", x, target.shape)
    shapes.split_last(x, 1, action)
    if shapes.fixed(x) is None and len(shapes.leading(x)) < 2:
        return _reduced(call, shapes.ANY_SHAPE)
    each = shapes.with_size(x, int(len(x) > 1))
    # Targets are either classes or their probabilities.
    are_classes = call.name == "nll_loss" or not dtypes.common(target.dtype, FLOATING)
    if not are_classes and dtypes.common(target.dtype, INTEGER):
        are_classes = len(target.shape) != len(x)
        if shapes.fixed(x) is None or shapes.fixed(target.shape) is None:
            return _reduced(call, each)
    if len(x) > 1:
        shapes.agree(each if are_classes else x, target.shape, action)
    return _reduced(call, each)


@rule_in(_F, "mse_loss l1_loss smooth_l1_loss huber_loss kl_div poisson_nll_loss")
def _regression(call: Call) -> Value:
    return _reduced(call, combining.broadcast(call.array().shape, call.array(1, "target").shape))


@rule_in(_F, "binary_cross_entropy binary_cross_entropy_with_logits")
def _binary(call: Call) -> Value:
    x, target = call.array().shape, call.array(1, "target").shape
    return _reduced(
        call, shapes.agree(x, target, Action("score {} against the targets {}", x, target))
    )


@rule_in(_OPTAX, "l2_loss squared_error huber_loss sigmoid_binary_cross_entropy")
def _elementwise(call: Call) -> Value:
    x = call.array(0, "predictions", "logits").shape
    other = call.array(1, "targets", "labels").shape if call.has(1, "targets", "labels") else x
    return call.result(FLOATING, combining.broadcast(x, other))


rule_in(_OPTAX, "softmax_cross_entropy")(
    signature(
        "logits: *#batch classes, labels: *#batch classes -> *#batch", dtypes.always(FLOATING)
    )
)
rule_in(_OPTAX, "softmax_cross_entropy_with_integer_labels")(
    signature("logits: *#batch classes, labels: *#batch -> *#batch", dtypes.always(FLOATING))
)
