"""JAX's loops and branches, whose rounds and alternatives must agree in their shapes."""

from collections.abc import Callable
from functools import partial, reduce

from anyarray._static.libraries.call import Call, Unsure
from anyarray._static.libraries.frameworks.transforms import (
    MappedAxis,
    axes_of_each,
    pair,
    transform,
    written,
)
from anyarray._static.libraries.registry import rule_in
from anyarray._static.rules import dtypes, shapes
from anyarray._static.rules.shapes import Action
from anyarray._static.values import data, trees
from anyarray._static.values.base import Value
from anyarray._static.values.data import ArrayValue, Integer, Items
from anyarray._static.values.objects import Reference

_BOTH = "jax.lax flax.nnx"
_CARRY, _FIRST = Reference("flax.nnx.Carry"), Integer(0)


def _agreed(call: Call, text: str, first: Value, second: Value) -> Value:
    """Two trees that must have the same shapes, as JAX traces them."""

    def leaf(one: Value, other: Value) -> Value:
        if not (data.as_dtype(other) or data.is_unknown(other)):
            return None
        a, b = call.as_array(one), call.as_array(other)
        shape = shapes.agree(a.shape, b.shape, Action(text, a.shape, b.shape))
        # A dtype that comes from a Python number gives way to the other, but a float stays one.
        stays = not isinstance(other, ArrayValue) and not dtypes.common(a.dtype, dtypes.INTEGER)
        dtype = a.dtype if stays else a.dtype | b.dtype
        return call.result(dtype if isinstance(one, ArrayValue) else dtypes.ANY_DTYPE, shape)

    return second if first is None else trees.map_leaves(leaf, first, second)


def _carried(call: Call, first: Value, step: Callable[[Value], Value]) -> Value:
    """The state after a loop, by following one round."""
    text = "start a round with {} and end it with {}"
    traced = _agreed(call, text, first, None)
    return _agreed(call, text, first, call.engine.for_any_round(lambda: step(traced)))


@rule_in("jax.lax", "scan")
def _scan(call: Call) -> Value:
    mapped = MappedAxis(call, call.size(3, "length"))
    item, output = mapped.remove(call.raw(2, "xs"), _FIRST), None

    def step(state: Value) -> Value:
        nonlocal output
        state, output = pair(call.engine.invoke(call.raw(0, "f"), state, item))
        return state

    last = _carried(call, call.raw(1, "init"), step)
    return Items((last, mapped.add(output, _FIRST)))


def _scanned(made: Call, function: Value, call: Call) -> Value:
    """Flax's `scan`, whose `in_axes` and `out_axes` say where the carry is."""
    in_axes, out_axes = (
        written(made, Items((_CARRY, _FIRST)), None, name) for name in ("in_axes", "out_axes")
    )
    is_single = not isinstance(out_axes, Items)
    inputs = [_CARRY] if in_axes == _CARRY else axes_of_each(call, in_axes)
    outputs = [out_axes] if is_single else data.listed(data.as_sequence(out_axes)) or []
    if _CARRY not in inputs or _CARRY not in outputs:
        raise Unsure
    mapped, results = MappedAxis(call, made.size(None, "length")), list[Value]()
    given = [mapped.remove(call.raw(place), axis) for place, axis in enumerate(inputs)]

    def step(state: Value) -> Value:
        given[inputs.index(_CARRY)] = state
        result = call.engine.invoke(function, *given)
        results.extend([result] if is_single else data.listed(data.as_sequence(result)) or [])
        if len(results) != len(outputs):
            raise Unsure
        return results[outputs.index(_CARRY)]

    last = _carried(call, call.raw(inputs.index(_CARRY)), step)
    pairs = zip(results, outputs, strict=True)
    stacked = tuple(last if axis == _CARRY else mapped.add(x, axis) for x, axis in pairs)
    return last if is_single else Items(stacked)


rule_in("flax.nnx", "scan")(transform(_scanned))


@rule_in("jax.lax", "associative_scan")
def _associative_scan(call: Call) -> Value:
    def traced(leaf: Value) -> Value:
        return call.result(dtypes.ANY_DTYPE, call.as_array(leaf).shape)

    return trees.map_leaves(traced, call.raw(1, "elems"))


@rule_in(_BOTH, "fori_loop")
def _fori_loop(call: Call) -> Value:
    step = partial(call.engine.invoke, call.raw(2, "body_fun"), call.result(dtypes.INTEGER, ()))
    return _carried(call, call.raw(3, "init_val"), step)


@rule_in(_BOTH, "while_loop")
def _while_loop(call: Call) -> Value:
    step = partial(call.engine.invoke, call.raw(1, "body_fun"))
    return _carried(call, call.raw(2, "init_val"), step)


@rule_in("jax.lax", "map")
def _map(call: Call) -> Value:
    mapped = MappedAxis(call)
    item = mapped.remove(call.raw(1, "xs"), _FIRST)
    return mapped.add(call.engine.invoke(call.raw(0, "f"), item), _FIRST)


@rule_in(_BOTH, "cond switch")
def _branch(call: Call) -> Value:
    given = call.arguments
    if choice := call.optional_array(0, "pred", "index"):
        shapes.with_rank(choice.shape, 0, "choose a branch")
    if call.name == "cond":
        first, branches = 3, [call.raw(1, "true_fun"), call.raw(2, "false_fun")]
    else:
        first, branches = 2, data.listed(data.as_sequence(call.get(1, "branches"))) or [None]
    if call.count < first or given.more_keywords:
        raise Unsure
    operands = (
        [given.keywords["operand"]] if "operand" in given.keywords else given.positional[first:]
    )
    results = [call.engine.invoke(branch, *operands) for branch in branches]
    agreed = partial(_agreed, call, "choose between branches that give {} and {}")
    return reduce(agreed, results, results[0])
