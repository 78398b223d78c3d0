"""Calls of functions that have a signature: match the arguments, and read the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from mypy.argmap import map_actuals_to_formals
from mypy.nodes import ARG_POS, CallExpr
from mypy.types import AnyType, CallableType, Instance, TypeOfAny, UninhabitedType, get_proper_type
from mypy.typevars import fill_typevars_with_any

from anyarray.mypy._annotations import Function, Object, Reader
from anyarray.mypy._flow.findings import Findings
from anyarray.mypy._flow.members import Class, attribute
from anyarray.mypy._mentions import mentions_arrays
from anyarray.mypy._rules.conflicts import Conflict
from anyarray.mypy._values import Known, Value, either


@dataclass(frozen=True)
class NoReturn(Known):
    """The result of a call that never returns."""


def call_function(
    function: Function, call: CallExpr, arguments: Sequence[Value], findings: Findings
) -> Value:
    signatures = function.type.items
    if not mentions_arrays(function.type):
        first = signatures[0]
        agreed = all(other.ret_type == first.ret_type for other in signatures[1:])
        return _result(first, _reader(first)) if agreed else None

    # Of overloads, keep each that the arrays allow: the other arguments are mypy's to judge.
    results, refusals = [], []
    for signature in signatures:
        attempt = Findings()
        result = _attempt(signature, function.skipped, call, arguments, attempt)
        if attempt.messages:
            refusals.append(attempt)
        else:
            results.append(result)
    if not results:
        findings.messages += refusals[0].messages
        findings.overruled |= refusals[0].overruled
        findings.overrule(call, "misc", "call-overload", "type-var")
        return None
    return reduce(either, results)


def construct(cls: Class, call: CallExpr, arguments: Sequence[Value], findings: Findings) -> Value:
    instance = fill_typevars_with_any(cls.info)
    if isinstance(instance, Instance):
        initialiser = attribute(Object(instance), "__init__")
        if isinstance(initialiser, Function):
            call_function(initialiser, call, arguments, findings)
    return Reader().value(instance)


def _attempt(
    signature: CallableType,
    skipped: int,
    call: CallExpr,
    arguments: Sequence[Value],
    findings: Findings,
) -> Value:
    reader = _reader(signature)
    # What follows a `*args` has no known position, and `**kwargs` no known names.
    starred = [kind.is_star() for kind in call.arg_kinds]
    usable = [
        number
        for number, kind in enumerate(call.arg_kinds)
        if kind.is_named() or not any(starred[: number + 1])
    ]
    given = map_actuals_to_formals(
        [ARG_POS] * skipped + [call.arg_kinds[number] for number in usable],
        [None] * skipped + [call.arg_names[number] for number in usable],
        signature.arg_kinds,
        signature.arg_names,
        lambda _: AnyType(TypeOfAny.special_form),
    )
    for formal, actuals in enumerate(given):
        for number in (usable[actual - skipped] for actual in actuals if actual >= skipped):
            name = signature.arg_names[formal]
            named = name and not signature.arg_kinds[formal].is_star()
            place = f"`{name}`" if named else f"argument {number + 1}"
            try:
                reader.match(signature.arg_types[formal], arguments[number], place)
            except Conflict as conflict:
                findings.report(call.args[number], conflict, f"{title(signature)}: ")
                for argument in call.args:
                    findings.overrule(argument, "arg-type", "list-item")
    return _result(signature, reader)


def title(signature: CallableType) -> str:
    """`Model.forward()`, from mypy's `forward of Model`."""
    name, _, owner = (signature.name or "function").partition(" of ")
    return f"{owner}.{name}()" if owner else f"{name}()"


def _reader(signature: CallableType) -> Reader:
    return Reader([variable.id for variable in signature.variables])


def _result(signature: CallableType, reader: Reader) -> Value:
    if isinstance(get_proper_type(signature.ret_type), UninhabitedType):
        return NoReturn()
    return reader.value(signature.ret_type)
