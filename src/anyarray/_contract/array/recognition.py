"""`ArrayMeta`, which answers `isinstance(x, Array)`."""

import threading
from abc import ABCMeta
from collections.abc import Callable
from typing import Any, TypeVar

from anyarray._contract import plugins
from anyarray._contract.backend.registry import backend_for_class, class_cache, remember
from anyarray._contract.metadata.info import ArrayInfo

_T = TypeVar("_T")

# On a class: its instances all are arrays or all are not; a backend must see each one; or, for
# None, an instance is an array if its `aval` says so.
_Verdict = bool | Callable[[Any], bool] | None
_verdicts: dict[type, _Verdict] = class_cache()
_root: "ArrayMeta | None" = None
_asking = threading.local()
_WITHOUT_ATTRIBUTES = (type(None), bool, int, float, complex, str, bytes, tuple, list, dict)


class ArrayMeta(ABCMeta):
    """The metaclass of `Array`. For subclasses of `Array` it behaves as `ABCMeta`."""

    def __init__(cls, *args: Any, **kwargs: Any) -> None:
        global _root
        super().__init__(*args, **kwargs)
        if _root is None:
            _root = cls

    def __instancecheck__(cls, instance: object) -> bool:
        if cls is not _root:
            return super().__instancecheck__(instance)
        # As hot as code gets, so nothing here is a call that need not be.
        try:
            verdict = _verdicts[type(instance)]
        except Exception:  # A metaclass's __hash__ may raise anything.
            verdict = _judge(cls, type(instance))
        try:
            if verdict is None:
                return hasattr(instance, "aval") and type(instance.aval) is ArrayInfo
            return verdict if verdict is True or verdict is False else verdict(instance)
        except Exception:  # Dead weak proxies and lazy objects raise what they like.
            return False

    def __subclasscheck__(cls, subclass: type) -> bool:
        # torch.compile asks this in place of __instancecheck__.
        if cls is not _root or not isinstance(subclass, type):
            return super().__subclasscheck__(subclass)
        return backend_for_class(subclass) is not None or _is_declared(cls, subclass)

    def register(cls, subclass: type[_T]) -> type[_T]:
        """Declare the instances of a class to be arrays. It works as a decorator too."""
        super().register(subclass)
        plugins.announce_change()
        return subclass


def _is_declared(root: ArrayMeta, cls: type) -> bool:
    try:
        return ABCMeta.__subclasscheck__(root, cls)
    except Exception:  # ABCMeta hashes the class.
        return type.__subclasscheck__(root, cls)


def _has_forwarded_aval(instance: Any) -> bool:
    """Whether `aval` is an `ArrayInfo`. The `__getattr__` that is asked may ask us in turn."""
    if getattr(_asking, "is_on", False):
        return False
    _asking.is_on = True
    try:
        return type(getattr(instance, "aval", None)) is ArrayInfo
    finally:
        _asking.is_on = False


def _judge(root: ArrayMeta, cls: type) -> _Verdict:
    backend = backend_for_class(cls)
    verdict: _Verdict
    if backend is not None:
        verdict = backend.accepts_all(cls) or backend.accepts
    elif _is_declared(root, cls):
        verdict = True
    elif issubclass(cls, type) or any(cls is plain for plain in _WITHOUT_ATTRIBUTES):
        verdict = False
    else:
        verdict = _has_forwarded_aval if hasattr(cls, "__getattr__") else None
    return remember(_verdicts, cls, verdict)
