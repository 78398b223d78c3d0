"""The base of all values, and what holds of a value that is one of two."""

from __future__ import annotations

from dataclasses import dataclass
from types import EllipsisType
from typing import Any, Self, TypeAlias

from anyarray._static.sizes.journal import ABSENT, Table


class Known:
    """The base of every kind of value. Apart from their `Store`s, values never change."""

    __slots__ = ()

    def join(self, other: Self) -> Value:
        """What holds of both this value and an unequal one of its class."""
        return None

    def widened(self) -> Value:
        """The nearest value of a more general class, through which two classes can join."""
        return self


Value: TypeAlias = Known | None


@dataclass(slots=True)
class Constant(Known):
    """A bool, a string, `...` or Python's `None`."""

    value: bool | str | EllipsisType | None


NONE, TRUE, FALSE = Constant(None), Constant(True), Constant(False)


@dataclass(slots=True)
class Maybe(Known):
    """A value, or Python's `None`."""

    value: Known


def present(value: Value) -> Value:
    """The value that code goes on to use: it has ruled `None` out, or has another kind of bug."""
    return value.value if type(value) is Maybe else value


def is_optional(value: Value) -> bool:
    """Whether a value is Python's `None`, or may be."""
    return type(value) is Maybe or (type(value) is Constant and value.value is None)


def either(a: Value, b: Value) -> Value:
    """What holds of a value that is one of two."""
    if a is None or b is None:
        return None
    if a is b or a == b:
        return a
    if is_optional(a) or is_optional(b):
        left, right = present(a), present(b)
        joined = right if a == NONE else left if b == NONE else either(left, right)
        return joined and Maybe(joined)
    if type(a) is not type(b):
        a, b = a.widened(), b.widened()
    return a.join(b) if a and b and type(a) is type(b) else None


class Store(Table):
    """Variables or attributes. One that only some paths set has the value that those gave it."""

    __slots__ = ()

    def merge(self, a: Any, b: Any) -> Any:
        return b if a is ABSENT else a if b is ABSENT else either(a, b)
