"""What a function or a dataclass demands of each value that passes through a call."""

import dataclasses
import inspect
from collections import abc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from anyarray._checks.reading.annotations import Reader
from anyarray._checks.reading.callables import is_generator, may_generate, short_name
from anyarray._checks.reading.deferred import annotations_of
from anyarray._checks.reading.scope import resolver_for
from anyarray._checks.solving.message import RESULT, Place
from anyarray._checks.solving.non_arrays import holds_array
from anyarray._spec.determinacy import require_determined
from anyarray._spec.errors import AnnotationError
from anyarray._spec.specs import Other, Spec, Unresolved, walk

NOTHING = inspect.Parameter.empty
WHOLE, YIELDED, SENT, RETURNED = range(4)  # the positions of a result, and of a generator's parts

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

    @property
    def specs(self) -> list[Spec]:
        return [slot.spec for slot in (*self.inputs.values(), *self.outputs.values())]

    @property
    def is_resolved(self) -> bool:
        return not any(isinstance(part, Unresolved) for spec in self.specs for part in walk(spec))


def function_reader(
    function: Callable[..., Any], declared: inspect.Signature
) -> Callable[[], Signature]:
    """Reads a function's annotations, with the names that its definition can see."""
    name = short_name(function)
    annotations = [one.annotation for one in declared.parameters.values()]
    reader = Reader(resolver_for(function, [*annotations, declared.return_annotation]))

    def read() -> Signature:
        with _blaming(name, RESULT):
            whole = Any if is_generator(function) else declared.return_annotation
            # An operator may return NotImplemented, whatever its annotation.
            outputs = [Slot(RESULT, reader.read(whole), NotImplemented)]
            if may_generate(function):
                origin, specs = reader.read_arguments(declared.return_annotation)
                if origin is None or origin in _STREAMS:
                    outputs += map(Slot, _GENERATOR_PLACES, specs)
        return _assemble(name, declared, reader, outputs, ())

    return read


def dataclass_reader(cls: Any, declared: inspect.Signature) -> Callable[[], Signature]:
    """Reads a dataclass as its `__init__`, whose results are the fields."""
    name, fields = short_name(cls), dataclasses.fields(cls)
    annotations = [field.type for field in cls.__dataclass_fields__.values()]
    annotations += [one.annotation for one in declared.parameters.values()]
    readers = {
        base: Reader(resolver_for(base, annotations))
        for base in cls.__mro__
        if base is cls or "__dataclass_fields__" in vars(base)
    }
    # `__post_init__` may convert these, so only the value stored in the field is checked.
    stored = [
        field.name
        for field in fields
        if field.name in declared.parameters
        and declared.parameters[field.name].annotation == field.type
    ]

    def read() -> Signature:
        outputs = []
        for field in fields:
            owner = next(base for base in readers if field.name in annotations_of(base))
            default = NOTHING if field.default is dataclasses.MISSING else field.default
            with _blaming(name, place := Place.argument(field.name)):
                outputs.append(Slot(place, readers[owner].read(field.type), _sentinel(default)))
        return _assemble(name, declared, readers[cls], outputs, stored)

    return read


def _assemble(
    name: str,
    declared: inspect.Signature,
    reader: Reader,
    outputs: list[Slot],
    ignored: abc.Container[str],
) -> Signature:
    inputs = []
    for parameter in declared.parameters.values():
        annotation = Any if parameter.name in ignored else parameter.annotation
        with _blaming(name, place := Place.argument(parameter.name)):
            if parameter.kind in _COLLECTORS:
                spec = reader.read_collected(annotation, _COLLECTORS[parameter.kind])
            else:
                spec = reader.read(annotation)
        exempt = NOTHING if isinstance(spec, Other) else _sentinel(parameter.default)
        inputs.append(Slot(place, spec, exempt))
    signature = Signature(name, tuple(declared.parameters), _of_arrays(inputs), _of_arrays(outputs))
    with _blaming(name, None):
        require_determined(signature.specs, arguments=signature.parameters)
    return signature


def _of_arrays(slots: list[Slot]) -> dict[int, Slot]:
    return {n: slot for n, slot in enumerate(slots) if not isinstance(slot.spec, Other)}


def _sentinel(default: object) -> object:
    """A default with no array in it is the author's way to say "not given"."""
    return NOTHING if default is NOTHING or holds_array(default) else default


@contextmanager
def _blaming(name: str, place: Place | None) -> Iterator[None]:
    try:
        yield
    except AnnotationError as error:
        where = "" if place is None else f"in the annotation of {place.prose}: "
        raise AnnotationError(f"{name}(): {where}{error}") from None
