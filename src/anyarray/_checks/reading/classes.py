"""The annotated fields of a class: a dataclass, or one of attrs, Equinox or Flax, or any other."""

import dataclasses
import functools
import inspect
from typing import Any, NamedTuple

from anyarray._checks.reading.callables import body_of
from anyarray._checks.reading.deferred import annotations_of, signature_of
from anyarray._checks.reading.generics import Arguments, inherited_arguments

CHECKED = "__anyarray_checked__"  # an attribute of each class that `@checked` has decorated
NOTHING = inspect.Parameter.empty


class Field(NamedTuple):
    """An annotated attribute, with the class whose body annotates it."""

    owner: type
    annotation: Any
    default: Any
    is_stored: bool  # unlike a dataclass's `InitVar`
    arguments: Arguments  # for the type parameters of `owner`


def fields_of(cls: Any) -> dict[str, Field]:
    """The fields of a class and of its bases, in the order of their definition."""
    declared = getattr(cls, "__dataclass_fields__", {})
    stored = {field.name for field in dataclasses.fields(cls)} if declared else set()
    defaults = {one.name: one.default for one in getattr(cls, "__attrs_attrs__", ())}
    defaults |= getattr(cls, "_field_defaults", {})
    defaults |= {name: field.default for name, field in declared.items()}
    fields, inherited = {}, inherited_arguments(cls)
    # Written code marks a field as unset with None, as PyTorch's `register_parameter` does.
    unset = NOTHING if is_generated(cls.__init__) or issubclass(cls, tuple) else None
    for owner in reversed(cls.__mro__):
        for name, annotation in annotations_of(owner).items():
            default = defaults.get(name, vars(owner).get(name, NOTHING))
            is_number = isinstance(default, int | float | str | None)
            # Anything else may be a descriptor, or a library's word for "no default".
            if default is dataclasses.MISSING or not (is_number or name in declared):
                default = unset
            is_stored = name in stored or name not in declared
            fields[name] = Field(owner, annotation, default, is_stored, inherited.get(owner, {}))
    return fields


def stored_value(instance: object, name: str) -> Any:
    """A field's value, or `NOTHING` if it is unset or a property, which might do anything."""
    if isinstance(getattr(instance.__class__, name, None), (property, functools.cached_property)):
        return NOTHING
    try:
        return getattr(instance, name, NOTHING)
    except Exception:  # `__getattr__` may raise anything.
        return NOTHING


def is_generated(init: object) -> bool:
    """Whether an `__init__` was generated, as that of a dataclass is."""
    code = body_of(init)
    # Written code is compiled inside its class, also when it comes from a string or a cell.
    return (
        code is not None
        and code.co_qualname in ("__init__", "__create_fn__.<locals>.__init__")
        and code.co_filename.startswith("<")
    )


def constructor_parameters(cls: Any) -> list[str]:
    """The names of the parameters of `__init__`, if it is written in Python."""
    return list(signature_of(cls.__init__).parameters) if inspect.isfunction(cls.__init__) else []


def has_declared_fields(cls: object) -> bool:
    """Whether a class's annotations are meant for its instances, so that arguments keep to them."""
    marks = ("__dataclass_fields__", "__attrs_attrs__", CHECKED)
    return isinstance(cls, type) and any(mark in vars(one) for one in cls.__mro__ for mark in marks)


def converts_after_init(cls: type) -> bool:
    """Whether this is an Equinox module, whose fields are final only in `__check_init__`."""
    return _derives_from(cls, "equinox", "Module")


def is_box(cls: object) -> bool:
    """Whether this is a Flax variable, such as `nnx.Param`: a pytree node around its argument."""
    return isinstance(cls, type) and _derives_from(cls, "flax", "Variable")


def package_of(cls: type) -> str:
    return str(cls.__module__).partition(".")[0]


def _derives_from(cls: type, package: str, name: str) -> bool:
    return any(base.__name__ == name and package_of(base) == package for base in cls.__mro__)
