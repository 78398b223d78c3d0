"""A quick test for array annotations, so that code without them costs next to nothing."""

from collections.abc import Sequence

from mypy.types import (
    CallableType,
    Instance,
    Overloaded,
    TupleType,
    Type,
    TypeAliasType,
    UnionType,
)

from anyarray.mypy._names import ARRAY, TYPED


def mentions_arrays(declared: Type | None) -> bool:
    """Is there an `Array` or a `Typed` anywhere in this type?"""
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
            opaque = alias.fullname.startswith(("numpy.", "torch.")) or declared.is_recursive
            parts = declared.args if opaque else [*declared.args, alias.target]
        case CallableType():
            parts = [*declared.arg_types, declared.ret_type]
        case UnionType() | TupleType() | Overloaded():
            parts = declared.items
        case _:
            return False
    return any(map(mentions_arrays, parts))
