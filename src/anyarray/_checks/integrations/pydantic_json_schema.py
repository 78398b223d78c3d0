"""The JSON schema of an array field, with the rank, sizes and dtypes that its spec fixes."""

import contextlib
from typing import Any

from anyarray._checks.integrations.pydantic_json import (
    KEYS,
    NON_FINITE,
    admits,
    demands,
    listed_dtypes,
)
from anyarray._contract.dtypes import DType
from anyarray._spec.specs import Axis, Other, Run, Spec, spell, walk

Schema = dict[str, Any]


def json_schema(spec: Spec, *, with_plain: bool) -> Schema:
    """The schema of the stored form. `with_plain` admits the bare nested lists too."""
    axes = min((one.axes for one in demands(spec)), key=_vagueness, default=(Run(),))
    properties = _dtype(spec), _shape(axes), _data(axes, spec)
    stored = {
        "type": "object",
        "description": f"An array of shape {spell(axes)}",
        "properties": dict(zip(KEYS, properties, strict=True)),
        "required": list(KEYS),
        "additionalProperties": False,
    }
    forms = [stored, _data(axes, spec)] if with_plain else [stored]
    if any(isinstance(part, Other) for part in walk(spec)):
        forms.append({"type": "null"})
    return _any_of(forms)


def _vagueness(axes: tuple[Axis | Run, ...]) -> tuple[bool, int]:
    return _has_run(axes), -len(axes)


def _has_run(axes: tuple[Axis | Run, ...]) -> bool:
    return any(isinstance(entry, Run) for entry in axes)


def _fixed_size(axis: Axis | Run) -> int | None:
    return axis.formula if type(axis.formula) is int and not axis.broadcast else None


def _any_of(schemas: list[Schema]) -> Schema:
    return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}


def _dtype(spec: Spec) -> Schema:
    listed = listed_dtypes(spec)
    if not listed or any(dtype._table is not None for dtype in listed):
        return {"anyOf": [{"type": "string"}, {"type": "object"}]}
    names = []
    for dtype in listed:  # A marker admits the same values in any layout.
        for name in [dtype.name, *(["bool1"] if dtype.kind == "b" else [])]:
            for layout in (name, f"{name}_be", f"packed_{name}", f"packed_{name}_be"):
                with contextlib.suppress(TypeError):
                    if admits(spec, found := DType(layout)):
                        names.append(found.name)
    return {"type": "string", "enum": list(dict.fromkeys(names))}


def _shape(axes: tuple[Axis | Run, ...]) -> Schema:
    def size(axis: Axis | Run) -> Schema:
        fixed = _fixed_size(axis)
        return {"type": "integer"} | ({"minimum": 0} if fixed is None else {"const": fixed})

    rank = sum(isinstance(entry, Axis) for entry in axes)
    if _has_run(axes):
        return {"type": "array", "items": size(Axis()), "minItems": rank}
    sizes = {"prefixItems": list(map(size, axes))} if axes else {}
    return {"type": "array", **sizes, "minItems": rank, "maxItems": rank}


def _data(axes: tuple[Axis | Run, ...], spec: Spec) -> Schema:
    if not axes:
        return _any_of(_elements(spec))
    if isinstance(axes[0], Run):
        is_nested = any(isinstance(entry, Axis) for entry in axes)
        return _any_of([{"type": "array"}, *([] if is_nested else _elements(spec))])
    size = _fixed_size(axes[0])
    limits = {} if size is None else {"minItems": size, "maxItems": size}
    return {"type": "array", "items": _data(axes[1:], spec), **limits}


def _elements(spec: Spec) -> list[Schema]:
    typical = map(DType, ["bool", "int64", "uint64", "float64", "complex128", "complex_int8"])
    kinds = {dtype.kind for dtype in listed_dtypes(spec) or typical if admits(spec, dtype)}
    elements: list[Schema] = [{"type": "boolean"}] if "b" in kinds else []
    if "c" in kinds:
        elements += [{"type": "number"}, {"type": "string"}]
    elif "f" in kinds:
        elements += [{"type": "number"}, {"type": "string", "enum": list(NON_FINITE)}]
    elif kinds & {"i", "u"}:
        elements.append({"type": "integer"})
    return elements or [{}]
