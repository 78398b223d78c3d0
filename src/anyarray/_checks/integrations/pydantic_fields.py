"""One array annotation as a pydantic field: its validators, its serializer and its JSON schema."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

from pydantic._internal._generate_schema import GenerateSchema
from pydantic_core import PydanticSerializationUnexpectedValue, core_schema

from anyarray._checks.integrations import pydantic_json, pydantic_models
from anyarray._checks.integrations.pydantic_json_schema import json_schema
from anyarray._checks.integrations.pydantic_specs import SPEC
from anyarray._checks.solving.message import Place
from anyarray._checks.solving.one_value import read_spec
from anyarray._contract.array.annotations import Array
from anyarray._contract.wording import show
from anyarray._spec.determinacy import require_determined
from anyarray._spec.dims import Dims
from anyarray._spec.specs import Spec, references_in

_FIELD = "anyarray_field"  # in a schema's metadata: the `_Field` that made it
_ANY_SHAPE = Dims("...")
_ordinarily_apply = GenerateSchema._apply_single_annotation


def field_schema(source: Any, handler: Any, metadata: object) -> Any:
    """The schema of `source`, or of `Annotated[source, metadata]`. It never copies an array."""
    field = source if isinstance(source, _Field) else _Field(source, handler._generate_schema)
    if metadata is None:
        return field.checking(handler.generate_schema(field), read_spec(source))
    inner = handler(field)  # which applies the earlier items of metadata
    return field.checking(inner, field.spec_with(metadata))


class _Field:
    """Gathers the demands of an `Annotated`, whose items pydantic applies one at a time.

    It also stands in for the array's class, for which pydantic has no schema.
    """

    spec: Spec  # every demand so far

    def __init__(self, source: Any, generator: GenerateSchema) -> None:
        self._source = source
        self._metadata: list[object] = []
        self._is_in_model = pydantic_models.is_in_model(generator)

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        serializer = core_schema.plain_serializer_function_ser_schema(_dump, when_used="json")
        schema = core_schema.any_schema(serialization=serializer)
        return core_schema.with_info_before_validator_function(
            self._load_plain, schema, metadata={_FIELD: self}
        )

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return json_schema(self.spec, with_plain=handler.mode == "validation")

    def spec_with(self, item: object) -> Spec:
        """Add an item of metadata, and give the spec of the annotation up to there."""
        self._metadata.append(item)
        # A TypeVar with no bound is read as a dtype only beside `Dims`.
        shape = [] if any(isinstance(one, Dims) for one in self._metadata) else [_ANY_SHAPE]
        return read_spec(Annotated[self._source, *self._metadata, *shape])

    def checking(self, inner: Any, spec: Spec) -> Any:
        """A schema that holds the result of `inner` against `spec`."""
        self.spec = spec
        needed = [reference.argument for reference in references_in([spec])]
        if not self._is_in_model:  # where another field may set a name
            require_determined([spec], arguments=needed)
        # The stored form is read first, as a user's validator within `inner` expects an array.
        loading = core_schema.with_info_before_validator_function(self._load_stored, inner)
        # Errors show a validator's name, or else its whole repr.
        validate = functools.update_wrapper(functools.partial(_validate, spec, needed), _validate)
        return core_schema.with_info_after_validator_function(
            validate, loading, metadata={_FIELD: self, SPEC: spec}
        )

    def _load_stored(self, value: object, info: Any) -> object:
        is_stored = isinstance(value, dict) and (info.mode == "json" or "data" in value)
        return self._load(pydantic_json.load_stored, value, info) if is_stored else value

    def _load_plain(self, value: object, info: Any) -> object:
        is_plain = info.mode == "json" and isinstance(value, list | int | float | str)
        return self._load(pydantic_json.load_plain, value, info) if is_plain else value

    def _load(self, load: Callable[[Any, Spec], object], value: object, info: Any) -> object:
        try:
            return load(value, self.spec)
        except (OverflowError, TypeError, ValueError) as error:
            raise ValueError(f"cannot read {_place(info).prose} as an array: {error}") from error


def _validate(spec: Spec, needed: list[str], value: object, info: Any) -> object:
    place, earlier = _place(info), info.data or {}
    for name in needed:
        if name not in earlier:  # A field that failed is absent too, so the data may be at fault.
            raise ValueError(f"{place.prose} needs `{name}` to be an earlier field, and valid")
    pydantic_models.require(pydantic_models.solver_for(earlier), spec, value, place)
    return value


def _place(info: Any) -> Place:
    return Place.argument(info.field_name or "value")


def _dump(value: object) -> object:
    if isinstance(value, Array):
        return pydantic_json.dump(value)
    # Under a `PlainValidator`, pydantic passes our result to us again.
    if value is None or (isinstance(value, dict) and tuple(value) == pydantic_json.KEYS):
        return value
    # A union takes this as its cue to try another member.
    raise PydanticSerializationUnexpectedValue(f"expected an array; got {show(value)}")


def _apply_hookless(generator: Any, schema: Any, metadata: object, **options: Any) -> Any:
    """Apply an item of `Annotated` that has no schema hook, which pydantic would ignore.

    `Float32 | Float64` and a TypeVar cannot carry a hook, so in our fields they are read here.
    """
    inner = schema
    while _FIELD not in inner.get("metadata", ()) and inner["type"].startswith("function-"):
        inner = inner.get("schema", core_schema.any_schema())
    if (field := inner.get("metadata", {}).get(_FIELD)) and _is_dtype(metadata):
        return field.checking(schema, field.spec_with(metadata))
    return _ordinarily_apply(generator, schema, metadata, **options)


def _is_dtype(item: object) -> bool:
    return read_spec(Annotated[Array, item, _ANY_SHAPE]) != read_spec(_ANY_SHAPE)


GenerateSchema._apply_single_annotation = _apply_hookless  # type: ignore[assignment]
