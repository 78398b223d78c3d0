"""Which backend serves a name, a class or an array."""

from typing import Any, TypeVar

import numpy as np

from anyarray._contract import plugins
from anyarray._contract.backend.interface import Backend
from anyarray._contract.dtypes import DType
from anyarray._contract.plugins import GENERIC
from anyarray._contract.torch_compile import constant

_T = TypeVar("_T")

HOST_BACKEND = "numpy"  # the backend of the arrays that `to_host` returns
_CACHE_LIMIT = 512  # classes; a program that makes them in a loop must not leak them


def class_cache() -> dict[type, Any]:
    """A dict for answers by class, which is emptied whenever the answers may have changed."""
    cache: dict[type, Any] = {}
    plugins.on_change.append(cache.clear)
    return cache


def is_cacheable(cls: type) -> bool:
    """Whether a class is a safe dict key. A metaclass's own `__hash__` could confuse two."""
    return type(cls).__hash__ is type.__hash__


def remember(cache: dict[type, _T], cls: type, answer: _T) -> _T:
    """Keep an answer in a `class_cache`."""
    if is_cacheable(cls):
        if len(cache) >= _CACHE_LIMIT:
            cache.clear()
        cache[cls] = answer
    return answer


_backend_by_class: dict[type, Backend | None] = class_cache()
_placeholders: dict[type, bool] = class_cache()


def register_backend(backend: Backend, *, replace: bool = False) -> None:
    """Add a backend. With `replace`, it may take the name of an existing one."""
    plugins.add(backend, replace=replace)


def backend_named(name: str) -> Backend:
    """The backend of that name, importing its library if need be."""
    backend: Backend = constant(plugins.named, name)
    return backend


def backend_for_class(cls: type) -> Backend | None:
    """The backend that claims `cls` most specifically, if any does."""
    try:
        return _backend_by_class[cls]
    except Exception:  # A metaclass's __hash__ may raise anything.
        return remember(_backend_by_class, cls, _resolve(cls))


def backend_of(x: object) -> Backend | None:
    """The backend of an array; `None` if `x` has none, or is no array."""
    backend = backend_for_class(type(x))
    return backend.for_array(x) if backend is not None and backend.accepts(x) else None


def traceable_backend_of(x: object) -> Backend | None:
    """`backend_of` for code that `torch.compile` may trace, at the price of asking if it does."""
    backend = constant(backend_for_class, type(x))
    return backend.for_array(x) if backend is not None and backend.accepts(x) else None


def is_placeholder(x: object) -> bool:
    """Whether `x` is a tracer's stand-in for a value of which nothing is known."""
    cls = type(x)
    try:
        return _placeholders[cls]
    except Exception:  # A metaclass's __hash__ may raise anything.
        classes = [one for backend, _ in plugins.in_use() for one in backend.placeholder_types]
        return remember(_placeholders, cls, issubclass(cls, tuple(classes)))


def library_name(x: object) -> str:
    """What to call the library of an array: its backend or, failing that, its package."""
    backend = backend_for_class(x.__class__)
    if backend is None or backend.name == GENERIC:
        return x.__class__.__module__.partition(".")[0]
    return backend.name


def has_dtype(backend: Backend, dtype: DType) -> bool:
    """Whether a backend's library has a dtype."""
    try:
        backend.own_dtype(dtype)
    except TypeError:
        return False
    return True


def has_gradient(x: object) -> bool:
    """Whether `x` is an array with a record of gradients, which leaving its library would lose."""
    return (backend := backend_of(x)) is not None and backend.detach(x) is not x


def require_writable(x: object, library: str) -> None:
    """Refuse to share read-only memory with a `library` that has no read-only arrays."""
    if (source := backend_of(x)) is not None and source.access(x) != "write":
        raise BufferError(f"{library} cannot keep this {source.name} array read-only")


def _resolve(cls: type) -> Backend | None:
    if issubclass(cls, np.generic) and not _is_numeric_scalar(cls):
        return None
    in_use = plugins.in_use()
    for package, reason in plugins.outdated.items():
        # By prefix, as JAX's arrays are defined in jaxlib.
        is_theirs = any(str(base.__module__).startswith(package) for base in cls.__mro__)
        if is_theirs and hasattr(cls, "shape") and hasattr(cls, "dtype"):
            raise ImportError(reason)
    ancestors = [id(ancestor) for ancestor in cls.__mro__]
    claims: list[tuple[int, Backend]] = [
        (ancestors.index(id(claimed)) if id(claimed) in ancestors else len(ancestors), backend)
        for backend, array_types in reversed(in_use)
        for claimed in array_types
        if id(claimed) in ancestors or _is_virtual_subclass(cls, claimed)
    ]
    if claims:
        return min(claims, key=lambda claim: claim[0])[1]
    # Looked up as Python looks up special methods, so that no `__getattr__` can fake it.
    method = "__array_namespace__"
    found = next((vars(base)[method] for base in cls.__mro__ if method in vars(base)), None)
    return None if found is None else backend_named(GENERIC)


def _is_virtual_subclass(cls: type, claimed: type) -> bool:
    try:
        return issubclass(cls, claimed)
    except Exception:  # An ABC hashes the class, and a metaclass's __hash__ may raise anything.
        return False


def _is_numeric_scalar(cls: type) -> bool:
    # Told by exclusion: the scalars of ml_dtypes are no np.number, and timedelta64 is one.
    others = (np.flexible, np.datetime64, np.timedelta64, np.object_)
    return cls is not np.generic and not issubclass(cls, others)
