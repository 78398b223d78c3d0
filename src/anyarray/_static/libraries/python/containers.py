"""Subscripts and methods of tuples, lists and dicts, and the functions that make or walk them."""

from dataclasses import replace

from anyarray._static.libraries.call import Call, Unsure
from anyarray._static.libraries.python import operators
from anyarray._static.libraries.registry import rule_in
from anyarray._static.rules import indexing, shapes
from anyarray._static.rules.shapes import Run
from anyarray._static.sizes import algebra
from anyarray._static.sizes.facts import CURRENT, resolved
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Value, either, present
from anyarray._static.values.data import (
    LONGEST,
    ArrayValue,
    Entries,
    Integer,
    Items,
    Keyed,
    Many,
    Mutable,
    Slice,
)
from anyarray._static.values.objects import Instance

LIST, DICT = "builtins.list", "builtins.dict"
READ_ONLY = frozenset({"index", "count"})
"""The methods that have no rule, and change nothing."""


def subscript(container: Value, key: Value) -> Value:
    """`container[key]`."""
    content, key = data.content_of(container), present(key)
    if isinstance(content, Entries):
        known = data.as_key(key)
        return data.any_of(content.values.values()) if known is None else content.values.get(known)
    if not isinstance(content, Items | Many):
        return content.item if isinstance(content, Keyed) else None
    if isinstance(key, Slice):
        part = _sliced(content, key)
        return Mutable(part) if isinstance(present(container), Mutable) else part
    position = resolved(key.size) if isinstance(key, Integer) else None
    if isinstance(content, Many) or not isinstance(position, int):
        item = data.as_many(content).item
        # An unknown key may be a slice. But a change to a list inside must not be lost.
        return item if isinstance(key, Integer | ArrayValue) or isinstance(item, Mutable) else None
    if content.is_shape:
        shapes.split_last(content.as_shape(), 1, f"take the size of axis {position}")
        return Integer(shapes.size_at(content.as_shape(), position))
    ends = content.values if position >= 0 else content.values[::-1]
    reach = ends[: (count := position + 1 if position >= 0 else -position)]
    is_there = len(reach) == count and Run not in map(type, reach)
    return found if is_there and not isinstance(found := reach[-1], Run) else None


def _sliced(sequence: Items | Many, key: Slice) -> Items | Many:
    bounds = [None if part == NONE else operators.number_in(part) for part in key.parts]
    pairs = zip(key.parts, bounds, strict=True)
    if bounds[2] == 0 or not all(part == NONE or isinstance(n, int) for part, n in pairs):
        return Many(data.as_many(sequence).item)
    start, stop, step = (None if bound is None else int(bound) for bound in bounds)
    if isinstance(sequence, Many):
        span = indexing.Span(*(() if bound is None else (bound,) for bound in (start, stop, step)))
        is_cut_off = stop is not None and stop > 0 and not isinstance(sequence.length, int)
        return Many(sequence.item, None if is_cut_off else indexing.length(sequence.length, span))
    shape = sequence.as_shape()
    ahead, behind = len(shapes.leading(shape)), len(shapes.trailing(shape))
    is_placed = all(bound is None or -behind <= bound <= ahead for bound in (start, stop))
    if ahead == len(shape) or (is_placed and step is None):
        return Items(sequence.values[start:stop:step], is_shape=sequence.is_shape)
    if step is None and start is not None and start < 0 and stop is None:  # as `x.shape[-2:]`
        return Items((*[Integer()] * (-start - behind), *sequence.values[len(shape) - behind :]))
    return Items((Run(),))


def store(call: Call, content: Value) -> Value:
    """Replace what the list or dict whose method is called holds."""
    if isinstance(container := present(call.raw(0)), Mutable):
        container.replace_content(content, call.engine.journal)
    return NONE


@rule_in(f"{LIST} {DICT}", "__setitem__")
def _set_item(call: Call) -> Value:
    content, key, value = call.get(0), call.get(1), call.raw(2)
    known = data.as_key(key)
    if isinstance(content, Entries) and known is not None:
        return store(call, Entries({**content.values, known: value}))
    if not (isinstance(content, Items | Many) and isinstance(key, Integer)):
        return store(call, None)
    items = data.listed(content)
    if items is None or not isinstance(known, int) or not -len(items) <= known < len(items):
        many = data.as_many(content)
        return store(call, Many(either(many.item, value), many.length))
    items[known] = value
    return store(call, Items(tuple(items)))


@rule_in(LIST, "append extend")
def _extend(call: Call) -> Value:
    more = Items((call.raw(1),)) if call.name == "append" else call.engine.iterate(call.raw(1))
    if call.raw(1) is call.raw(0):  # A list that holds itself could not be walked.
        more = None
    return store(call, data.chained(data.as_sequence(call.get(0)), more))


@rule_in(LIST, "insert pop reverse")
def _rearrange(call: Call) -> Value:
    content = data.as_sequence(call.get(0))
    items, position = data.listed(content), -1 if call.get(1) == NONE else data.as_int(call.get(1))
    if (
        items is None
        or position is None
        or (call.name == "pop" and not -len(items) <= position < len(items))
    ):
        item = data.as_many(content).item
        store(call, Many(either(item, call.raw(2)) if call.name == "insert" else item))
        return item if call.name == "pop" else NONE
    result = items.pop(position) if call.name == "pop" else NONE
    if call.name == "insert":
        items.insert(position, call.raw(2))
    store(call, Items(tuple(items[::-1] if call.name == "reverse" else items)))
    return result


@rule_in(f"{LIST} {DICT}", "copy")
def _copy(call: Call) -> Value:
    source = present(call.raw(0))
    return Mutable(call.get(0), is_list=source.is_list) if isinstance(source, Mutable) else source


@rule_in(DICT, "keys values items")
def _view(call: Call) -> Value:
    content = call.get(0)
    if isinstance(content, Keyed) and call.name != "keys":
        return Many(content.item if call.name == "values" else Items((None, content.item)))
    if not isinstance(content, Entries):
        raise Unsure
    keys, values = data.listed(data.as_sequence(content)) or [], [*content.values.values()]
    pairs: list[Value] = [Items(pair) for pair in zip(keys, values, strict=True)]
    return Items(tuple({"keys": keys, "values": values, "items": pairs}[call.name]))


@rule_in(DICT, "get pop setdefault")
def _get(call: Call) -> Value:
    content, key = call.get(0), data.as_key(call.get(1))
    if not isinstance(content, Entries) or key is None:
        store(call, content if call.name == "get" else None)
        raise Unsure
    value = content.values.get(key, call.raw(2))
    others = {name: item for name, item in content.values.items() if name != key}
    if call.name != "get":
        store(call, Entries(others if call.name == "pop" else {**content.values, key: value}))
    return value


@rule_in(DICT, "update")
def _update(call: Call) -> Value:
    return store(call, _merged(call, call.get(0), call.get(1)))


@rule_in("builtins collections", "dict OrderedDict")
def _dict(call: Call) -> Value:
    return Mutable(_merged(call, call.get(0)), is_list=False)


def _merged(call: Call, *sources: Value) -> Entries | None:
    if call.arguments.more_keywords:
        return None
    merged: dict[str | int, Value] = {}
    for source in sources:
        if source == NONE:
            continue
        entries = source if isinstance(source, Entries) else from_pairs(call.engine.iterate(source))
        if entries is None:
            return None
        merged |= entries.values
    return Entries(dict([*merged.items(), *call.arguments.keywords.items()]))


def from_pairs(pairs: Items | Many | None) -> Entries | None:
    """The dict of some keys and values."""
    if (listed := data.listed(pairs)) is None:
        return None
    entries: dict[str | int, Value] = {}
    for pair in listed:
        match data.listed(data.as_sequence(pair)):
            case [key, value] if (known := data.as_key(key)) is not None:
                entries[known] = value
            case _:
                return None
    return Entries(entries)


@rule_in("builtins", "tuple list iter reversed sorted")
def _sequence(call: Call) -> Value:
    items = Items(()) if call.raw(0) == NONE else call.engine.iterate(call.raw(0))
    if isinstance(items, Items):
        items = Items(items.values, is_shape=items.is_shape)
        if call.name == "reversed":
            items = Items(tuple(Run() if isinstance(x, Run) else x for x in items.values[::-1]))
    if call.name == "sorted":
        items = data.as_many(items)
    return Mutable(items) if call.name in ("list", "sorted") else items


@rule_in("builtins", "next")
def _next(call: Call) -> Value:
    item = data.as_many(call.engine.iterate(call.raw(0))).item
    return item if call.count == 1 else either(item, call.raw(1))


@rule_in("builtins", "len")
def _length(call: Call) -> Value:
    value = call.get(0)
    if isinstance(value, ArrayValue):
        shapes.split_last(value.shape, 1, "take a length")
        return Integer(shapes.size_at(value.shape, 0))
    if isinstance(value, Instance):
        length = call.engine.invoke(call.engine.attribute(value, "__len__"))
        return length if isinstance(length, Integer) else Integer()
    return Integer(data.as_many(data.as_sequence(value)).length)


def counter() -> Integer:
    """The index of some round of a loop."""
    symbol = algebra.Symbol("i", algebra.Kind.CHANGING, CURRENT.get().new_owner())
    return Integer(algebra.of(symbol))


@rule_in("builtins", "range")
def _range(call: Call) -> Value:
    given = [call.size(position) for position in range(call.count)]
    start, stop, step = (0, *given, 1) if len(given) == 1 else (*given, 1, 1, 1)[:3]
    count = algebra.ceil_divide(algebra.subtract(stop, start), step)
    if algebra.excess(step, 0) != 1:
        count = algebra.ceil_divide(algebra.subtract(start, stop), algebra.subtract(0, step))
    if isinstance(known := resolved(count), int) and known <= LONGEST:
        return Items.of_sizes(algebra.add(start, algebra.multiply(i, step)) for i in range(known))
    return Many(counter(), count)


@rule_in("builtins", "zip enumerate")
def _zip(call: Call) -> Value:
    sources = [call.engine.iterate(call.raw(position)) for position in range(call.count)]
    if call.name == "enumerate":
        items = call.engine.iterate(call.raw(0, "iterable"))
        start, length = call.size(1, "start", default=0), data.as_many(items).length
        numbers: Items | Many = Many(counter(), length)
        if isinstance(length, int) and length <= 4 * LONGEST:
            numbers = Items.of_sizes(algebra.add(start, i) for i in range(length))
        sources = [numbers, items]
    return zipped(sources)


def zipped(sources: list[Items | Many | None]) -> Items | Many:
    """The tuples that `zip` gives."""
    lists = [items for source in sources if (items := data.listed(source)) is not None]
    if len(lists) == len(sources):
        return Items(tuple(map(Items, zip(*lists, strict=False))))
    typical = [data.as_many(source) for source in sources]
    length = typical[0].length
    for other in typical[1:]:
        length = algebra.smaller(resolved(length), resolved(other.length))
    return Many(Items(tuple(many.item for many in typical)), length)


@rule_in("itertools", "pairwise")
def _pairwise(call: Call) -> Value:
    items = call.engine.iterate(call.raw(0)) or Many(None)
    return zipped([items, _sliced(items, Slice((Integer(1), NONE, NONE)))])


@rule_in("itertools", "chain")
def _chain(call: Call) -> Value:
    return data.chained(*(call.engine.iterate(call.raw(place)) for place in range(call.count)))


@rule_in("builtins", "map")
def _map(call: Call) -> Value:
    rows = zipped([call.engine.iterate(call.raw(place)) for place in range(1, call.count)])

    def mapped(row: Value | Run) -> Value:
        return call.engine.invoke(call.raw(0), *row.values) if isinstance(row, Items) else None

    if isinstance(rows, Items):
        return Items(tuple(map(mapped, rows.values)))
    return replace(rows, item=call.engine.for_any_round(lambda: mapped(rows.item)))


rule_in("builtins", "slice")(
    lambda call: Slice(
        (NONE, call.raw(0), NONE) if call.count == 1 else (call.raw(0), call.raw(1), call.raw(2))
    )
)
rule_in("tqdm tqdm.auto", "tqdm")(lambda call: call.engine.iterate(call.raw(0)))
rule_in("tqdm tqdm.auto", "trange")(_range)
