"""Indexing, and the calls that pick elements or put them back."""

from anyarray._contract import markers
from anyarray._static.libraries.arrays.arithmetic import of_ufuncs
from anyarray._static.libraries.call import Call, Unsure
from anyarray._static.libraries.registry import (
    JAX,
    LIKE_NUMPY,
    NUMPY,
    PORTABLE,
    TORCH,
    Rule,
    rule,
    rule_in,
)
from anyarray._static.rules import combining, dtypes, indexing, rearranging, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE, BOOL, INTEGER
from anyarray._static.rules.indexing import Gather, Index, Mask, Pick, Span
from anyarray._static.rules.shapes import Action, Run
from anyarray._static.sizes import algebra
from anyarray._static.sizes.conflicts import DTypeConflict
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Constant, Maybe, Value
from anyarray._static.values.data import ArrayValue, Integer, Items, Many, Mutable, Slice
from anyarray._static.values.objects import Bound

_INDEXING = dtypes.of(markers.Integer, markers.Bool)


@rule(".__getitem__")
def _get(call: Call) -> Value:
    return data.as_element(_selection(call))


@rule(".__setitem__")
def _set(call: Call) -> Value:
    part = _selection(call)
    if data.as_element(part) and not (part.dtype == ANY_DTYPE and isinstance(call.get(2), Items)):
        combining.assign(part.shape, call.array(2, "values").shape)
    return call.get(0)


@rule("@at", JAX, PORTABLE)
def _at(call: Call) -> Value:
    """`x.at[key]` has the methods that update a copy. A subscript of a `Bound` calls it."""

    def select(indexed: Call) -> Value:
        names = ("get", "set", "add", "subtract", "multiply", "divide", "power", "min", "max")
        methods = (Rule(_get if name == "get" else _set, call.library, name) for name in names)
        return Items(tuple(Bound(one, indexed.arguments.positional) for one in methods), names)

    return Bound(Rule(select, call.library, "at"), call.arguments.positional)


def _selection(call: Call) -> ArrayValue:
    x, key = call.array(), call.raw(1)
    items = key.values if isinstance(key, Items) else (key,)
    if call.may_be_torch and isinstance(key, Mutable):
        member = data.as_many(data.as_sequence(key)).item
        if not isinstance(member, Integer | Constant):
            raise Unsure  # PyTorch reads a list of lists or of tensors as a tuple.
    indices = [_index(call, item) for item in items]
    if call.may_be_torch and sum(item is ... for item in indices) > 1:
        raise Unsure  # PyTorch allows it.
    if call.library is PORTABLE and len({type(i) for i in indices} & {Pick, Gather, Mask}) > 1:
        raise Unsure  # The libraries disagree on where the arrays' axes go.
    return call.result(x.dtype, indexing.index(x.shape, indices, picks_gather=not call.is_torch))


def _index(call: Call, item: Value | Run) -> Index:
    match item:
        case Integer(size):
            return Pick(size, clamps=call.library is JAX)
        case Constant(None):
            return None
        case Constant(value) if value is ...:
            return ...
        case Slice(parts):
            bounds = (() if part == NONE else (_bound(part),) for part in parts)
            return Span(*bounds)
        case ArrayValue() | Mutable() | Items() | Many():
            array = call.as_array(item)
            if not dtypes.common(array.dtype, _INDEXING):
                raise DTypeConflict(f"cannot index with {array}: it must hold integers or booleans")
            may_mask = dtypes.of(markers.UInt8) if call.is_torch else BOOL
            if dtypes.within(array.dtype, INTEGER) and array.dtype != may_mask:
                return Gather(array.shape) if array.shape else Pick(None)
            if array.dtype == BOOL and (axes := shapes.fixed(array.shape)):
                return Mask(axes)
    raise Unsure


def _bound(part: Value) -> algebra.Size:
    return None if isinstance(part, Maybe) else data.as_size(part)


@rule(of_ufuncs("at"), NUMPY)
def _update_at(call: Call) -> Value:
    _set(call)
    return NONE


@rule("take", *LIKE_NUMPY)
def _take(call: Call) -> Value:
    x, picked = call.array(), call.array(1, "indices").shape
    if call.library is PORTABLE and not picked:
        raise Unsure  # The standard asks for a vector of indices, and PyTorch makes one.
    if not call.has(2, "axis"):
        return call.result(x.dtype, picked)
    return call.result(x.dtype, shapes.with_size(x.shape, call.axis(2), *picked))


@rule("index_select", TORCH)
def _index_select(call: Call) -> Value:
    picked = call.array(2, "index").shape
    (count,) = shapes.with_rank(picked or (1,), 1, "select by index")
    return call.reshaped(lambda shape: shapes.with_size(shape, call.axis(1), count))


@rule("take_along_axis")
@rule("take_along_dim", TORCH)
def _take_along(call: Call) -> Value:
    x, picked = call.array(0, "arr", "input").shape, call.array(1, "indices").shape
    if not call.has(2, "axis", "dim") and (call.is_torch or "axis" in call.arguments.keywords):
        raise Unsure
    axis, action = call.axis(2, default=-1), Action("take from {} by {}", x, picked)
    shapes.agree(shapes.rank_only(x), shapes.rank_only(picked), action)
    rest = combining.broadcast(
        shapes.with_size(x, axis, 1), shapes.with_size(picked, axis, 1), action
    )
    return call.result(
        call.array().dtype, shapes.with_size(rest, axis, shapes.size_at(picked, axis))
    )


@rule("gather scatter scatter_add scatter_reduce", TORCH)
def _gather(call: Call) -> Value:
    x, axis, picked = call.array(), call.axis(1), call.array(2, "index").shape
    action = Action(f"{call.name} {{}} by {{}}", x.shape, picked)
    source = call.optional_array(3, "src") if call.name != "gather" else None
    if (counts := shapes.fixed(picked)) and x.shape:
        along = shapes.locate(picked, axis)
        for shape in [x.shape] + ([source.shape] if source else []):
            for place, size in enumerate(shapes.with_rank(shape, len(counts), action)):
                if place != along or shape is not x.shape:
                    rearranging.require_within(counts[place], size, action)
    return call.result(x.dtype, picked if call.name == "gather" else x.shape)


@rule("index_add index_copy", TORCH)
def _index_add(call: Call) -> Value:
    x, source = call.array(), call.array(3, "source").shape
    wanted = shapes.with_size(x.shape, call.axis(1), shapes.elements(call.array(2, "index").shape))
    shapes.agree(source, wanted, Action("put {} into {}", source, x.shape))
    return x


@rule("narrow", TORCH)
def _narrow(call: Call) -> Value:
    return call.reshaped(lambda x: shapes.with_size(x, call.axis(1), call.size(3, "length")))


@rule("select", TORCH)
def _select(call: Call) -> Value:
    return call.reshaped(lambda shape: shapes.with_size(shape, call.axis(1)))


@rule_in("jax.lax", "dynamic_slice")
def _dynamic_slice(call: Call) -> Value:
    x, lengths = call.array(0, "operand"), call.shape(2, "slice_sizes")
    if axes := shapes.fixed(lengths):
        action = Action("slice {} out of {}", lengths, x.shape)
        for length, size in zip(axes, shapes.with_rank(x.shape, len(axes), action), strict=True):
            rearranging.require_within(length, size, action)
    return call.result(x.dtype, lengths)


@rule_in("jax.lax", "dynamic_slice_in_dim")
def _dynamic_slice_along(call: Call) -> Value:
    axis, length = call.axis(3, default=0), call.size(2, "slice_size")
    return call.reshaped(lambda shape: shapes.with_size(shape, axis, length))


rule("take", TORCH)(lambda call: call.result(call.array().dtype, call.array(1, "index").shape))
rule("index_fill index_put", TORCH)(lambda call: call.array())
rule_in("jax.lax", "dynamic_update_slice dynamic_update_slice_in_dim")(lambda call: call.array())
