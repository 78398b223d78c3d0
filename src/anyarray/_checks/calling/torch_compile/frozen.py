"""Values as `torch.compile` can hand them to the solver: constants, and a list of sizes."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from torch.utils._pytree import SUPPORTED_NODES

from anyarray._checks.reading.classes import NOTHING, stored_value
from anyarray._checks.solving.pytrees import Node
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._spec.formulas import LENGTH
from anyarray._spec.specs import Instance, Spec, Tree, references_in, walk

Frozen: TypeAlias = tuple[Any, ...]
Wanted: TypeAlias = tuple[tuple[str, ...], bool]
"""The attributes that some specs read from objects, and whether they take pytrees apart."""

_DEEPEST = 8  # objects within objects, which may form a circle


def freeze(value: Any, sizes: list[Any], wanted: Wanted = ((), False), depth: int = 0) -> Frozen:
    """A value's class, dtype and structure as constants. Its integers are appended to `sizes`."""
    cls = type(value)
    if isinstance(value, np.ndarray):  # The compiler models it by a tensor.
        return "array", cls, *freeze(torch.as_tensor(value), sizes)[2:]
    if isinstance(value, torch.Tensor):
        start = len(sizes)
        sizes.extend(value.shape)
        return "array", cls, start, len(sizes), value.dtype, value.device
    if isinstance(value, int):
        sizes.append(value if cls is int or cls is bool else int(value))
        return "size", cls, len(sizes) - 1
    if isinstance(value, str):
        return "constant", cls, ""
    if value is None or value is NotImplemented:
        return "constant", cls, value
    if isinstance(value, Mapping):
        keys = tuple(key if isinstance(key, str) else freeze(key, sizes) for key in value)
        return "mapping", cls, keys, tuple(freeze(x, sizes, wanted, depth) for x in value.values())
    if isinstance(value, Collection) and not isinstance(value, (bytes, range)):
        return "items", cls, tuple(freeze(item, sizes, wanted, depth) for item in value)
    names, is_tree = wanted if depth < _DEEPEST else ((), False)
    fields = [(name, stored_value(value, name)) for name in names]
    children = None
    if is_tree and cls in SUPPORTED_NODES:
        leaves = SUPPORTED_NODES[cls].flatten_fn(value)[0]
        children = tuple(freeze(child, sizes, wanted, depth + 1) for child in leaves)
    frozen = tuple(
        (name, freeze(field, sizes, wanted, depth + 1))
        for name, field in fields
        if field is not NOTHING
    )
    return "other", cls, frozen, children


def wanted_by(specs: Iterable[Spec]) -> Wanted:
    """What must be frozen of objects for these specs to be checked."""
    parts = [part for spec in specs for part in walk(spec, into_instances=True)]
    names: set[str] = set()
    for instance in (part for part in parts if isinstance(part, Instance)):
        paths = (reference.path for reference in references_in(instance.fields.values()))
        names.update(instance.fields, (x for path in paths for x in path if isinstance(x, str)))
    return tuple(sorted(names - {LENGTH})), any(isinstance(part, Tree) for part in parts)


def thaw(frozen: Frozen, sizes: list[Any]) -> Any:
    """A stand-in for the value that was frozen."""
    match frozen:
        case "array", cls, start, stop, dtype, device:
            return _Array(cls, ArrayInfo(sizes[start:stop], dtype, device=device, backend="torch"))
        case "size", _, position:
            return sizes[position]
        case "constant", _, value:
            return value
        case "mapping", cls, keys, items:
            keys = [key if isinstance(key, str) else _hashable(thaw(key, sizes)) for key in keys]
            return _Items(
                cls, {key: thaw(item, sizes) for key, item in zip(keys, items, strict=True)}
            )
        case "items", cls, items:
            return _Items(cls, [thaw(item, sizes) for item in items])
    _, cls, fields, children = frozen
    instance = _Instance(cls)
    vars(instance).update((name, thaw(field, sizes)) for name, field in fields)
    if children is not None:
        children = tuple(thaw(child, sizes) for child in children)
        vars(instance)["__node__"] = Node(cls, tuple(range(len(children))), children)
    return instance


def _hashable(key: Any) -> Any:
    return int(key) if isinstance(key, torch.SymInt) else key


class _Instance:
    """A stand-in object that passes `isinstance` for the class of the frozen value."""

    def __init__(self, cls: type) -> None:
        self._cls = cls

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._cls

    def __repr__(self) -> str:
        return f"<{self._cls.__name__}>"


class _Array(_Instance):
    def __init__(self, cls: type, aval: ArrayInfo) -> None:
        super().__init__(cls)
        self.aval = aval


class _Items(_Instance):
    def __init__(self, cls: type, contents: Any) -> None:
        super().__init__(cls)
        self._contents = contents

    def __getattr__(self, name: str) -> Any:
        return getattr(self._contents, name)

    def __getitem__(self, key: object) -> Any:
        return self._contents[key]

    def __contains__(self, key: object) -> bool:
        return key in self._contents

    def __iter__(self) -> Iterator[Any]:
        yield from self._contents

    def __len__(self) -> int:
        return len(self._contents)
