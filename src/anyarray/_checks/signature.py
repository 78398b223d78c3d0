"""A function's parameters and result, as specs to hold a call against."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

from anyarray._checks.annotations import Reader
from anyarray._checks.errors import AnnotationError
from anyarray._checks.message import RESULT, Mismatch, Place
from anyarray._checks.scope import resolver_for
from anyarray._checks.solver import Solver
from anyarray._checks.spec import Other, Spec
from anyarray._contract.array import Array

_COLLECTORS: dict[object, type] = {
    inspect.Parameter.VAR_POSITIONAL: tuple,
    inspect.Parameter.VAR_KEYWORD: dict,
}


class CheckedSignature:
    """Checks the calls of one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = getattr(function, "__qualname__", repr(function)).rpartition("<locals>.")[2]
        self._signature = inspect.signature(function)
        self._annotations = {
            name: parameter.annotation for name, parameter in self._signature.parameters.items()
        } | {"return": self._signature.return_annotation}
        self._reader = Reader(resolver_for(function, list(self._annotations.values())))
        self._warned: set[str] = set()
        self._read_specs()  # so that a malformed annotation fails where it is written
        self._specs: dict[str, Spec] | None = None  # Forward references resolve by the first call.

    def check_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Solver:
        """Check a call's arguments, and return what they bound, for `check_result`."""
        if self._specs is None:
            self._specs = self._read_specs()
        try:
            given = self._signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{self._name}(): {error}") from None
        solver = Solver(self._warn_unresolved, {})
        for name, parameter in self._signature.parameters.items():
            if parameter.kind in _COLLECTORS:  # Even an empty one may lack what it must have.
                given.setdefault(name, _COLLECTORS[parameter.kind]())
            # A default that is no array, such as None, is the author's sentinel.
            if name in given or isinstance(parameter.default, Array):
                value = given.get(name, parameter.default)
                self._require(solver, name, value, Place.argument(name))
        return solver

    def check_result(self, solver: Solver, result: object) -> None:
        """Check what a call returned against what its arguments bound."""
        if result is not NotImplemented:  # An operator may return that whatever its annotation.
            self._require(solver, "return", result, RESULT)

    def _require(self, solver: Solver, name: str, value: object, place: Place) -> None:
        if self._specs and name in self._specs:
            try:
                solver.require(self._specs[name], value, place)
            except Mismatch as mismatch:
                raise mismatch.to_error(self._name) from None

    def _read_specs(self) -> dict[str, Spec]:
        specs: dict[str, Spec] = {}
        for name, annotation in self._annotations.items():
            parameter = self._signature.parameters.get(name)
            try:
                if parameter is not None and parameter.kind in _COLLECTORS:
                    spec = self._reader.read_collected(annotation, _COLLECTORS[parameter.kind])
                else:
                    spec = self._reader.read(annotation)
            except AnnotationError as error:
                place = RESULT if name == "return" else Place.argument(name)
                raise AnnotationError(
                    f"{self._name}(): in the annotation of {place.prose}: {error}"
                ) from None
            if not isinstance(spec, Other):
                specs[name] = spec
        return specs

    def _warn_unresolved(self, name: str, place: Place) -> None:
        if name not in self._warned:
            self._warned.add(name)
            warnings.warn(
                f"{self._name}(): {place.prose} is not checked, because its annotation uses "
                f"`{name}`, which is not defined at run time. Import it outside TYPE_CHECKING.",
                RuntimeWarning,
                stacklevel=2,
            )
