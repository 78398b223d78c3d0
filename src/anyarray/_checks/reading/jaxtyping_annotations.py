"""Reading jaxtyping's annotations, such as `Float[Tensor, "b n"]`, without importing it."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from anyarray._contract.torch_compile import is_tracing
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


def tree_arguments(annotation: Any) -> tuple[Any, ...]:
    """What stands in the brackets of jaxtyping's `PyTree`: nothing, a leaf, or a structure too."""
    if not hasattr(annotation, "leaftype"):
        return ()
    return (annotation.leaftype, *filter(None, [annotation.structure]))


def read_jaxtyping(annotation: Any) -> ArraySpec:
    """The spec of one of jaxtyping's array annotations."""
    name = annotation.__name__
    if not hasattr(annotation, "dim_str"):
        raise AnnotationError(f"jaxtyping's {name} needs a class and axes: Float[Tensor, 'b n']")
    names, cls = annotation.dtypes, annotation.array_type
    return ArraySpec(
        axes=parse_dims(annotation.dim_str),
        dtypes=(DTypeNames(name.partition("[")[0], names),) if isinstance(names, tuple) else (),
        classes=(object if cls is Any else cls,),
    )


def intercept_isinstance(decide: Callable[[FrameType, object, type], bool | None]) -> None:
    """Have `isinstance(x, Float[...])` ask `decide` first, which gives `None` to pass.

    jaxtyping keeps its names in a stack that only its own decorator fills, and offers no hook.
    """
    for module, name in [("_array_types", "_MetaAbstractArray"), ("_pytree_type", "_MetaPyTree")]:
        metaclass = getattr(sys.modules.get(f"jaxtyping.{module}"), name, None)
        if metaclass is not None and metaclass.__instancecheck__.__module__ != __name__:
            metaclass.__instancecheck__ = _intercepted(metaclass.__instancecheck__, decide)


def _intercepted(
    original: Callable[[type, object], bool],
    decide: Callable[[FrameType, object, type], bool | None],
) -> Callable[[type, object], bool]:
    def __instancecheck__(cls: type, value: object) -> bool:
        verdict = None if is_tracing() else decide(sys._getframe(1), value, cls)
        return original(cls, value) if verdict is None else verdict

    return __instancecheck__
