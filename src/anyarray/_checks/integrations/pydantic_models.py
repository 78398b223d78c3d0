"""Making the fields of a pydantic model or dataclass agree on their axes and type variables."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple, get_origin

from pydantic import BaseModel
from pydantic._internal._generate_schema import GenerateSchema
from pydantic_core import ValidationError, core_schema

from anyarray._checks.integrations.pydantic_specs import SchemaReader
from anyarray._checks.solving.bindings import Scope
from anyarray._checks.solving.match_array import Call
from anyarray._checks.solving.message import Mismatch, Place
from anyarray._checks.solving.non_arrays import holds_array
from anyarray._checks.solving.solver import Solver
from anyarray._spec.determinacy import require_determined
from anyarray._spec.formulas import follow
from anyarray._spec.specs import Spec, axes_in, names_of

_ordinarily_finish = GenerateSchema._apply_model_serializers


class _Member(NamedTuple):
    """A field with arrays, and the name under which pydantic reports its errors."""

    name: str
    location: str
    spec: Spec


def is_in_model(generator: GenerateSchema) -> bool:
    """Whether the schema that is being built is for a field of a model or a dataclass."""
    owner = generator.model_type_stack.get()
    cls = get_origin(owner) or owner
    return isinstance(cls, type) and (issubclass(cls, BaseModel) or dataclasses.is_dataclass(cls))


def solver_for(fields: Mapping[str, Any]) -> Solver:
    """A solver with no names bound, in whose formulas `{name}` reads one of `fields`."""
    scope = Scope(lambda reference: follow(fields.get(reference.argument), reference.path))
    return Solver(Call(scope, lambda name, place: None), {})


def require(solver: Solver, spec: Spec, value: object, place: Place) -> None:
    """Check a value. A mismatch is a `ValueError`, since pydantic collects no `TypeError`."""
    try:
        solver.require(spec, value, place)
    except Mismatch as mismatch:
        error = mismatch.to_error(None)
        raise ValueError(*error.args) from error


def _finish(generator: GenerateSchema, schema: Any, serializers: Any) -> Any:
    """Add the comparison of fields to a class's schema, for which a field's hook has no means.

    It goes within the class's own schema, so that a refused assignment changes nothing.
    """
    if schema["type"] in ("model", "dataclass") and (members := _members(generator, schema)):
        compare = functools.partial(_compare, members, schema.get("root_model", False))
        schema["schema"] = core_schema.no_info_after_validator_function(compare, schema["schema"])
    return _ordinarily_finish(generator, schema, serializers)


def _members(generator: GenerateSchema, schema: Any) -> list[_Member]:
    fields, reader = _fields_of(schema), SchemaReader(generator.defs.get_schema_from_ref)
    by_alias = schema.get("config", {}).get("loc_by_alias", True)
    members = []
    for name, field in fields.items():
        spec, alias = reader.read(field), field.get("validation_alias")
        if names_of(spec) or any(axes_in(spec)):
            members.append(_Member(name, alias if by_alias and type(alias) is str else name, spec))
    require_determined([member.spec for member in members], arguments=fields)
    return members


def _fields_of(schema: Any) -> dict[str, Any]:
    inner = schema["schema"]
    if schema.get("root_model"):
        return {"root": inner}
    while "fields" not in inner:  # The user's validators enclose them.
        inner = inner["schema"]
    fields = inner["fields"]
    return fields if isinstance(fields, dict) else {field["name"]: field for field in fields}


def _compare(members: list[_Member], is_root: bool, validated: Any) -> Any:
    values = {"root": validated} if is_root else validated[0]
    solver = solver_for(values)
    for name, location, spec in members:
        if not holds_array(value := values.get(name)):  # A default need not fit its annotation.
            continue
        try:
            require(solver, spec, value, Place.argument(name))
        except ValueError as error:
            where = () if is_root else (location,)
            raise ValidationError.from_exception_data(
                name,
                [{"type": "value_error", "loc": where, "input": value, "ctx": {"error": error}}],
            ) from None
    solver.conclude()
    return validated


# This step follows those for the fields, so it is in time for the model that imports this module.
GenerateSchema._apply_model_serializers = _finish  # type: ignore[assignment]
