"""Nested tuples, lists, dicts and modules of arrays: JAX's pytrees."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from anyarray._static.rules.shapes import ANY_SHAPE, Run
from anyarray._static.values.base import NONE, Maybe, Value, present
from anyarray._static.values.data import (
    ArrayValue,
    Entries,
    Items,
    Many,
    Mutable,
    as_dtype,
    as_many,
    content_of,
    listed,
)
from anyarray._static.values.objects import Instance

_DEEPEST = 8


def map_leaves(change: Callable[..., Value], tree: Value, *others: Value, depth: int = 0) -> Value:
    """`change(leaf, *matching)` for each array or number. Where `others` end early, they repeat."""

    def inner(child: Value, key: str | int | None) -> Value:
        matching = (_child(content_of(other), key) for other in others)
        return map_leaves(change, child, *matching, depth=depth + 1)

    tree = present(tree)
    if tree == NONE:
        return tree
    if depth > _DEEPEST:
        return None
    match tree:
        case Mutable(is_list=is_list):
            return Mutable(
                map_leaves(change, content_of(tree), *others, depth=depth + 1), is_list=is_list
            )
        case Items() if (items := tree.each()) is not None:
            return replace(tree, values=tuple(inner(x, place) for place, x in enumerate(items)))
        case Many(item, length):
            return Many(inner(item, None), length)
        case Entries(values):
            return Entries({key: inner(x, key) for key, x in values.items()})
        case Instance(label=""):
            copy = Instance(tree.cls)
            for name, x in tree.attributes.items():
                # Whatever holds no arrays is static, as a layer's sizes are.
                copy.attributes[name] = inner(x, name) if any(arrays_in(x)) else x
            return copy
    return change(tree, *others) if as_dtype(tree) else None


def arrays_in(value: Value | Run, depth: int = 0) -> Iterator[ArrayValue]:
    """The arrays of a tree."""
    children: list[Value | Run]
    match None if isinstance(value, Run) or depth > _DEEPEST else content_of(value):
        case ArrayValue() as array:
            yield array
            return
        case Items(values):
            children = [*values]
        case Many(item):
            children = [item]
        case Entries(entries):
            children = [*entries.values()]
        case Instance(attributes=attributes) if depth < _DEEPEST // 2:
            children = [*attributes.values()]
        case _:
            return
    for child in children:
        yield from arrays_in(child, depth + 1)


def has_shape(value: Value | Run) -> bool:
    """Whether something is known of the shape of an array, or of one in a container."""
    if type(value) is ArrayValue:
        return value.shape != ANY_SHAPE
    if type(value) not in (Items, Many, Mutable, Maybe):
        return False
    return any(array.shape != ANY_SHAPE for array in arrays_in(value, _DEEPEST // 2))


def _child(node: Value, key: str | int | None) -> Value:
    """The child under `key`, or for `None` a typical one. A leaf stands for all its children."""
    match node:
        case Items() | Many():
            if not isinstance(key, int):
                return as_many(node).item if key is None else None
            items = listed(node) or []
            return items[key] if key < len(items) else None
        case Entries(values):
            return None if key is None else values.get(key)
        case Instance():
            return node.attributes.get(key)
    return node
