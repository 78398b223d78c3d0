"""Values as `torch.compile` can hand them to the solver: constants, and a list of sizes."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch

from anyarray._contract.metadata.info import ArrayInfo

Frozen: TypeAlias = tuple[Any, ...]


def freeze(value: Any, sizes: list[Any]) -> Frozen:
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
        return "mapping", cls, keys, tuple(freeze(item, sizes) for item in value.values())
    if isinstance(value, Collection) and not isinstance(value, (bytes, range)):
        return "items", cls, tuple(freeze(item, sizes) for item in value)
    return "other", cls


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
    return _Instance(frozen[1])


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
