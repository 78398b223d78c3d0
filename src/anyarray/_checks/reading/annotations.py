"""Finding the arrays in an annotation: inside unions, containers, aliases and quotes."""

from __future__ import annotations

import re
from collections import abc
from collections.abc import Callable, Iterable
from dataclasses import InitVar
from typing import (
    Annotated,
    Any,
    ForwardRef,
    Literal,
    NamedTuple,
    NewType,
    TypeVar,
    get_args,
    get_origin,
)

from anyarray._checks.reading import classes, generics
from anyarray._checks.reading.array_annotations import is_marker, read_annotated, read_array
from anyarray._checks.reading.constants import Locator, Sources
from anyarray._checks.reading.deferred import annotations_of, evaluated
from anyarray._checks.reading.generics import UNIONS, Arguments, is_standard
from anyarray._checks.reading.jaxtyping_annotations import jaxtyping_base, tree_arguments
from anyarray._checks.reading.scope import Opaque, Resolver, module_resolver
from anyarray._contract.array.annotations import Typed
from anyarray._contract.array.pytree import PyTree
from anyarray._spec import specs
from anyarray._spec.dims import Dims, parse_structure
from anyarray._spec.errors import AnnotationError
from anyarray._spec.formulas import Reference
from anyarray._spec.specs import ArraySpec, Each, Fields, Other, Record, Spec

_QUALIFIERS = ("Final", "Required", "NotRequired", "ReadOnly")
_ITERABLES = (Iterable, abc.Reversible, abc.Container)
_MAX_DEPTH = 40  # A recursive alias whose type arguments grow would expand for ever.


class Reader(NamedTuple):
    """Reads annotations in one scope."""

    resolve: Resolver
    sources: Sources | None = None  # `None` leaves each `{name}` as it is written
    enclosing: tuple[tuple[Any, Callable[[], Spec]], ...] = ()  # the definitions being read

    def read(self, annotation: Any) -> Spec:
        """The spec of `annotation`; `Other` if it mentions no array."""
        try:
            return self._read(evaluated(annotation))
        except NameError as error:
            return specs.Unresolved(error.name or str(annotation))

    def read_collected(self, annotation: Any, container: type) -> Spec:
        """The spec of the `*args` tuple or the `**kwargs` dict, given the annotation on it."""
        if (whole := self._starred(annotation)) is not None:
            return self.read(whole)
        item = self.read(annotation)
        return item if isinstance(item, Other) else Each(container, item, container is dict)

    def read_arguments(self, annotation: Any) -> tuple[Any, list[Spec]]:
        """The class of a generic, such as `Iterator[...]`, and the spec of each type argument."""
        try:
            annotation = generics.unalias(self._unquoted(annotation))
        except Exception:
            return None, [self.read(annotation)]
        if get_origin(annotation) is Annotated:
            return self.read_arguments(get_args(annotation)[0])
        return get_origin(annotation), [self.read(arg) for arg in get_args(annotation)]

    def _read(self, annotation: Any) -> Spec:
        origin, args = get_origin(annotation), get_args(annotation)
        if isinstance(annotation, str | ForwardRef):
            return self._read_text(annotation)
        if (whole := generics.unpacked(annotation)) is not None:
            if isinstance(self.read(whole), Other):
                return Other(annotation)
            raise AnnotationError(f"{annotation} belongs in a tuple, or on *args or **kwargs")
        if (alias := generics.alias_of(annotation)) is not None:
            arguments = generics.arguments_of(annotation, alias.__type_params__)
            reader = self._inside(alias, arguments)
            value = generics.substitute(alias.__value__, arguments)
            return reader._read_definition(annotation, lambda inner: inner.read(value))
        if annotation is PyTree or origin is PyTree:
            return self._read_tree(Any, args)
        if jaxtyping_base(annotation) == "PyTree":
            return self._read_tree(annotation, tree_arguments(annotation))
        if (array := self._located(read_array(annotation, self.resolve))) is not None:
            return self._within_class(array, args[0]) if origin is Typed else array
        if origin is Annotated:
            spec = self._located(read_annotated(annotation, self.resolve))
            return self.read(args[0]) if spec is None else self._within_class(spec, args[0])
        if isinstance(annotation, TypeVar):
            return self._inside(annotation, {})._read_variable(annotation)
        if isinstance(annotation, NewType):
            return self._inside(annotation, {}).read(annotation.__supertype__)
        if isinstance(annotation, InitVar):
            return self.read(annotation.type)
        if generics.form_name(annotation) in _QUALIFIERS:
            return self.read(args[0])
        if origin in UNIONS:
            return _union(annotation, map(self.read, args))
        if _is_record(cls := origin or annotation):
            return self._read_definition(annotation, lambda inner: inner._read_record(annotation))
        if args and classes.is_box(cls):
            return self._read_tree(annotation, args[:1])
        if classes.has_declared_fields(cls):
            return self._read_definition(annotation, lambda inner: inner._read_instance(annotation))
        return self._read_container(annotation) if args and is_standard(cls) else Other(annotation)

    def _located(self, spec: Spec | None) -> Spec | None:
        if spec is None or self.sources is None:
            return spec
        return specs.with_arrays(spec, Locator(self.sources, self.resolve).array)

    def _inside(self, definition: object, arguments: Arguments) -> Reader:
        """A reader that resolves quoted names in the module where `definition` was written."""
        resolve = module_resolver(definition, self.resolve)
        return self._replace(resolve=lambda text: generics.substitute(resolve(text), arguments))

    def _read_definition(self, key: Any, read: Callable[[Reader], Spec]) -> Spec:
        """Read an alias or a record, which may be recursive. A `Link` marks each recursion."""
        for enclosing, refer in self.enclosing:
            if enclosing is key or (get_origin(key) and enclosing == key):
                return refer()
        if len(self.enclosing) > _MAX_DEPTH:
            raise AnnotationError(f"{self.enclosing[0][0]} expands without end")
        links: list[specs.Link] = []

        def refer_to_nothing() -> Spec:
            links.append(specs.Link())
            return Other(key)

        # Recursion alone adds no arrays, so first read the definition with recursion cut off.
        spec = read(self._replace(enclosing=(*self.enclosing, (key, refer_to_nothing))))
        if links and not isinstance(spec, Other):
            reader = self._replace(enclosing=(*self.enclosing, (key, lambda: links[0])))
            spec = links[0].target = read(reader)
        return spec

    def _read_text(self, quoted: str | ForwardRef) -> Spec:
        text = quoted if isinstance(quoted, str) else quoted.__forward_arg__
        reader = self._inside(quoted, {})
        try:
            value = reader.resolve(text)
        except (NameError, AnnotationError):
            raise
        except Exception as error:
            if any(map(reader._is_about_arrays, re.findall(r"[^\W\d][\w.]*", text))):
                raise AnnotationError(f"{text!r} is not a valid annotation: {error}") from error
            return specs.Unresolved(text) if isinstance(error, AttributeError) else Other(Opaque)
        cls = get_origin(value) or value
        if generics.alias_of(value) or _is_record(cls) or classes.has_declared_fields(cls):
            return reader.read(value)  # which looks out for recursion itself
        return reader._read_definition(value, lambda inner: inner.read(value))

    def _is_about_arrays(self, name: str) -> bool:
        try:
            value = self.resolve(name)
        except Exception:
            return False
        if value is Typed or value is Dims or is_marker(value) or jaxtyping_base(value):
            return True
        return not isinstance(self.read(value), Other)

    def _unquoted(self, annotation: Any) -> Any:
        if isinstance(annotation := evaluated(annotation), ForwardRef):
            annotation = annotation.__forward_arg__
        while isinstance(annotation, str) and (value := self.resolve(annotation)) != annotation:
            annotation = value
        return annotation

    def _starred(self, annotation: Any) -> Any:
        try:
            return generics.unpacked(self._unquoted(annotation))
        except Exception:  # `read` comes next, and says what is wrong.
            return None

    def _within_class(self, spec: Spec, cls: Any) -> Spec:
        """Join `spec` with the spec of its array class, which may be a TypeVar with a bound."""
        demands = self.read(cls)
        if isinstance(demands, ArraySpec) and demands._replace(class_variable=None) == ArraySpec():
            return spec
        return spec if isinstance(demands, Other) else specs.AllOf((demands, spec))

    def _read_variable(self, variable: TypeVar) -> Spec:
        name = variable.__name__
        options = [_tie(self.read(limit), name) for limit in generics.limits(variable)]
        if not variable.__constraints__:
            return options[0]
        for position, option in enumerate(options):
            if not isinstance(option, Other):
                options[position] = specs.Constraint(name, position, option)
        return _union(variable, options)

    def _read_record(self, annotation: Any) -> Spec:
        cls = get_origin(annotation) or annotation
        arguments = generics.arguments_of(annotation, getattr(cls, "__parameters__", ()))
        # A subclass of a NamedTuple adds no fields.
        owner = next((base for base in cls.__mro__ if "_fields" in vars(base)), cls)
        reader, hints = self._inside(owner, arguments), annotations_of(owner)
        fields = {
            name: reader.read(generics.substitute(hint, arguments)) for name, hint in hints.items()
        }
        if all(isinstance(field, Other) for field in fields.values()):
            return Other(annotation)
        if issubclass(cls, tuple):
            return Fields(tuple(fields.values()), container=cls)
        # `__required_keys__` does not see a qualifier in quotes.
        required = {key for key in cls.__required_keys__ if "NotRequired[" not in str(hints[key])}
        return Record(fields, frozenset(required))

    def _read_instance(self, annotation: Any) -> Spec:
        """Read a class, whose names are its own but for its type arguments."""
        cls = get_origin(annotation) or annotation
        arguments: Arguments = {}
        if get_args(annotation):
            arguments = generics.arguments_of(annotation, getattr(cls, "__parameters__", ()))
        shared = {}
        for parameter, given in list(arguments.items()):
            if (name := generics.sole_name(given)) is not None:
                # Left in place, the parameter is still one with its namesake in a dims string.
                shared[parameter.__name__] = name
                del arguments[parameter]
            else:
                names = [generics.sole_name((one,)) for one in given]
                names += (name for one in given for name in specs.names_of(self._read_any(one)))
                shared |= {name: name for name in names if name is not None}
        fields = self.read_fields(cls, arguments)
        return specs.Instance(cls, fields, shared) if fields else Other(annotation)

    def _read_any(self, argument: Any) -> Spec:
        return Other(argument) if generics.unpacked(argument) else self.read(argument)

    def read_fields(self, cls: type, arguments: Arguments) -> dict[str, Spec]:
        """The specs of the fields that hold arrays, as they are in a finished instance."""
        declared, fields = classes.fields_of(cls), {}
        sources = dict.fromkeys(classes.constructor_parameters(cls), None)
        sources |= field_sources(declared, "self")
        for name, field in declared.items():
            reader = self._inside(field.owner, {})._replace(sources=sources)
            try:
                spec = reader.read_field(field, arguments)
            except AnnotationError as error:
                raise AnnotationError(f"in the field {cls.__name__}.{name}: {error}") from None
            if is_worth_checking(spec, field, cls):
                is_optional = isinstance(field.default, int | float | str | None)
                default = Other(type(field.default))
                fields[name] = _union(None, [spec, default]) if is_optional else spec
        return fields

    def read_field(self, field: classes.Field, arguments: Arguments) -> Spec:
        """The spec of a field, in a class that is given these type arguments."""
        arguments = arguments | generics.composed(field.arguments, arguments)
        reader = self._replace(resolve=lambda x: generics.substitute(self.resolve(x), arguments))
        return reader.read(generics.substitute(field.annotation, arguments))

    def _read_tree(self, annotation: Any, args: tuple[Any, ...]) -> Spec:
        if len(args) > 2:
            raise AnnotationError(f"PyTree takes a leaf and a structure; got {len(args)} arguments")
        leaf, structure, *_ = *args, Any, Any
        spec = self.read(leaf)
        if structure is Any:
            return Other(annotation) if isinstance(spec, Other) else specs.Tree(spec)
        if get_origin(structure) is Literal and len(get_args(structure)) == 1:
            (structure,) = get_args(structure)
        text = structure.__forward_arg__ if isinstance(structure, ForwardRef) else str(structure)
        return specs.Tree(spec, parse_structure(generics.sole_name((structure,)) or text))

    def _read_container(self, annotation: Any) -> Spec:
        origin, args = get_origin(annotation), get_args(annotation)
        parts: list[Each]
        if origin is tuple:
            return self._read_tuple(annotation)
        if origin is abc.ItemsView:
            parts = [Each(origin, self.read(tuple[args]))]  # type: ignore[valid-type]
        elif issubclass(origin, abc.Collection) or origin in _ITERABLES:
            parts = [Each(origin, self.read(args[0]))]
            if issubclass(origin, abc.Mapping) and len(args) == 2:
                parts.append(Each(origin, self.read(args[1]), over_values=True))
        else:  # Iterators, callables and awaitables yield their arrays only by being run.
            parts = []
        parts = [part for part in parts if not isinstance(part.item, Other)]
        if not parts:
            return Other(annotation)
        return parts[0] if len(parts) == 1 else specs.AllOf(tuple(parts))

    def _read_tuple(self, annotation: Any) -> Spec:
        entries = self._tuple_entries(annotation)
        if all(isinstance(item, Other) for item, _ in entries):
            return Other(annotation)
        rests = [position for position, (_, repeats) in enumerate(entries) if repeats]
        if len(rests) > 1:
            raise AnnotationError(f"{annotation} has two parts of any length; keep one")
        if rests and len(entries) == 1:
            return Each(tuple, entries[0][0])
        return Fields(tuple(item for item, _ in entries), rests[0] if rests else None)

    def _tuple_entries(self, annotation: Any) -> list[tuple[Spec, bool]]:
        """The spec of each item, and whether it repeats."""
        args = get_args(annotation)
        if get_origin(annotation) is not tuple:  # a TypeVarTuple
            return [(Other(Any), True)]
        if args[1:] == (...,):
            return [(self.read(args[0]), True)]
        entries = []
        for arg in args:
            if (whole := self._starred(arg)) is None:
                entries.append((self.read(arg), False))
            else:
                entries += self._tuple_entries(generics.unalias(whole))
        return entries


def field_sources(fields: dict[str, classes.Field], instance: str) -> dict[str, Reference | None]:
    """Where `{name}` finds each field, given the name of the instance."""
    paths = {name: (name,) for name, field in fields.items() if field.is_stored}
    return {name: Reference(instance, path) for name, path in {instance: (), **paths}.items()}


def is_worth_checking(spec: Spec, field: classes.Field, cls: type) -> bool:
    """Whether a field is about arrays. A library's base class may well have unresolved ones."""
    if not field.is_stored or isinstance(spec, Other):
        return False
    is_foreign = classes.package_of(field.owner) != classes.package_of(cls)
    parts = specs.walk(spec, into_instances=True)
    return not is_foreign or any(isinstance(part, ArraySpec | specs.Tree) for part in parts)


def _is_record(cls: object) -> bool:
    """Whether `cls` is a NamedTuple or a TypedDict."""
    return isinstance(cls, type) and (
        (issubclass(cls, tuple) and hasattr(cls, "_fields"))
        or (issubclass(cls, dict) and hasattr(cls, "__required_keys__"))
    )


def _union(annotation: Any, parts: Iterable[Spec]) -> Spec:
    options: list[Any] = []
    for part in parts:
        options += (isinstance(part, specs.OneOf | Other) and part.options) or [part]
    if all(isinstance(option, Other) for option in options):
        return Other(annotation, tuple(options))
    return specs.OneOf(tuple(options))


def _tie(spec: Spec, variable: str) -> Spec:
    """Make the array that `spec` stands for share its library with the variable's other uses."""
    match spec:
        case ArraySpec():
            return spec._replace(class_variable=variable)
        case specs.OneOf(options):
            return specs.OneOf(tuple(_tie(option, variable) for option in options))
        case specs.AllOf(parts):
            return specs.AllOf(tuple(_tie(part, variable) for part in parts))
    return spec
