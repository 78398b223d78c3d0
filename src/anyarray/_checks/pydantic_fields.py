"""Array annotations as the fields of a pydantic model."""

import functools
import sys
from typing import Annotated, Any

from pydantic_core import core_schema

from anyarray._checks.determinacy import require_determined
from anyarray._checks.errors import CheckError
from anyarray._checks.message import Place
from anyarray._checks.one_value import read_spec, solve
from anyarray._checks.spec import Spec, references_in


def field_schema(source: Any, handler: Any, metadata: object) -> Any:
    """A schema that checks a value, and passes it on as it is."""
    if metadata is None:
        spec, inner = read_spec(source), core_schema.any_schema()
    else:
        # Asked for `Any`, the handler applies the earlier metadata and ignores the array's class.
        spec, inner = read_spec(Annotated[source, *_siblings(metadata)]), handler(Any)
    needed = [reference.argument for reference in references_in([spec])]
    require_determined([spec], arguments=needed)
    validate = functools.partial(_validate, spec, needed)
    return core_schema.with_info_after_validator_function(validate, inner)


def _validate(spec: Spec, needed: list[str], value: object, info: Any) -> object:
    place, earlier = Place.argument(info.field_name or "value"), info.data or {}
    for name in needed:
        if name not in earlier:  # A field that failed is absent too, so the data may be at fault.
            raise ValueError(f"{place.prose} needs `{name}` to be an earlier field, and valid")
    try:
        solve(spec, value, place, {}, earlier, caller=None)
    except CheckError as error:
        raise ValueError(*error.args) from error  # Pydantic collects no other kind.
    return value


def _siblings(metadata: object) -> list[object]:
    """All the metadata of the `Annotated` being read.

    Pydantic shows each item only to itself, and `Float32 | Float64` cannot carry a hook. It would
    go unchecked, so it is fetched from the frame that loops over them.
    """
    frame: Any = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name == "_apply_annotations":
            items = list(frame.f_locals.get("annotations", ()))
            if any(item is metadata for item in items):
                return items
        frame = frame.f_back
    return [metadata]
