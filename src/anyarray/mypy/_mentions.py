"""A quick test for array annotations, so that code without them costs next to nothing."""

from collections.abc import Sequence

from mypy.nodes import TypeAlias
from mypy.types import (
    CallableType,
    Instance,
    Overloaded,
    TupleType,
    Type,
    TypeAliasType,
    UnionType,
)

from anyarray.mypy._names import ARRAY, TYPED, UNANNOTATED_LIBRARIES


def mentions_arrays(declared: Type | None, within: tuple[TypeAlias, ...] = ()) -> bool:
    """Is there an `Array` or a `Typed` anywhere in this type, which is `within` those aliases?"""
    parts: Sequence[Type]
    match declared:
        case Instance():
            if declared.type.fullname == ARRAY:
                return True
            parts = declared.args
        case TypeAliasType(alias=alias) if alias is not None:
            if alias.fullname == TYPED:
                return True
            # An alias from one of the libraries can be huge, and is never ours.
            # `is_recursive` will not do: asked too early, it keeps a wrong answer.
            opaque = alias.fullname.startswith(UNANNOTATED_LIBRARIES) or alias in within
            if not opaque and mentions_arrays(alias.target, (*within, alias)):
                return True
            parts = declared.args
        case CallableType():
            parts = [*declared.arg_types, declared.ret_type]
        case UnionType() | TupleType() | Overloaded():
            parts = declared.items
        case _:
            return False
    return any(mentions_arrays(part, within) for part in parts)
