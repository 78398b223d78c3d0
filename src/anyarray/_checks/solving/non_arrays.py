"""Whether a value belongs to a union's member that is not about arrays."""

import itertools
from collections import UserDict, UserList, UserString, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar, get_args, get_origin

from anyarray._checks.reading.generics import UNIONS, is_standard, limits
from anyarray._contract.array.annotations import Array
from anyarray._spec.specs import Other

_NUMERIC_TOWER = {float: (int, float), complex: (int, float, complex)}
_FLAT = (str, UserString, bytes, bytearray, memoryview, range)
_SCALARS = frozenset({int, float, complex, bool, str, bytes, type(None)})
_IN_MEMORY = (list, tuple, dict, deque, set, frozenset, UserDict, UserList)
_GLANCE = 100  # items


def is_other(value: object, other: Other) -> bool:
    """Whether `value` belongs to a union's non-array member `other`, and not to an array one."""
    cls = get_origin(other.annotation) or other.annotation
    if cls is Any:
        return True
    if cls is None:
        return value is None
    try:
        if not isinstance(value, _NUMERIC_TOWER.get(cls, cls)):
            return False
    except TypeError:  # It is no class that isinstance takes, so all we know is "not an array".
        return not holds_array(value)
    if cls is other.annotation or isinstance(value, Array) or not is_standard(cls):
        return True
    # `list[int]` must not swallow the arrays meant for `list[Array[...]]` beside it.
    return all(_has_room_for(array, other.annotation) for array in _arrays_in(value))


def holds_array(value: object) -> bool:
    """Whether `value` is an array, or has one at any depth."""
    return any(True for _ in _arrays_in(value))


def shows_array(value: object) -> bool:
    """Whether an array is among the first items of `value`. Lazy collections are not iterated."""
    pending = [value]
    for item in pending:
        if type(item) not in _SCALARS:
            # Asking an instance may run its `__getattr__`.
            if issubclass(item.__class__, Array):  # type: ignore[misc]
                return True
            if isinstance(item, _IN_MEMORY):
                contents = item.values() if isinstance(item, Mapping) else item
                pending += itertools.islice(contents, _GLANCE - len(pending))
    return False


def can_revisit(value: object) -> bool:
    """Whether iterating over `value` leaves it as it was."""
    return isinstance(value, Collection) and not isinstance(value, Iterator)


def _arrays_in(value: object) -> Iterator[object]:
    pending: list[Any] = [value]
    visited = {}  # Holding each collection keeps its id from being reused.
    while pending:
        item = pending.pop()
        if isinstance(item, Array):
            yield item
        elif can_revisit(item) and not isinstance(item, _FLAT) and id(item) not in visited:
            visited[id(item)] = item
            contents = [*item, *item.values()] if isinstance(item, Mapping) else list(item)
            pending += (one for one in contents if type(one) not in _SCALARS)


def _has_room_for(array: object, annotation: Any) -> bool:
    """Whether an array could sit somewhere in a value of this annotation."""
    cls = get_origin(annotation) or annotation
    if cls is Any or cls in type(array).__mro__:
        return True
    if isinstance(annotation, TypeVar):
        inner = limits(annotation)
    elif cls in UNIONS or (is_standard(cls) and issubclass(cls, Iterable) and cls not in _FLAT):
        inner = get_args(annotation) or (Any,)
    else:
        return False
    return any(_has_room_for(array, arg) for arg in inner)
