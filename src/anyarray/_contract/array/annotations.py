"""`Array` and `Typed` as they are at run time. Type checkers read the `.pyi` file instead."""

from types import GenericAlias
from typing import Any, Self, TypeVar

from anyarray._contract.array.recognition import ArrayMeta
from anyarray._contract.protocols import DuckTypedArray
from anyarray._contract.pydantic_hook import core_schema


class Array(metaclass=ArrayMeta):
    """An array of any library: `Array`, or `Array[dtype, *axes]`.

    It promises `shape`, `dtype`, `ndim`, operators and indexing. Methods are each library's own,
    so portable code calls `namespace(x)`.

    Examples
    --------
    >>> import numpy as np
    >>> isinstance(np.ones(3), Array), isinstance([1, 2, 3], Array)
    (True, False)
    """

    __module__ = "anyarray"
    __slots__ = ()

    __class_getitem__ = classmethod(GenericAlias)
    __get_pydantic_core_schema__ = staticmethod(core_schema)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if cls is Array:
            raise TypeError(
                "Array is a type for annotations and isinstance. To make an array, call "
                "anyarray.asarray() or a library's constructor, such as numpy.zeros()."
            )
        return super().__new__(cls)


class _AnyArrayClass(type):
    """A checker such as beartype drops the subscript of `Typed[...]`, and tests what is left."""

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Array | DuckTypedArray)


class Typed(metaclass=_AnyArrayClass):
    """`Typed[cls, dtype, *axes]`: an array of one class, with that class's whole static API."""

    __module__ = "anyarray"

    __class_getitem__ = classmethod(GenericAlias)
    __get_pydantic_core_schema__ = staticmethod(core_schema)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        raise TypeError("Typed is for annotations, such as Typed[np.ndarray, Float32, B, N]")


ArrayT = TypeVar("ArrayT", bound=Array)
AnyShape = tuple[Any, ...]
