"""`PyTree`, the annotation for nested containers."""

from types import GenericAlias
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import TypeAliasType, TypeVar

    _Leaf = TypeVar("_Leaf", default=Any)
    _Structure = TypeVar("_Structure", default=Any)
    # Classes become nodes at run time, so to a type checker any value may be a pytree.
    PyTree = TypeAliasType("PyTree", Any, type_params=(_Leaf, _Structure))
else:

    class _AnyValue(type):
        """A checker such as beartype drops the subscript, and any value is a tree of one leaf."""

        def __instancecheck__(cls, instance: object) -> bool:
            return True

    class PyTree(metaclass=_AnyValue):
        """`PyTree[leaf]` or `PyTree[leaf, structure]`: nested containers, whose leaves are checked.

        Examples
        --------
        >>> import numpy as np
        >>> from typing import TypeVar
        >>> from anyarray import Array, Floating, check
        >>> N = TypeVar("N")
        >>> check({"w": np.ones(3), "b": [np.ones(3), None]}, PyTree[Array[Floating, N]])
        {'N': 3}
        """

        __module__ = "anyarray"

        __class_getitem__ = classmethod(GenericAlias)

        def __new__(cls, *args: Any, **kwargs: Any) -> Any:
            raise TypeError("PyTree is for annotations, such as PyTree[Array[Float32, N]]")
