"""Reading jaxtyping's annotations, such as `Float[Tensor, "b n"]`, without importing it."""

from typing import Any

from anyarray._spec.dims import parse_dims
from anyarray._spec.dtype_families import DTypeNames
from anyarray._spec.errors import AnnotationError
from anyarray._spec.specs import ArraySpec

_BASES = ("AbstractArray", "AbstractDtype", "PyTree")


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
