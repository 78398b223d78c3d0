"""Functions of functions: `vmap`, `scan`, `grad`, `jit` and the maps over pytrees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from anyarray._static.libraries.call import Call, Operation, Unsure
from anyarray._static.libraries.registry import TORCH, Rule, rule, rule_in
from anyarray._static.libraries.signatures import first_argument
from anyarray._static.rules import dtypes, rearranging, shapes
from anyarray._static.rules.shapes import Action
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.facts import require_equal
from anyarray._static.values import data, trees
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import ArrayValue, Integer, Items
from anyarray._static.values.objects import Bound, Instance

_Transformed = Callable[[Call, Value, Call], Value]
"""Takes the call that made a function, the function that it wraps, and a call of the new one."""
_FUNCTION = ("fun", "f", "func", "fn", "model", "function")


def _transform(transformed: _Transformed) -> Operation:
    """The rule of a decorator, which may also be called with its options alone."""

    def operation(call: Call) -> Value:
        function = call.raw(0, *_FUNCTION)
        if function == NONE:
            return Bound(Rule(operation, call.library, call.name), (), {**call.arguments.keywords})
        return Rule(partial(transformed, call, function), call.library, call.name)

    return operation


def unchanged(call: Call) -> Value:
    """A decorator such as `jit`, after which a function does to shapes what it did before."""
    function = call.raw(0, *_FUNCTION)
    is_option = data.as_dtype(function) or function == NONE or isinstance(function, Items)
    return Rule(unchanged, call.library, call.name) if is_option else function


class _MappedAxis:
    """The axis that `vmap` or `scan` takes off its arguments, and puts on its results."""

    def __init__(self, call: Call, size: Size = None) -> None:
        self._call, self.size = call, size

    def remove(self, leaf: Value, axis: Value) -> Value:
        if axis == NONE or (not isinstance(leaf, ArrayValue) and self._call.name == "filter_vmap"):
            return leaf
        if (number := data.as_int(axis)) is None:
            return None
        x = self._call.as_array(leaf)
        action = Action(f"{self._call.name} over axis {number} of {{}}", x.shape)
        shapes.split_last(x.shape, 1, action)
        self.size = require_equal(shapes.size_at(x.shape, number), self.size, action)
        return replace(x, shape=shapes.with_size(x.shape, number))

    def add(self, leaf: Value, axis: Value) -> Value:
        if axis == NONE or (number := data.as_int(axis)) is None:
            return leaf if axis == NONE else None
        x = self._call.as_array(leaf)
        return replace(x, shape=rearranging.expand_dims(x.shape, [number], size=self.size))


def _vmapped(made: Call, function: Value, call: Call) -> Value:
    def axes(position: int, *names: str) -> Value:
        is_written = made.count > position or made.arguments.keywords.keys() & names
        return made.get(position, *names) if is_written else Integer(0)

    mapped, inputs = _MappedAxis(call, made.size(None, "axis_size")), axes(1, "in_axes", "in_dims")
    each = (isinstance(inputs, Items) and inputs.each()) or [inputs] * call.count
    if len(each) != call.count:
        raise ShapeConflict(f"cannot {call.name} {call.count} arguments over {len(each)} axes")
    positional = tuple(
        call.raw(place) if axis == NONE else trees.map_leaves(mapped.remove, call.raw(place), axis)
        for place, axis in enumerate(each)
    )
    keywords = call.arguments.keywords
    if not call.is_torch:
        keywords = {k: trees.map_leaves(mapped.remove, x, Integer(0)) for k, x in keywords.items()}
    result = call.engine.apply(
        function, replace(call.arguments, positional=positional, keywords=keywords)
    )
    return trees.map_leaves(mapped.add, result, axes(2, "out_axes", "out_dims"))


def _differentiated(made: Call, function: Value, call: Call) -> Value:
    result = value = call.engine.apply(function, call.arguments)
    extra: Value = None
    if has_aux := made.flag(2, "has_aux"):
        value, extra, *_ = [*(data.listed(data.as_sequence(result)) or []), None, None]
    if isinstance(value, ArrayValue):
        shapes.with_rank(value.shape, 0, "take a gradient")
    positions = made.get(1, "argnums")
    gradient = trees.map_leaves(
        lambda position: None if (place := data.as_int(position)) is None else call.raw(place),
        Integer(0) if positions == NONE else positions,
    )
    if isinstance(gradient, Instance):
        gradient = None  # Flax's is a mapping, and Equinox's lacks what is static.
    if "value_and" in made.name:
        return Items((result, gradient))
    return Items((gradient, extra)) if has_aux else gradient


def _jacobian(made: Call, function: Value, call: Call) -> Value:
    made.without("has_aux")
    x, y = (
        call.optional_array(made.axis(1, "argnums", default=0)),
        call.engine.apply(function, call.arguments),
    )
    if not (x and isinstance(y, ArrayValue)):
        raise Unsure
    return call.result(dtypes.ANY_DTYPE, (*y.shape, *x.shape * (1 + (made.name == "hessian"))))


def _carried(call: Call, first: Value, step: Callable[[Value], Value]) -> Value:
    """Run one round of a loop of JAX's, whose state must keep its shapes."""

    def same(old: Value, new: Value) -> Value:
        if not (data.as_dtype(new) or data.is_unknown(new)):
            return None
        a, b = call.as_array(old), call.as_array(new)
        shape = shapes.agree(b.shape, a.shape, Action("carry {} on from {}", b.shape, a.shape))
        return call.result(a.dtype if isinstance(old, ArrayValue) else dtypes.ANY_DTYPE, shape)

    traced = trees.map_leaves(lambda leaf: same(leaf, None), first)
    last = call.engine.for_any_round(lambda: step(traced))
    return trees.map_leaves(same, first, last) if first is not None else last


@rule_in("jax.lax", "scan")
def _scan(call: Call) -> Value:
    mapped = _MappedAxis(call, call.size(3, "length"))
    item = trees.map_leaves(mapped.remove, call.raw(2, "xs"), Integer(0))
    outputs: list[Value] = []

    def step(state: Value) -> Value:
        pair = call.engine.invoke(call.raw(0, "f"), state, item)
        state, output, *_ = [*(data.listed(data.as_sequence(pair)) or []), None, None]
        outputs.append(output)
        return state

    last = _carried(call, call.raw(1, "init"), step)
    return Items((last, trees.map_leaves(mapped.add, outputs[-1], Integer(0))))


@rule_in("jax.lax", "fori_loop")
def _fori_loop(call: Call) -> Value:
    step = partial(call.engine.invoke, call.raw(2, "body_fun"), call.result(dtypes.INTEGER, ()))
    return _carried(call, call.raw(3, "init_val"), step)


@rule_in("jax.lax", "while_loop")
def _while_loop(call: Call) -> Value:
    return _carried(
        call, call.raw(2, "init_val"), partial(call.engine.invoke, call.raw(1, "body_fun"))
    )


@rule_in("jax.lax", "map")
def _map(call: Call) -> Value:
    mapped = _MappedAxis(call)
    item = trees.map_leaves(mapped.remove, call.raw(1, "xs"), Integer(0))
    return trees.map_leaves(mapped.add, call.engine.invoke(call.raw(0, "f"), item), Integer(0))


@rule_in("jax.lax", "cond")
def _cond(call: Call) -> Value:
    if call.arguments.keywords:
        raise Unsure
    operands = call.arguments.positional[3:]
    first = call.engine.invoke(call.raw(1), *operands)
    return _carried(call, first, lambda _: call.engine.invoke(call.raw(2), *operands))


@rule_in("jax.tree", "map")
@rule_in("jax jax.tree_util", "tree_map")
def _tree_map(call: Call) -> Value:
    call.without("is_leaf")
    trees_given = [call.raw(position) for position in range(1, call.count)]
    return trees.map_leaves(partial(call.engine.invoke, call.raw(0)), *trees_given or [None])


@rule_in("torch.utils.checkpoint", "checkpoint")
def _checkpoint(call: Call) -> Value:
    return call.engine.invoke(call.raw(0), *call.arguments.positional[1:])


rule_in("jax torch.func flax.nnx", "vmap pmap")(_transform(_vmapped))
rule("vmap", TORCH)(_transform(_vmapped))
rule_in("equinox", "filter_vmap")(_transform(_vmapped))
rule_in("jax torch.func flax.nnx", "grad value_and_grad")(_transform(_differentiated))
rule_in("equinox", "filter_grad filter_value_and_grad")(_transform(_differentiated))
rule_in("jax torch.func", "jacfwd jacrev jacobian hessian")(_transform(_jacobian))
rule_in("jax flax.nnx", "jit checkpoint remat custom_jvp custom_vjp")(unchanged)
rule_in("equinox", "filter_jit filter_checkpoint")(unchanged)
rule_in("numba", "jit njit")(unchanged)
rule_in("torch.jit", "script export ignore unused")(unchanged)
rule("compile no_grad enable_grad inference_mode", TORCH)(unchanged)
rule_in("equinox optax", "apply_updates")(first_argument)
rule_in("equinox.nn", "inference_mode")(first_argument)
rule_in("flax.nnx", "Param Variable BatchStat")(first_argument)
