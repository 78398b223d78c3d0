"""The rules for `layers.primitives`, where their meanings are told."""

from dataclasses import replace

from anyarray._static.libraries.call import Call, Unsure, per_axis, sizes
from anyarray._static.libraries.registry import JAX, rule_in
from anyarray._static.libraries.signatures import constant
from anyarray._static.rules import dtypes, rearranging, shapes
from anyarray._static.rules.dtypes import COMPLEX, FLOATING
from anyarray._static.rules.shapes import ANY_SHAPE, Action, Run, Shape, spell
from anyarray._static.rules.windows import Window
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.values import data, trees
from anyarray._static.values.base import NONE, Constant, Maybe, Value
from anyarray._static.values.data import ArrayValue, Integer, Items, Mutable
from anyarray._static.values.objects import Instance

_MODULE = "anyarray._static.libraries.layers.primitives"
_KEEP_SIZE = ("SAME", "SAME_LOWER", "CIRCULAR", "REFLECT", "CAUSAL")

rule_in(_MODULE, "unknown")(constant(None))


@rule_in(_MODULE, "expect")
def _expect(call: Call) -> Value:
    array, role = call.optional_array(0), call.option(1)
    shape = array.shape if array else ANY_SHAPE
    options = [_pattern(call.get(position)) for position in range(2, call.count)]
    wanted = " or ".join(map(spell, options))
    action = Action(f"use {{}} as {role}, which must be {wanted}", shape)
    fitting = [option for option in options if _may_have_same_rank(shape, option)]
    if not fitting:
        raise ShapeConflict(f"cannot {action}")
    if len(fitting) > 1:
        return Items.of_shape(shape)
    match fitting[0]:
        case (Run(), *last) if last and shapes.fixed(tuple(last)) is not None:
            lead, found = shapes.split_last(shape, len(last), action)
            return Items.of_shape((*lead, *shapes.agree(found, tuple(last), action)))
    return Items.of_shape(shapes.agree(shape, fitting[0], action))


def _pattern(value: Value) -> Shape:
    if not isinstance(value, Items):
        return sizes(value)
    # A size that may be None may be any.
    items = (None if isinstance(x, Maybe) else x for x in value.values)
    return sizes(Items(tuple(Run() if x == Constant(...) else x for x in items)))


def _may_have_same_rank(a: Shape, b: Shape) -> bool:
    return all(
        shapes.fixed(one) is None or shapes.least_rank(other) <= len(one)
        for one, other in ((a, b), (b, a))
    )


@rule_in(_MODULE, "divide")
def _divide(call: Call) -> Value:
    action = f"divide the {call.option(2)}"
    return Integer(rearranging.exact_quotient(call.size(0), call.size(1), action))


@rule_in(_MODULE, "each")
def _each(call: Call) -> Value:
    option = call.get(0)
    return Items((option,) * call.axis(1)) if isinstance(option, Integer) else option


def _word(value: Value) -> str:
    return str(value.value).upper() if isinstance(value, Constant) else ""


def _both_ends(padding: Value, rank: int) -> list[Size]:
    parts = data.listed(data.as_sequence(padding)) or [padding] * rank
    if _word(padding) == "VALID" or len(parts) != rank:
        return [0 if _word(padding) else None] * rank
    return [algebra.total(per_axis(part, 2)) for part in parts]


@rule_in(_MODULE, "ends")
def _ends(call: Call) -> Value:
    return Items.of_sizes(_both_ends(call.get(0), call.axis(1)))


@rule_in(_MODULE, "slide")
def _slide(call: Call) -> Value:
    if (space := shapes.fixed(call.shape(0))) is None:
        raise Unsure
    rank, padding = len(space), call.get(3)
    kernel, stride, dilation = (per_axis(call.raw(place), rank, 1) for place in (1, 2, 4))
    if _word(padding) in _KEEP_SIZE:
        return Items.of_sizes(map(algebra.ceil_divide, space, stride))
    sliding = map(Window, kernel, stride, _both_ends(padding, rank), dilation)
    counts = (
        window.places(size, round_up=call.flag(5))
        for window, size in zip(sliding, space, strict=True)
    )
    # Where a window does not fit, JAX gives an empty axis.
    return Items.of_sizes(max(x, 0) if isinstance(x, int) else x for x in counts)


@rule_in(_MODULE, "floats")
def _floats(call: Call) -> Value:
    source = FLOATING if call.raw(1) == NONE else data.as_dtype(call.get(1)) or COMPLEX
    dtype = FLOATING | COMPLEX if dtypes.common(source, COMPLEX) else FLOATING
    return ArrayValue(JAX, dtype, call.shape(0))


@rule_in(_MODULE, "layers_of")
def _layers_of(call: Call) -> Value:
    if not isinstance(container := call.get(0), Instance):
        raise Unsure
    layers = call.engine.attribute(container, "_layers")
    if (listed := data.listed(data.as_sequence(layers))) is None:
        return layers
    attributes = container.attributes.values()
    others = [x for x in attributes if isinstance(x, Instance) and x not in listed]
    if listed:  # Another layer may have replaced one of these, or lie anywhere among them.
        names = data.listed(data.as_sequence(container.attributes.get("_names"))) or []
        named = (container.attributes.get(data.as_key(name), NONE) for name in names)
        is_changed = any(x.cls.is_layer for x in others) or any(map(data.is_unknown, named))
        return None if is_changed else layers
    if any(data.is_unknown(x) or isinstance(x, Maybe) for x in attributes):
        raise Unsure
    return Mutable(Items(tuple(other for other in others if other.cls.is_layer)))


@rule_in(_MODULE, "gathered")
def _gathered(call: Call) -> Value:
    def joined(leaf: Value) -> Value:
        if not isinstance(leaf, ArrayValue):
            return None
        return replace(leaf, shape=shapes.with_size(leaf.shape, 0, None))

    return trees.map_leaves(joined, call.raw(0))
