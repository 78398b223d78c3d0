"""The hook that pydantic calls on our annotations and jaxtyping's. `_checks` gives the schema."""

import sys
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any, get_args

from anyarray._contract import plugins
from anyarray._contract.imports import when_imported

_JAXTYPING = "jaxtyping"


def core_schema(source: Any, handler: Any, metadata: object = None) -> Any:
    """The schema of the annotation `source`, or of `Annotated[source, metadata]`."""
    return plugins.service("pydantic schema")(source, handler, metadata)


def serve_jaxtyping() -> None:
    """Give jaxtyping's annotations the hook: now, or as soon as jaxtyping is imported.

    A pydantic plugin could not, since plugins load only after the first model's schema is built.
    """
    when_imported(_JAXTYPING, _add_hook)
    if _JAXTYPING in sys.modules:
        _warn_of_earlier_models()


def _add_hook(jaxtyping: ModuleType) -> None:
    base = getattr(jaxtyping, "AbstractArray", None)
    if base is not None and not hasattr(base, "__get_pydantic_core_schema__"):
        base.__get_pydantic_core_schema__ = staticmethod(core_schema)


def _warn_of_earlier_models() -> None:
    """Warn of the models that pydantic has built with a mere `isinstance` for jaxtyping's types."""
    root = getattr(sys.modules.get("pydantic.main"), "BaseModel", None)
    names = {
        model.__name__
        for model in (_subclasses(root) if root else ())
        if model.__pydantic_complete__ and model.model_config.get("arbitrary_types_allowed")
        if any(_mentions_jaxtyping(field.annotation) for field in model.model_fields.values())
    }
    if names:
        warnings.warn(
            "anyarray does not check the pydantic models defined before it was imported: "
            f"{', '.join(sorted(names))}. Write `import anyarray` above them.",
            RuntimeWarning,
            stacklevel=4,
        )


def _subclasses(cls: Any) -> Iterator[Any]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _mentions_jaxtyping(annotation: object) -> bool:
    is_theirs = type(annotation).__module__.startswith(_JAXTYPING)
    return is_theirs or any(map(_mentions_jaxtyping, get_args(annotation)))
