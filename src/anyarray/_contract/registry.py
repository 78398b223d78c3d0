"""Which backends exist, and which one serves a class. Adapters load on first need."""

from __future__ import annotations

import importlib
import operator
import re
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from anyarray._contract.backend import Backend
from anyarray._contract.wording import did_you_mean, show

_T = TypeVar("_T")

ENTRY_POINT_GROUP = "anyarray.backends"
GENERIC = "array_api"  # the backend of any other class that has `__array_namespace__`
_CACHE_LIMIT = 512  # classes; a program that makes them in a loop must not leak them


class Plugin(NamedTuple):
    """An adapter that is not loaded yet."""

    library: str  # the module whose import makes the adapter worth loading
    target: str  # module:attribute, a Backend or its class
    oldest: tuple[int, ...] = ()  # the first version of the library that the adapter works with


_BUILT_IN = {
    "numpy": Plugin("numpy", "anyarray._backends.numpy:NumPyBackend"),
    "cupy": Plugin("cupy", "anyarray._backends.cupy:CuPyBackend", (14, 0)),
    "native": Plugin("anyarray.native", "anyarray.native._backend:NativeBackend"),
    "torch": Plugin("torch", "anyarray._backends.torch:TorchBackend", (2, 8)),
    "jax": Plugin("jax", "anyarray._backends.jax:JaxBackend", (0, 5)),
    "dask": Plugin("dask.array", "anyarray._backends.dask:DaskBackend", (2025, 1)),
    GENERIC: Plugin("anyarray", "anyarray._backends.array_api:ArrayApiBackend"),
}

_lock = threading.RLock()
_pending = dict(_BUILT_IN)
_failures: dict[str, str] = {}
_outdated: dict[str, str] = {}  # by package, why its arrays are refused
_own_names: dict[str, str] = {}
_backends: dict[str, Backend] = {}
_array_types: dict[str, tuple[type, ...]] = {}
_entry_points_read = False
_forgetters: list[Callable[[], None]] = []


def class_cache() -> dict[type, Any]:
    """A dict for answers by class, which is emptied whenever the answers may have changed."""
    cache: dict[type, Any] = {}
    on_forgetting(cache.clear)
    return cache


def on_forgetting(forget: Callable[[], None]) -> Callable[[], None]:
    """Have `forget` called whenever what is known of classes may have changed."""
    _forgetters.append(forget)
    return forget


def is_cacheable(cls: type) -> bool:
    """A class with its own idea of equality might find another's answer."""
    return type(cls).__hash__ is type.__hash__


def remember(cache: dict[type, _T], cls: type, answer: _T) -> _T:
    """Keep an answer in a `class_cache`."""
    if is_cacheable(cls):
        if len(cache) >= _CACHE_LIMIT:
            cache.clear()
        cache[cls] = answer
    return answer


def forget_classes() -> None:
    """Empty every `class_cache`, and call whatever else was given to `on_forgetting`."""
    for forget in _forgetters:
        forget()


_backend_by_class: dict[type, Backend | None] = class_cache()


def register_backend(backend: Backend, *, replace: bool = False) -> None:
    """Add a backend. With `replace`, it may take the name of an existing one."""
    if not isinstance(backend, Backend):
        raise TypeError(f"expected an instance of a Backend subclass; got {show(backend)}")
    name, array_types = backend.name, backend.array_types
    if not (isinstance(name, str) and name):
        raise TypeError(f"a backend's name must be a non-empty string; got {show(name)}")
    if not isinstance(array_types, tuple | list) or not all(
        isinstance(cls, type) for cls in array_types
    ):
        raise TypeError(
            f"array_types of backend {name!r} must be a tuple of classes; got {show(array_types)}"
        )
    with _lock:
        if not replace and (name in _backends or (name in _BUILT_IN and name in _pending)):
            raise ValueError(f"a backend named {name!r} exists; pass replace=True to replace it")
        _pending.pop(name, None)
        _failures.pop(name, None)
        _backends.pop(name, None)  # so that it goes last, and wins a tie for a class
        _backends[name] = backend
        _array_types[name] = tuple(array_types)
        forget_classes()


def backends() -> list[str]:
    """The names of all backends, installed or not. Listing them imports no array library."""
    _read_entry_points()
    with _lock:
        return sorted({*_backends, *_pending, *_failures})


def backend_named(name: str) -> Backend:
    """The backend of that name, importing its library if need be."""
    if not isinstance(name, str):
        raise TypeError(f"expected the name of a backend, such as 'torch'; got {show(name)}")
    if name not in _backends:
        # A plugin goes by its library's name until it loads and tells us its own.
        for candidate in [name] if name in backends() else sorted(_pending.keys() - _BUILT_IN):
            _load(candidate, quietly=candidate == name)
    if (found := _backends.get(_own_names.get(name, name))) is not None:
        return found
    if name in _failures:
        raise ImportError(f"the {name!r} backend cannot load: {_failures[name]}")
    raise ValueError(
        f"no backend is named {name!r}.{did_you_mean(name, backends())} "
        f"The backends are: {', '.join(backends())}."
    )


def backend_for_class(cls: type) -> Backend | None:
    """The backend that claims `cls` most specifically, if any does."""
    try:
        return _backend_by_class[cls]
    except Exception:  # A metaclass's __hash__ may raise anything.
        return remember(_backend_by_class, cls, _resolve(cls))


def ask_backends(question: Callable[[Backend], _T | None]) -> _T | None:
    """The first answer from a backend whose library is in use."""
    _load_imported()
    # The generic backend goes last, as it would also answer for libraries with their own.
    ordered = sorted(_backends.values(), key=lambda backend: backend.name == GENERIC)
    return next((answer for answer in map(question, ordered) if answer is not None), None)


def _resolve(cls: type) -> Backend | None:
    if issubclass(cls, np.generic) and not _is_numeric_scalar(cls):
        return None
    _load_imported()
    for package, reason in _outdated.items():
        # By prefix, as JAX's arrays are defined in jaxlib.
        is_theirs = any(str(base.__module__).startswith(package) for base in cls.__mro__)
        if is_theirs and hasattr(cls, "shape") and hasattr(cls, "dtype"):
            raise ImportError(reason)
    ancestors = [id(ancestor) for ancestor in cls.__mro__]
    with _lock:
        claims = [
            (ancestors.index(id(claimed)) if id(claimed) in ancestors else len(ancestors), name)
            for name in reversed(_backends)
            for claimed in _array_types[name]
            if id(claimed) in ancestors or _is_virtual_subclass(cls, claimed)
        ]
    if claims:
        return _backends[min(claims, key=lambda claim: claim[0])[1]]
    # Looked up as Python looks up special methods, so that no `__getattr__` can fake it.
    method = "__array_namespace__"
    found = next((vars(base)[method] for base in cls.__mro__ if method in vars(base)), None)
    return None if found is None else _backends[GENERIC]


def _is_virtual_subclass(cls: type, claimed: type) -> bool:
    try:
        return issubclass(cls, claimed)
    except Exception:  # An ABC hashes the class, and a metaclass's __hash__ may raise anything.
        return False


def _is_numeric_scalar(cls: type[np.generic[Any]]) -> bool:
    # Told by exclusion: the scalars of ml_dtypes are no np.number, and timedelta64 is one.
    others = (np.flexible, np.datetime64, np.timedelta64, np.object_)
    return cls is not np.generic and not issubclass(cls, others)


def _load_imported() -> None:
    _read_entry_points()
    for name, plugin in list(_pending.items()):
        if sys.modules.get(plugin.library) is not None:
            _load(name)


def _load(name: str, *, quietly: bool = False) -> None:
    # No lock is held across the import: another thread may hold the import lock and want ours.
    plugin = _pending.get(name)
    if plugin is None:
        return
    try:
        _require_recent(plugin)
        module, _, attribute = plugin.target.partition(":")
        loaded = operator.attrgetter(attribute)(importlib.import_module(module))
        backend = loaded() if isinstance(loaded, type) else loaded
        getattr(backend, "array_types", None)  # This is what imports the library.
        with _lock:
            if name in _pending:
                register_backend(backend, replace=name in _BUILT_IN)
                _pending.pop(name, None)
                _own_names[name] = backend.name
    except Exception as error:
        if _is_being_imported(plugin.library):
            return  # Too early to tell. It stays pending.
        with _lock:
            if _pending.pop(name, None) is None:
                return
            _failures[name] = _explain(error, plugin)
        if not quietly:
            warnings.warn(
                f"anyarray: the {name!r} backend cannot load: {_failures[name]}",
                RuntimeWarning,
                stacklevel=2,
            )


def _require_recent(plugin: Plugin) -> None:
    if plugin.oldest:
        package = plugin.library.partition(".")[0]
        version = importlib.import_module(package).__version__
        if tuple(map(int, re.findall(r"\d+", version))) < plugin.oldest:
            oldest = ".".join(map(str, plugin.oldest))
            reason = f"anyarray needs {package} {oldest} or later, but {version} is installed"
            raise ImportError(_outdated.setdefault(package, reason))


def _is_being_imported(library: str) -> bool:
    spec = getattr(sys.modules.get(library), "__spec__", None)
    return getattr(spec, "_initializing", False)


def _explain(error: Exception, plugin: Plugin) -> str:
    package = plugin.library.partition(".")[0]
    if package in _outdated:
        return _outdated[package]
    if isinstance(error, ModuleNotFoundError) and error.name == package:
        wheel = {"cupy": "cupy-cuda13x", "dask": "'dask[array]'"}.get(package, package)
        return f"{package} is not installed (pip install {wheel})"
    return f"{plugin.target} raised {type(error).__name__}: {error}"


def _read_entry_points() -> None:
    global _entry_points_read
    if _entry_points_read:
        return
    from importlib.metadata import entry_points  # It takes longer to import than we do.

    found = entry_points(group=ENTRY_POINT_GROUP)
    with _lock:
        if not _entry_points_read:
            for entry in found:
                if entry.name not in _backends and entry.name not in _BUILT_IN:
                    _pending[entry.name] = Plugin(entry.name, f"{entry.module}:{entry.attr}")
            _entry_points_read = True
