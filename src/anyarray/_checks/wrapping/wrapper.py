"""Generating the function that stands in for a checked one.

It is Python rather than C so that `torch.compile` can trace it and cloudpickle can ship it. Its
source calls the parameters `p0`, `p1`, ...; they get their names after it is compiled.
"""

import builtins
import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from anyarray._checks.calling import body
from anyarray._checks.calling.checker import Checker
from anyarray._checks.calling.ledger import Policy
from anyarray._checks.calling.signature import NOTHING, WHOLE, Signature
from anyarray._checks.reading.callables import (
    WRAPPER_FILE,
    definition_of,
    is_generator,
    may_generate,
)
from anyarray._checks.reading.deferred import signature_of
from anyarray._checks.wrapping import generators
from anyarray._checks.wrapping.fast.values import FastPath
from anyarray._checks.wrapping.fast.writer import SolverOnly
from anyarray._contract.backend.registry import remember

_Parameter = inspect.Parameter
_STARS: dict[object, str] = {_Parameter.VAR_POSITIONAL: "*", _Parameter.VAR_KEYWORD: "**"}

_WRAPPER = """\
{define} wrapper({header}):
    {binding}
{shortcut}
    call = checker.enter({arguments})
    result = {call}
    {finish}
    return result
"""
_FAST = """\
tracing = checker.is_tracing
if not tracing():
    try:
        [{tables}] = checker.tables{by_class}
{inputs}
    except Exception:
        pass
    else:
        result = {call}
        try:
{outputs}
            return result
        except Exception:
            pass
        checker.reconsider({arguments}, {found}, {results})
        return result
"""
_FORWARD = """\
tracing = checker.is_tracing
if not tracing():
    successor = checker.successors.get({cls})
    successor = successor or succeed(function, fields, checker, {cls}, {is_resolved})
    if successor is not None:
        return {call}
"""


class Target(NamedTuple):
    """The function to wrap, with its declared signature."""

    function: Callable[..., Any]
    declared: inspect.Signature
    fields: tuple[str, ...] | None = None  # a class's fields, checked after its `__init__`
    heirs: tuple[type, Callable[..., None]] | None = None  # the class, and a subclass's `__init__`


def wrap(target: Target, read: Callable[[], Signature], policy: Policy) -> Callable[..., Any]:
    """A wrapper that checks each call; the function itself if there is nothing to check."""
    signature, function = read(), target.function
    if not (signature.inputs or signature.outputs):
        return function
    generated = _generate(target, signature, policy, None if signature.is_resolved else read)
    wrapper: Callable[..., Any] = functools.update_wrapper(generated, function)
    if is_generator(function):
        wrapper = generators.GeneratorFunction(wrapper, function)
    elif hasattr(function, "__wrapped__"):  # Keep the likes of `lower` and `cache_info`.
        names = [name for name in dir(type(function)) if not name.startswith("_")]
        methods = [name for name in names if callable(getattr(type(function), name))]
        vars(wrapper).update({name: getattr(function, name) for name in methods})
    generated.__globals__["checker"].marks = vars(wrapper)
    return wrapper


def policy_of(function: object) -> Policy | None:
    """How a wrapper of ours checks its function; `None` for any other object."""
    if isinstance(function, generators.GeneratorFunction):
        function = function.wrapper
    if isinstance(function, FunctionType) and function.__code__.co_filename == WRAPPER_FILE:
        checker: Checker = function.__globals__["checker"]
        return checker.policy
    return None


def _succeed(
    function: Callable[..., Any],
    fields: tuple[str, ...] | None,
    checker: Checker,
    cls: type,
    was_resolved: bool,
) -> Callable[..., Any] | None:
    """A new wrapper, if forward references or the class of `self` give more to check."""
    solver = checker.for_class(cls)
    if was_resolved and solver is checker:
        checker.admit(cls)
        return None
    target = Target(function, signature_of(function), fields)
    successor = _generate(target, solver.signature._replace(owner=None), checker.policy, None)
    successor.__globals__["checker"].marks = checker.marks
    remember(checker.successors, cls, successor)
    return successor


def _generate(
    target: Target,
    signature: Signature,
    policy: Policy,
    reread: Callable[[], Signature] | None,
) -> FunctionType:
    function, declared, fields, heirs = target
    names = {name: f"p{position}" for position, name in enumerate(declared.parameters)}
    header, passed = _spell_parameters(declared.parameters.values())
    arguments = f"[{', '.join(names.values())}]"
    # No `__name__`: torch.compile would look for these globals in that module.
    scope: dict[str, Any] = {"function": function}
    binding = ""
    if not (is_direct := _shows_its_own_parameters(function)):
        scope["bind"] = _define(f"def bind({header}): return {arguments}", {}, target, True)
        header = passed = "*args, **kwargs"
        binding = f"{arguments} = bind({passed})"
    is_async = inspect.iscoroutinefunction(function)
    call = f"{'await ' * is_async}function({passed})"

    fast = FastPath(names, policy.same_device)
    results = {WHOLE: "result"}
    if fields is not None:
        results = {n: fast.field("p0", fields[n]) for n in signature.outputs}
    if heirs is not None:
        cls, init = map(fast.constant, heirs)
        binding += f"\n    if type(p0) is not {cls}: return {init}({passed})"
    parts = {"arguments": arguments, "call": call, "results": _spell_dict(results)}
    shortcut, finish = "", f"checker.leave(call, {parts['results']})"
    hides_coroutine = not is_async and inspect.iscoroutinefunction(definition_of(function))
    if may_generate(function) or hides_coroutine:
        scope["watch"], finish = generators.watch, "result = watch(result, function, checker, call)"
    else:
        if reread is None:
            shortcut = _fast_shortcut(fast, signature, results, parts)
        if reread is not None or signature.owner is not None:
            scope |= {"succeed": _succeed, "fields": fields}
            shortcut += _FORWARD.format(
                call=call.replace("function", "successor"),
                cls="type(p0)" if signature.owner else "object",
                is_resolved=reread is None,
            )

    screens = [screen for _, screen in fast.screens.values()] if shortcut else []
    scope |= fast.constants | {"checker": Checker(signature, policy, screens, reread)}
    body.enrol(function)
    source = _WRAPPER.format(
        define="async def" if is_async else "def",
        header=header,
        binding=binding,
        shortcut=textwrap.indent(shortcut, "    "),
        finish=finish,
        **parts,
    )
    wrapper = _define(source, scope, target, is_direct)
    renamed = dict(zip(_compile(source).co_varnames, wrapper.__code__.co_varnames, strict=True))
    found = {key: renamed[name] for key, name in fast.inputs_found.items() if name in renamed}
    wrapper.__globals__["variables"] = body.Variables(
        [*map(renamed.__getitem__, names.values())], found
    )
    return wrapper


def _fast_shortcut(
    fast: FastPath, signature: Signature, results: dict[int, str], parts: dict[str, str]
) -> str:
    try:
        inputs = fast.write([(slot, f"p{n}") for n, slot in signature.inputs.items()])
        found = fast.found()
        outputs = fast.write([(slot, results[n]) for n, slot in signature.outputs.items()])
    except SolverOnly:
        return ""
    return _FAST.format(
        tables=", ".join(name for name, _ in fast.screens.values()),
        inputs="\n".join(8 * " " + line for line in inputs or ["pass"]),
        outputs="\n".join(12 * " " + line for line in outputs),
        found=found,
        by_class="[type(p0)]" if signature.owner else "",
        **parts,
    )


def _shows_its_own_parameters(function: object) -> bool:
    """Whether a function's signature is its own, and not copied from one that it wraps.

    A wrapper that copies its inner function's signature must receive the arguments unchanged.
    """
    is_plain = type(function) is FunctionType
    return is_plain and not {"__wrapped__", "__signature__"} & vars(function).keys()


def _spell_parameters(parameters: Iterable[_Parameter]) -> tuple[str, str]:
    """A parameter list, and the arguments that pass all of it on."""
    header: list[str] = []
    passed: list[str] = []
    for position, parameter in enumerate(parameters):
        name = f"p{position}"
        if parameter.kind is _Parameter.POSITIONAL_ONLY:
            header[-1:] = [name, "/"]
        elif parameter.kind is _Parameter.KEYWORD_ONLY:
            header += [name] if any(one.startswith("*") for one in header) else ["*", name]
            name = f"{name}={name}"
        else:
            header.append(name := _STARS.get(parameter.kind, "") + name)
        passed.append(name)
    return ", ".join(header), ", ".join(passed)


def _spell_dict(items: dict[int, str]) -> str:
    return f"{{{', '.join(f'{key:d}: {value}' for key, value in items.items())}}}"


@functools.lru_cache(maxsize=256)
def _compile(source: str) -> CodeType:
    module = compile(source, WRAPPER_FILE, "exec")
    return next(constant for constant in module.co_consts if isinstance(constant, CodeType))


def _define(source: str, scope: dict[str, Any], target: Target, is_declared: bool) -> FunctionType:
    """The function in `source`, with the target's name and, if `is_declared`, its parameters."""
    parameters = target.declared.parameters if is_declared else {}
    names = {f"p{position}": name for position, name in enumerate(parameters)}

    def rename_local(name: str) -> str:
        if name in names:
            return names[name]
        while name in parameters:
            name += "_"
        return name

    def rename_keywords(constant: object) -> object:
        if isinstance(constant, tuple):
            return tuple(map(rename_keywords, constant))
        return names.get(constant, constant) if isinstance(constant, str) else constant

    code = _compile(source)
    qualname = getattr(target.function, "__qualname__", code.co_name)
    # Always a fresh code object, since torch.compile counts its recompiles by those.
    code = code.replace(
        co_name=qualname.rpartition(".")[2],
        co_qualname=qualname,
        co_varnames=tuple(map(rename_local, code.co_varnames)),
        co_consts=tuple(map(rename_keywords, code.co_consts)),
    )
    function = FunctionType(code, scope | {"__builtins__": vars(builtins)})
    function.__module__ = getattr(target.function, "__module__", __name__)
    defaults = [one for one in parameters.values() if one.default is not NOTHING]
    keyword = {one.name: one.default for one in defaults if one.kind is one.KEYWORD_ONLY}
    function.__defaults__ = (
        tuple(one.default for one in defaults if one.name not in keyword) or None
    )
    function.__kwdefaults__ = keyword or None
    return function
