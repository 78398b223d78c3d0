"""Tables of the classes and dtypes that an annotation is known to admit."""

import contextlib
import weakref
from typing import Any, NamedTuple

from anyarray._contract import plugins
from anyarray._contract.array.annotations import Array
from anyarray._contract.backend.registry import backend_for_class, is_cacheable, library_name
from anyarray._contract.dtypes import DType, with_endian
from anyarray._contract.metadata.device import Device
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._spec.dtype_families import admits_dtype
from anyarray._spec.specs import ArraySpec

_LIMIT = 32  # entries in each dict; a program that makes classes in a loop must not leak them


class Facts(NamedTuple):
    """The dtype, library and devices of arrays with one class and one `dtype` attribute."""

    dtype: DType
    library: str
    devices: dict[Any, Device | None]  # by the `device` attribute


class Screen:
    """`table[type(x)][x.dtype]` exists only if `x` has the class and dtype of one of `specs`."""

    def __init__(self, specs: tuple[ArraySpec, ...]) -> None:
        self._specs = specs
        self.table: dict[type, dict[Any, Facts]] = {}
        _screens.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Screen, (self._specs,)

    def learn(self, x: Any, info: ArrayInfo) -> None:
        """Take note of an array that the solver has described."""
        cls = type(x)
        # Attributes, hashes and subclass tests may raise anything. The solver then stays in charge.
        with contextlib.suppress(Exception):
            if speaks_for_its_class(x, info) and any(
                issubclass(cls, spec.classes or object) and admits_dtype(spec, info.dtype)
                for spec in self._specs
            ):
                facts = Facts(with_endian(info.dtype, big=False), library_name(x), {})
                facts = _entry(_entry(self.table, cls, {}), x.dtype, facts)
                _entry(facts.devices, getattr(x, "device", None), info.device)


def speaks_for_its_class(x: Any, info: ArrayInfo) -> bool:
    """Whether every `type(x)` is an array whose `shape` and `dtype` agree with `describe`."""
    cls: Any = type(x)
    backend = backend_for_class(cls)
    return (
        (type(Array).__subclasscheck__(Array, cls) if backend is None else backend.accepts_all(cls))
        and is_cacheable(cls)
        and all(type(size) is int for size in (*info.shape, *x.shape))
        and tuple(x.shape) == info.shape
        and DType(x.dtype) == info.dtype
    )


def _entry(table: dict[Any, Any], key: object, fresh: object) -> Any:
    if len(table) >= _LIMIT and key not in table:
        table.clear()
    return table.setdefault(key, fresh)


_screens: weakref.WeakSet[Screen] = weakref.WeakSet()


def _forget() -> None:
    for screen in list(_screens):
        screen.table.clear()


plugins.on_change.append(_forget)
