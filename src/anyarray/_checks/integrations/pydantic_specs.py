"""The spec of a field, read from the core schema that pydantic built for it.

In the schema, unlike the annotation, quotes, aliases and type arguments are resolved, and a part
that the user exempted from validation is gone.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from anyarray._spec import specs
from anyarray._spec.specs import ArraySpec, Each, Fields, OneOf, Other, Record, Spec

SPEC = "anyarray_spec"  # in the metadata of an array's schema
_NO_ARRAY = Other(...)  # As a member of a union, it takes any value that holds no array.


class SchemaReader:
    """Reads core schemas, given a function that finds the definition behind a reference."""

    def __init__(self, find: Callable[[str], Any]) -> None:
        self._find = find
        self._definitions: dict[str, Spec] = {}

    def read(self, schema: Any) -> Spec:
        """The spec of the arrays in `schema`, leaving out those of nested models."""
        match schema:
            case {"metadata": metadata} if SPEC in metadata:
                spec: Spec = metadata[SPEC]
                return spec
            case {"type": "model" | "dataclass" | "is-instance"}:
                return Other(schema["cls"])
            case {"type": "any" | "function-plain"}:
                return Other(Any)
            case {"type": "nullable", "schema": inner}:
                return _union([self.read(inner), Other(None)])
            case {"type": "typed-dict", "fields": fields}:
                return self._read_record(fields)
            case {"schema_ref": reference}:
                return self._read_definition(reference)
            case {"choices": choices}:
                members = choices.values() if isinstance(choices, dict) else choices
                return _union(self.read(x[0] if isinstance(x, tuple) else x) for x in members)
            case {"items_schema": list(items)} | {"type": "named-tuple", "fields": items}:
                return Fields(tuple(map(self.read, items)), schema.get("variadic_item_index"))
            case {"items_schema": item}:
                return Each(Iterable, self.read(item))
            case {"values_schema": item}:
                return Each(Mapping, self.read(item), over_values=True)
            case {"schema": inner} | {"json_schema": inner} | {"lax_schema": inner}:
                return self.read(inner)
        return _NO_ARRAY

    def _read_record(self, fields: dict[str, Any]) -> Spec:
        found = {name: self.read(field) for name, field in fields.items()}
        # Within a TypedDict, `{name}` means one of its own keys, and not a field of the model.
        shared = {name: spec for name, spec in found.items() if not specs.references_in([spec])}
        return Record(shared, frozenset())

    def _read_definition(self, reference: str) -> Spec:
        if reference not in self._definitions:
            link = self._definitions[reference] = specs.Link()
            spec = self.read(self._find(reference))
            # Recursion alone adds no arrays.
            link.target = self._definitions[reference] = _pruned(spec, ArraySpec)
        return self._definitions[reference]


def _union(members: Iterable[Spec]) -> Spec:
    options: list[Spec] = []
    for member in members:
        spec = _pruned(member, ArraySpec, specs.Link)
        options += spec.options if isinstance(spec, OneOf) else [spec]
    return OneOf(tuple(options))


def _pruned(spec: Spec, *kinds: type) -> Spec:
    """`spec`, or an `Other` if it has no part of these kinds."""
    parts = list(specs.walk(spec))
    if isinstance(spec, Other) or any(isinstance(part, kinds) for part in parts):
        return spec
    return Other(Any) if Other(Any) in parts else _NO_ARRAY
