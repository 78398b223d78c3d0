"""Reading jaxtyping's annotations, such as `Float[Tensor, "b n"]`, without importing it."""

import re
from typing import Any, NamedTuple

from anyarray._checks.dims import parse_dims
from anyarray._checks.errors import AnnotationError
from anyarray._checks.spec import ArraySpec
from anyarray._contract.dtypes import DType, with_endian

_BASES = ("AbstractArray", "AbstractDtype", "PyTree")


class DTypeNames(NamedTuple):
    """A family of dtypes as jaxtyping gives one: by names, and patterns for them."""

    label: str
    names: tuple[str | re.Pattern[str], ...]

    def __str__(self) -> str:
        return self.label

    def admits(self, dtype: DType) -> bool:
        own = with_endian(dtype, big=False).name
        own = "prng_key" if own.startswith("key<") else own
        return any(own == name if isinstance(name, str) else name.match(own) for name in self.names)


def jaxtyping_base(annotation: Any) -> str | None:
    """Which kind of jaxtyping's annotations this is, if any."""
    if isinstance(annotation, type) and type(annotation).__module__.startswith("jaxtyping."):
        return next((base.__name__ for base in annotation.__mro__ if base.__name__ in _BASES), None)
    return None


def read_jaxtyping(annotation: Any) -> ArraySpec:
    """The spec of an annotation that has a `jaxtyping_base`."""
    name = annotation.__name__
    if jaxtyping_base(annotation) == "PyTree":
        raise AnnotationError(
            f"jaxtyping's {name} is not supported; spell the structure with tuple, list, dict "
            "or a recursive alias, or write Any"
        )
    if not hasattr(annotation, "dim_str"):
        raise AnnotationError(f"jaxtyping's {name} needs a class and axes: Float[Tensor, 'b n']")
    names, cls = annotation.dtypes, annotation.array_type
    return ArraySpec(
        axes=parse_dims(annotation.dim_str),
        dtypes=(DTypeNames(name.partition("[")[0], names),) if isinstance(names, tuple) else (),
        classes=(object if cls is Any else cls,),
    )
