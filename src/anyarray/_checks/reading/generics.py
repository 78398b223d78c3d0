"""The parts of `typing` that stand for other annotations: aliases, TypeVars and stars."""

import types
import typing
from typing import Any, NewType, TypeAlias, TypeVar, TypeVarTuple, get_args, get_origin

from anyarray._checks.reading.deferred import evaluated
from anyarray._spec.errors import AnnotationError

UNIONS = (typing.Union, types.UnionType)
_STANDARD_MODULES = ("builtins", "collections", "collections.abc")

Arguments: TypeAlias = dict[Any, tuple[Any, ...]]
"""What each type parameter stands for. Only a TypeVarTuple has more or fewer than one."""


def form_name(annotation: Any) -> str | None:
    """The name of a subscripted special form, such as `Unpack`."""
    # By name, as typing_extensions has forms of its own and is slow to import.
    name: str | None = getattr(get_origin(annotation), "_name", None)
    return name


def is_standard(cls: object) -> bool:
    """Whether `cls` is one of Python's own classes, whose type arguments have a known meaning."""
    return isinstance(cls, type) and cls.__module__ in _STANDARD_MODULES


def unpacked(annotation: Any) -> Any:
    """What `*annotation` unpacks, or `None` if it is not starred."""
    if form_name(annotation) == "Unpack":
        return get_args(annotation)[0]
    if getattr(annotation, "__unpacked__", False) is True:
        return types.GenericAlias(get_origin(annotation), get_args(annotation))
    return None


def alias_of(annotation: Any) -> Any:
    """The `TypeAliasType` that `annotation` is or subscripts, if any."""
    alias = get_origin(annotation) or annotation
    return alias if type(alias).__name__ == "TypeAliasType" else None


def unalias(annotation: Any) -> Any:
    """Expand a `TypeAliasType` or a deferred `ForwardRef`. Other annotations pass through."""
    annotation = evaluated(annotation)
    while (alias := alias_of(annotation)) is not None and unpacked(annotation) is None:
        annotation = substitute(alias.__value__, arguments_of(annotation, alias.__type_params__))
    return annotation


def members(annotation: Any) -> list[Any]:
    """The members of a union, through aliases. Anything else is its own one member."""
    annotation = unalias(annotation)
    if get_origin(annotation) not in UNIONS:
        return [annotation]
    return [member for arg in get_args(annotation) for member in members(arg)]


def limits(variable: TypeVar) -> tuple[Any, ...]:
    """A TypeVar's constraints, or its bound."""
    return variable.__constraints__ or (variable.__bound__ or Any,)


def sole_name(arguments: tuple[Any, ...]) -> str | None:
    """The name of the variable or `NewType` that some type arguments consist of, if they do."""
    if len(arguments) != 1:
        return None
    named = unpacked(arguments[0]) or arguments[0]
    return named.__name__ if isinstance(named, TypeVar | TypeVarTuple | NewType) else None


def arguments_of(annotation: Any, parameters: tuple[Any, ...]) -> Arguments:
    """Pair a generic's `parameters` with the arguments that `annotation` gives them."""
    given = list(get_args(annotation))
    arguments: Arguments = {}
    for position, parameter in enumerate(parameters):
        is_run = isinstance(parameter, TypeVarTuple)
        if is_run and get_origin(annotation) is not None:
            count = max(len(given) - len(parameters[position + 1 :]), 0)
            arguments[parameter], given = tuple(given[:count]), given[count:]
        elif given:
            arguments[parameter] = (given.pop(0),)
        elif getattr(parameter, "has_default", bool)():
            arguments[parameter] = (substitute(parameter.__default__, arguments),)
        else:
            arguments[parameter] = (*tuple[Any, ...],) if is_run else (Any,)  # type: ignore[misc]
    if given:
        raise AnnotationError(f"{annotation} has too many arguments; it takes {parameters}")
    return arguments


def composed(inner: Arguments, outer: Arguments) -> Arguments:
    """The arguments `inner`, with those of `outer` in place of the parameters in them."""
    return {
        parameter: tuple(
            new for one in given for new in outer.get(unpacked(one), (substitute(one, outer),))
        )
        for parameter, given in inner.items()
    }


def inherited_arguments(cls: type) -> dict[type, Arguments]:
    """What the type parameters of each base stand for, in terms of those of `cls`."""
    found: dict[type, Arguments] = {}
    for heir in cls.__mro__:
        for base in vars(heir).get("__orig_bases__", ()):
            if parameters := getattr(origin := get_origin(base), "__parameters__", ()):
                given = composed(arguments_of(base, parameters), found.get(heir, {}))
                found.setdefault(origin, given)
    return found


def substitute(annotation: Any, arguments: Arguments) -> Any:
    """`annotation`, with the arguments in place of their parameters."""
    if isinstance(annotation, TypeVar):
        return arguments.get(annotation, (annotation,))[0]
    # The parameters of a bare class or alias are its own, whatever they are called.
    parameters = getattr(annotation, "__parameters__", ()) if get_origin(annotation) else ()
    if not any(parameter in arguments for parameter in parameters):
        return annotation
    values: list[Any] = []
    for parameter in parameters:
        itself = parameter if isinstance(parameter, TypeVarTuple) else [parameter]
        values += arguments.get(parameter, itself)
    try:
        return annotation[tuple(values)]
    except TypeError as error:
        raise AnnotationError(f"cannot fill in {annotation} with {values}: {error}") from None
