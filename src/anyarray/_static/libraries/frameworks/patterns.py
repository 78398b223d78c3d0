"""The functions of einops."""

from dataclasses import replace

from anyarray._static.libraries.call import Call, Unsure, sizes
from anyarray._static.libraries.registry import rule_in
from anyarray._static.rules import combining, dtypes, einops, shapes
from anyarray._static.rules.shapes import Action
from anyarray._static.values import data
from anyarray._static.values.base import Constant, Value
from anyarray._static.values.data import ArrayValue, Entries, Integer, Items, Mutable


def _pattern(call: Call, position: int) -> str:
    match call.get(position, "pattern"):
        case Constant(str(text)):
            return text
    raise Unsure


@rule_in("einops", "rearrange repeat reduce")
def _transform(call: Call) -> Value:
    if call.arguments.more_keywords:
        raise Unsure
    source = call.get(0, "tensor")
    first = data.as_many(data.as_sequence(source)).item  # A list of arrays is stacked.
    library = next((x.library for x in (source, first) if isinstance(x, ArrayValue)), call.library)
    x, own = call.as_array(source), ("tensor", "pattern", "reduction")
    given = {name: call.size(None, name) for name in call.arguments.keywords if name not in own}
    shape = einops.transform(call.name, _pattern(call, 1), x.shape, given)
    return ArrayValue(library, dtypes.ANY_DTYPE if call.name == "reduce" else x.dtype, shape)


@rule_in("einops", "einsum")
def _einsum(call: Call) -> Value:
    arrays = [call.array(position) for position in range(call.count - 1)]
    shape = einops.einsum(_pattern(call, call.count - 1), [x.shape for x in arrays])
    known = [x for x in arrays if x.library is not call.library] or arrays
    return ArrayValue(data.shared_library(*known), dtypes.ANY_DTYPE, shape)


@rule_in("einops", "parse_shape")
def _parse_shape(call: Call) -> Value:
    shape, pattern = call.array().shape, _pattern(call, 1)
    found = einops.sizes_in(pattern, shape, Action(f"parse {{}} as {pattern!r}", shape))
    names = [name for name in found if name not in ("_", "...")]
    named = Entries({name: Integer(shapes.elements(found[name])) for name in names})
    return Mutable(named, is_list=False)


@rule_in("einops", "pack")
def _pack(call: Call) -> Value:
    (arrays, count), pattern = call.arrays(call.raw(0, "tensors")), _pattern(call, 1)
    if count != len(arrays) or "*" not in (words := pattern.split()):
        raise Unsure
    merged, parts = zip(*(einops.packed(pattern, x.shape) for x in arrays), strict=True)
    shape = combining.concatenate(merged, words.index("*"))
    packed = ArrayValue(data.shared_library(*arrays), dtypes.ANY_DTYPE, shape)
    return Items((packed, Mutable(Items(tuple(map(Items.of_shape, parts))))))


@rule_in("einops", "unpack")
def _unpack(call: Call) -> Value:
    x, pattern = call.array(), _pattern(call, 2)
    parts = data.listed(data.as_sequence(call.get(1, "packed_shapes")))
    if parts is None or "*" not in pattern.split():
        raise Unsure
    pieces = einops.unpacked(pattern, x.shape, [*map(sizes, parts)])
    return Mutable(Items(tuple(replace(x, shape=shape) for shape in pieces)))
