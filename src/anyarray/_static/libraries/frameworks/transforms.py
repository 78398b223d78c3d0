"""Functions of functions: `vmap`, `grad`, `jit`, and the functions of pytrees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from anyarray._static.libraries.call import Call, Operation, Unsure
from anyarray._static.libraries.registry import NUMPY, TORCH, Rule, rule, rule_in
from anyarray._static.rules import combining, dtypes, rearranging, shapes
from anyarray._static.rules.shapes import Action, Run
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.facts import require_equal
from anyarray._static.values import data, trees
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import ArrayValue, Entries, Integer, Items, Mutable
from anyarray._static.values.objects import Bound, Instance, Reference

_Transformed = Callable[[Call, Value, Call], Value]
"""Takes the call that made a function, the function that it wraps, and a call of the new one."""
_FUNCTION = ("fun", "f", "func", "fn", "model", "function", "obj")
_CHECKPOINT_OPTIONS = (
    *("function", "use_reentrant", "preserve_rng_state"),
    *("context_fn", "determinism_check", "debug", "early_stop"),
)
_DEEPEST = 8  # levels of a tree, which may contain itself


def transform(transformed: _Transformed) -> Operation:
    """The rule of a decorator, which may also be called with its options alone."""

    def operation(call: Call) -> Value:
        function = call.raw(0, *_FUNCTION)
        if function == NONE:
            return Bound(Rule(operation, call.library, call.name), (), {**call.arguments.keywords})
        return Rule(partial(transformed, call, function), call.library, call.name)

    return operation


def unchanged(call: Call) -> Value:
    """A decorator such as `no_grad`, after which a function does to shapes what it did before."""
    function = call.raw(0, *_FUNCTION)
    is_option = data.as_dtype(function) or function == NONE or isinstance(function, Items)
    return Rule(unchanged, call.library, call.name) if is_option else function


def _traced(made: Call, function: Value, call: Call) -> Value:
    """A call under `jit`, which makes JAX's arrays of NumPy's, and may narrow their dtypes."""

    def traced(value: Value) -> Value:
        is_numpy = isinstance(value, ArrayValue) and value.library is NUMPY
        return call.result(dtypes.ANY_DTYPE, call.as_array(value).shape) if is_numpy else value

    given = call.arguments
    positional = tuple(x if isinstance(x, Run) else traced(x) for x in given.positional)
    keywords = {name: traced(x) for name, x in given.keywords.items()}
    return call.engine.apply(function, replace(given, positional=positional, keywords=keywords))


def written(call: Call, default: Value, position: int | None, *names: str) -> Value:
    """An option for which None means something other than its `default`."""
    is_positional = position is not None and call.count > position
    is_keyword = call.arguments.more_keywords or call.arguments.keywords.keys() & names
    return call.get(position, *names) if is_positional or is_keyword else default


def pair(value: Value) -> list[Value]:
    """The two items of what a function returns."""
    items = data.listed(data.as_sequence(value))
    return items if items and len(items) == 2 else [None, None]


class MappedAxis:
    """The axis that `vmap` or `scan` takes off its arguments, and puts on its results."""

    def __init__(self, call: Call, size: Size = None) -> None:
        self._call, self._size = call, size

    def remove(self, tree: Value, axes: Value) -> Value:
        """An argument as the function sees it."""
        return tree if axes == NONE else trees.map_leaves(self._remove, tree, axes)

    def add(self, tree: Value, axes: Value) -> Value:
        """A result as the caller sees it."""
        return trees.map_leaves(self._add, tree, axes)

    def _is_left_alone(self, leaf: Value, axis: Value) -> bool:
        is_filtered = self._call.name == "filter_vmap" and not isinstance(leaf, ArrayValue)
        return axis == NONE or is_filtered

    def _remove(self, leaf: Value, axis: Value) -> Value:
        if self._is_left_alone(leaf, axis):
            return leaf
        if (number := data.as_int(axis)) is None:
            return None
        x = self._call.as_array(leaf)
        action = Action(f"{self._call.name} over axis {number} of {{}}", x.shape)
        shapes.split_last(x.shape, 1, action)
        self._size = require_equal(shapes.size_at(x.shape, number), self._size, action)
        return self._call.result(x.dtype, shapes.with_size(x.shape, number))

    def _add(self, leaf: Value, axis: Value) -> Value:
        if self._is_left_alone(leaf, axis):
            return leaf
        if (number := data.as_int(axis)) is None:
            return None
        x = self._call.as_array(leaf)
        shape = rearranging.expand_dims(x.shape, [number], size=self._size)
        return self._call.result(x.dtype, shape)


def axes_of_each(call: Call, axes: Value) -> list[Value]:
    """What `in_axes` says of each positional argument."""
    if isinstance(axes, Integer) or axes == NONE:
        return [axes] * call.count
    each = data.listed(axes) if isinstance(axes, Items) else None
    if each is not None and len(each) != call.count:
        raise ShapeConflict(f"cannot {call.name} {call.count} arguments over {len(each)} axes")
    return each or [None] * call.count


def _vmapped(made: Call, function: Value, call: Call) -> Value:
    made.without("static_broadcasted_argnums")
    # The second parameter of `pmap` is the name of its axis.
    first, second = (None, None) if made.name == "pmap" else (1, 2)
    mapped = MappedAxis(call, made.size(None, "axis_size"))
    axes = axes_of_each(call, written(made, Integer(0), first, "in_axes", "in_dims"))
    positional = tuple(mapped.remove(call.raw(place), axis) for place, axis in enumerate(axes))
    keywords = call.arguments.keywords
    if not call.is_torch:
        keywords = {name: mapped.remove(x, Integer(0)) for name, x in keywords.items()}
    arguments = replace(call.arguments, positional=positional, keywords=keywords)
    result = call.engine.apply(function, arguments)
    return mapped.add(result, written(made, Integer(0), second, "out_axes", "out_dims"))


def _argument(call: Call, number: Value) -> Value:
    """The argument that one of `argnums` points to."""
    place = data.as_int(number)
    return None if place is None or not call.count else call.raw(place % call.count)


def _is_inexact(x: ArrayValue) -> bool:
    return dtypes.common(x.dtype, dtypes.FLOATING | dtypes.COMPLEX) == x.dtype


def _differentiated(made: Call, function: Value, call: Call) -> Value:
    skips_integers = "filter" in made.name or made.raw(4, "allow_int") != NONE

    def of_leaf(leaf: Value) -> Value:
        if not isinstance(leaf, ArrayValue) or (skips_integers and not _is_inexact(leaf)):
            return None
        return call.result(call.as_array(leaf).dtype, leaf.shape)

    def of_argument(number: Value) -> Value:
        tree = _argument(call, number)
        # Flax's gradient of a module is a mapping, and Equinox's lacks what is static.
        return None if isinstance(tree, Instance) else trees.map_leaves(of_leaf, tree)

    result, has_aux = call.engine.apply(function, call.arguments), made.flag(2, "has_aux")
    value, extra = pair(result) if has_aux else (result, None)
    if isinstance(value, ArrayValue):
        shapes.with_rank(value.shape, 0, "take a gradient")
    gradient = trees.map_leaves(of_argument, written(made, Integer(0), 1, "argnums"))
    if "value_and" in made.name:
        return Items((result, gradient))
    if "and_value" in made.name:
        return Items((gradient, result))
    return Items((gradient, extra)) if has_aux else gradient


def _jacobian(made: Call, function: Value, call: Call) -> Value:
    x = _argument(call, written(made, Integer(0), 1, "argnums"))
    result, has_aux = call.engine.apply(function, call.arguments), made.flag(2, "has_aux")
    y, extra = pair(result) if has_aux else (result, None)
    if not (isinstance(x, ArrayValue) and isinstance(y, ArrayValue)):
        raise Unsure
    order = 2 if made.name == "hessian" else 1
    jacobian = call.result(dtypes.ANY_DTYPE, y.shape + x.shape * order)
    return Items((jacobian, extra)) if has_aux else jacobian


@rule_in("jax.tree", "map")
@rule_in("jax.tree_util", "tree_map")
def _tree_map(call: Call) -> Value:
    call.without("is_leaf")
    given = [call.raw(position) for position in range(1, call.count)] or [None]
    return trees.map_leaves(partial(call.engine.invoke, call.raw(0)), *given)


@rule_in("jax.tree", "leaves")
@rule_in("jax.tree_util", "tree_leaves")
def _tree_leaves(call: Call) -> Value:
    def leaves(tree: Value, depth: int) -> list[Value]:
        content = data.content_of(tree)
        if tree == NONE or data.as_dtype(tree):
            return [] if tree == NONE else [tree]
        # A dict's leaves are sorted by key, but those of an `OrderedDict` are not.
        if isinstance(content, Entries) and (keys := [*map(str, content.values)]) == sorted(keys):
            content = Items(tuple(content.values.values()))
        if not (depth and isinstance(content, Items)) or (items := content.each()) is None:
            raise Unsure
        return [leaf for item in items for leaf in leaves(item, depth - 1)]

    if call.has(1, "is_leaf"):
        raise Unsure
    return Mutable(Items(tuple(leaves(call.raw(0, "tree"), _DEEPEST))))


@rule_in("equinox", "partition")
def _partition(call: Call) -> Value:
    module, test = call.raw(0, "pytree"), call.raw(1, "filter_spec")
    are_floats = all(map(_is_inexact, trees.arrays_in(module)))
    takes_all = test == Reference("equinox.is_array") or (
        test == Reference("equinox.is_inexact_array") and are_floats
    )
    is_plain = isinstance(module, Instance) and call.count + len(call.arguments.keywords) == 2
    return Items((module if takes_all and is_plain else None, None))


@rule_in("equinox", "combine")
def _combine(call: Call) -> Value:
    return module if isinstance(module := call.raw(0), Instance) else None


@rule_in("equinox optax", "apply_updates")
def _apply_updates(call: Call) -> Value:
    def updated(leaf: Value, update: Value) -> Value:
        if not (isinstance(leaf, ArrayValue) and isinstance(update, ArrayValue)):
            return leaf
        dtype = leaf.dtype | dtypes.promote(leaf.dtype, update.dtype, scalars=True)
        return call.result(dtype, combining.broadcast(leaf.shape, update.shape))

    tree, updates = call.raw(0, "model", "params"), call.raw(1, "updates")
    return tree if data.is_unknown(updates) else trees.map_leaves(updated, tree, updates)


@rule_in("torch.utils.checkpoint", "checkpoint")
def _checkpoint(call: Call) -> Value:
    given = call.arguments
    keywords = {name: x for name, x in given.keywords.items() if name not in _CHECKPOINT_OPTIONS}
    arguments = replace(given, positional=given.positional[1:], keywords=keywords)
    return call.engine.apply(call.raw(0, "function"), arguments)


rule_in("jax torch.func flax.nnx", "vmap")(transform(_vmapped))
rule_in("jax flax.nnx", "pmap")(transform(_vmapped))
rule("vmap", TORCH)(transform(_vmapped))
rule_in("equinox", "filter_vmap")(transform(_vmapped))
rule_in("jax flax.nnx", "grad value_and_grad")(transform(_differentiated))
rule_in("torch.func", "grad grad_and_value")(transform(_differentiated))
rule_in("equinox", "filter_grad filter_value_and_grad")(transform(_differentiated))
rule_in("jax torch.func", "jacfwd jacrev hessian")(transform(_jacobian))
rule_in("jax", "jacobian")(transform(_jacobian))
rule_in("jax flax.nnx", "jit")(transform(_traced))
rule_in("equinox", "filter_jit")(transform(_traced))
rule_in("jax", "checkpoint remat custom_jvp custom_vjp")(unchanged)
rule_in("flax.nnx", "remat custom_vjp")(unchanged)
rule_in("equinox", "filter_checkpoint")(unchanged)
rule_in("numba", "jit njit")(unchanged)
rule_in("torch.jit", "script export ignore unused")(unchanged)
rule("compile no_grad enable_grad inference_mode", TORCH)(unchanged)
rule_in("equinox.nn", "inference_mode")(lambda call: call.raw(0, "pytree"))
rule_in("flax.nnx", "Param Variable BatchStat data")(lambda call: call.raw(0, "value"))
