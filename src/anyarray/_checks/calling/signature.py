"""What a function or a class demands of each value that passes through a call."""

import inspect
from collections import abc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from anyarray._checks.calling.ledger import Site
from anyarray._checks.reading.annotations import Reader, field_sources, is_worth_checking
from anyarray._checks.reading.callables import definition_of, is_generator, may_generate, short_name
from anyarray._checks.reading.classes import NOTHING as NOTHING
from anyarray._checks.reading.classes import Field, constructor_parameters, is_generated
from anyarray._checks.reading.generics import inherited_arguments, sole_name
from anyarray._checks.reading.scope import module_resolver, resolver_for, undefined
from anyarray._checks.solving.message import RESULT, Place
from anyarray._checks.solving.non_arrays import holds_array
from anyarray._spec.determinacy import require_determined
from anyarray._spec.errors import AnnotationError
from anyarray._spec.formulas import Reference
from anyarray._spec.specs import Instance, Other, Spec, Unresolved, names_of, walk

WHOLE, YIELDED, SENT, RETURNED = range(4)  # the positions of a result, and of a generator's parts

# While these run, the fields of `self` are not yet what their annotations say.
_BUILDERS = ("__new__", "__init__", "__post_init__", "__attrs_post_init__", "__setstate__")
_COLLECTORS: dict[object, type] = {
    inspect.Parameter.VAR_POSITIONAL: tuple,
    inspect.Parameter.VAR_KEYWORD: dict,
}
_GENERATOR_PLACES = (Place("the yielded value", "yield"), Place("the sent value", "sent"), RESULT)
_STREAMS = (
    *(abc.Generator, abc.Iterator, abc.Iterable),
    *(abc.AsyncGenerator, abc.AsyncIterator, abc.AsyncIterable),
)


class Slot(NamedTuple):
    """One parameter or result, with the spec that its value must fit."""

    place: Place
    spec: Spec
    exempt: object = NOTHING  # This very object passes, as a default of None does.


class Signature(NamedTuple):
    """The specs of a function's array parameters (`inputs`) and results, by position."""

    name: str
    parameters: tuple[str, ...]
    inputs: dict[int, Slot]
    outputs: dict[int, Slot]
    owner: str | None = None  # a method's class, by qualified name, until `with_self` has seen it
    builds: bool = False  # whether its first parameter is an instance that is being built

    @property
    def specs(self) -> list[Spec]:
        return [slot.spec for slot in (*self.inputs.values(), *self.outputs.values())]

    @property
    def is_resolved(self) -> bool:
        parts = (part for spec in self.specs for part in walk(spec, into_instances=True))
        return not any(isinstance(part, Unresolved) for part in parts)


def function_reader(
    function: Callable[..., Any], declared: inspect.Signature, site: Site | None
) -> Callable[[], Signature]:
    """Reads a function's annotations, with the names that its definition can see."""
    name = short_name(function)
    annotations = [one.annotation for one in declared.parameters.values()]
    resolve = resolver_for(function, [*annotations, declared.return_annotation])
    reader = Reader(resolve, {name: Reference(name) for name in declared.parameters})
    owner, _, own_name = getattr(definition_of(function), "__qualname__", "").rpartition(".")
    is_method = bool(owner and declared.parameters) and not owner.endswith("<locals>")

    def read() -> Signature:
        outputs = []
        with _blaming(name, RESULT, site):
            whole = Any if is_generator(function) else declared.return_annotation
            # An operator may return NotImplemented, whatever its annotation.
            outputs.append(Slot(RESULT, reader.read(whole), NotImplemented))
            if may_generate(function):
                origin, specs = reader.read_arguments(declared.return_annotation)
                if origin is None or origin in _STREAMS:
                    outputs += map(Slot, _GENERATOR_PLACES, specs)
        inputs = _inputs(name, declared, reader, (), site)
        signature = Signature(name, tuple(declared.parameters), inputs, _of_arrays(outputs))
        if is_method and own_name in _BUILDERS:
            signature = signature._replace(builds=True)
        elif is_method and 0 not in inputs:
            signature = signature._replace(owner=owner)
        return _determined(signature, site)

    return read


def class_reader(
    cls: type,
    fields: dict[str, Field],
    init: Callable[..., Any],
    declared: inspect.Signature,
    site: Site | None,
) -> Callable[[], Signature]:
    """Reads a class as its `__init__`, whose results are the fields."""
    name = short_name(cls)
    annotations = [field.annotation for field in fields.values()]
    annotations += [parameter.annotation for parameter in declared.parameters.values()]
    # A field may be converted, so of a generated parameter only the stored value is checked.
    stored = [
        parameter.name
        for parameter in declared.parameters.values()
        if is_generated(init)
        and (field := fields.get(parameter.name))
        and field.is_stored
        and parameter.annotation == field.annotation
    ]
    parameters = {name: Reference(name) for name in declared.parameters}
    reader = Reader(resolver_for(cls if is_generated(init) else init, annotations), parameters)
    sources: dict[str, Reference | None] = dict.fromkeys(constructor_parameters(cls))
    sources |= parameters | field_sources(fields, next(iter(parameters)))
    owners = {field.owner for field in fields.values()}
    readers = {owner: Reader(resolver_for(owner, annotations), sources) for owner in owners}

    def read() -> Signature:
        outputs = {}
        for position, (key, field) in enumerate(fields.items()):
            with _blaming(name, place := Place.argument(key), site):
                spec = readers[field.owner].read_field(field, {})
                if is_worth_checking(spec, field, cls):
                    outputs[position] = Slot(place, spec, _sentinel(field.default))
        inputs = _inputs(name, declared, reader, stored, site)
        return _determined(Signature(name, tuple(parameters), inputs, outputs, builds=True), site)

    return read


def with_self(signature: Signature, cls: type, site: Site | None) -> Signature:
    """A method's signature, with those fields of `self` that share a name with it."""
    owner = next((one for one in cls.__mro__ if one.__qualname__ == signature.owner), None)
    inputs, fields = signature.inputs, {}
    place = Place.argument(signature.parameters[0])
    if owner is not None:
        # A subclass's fields count too, unless it has given the method's names another meaning.
        given = inherited_arguments(cls).get(owner, {})
        if all(sole_name(new) == old.__name__ for old, new in given.items()):
            owner = cls
        with _blaming(signature.name, place, site):
            fields = Reader(module_resolver(owner, undefined)).read_fields(owner, {})
        names = set[str]().union(*map(names_of, signature.specs))
        if fields := {name: spec for name, spec in fields.items() if names & names_of(spec)}:
            inputs = {0: Slot(place, Instance(owner, fields, None))} | inputs
    return _determined(signature._replace(inputs=inputs, owner=None), site)


def _inputs(
    name: str,
    declared: inspect.Signature,
    reader: Reader,
    ignored: abc.Container[str],
    site: Site | None,
) -> dict[int, Slot]:
    inputs = {}
    for position, parameter in enumerate(declared.parameters.values()):
        annotation = Any if parameter.name in ignored else parameter.annotation
        with _blaming(name, place := Place.argument(parameter.name), site):
            if parameter.kind in _COLLECTORS:
                spec = reader.read_collected(annotation, _COLLECTORS[parameter.kind])
            else:
                spec = reader.read(annotation)
            if not isinstance(spec, Other):
                inputs[position] = Slot(place, spec, _sentinel(parameter.default))
    return inputs


def _determined(signature: Signature, site: Site | None) -> Signature:
    """Refuse annotations that no call could decide or, with a `site`, list them."""

    def require(slots: list[Slot], *, names_are_set: bool) -> None:
        specs = [slot.spec for slot in slots]
        given = set[str]().union(*map(names_of, specs)) if names_are_set else ()
        require_determined(specs, arguments=signature.parameters, given=given)

    slots = [*signature.inputs.values(), *signature.outputs.values()]
    awaits_self = signature.owner is not None  # Until it is seen, it may set any name.
    try:
        require(slots, names_are_set=awaits_self)
        return signature
    except AnnotationError as error:
        if site is None:
            raise AnnotationError(f"{signature.name}(): {error}") from None
    sound: list[Slot] = []
    for slot in slots * len(slots):  # Each round may set names that another annotation waits for.
        with suppress(AnnotationError):
            require([*sound, slot], names_are_set=awaits_self)
            sound += [slot] * (slot not in sound)
    kept = list(sound)
    for slot in [slot for slot in slots if slot not in sound]:
        with _blaming(signature.name, slot.place, site):
            require([*sound, slot], names_are_set=awaits_self)
        with suppress(AnnotationError):  # If only a name is missing, its other axes still count.
            require([slot], names_are_set=True)
            kept.append(slot)
    return signature._replace(
        inputs={n: slot for n, slot in signature.inputs.items() if slot in kept},
        outputs={n: slot for n, slot in signature.outputs.items() if slot in kept},
    )


def _of_arrays(slots: list[Slot]) -> dict[int, Slot]:
    return {n: slot for n, slot in enumerate(slots) if not isinstance(slot.spec, Other)}


def _sentinel(default: object) -> object:
    """A default with no array in it is the author's way to say "not given"."""
    return NOTHING if default is NOTHING or holds_array(default) else default


@contextmanager
def _blaming(name: str, place: Place, site: Site | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if site is None and not isinstance(error, AnnotationError):
            raise
        message = f"{name}(): in the annotation of {place.prose}: {error}"
        if site is None:
            raise AnnotationError(message) from None
        site.skip(place.code, message)
