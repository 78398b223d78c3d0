"""Array annotations as the fields of a pydantic model."""

import functools
from typing import Annotated, Any

from pydantic._internal._generate_schema import GenerateSchema
from pydantic_core import core_schema

from anyarray._checks.solving.message import Place
from anyarray._checks.solving.one_value import read_spec, solve
from anyarray._contract.protocols import DuckTypedArray
from anyarray._spec.determinacy import require_determined
from anyarray._spec.dims import Dims
from anyarray._spec.errors import CheckError
from anyarray._spec.specs import ArraySpec, Spec, references_in, walk

_TAG = "anyarray_field"  # in the metadata of the innermost schema of one of our fields
_ordinarily_apply = GenerateSchema._apply_single_annotation


class _AnyValue:
    """Stands in for the array's class, for which pydantic has no schema."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        return core_schema.any_schema(metadata={_TAG: True})


def field_schema(source: Any, handler: Any, metadata: object) -> Any:
    """A schema that checks a value, and passes it on as it is."""
    if metadata is None:
        return _checking(read_spec(source), core_schema.any_schema())
    annotation = Annotated[Any if source is _AnyValue else source, metadata]  # type: ignore[valid-type]
    return _checking(read_spec(annotation), handler(_AnyValue))  # which applies earlier metadata


def _apply_hookless(generator: Any, schema: Any, metadata: object, **options: Any) -> Any:
    """Apply an item of `Annotated` that has no schema hook, which pydantic would ignore.

    `Float32 | Float64` and a TypeVar cannot carry a hook, so in our fields they are read here.
    """
    inner = schema
    while inner is not None and _TAG not in inner.get("metadata", ()):
        inner = inner.get("schema")
    if inner is not None:
        spec = read_spec(Annotated[DuckTypedArray | None, metadata, Dims("...")])
        if any(isinstance(part, ArraySpec) and part.dtypes for part in walk(spec)):
            return _checking(spec, schema)
    return _ordinarily_apply(generator, schema, metadata, **options)


GenerateSchema._apply_single_annotation = _apply_hookless  # type: ignore[assignment]


def _checking(spec: Spec, inner: Any) -> Any:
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
