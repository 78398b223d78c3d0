"""Letting the body of a checked function see the names that its call has bound.

Nothing is stored for this when a function is called. A check in the body looks up the stack for the
wrapper, so a body that makes none pays nothing, and the functions that it calls see nothing.
"""

import weakref
from collections.abc import Iterator, Mapping
from types import CodeType, FrameType
from typing import Any, NamedTuple

from anyarray._checks.calling.checker import Checker
from anyarray._checks.calling.switches import is_silenced
from anyarray._checks.reading.annotations import Reader
from anyarray._checks.reading.callables import WRAPPER_FILE, body_of
from anyarray._checks.reading.jaxtyping_annotations import intercept_isinstance
from anyarray._checks.reading.scope import undefined
from anyarray._checks.solving.bindings import Key
from anyarray._checks.solving.message import Mismatch, Place
from anyarray._checks.solving.solver import Solver
from anyarray._spec.errors import AnnotationError
from anyarray._spec.specs import ArraySpec, Tree, walk

_bodies: "weakref.WeakValueDictionary[int, CodeType]" = weakref.WeakValueDictionary()


class Variables(NamedTuple):
    """The names of a wrapper's variables for its arguments, and for what those bind."""

    arguments: list[str]
    found: dict[Key, str]


class LateResults:
    """Checks the results that come after a wrapper has returned, as those of a generator do."""

    def __init__(self, checker: Checker, call: Any, function: object) -> None:
        self.checker, self.call, self.function = checker, call, function

    def __call__(self, results: Mapping[int, Any]) -> None:
        self.checker.leave(self.call, results)


def enrol(function: object) -> None:
    """Note that a function is checked, so that the checks in its body look for its wrapper."""
    if (code := body_of(function)) is not None:
        _bodies[id(code)] = code
        if any("isinstance" in part.co_names for part in _with_expressions(code)):
            intercept_isinstance(_is_instance)


def _with_expressions(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType) and inner.co_name.startswith("<"):
            yield from _with_expressions(inner)


def call_around(frame: FrameType) -> Solver | None:
    """The state of the checked call whose body runs in `frame`, if there is one."""
    while frame.f_code.co_name[0] == "<" and (outer := frame.f_back):  # such as a comprehension
        if not any(one is frame.f_code for one in outer.f_code.co_consts):
            return None
        frame = outer
    body = frame.f_code
    outer = frame.f_back if id(body) in _bodies else None
    while outer is not None:
        if outer.f_code.co_filename == WRAPPER_FILE:
            return _call_in(outer) if body_of(outer.f_globals["function"]) is body else None
        if "late_results" in outer.f_code.co_varnames:
            late = outer.f_locals["late_results"]
            is_its_own = body_of(late.function) is body and isinstance(late.call, Solver)
            return late.call if is_its_own else None
        outer = outer.f_back
    return None


def _call_in(wrapper: FrameType) -> Solver | None:
    checker, variables = wrapper.f_globals["checker"], wrapper.f_locals
    checker.watch()
    if solvers := [one for one in variables.values() if type(one) is Solver]:
        return solvers[0]
    # This call took the fast path, which keeps what it binds in variables.
    names = wrapper.f_globals["variables"]
    if is_silenced() or not all(name in variables for name in names.found.values()):
        return None
    found = {key: variables[name] for key, name in names.found.items()}
    call: Solver = checker.resumed([variables[name] for name in names.arguments], found)
    variables["<solver>"] = call
    return call


def _is_instance(frame: FrameType, value: object, annotation: type) -> bool | None:
    """Decide jaxtyping's `isinstance` in a checked body. A match binds names, as it does there."""
    if (call := call_around(frame)) is None:
        return None
    try:
        spec = Reader(undefined).read(annotation)
    except AnnotationError:
        return None
    leaves = [part.leaf for part in walk(spec) if isinstance(part, Tree)] or [spec]
    if not all(any(isinstance(part, ArraySpec) for part in walk(leaf)) for leaf in leaves):
        return None  # We would pass any leaf.
    try:
        call.require(spec, value, Place(f"the value at line {frame.f_lineno}", "value"))
    except Mismatch:
        return False
    return True
