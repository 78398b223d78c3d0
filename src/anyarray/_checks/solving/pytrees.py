"""Taking a pytree apart into its leaves and its structure, and comparing structures."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias, get_args, get_origin

from anyarray._checks.solving.message import Place
from anyarray._checks.solving.non_arrays import is_other
from anyarray._contract import plugins
from anyarray._contract.array.annotations import Array
from anyarray._contract.backend.interface import Backend
from anyarray._contract.backend.registry import backend_for_class, class_cache, remember
from anyarray._spec import specs
from anyarray._spec.specs import ArraySpec, Other, Spec

_BUILT_IN = frozenset({tuple, list, dict, OrderedDict, defaultdict, type(None)})
_leaf_classes: dict[type, bool] = class_cache()
_homes: dict[type, Backend] = class_cache()


class Node(NamedTuple):
    """One level of a pytree. In a structure its children are structures, and `None` is a leaf."""

    cls: type
    keys: tuple[Any, ...]
    children: tuple[Any, ...]
    static: Any = None
    has_paths: bool = False  # Its keys are paths as code, such as `.weight`.


Structure: TypeAlias = Node | None


def registering_backend(cls: type) -> Backend | None:
    """The backend in whose library `cls` is a pytree node, if there is one."""
    if cls in _homes:
        return _homes[cls]
    # No refusal is remembered, as a class may be registered at any time.
    home = plugins.ask(lambda backend: backend if backend.rebuilders(cls) else None)
    return None if home is None else remember(_homes, cls, home)


def flatten(tree: Any, leaf: Spec) -> tuple[list[Any], Structure]:
    """The leaves and the structure. A container that has the form of `leaf` is a leaf."""
    leaves: list[Any] = []
    may_be_container = not isinstance(leaf, ArraySpec) and leaf != Other(Any)
    return leaves, _gather(tree, leaf if may_be_container else None, leaves)


def _gather(value: Any, leaf: Spec | None, leaves: list[Any]) -> Structure:
    node = None if type(value) in _leaf_classes else _split(value)
    if node is None or (leaf is not None and _has_form(value, leaf)):
        leaves.append(value)
        return None
    children = tuple([_gather(child, leaf, leaves) for child in node.children])
    return Node(node.cls, node.keys, children, node.static, node.has_paths)


def _split(value: Any) -> Node | None:
    cls = value.__class__
    if cls is dict or cls is defaultdict or cls is OrderedDict:
        keys = tuple(value if cls is OrderedDict else _sorted(value))
        return Node(cls, keys, tuple(map(value.__getitem__, keys)))
    if cls in _BUILT_IN:
        return Node(cls, tuple(range(len(value or ()))), tuple(value or ()))
    if isinstance(value, Array | int | float | str):
        if backend_for_class(cls) is not None:
            remember(_leaf_classes, type(value), True)
        return None
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return Node(cls, tuple(f".{name}" for name in cls._fields), tuple(value), has_paths=True)
    if cls is not type(value):  # a stand-in, which `torch.compile` has taken apart already
        return getattr(value, "__node__", None)
    if (backend := registering_backend(cls)) is None:
        return None
    static, children = backend.children(value)
    return Node(cls, tuple(children), tuple(children.values()), static, has_paths=True)


def _sorted(keys: Iterable[Any]) -> list[Any]:
    try:
        return sorted(keys)
    except TypeError:
        return sorted(keys, key=repr)


def _has_form(value: Any, spec: Spec) -> bool:
    """Whether a value has the classes and nesting of `spec`, whatever its dtypes and shapes."""
    match spec:
        case ArraySpec():
            return isinstance(value, Array)
        case specs.OneOf(options) | Other(options=[_, *_] as options):
            return any(_has_form(value, option) for option in options)
        case specs.AllOf() | specs.Constraint():
            return all(_has_form(value, part) for part in specs.parts_of(spec))
        case specs.Link():
            return _has_form(value, spec.target)
        case specs.Each() if isinstance(value, spec.container):
            items: Any = value
            items = items.values() if spec.over_values else items
            return all(_has_form(item, spec.item) for item in items)
        case specs.Fields() if isinstance(value, spec.container):
            is_as_long = spec.rest is None and len(value) == len(spec.items)
            return is_as_long and all(map(_has_form, value, spec.items))
        case specs.Record():
            return isinstance(value, dict) and spec.required <= value.keys() <= spec.fields.keys()
        case specs.Instance():
            return isinstance(value, spec.cls)
        case Other(annotation):
            cls, parts = get_origin(annotation), tuple(map(Other, get_args(annotation)))
            if cls is tuple and Other(...) not in parts:
                return _has_form(value, specs.Fields(parts))
            if cls in (tuple, list, dict) and parts:
                return _has_form(value, specs.Each(cls, parts[cls is dict], cls is dict))
            is_class = isinstance(cls or annotation, type | None)
            return is_class and is_other(value, spec)
    return False


def places(structure: Structure, root: Place) -> Iterator[Place]:
    """The place of each leaf."""
    if structure is None:
        yield root
        return
    for key, child in zip(structure.keys, structure.children, strict=True):
        yield from places(child, root.within(key if structure.has_paths else f"[{key!r}]"))


def composed(outer: Structure, inner: Structure) -> Structure:
    """`outer`, with `inner` in the place of each leaf."""
    if outer is None:
        return inner
    return outer._replace(children=tuple(composed(child, inner) for child in outer.children))


def begins_with(structure: Structure, top: Structure) -> bool:
    """Whether `structure` is `top` with any structures in the place of its leaves."""
    if top is None or structure is None:
        return top is None
    is_alike = structure._replace(children=()) == top._replace(children=())
    return is_alike and all(map(begins_with, structure.children, top.children))


def ends_with(structure: Structure, bottom: Structure) -> bool:
    """Whether `structure` is any structure with `bottom` in the place of each leaf."""
    return structure == bottom or (
        structure is not None and all(ends_with(child, bottom) for child in structure.children)
    )


def spell(structure: Structure) -> str:
    """A structure as messages show it, with a star for each leaf: `dict(w=*, b=tuple(*, *))`."""
    if structure is None or structure.cls is type(None):
        return "*" if structure is None else "None"
    labels = ("" if type(key) is int else f"{str(key).lstrip('.')}=" for key in structure.keys)
    parts = [label + spell(child) for label, child in zip(labels, structure.children, strict=True)]
    parts += [] if structure.static in (None, ()) else [f"static={structure.static!r}"]
    text = ", ".join(parts)
    return f"{structure.cls.__name__}({text if len(text) < 200 else text[:200] + '...'})"
