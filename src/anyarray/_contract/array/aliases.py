"""`ArrayLike`, the widest type that an array parameter can take."""

from typing import TYPE_CHECKING, Any, TypeAlias

from anyarray._contract.array.annotations import Array

if TYPE_CHECKING:
    ArrayLike: TypeAlias = Array[Any, *tuple[Any, ...]] | bool | int | float | complex
else:
    # `isinstance` refuses a subscripted class.
    ArrayLike = Array | bool | int | float | complex
