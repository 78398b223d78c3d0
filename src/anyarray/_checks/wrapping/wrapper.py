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

from anyarray._checks.calling.checker import Checker
from anyarray._checks.calling.signature import NOTHING, WHOLE, Signature
from anyarray._checks.reading.callables import definition_of, is_generator, may_generate
from anyarray._checks.reading.deferred import signature_of
from anyarray._checks.wrapping import generators
from anyarray._checks.wrapping.fast.values import FastPath
from anyarray._checks.wrapping.fast.writer import SolverOnly
from anyarray._spec.specs import references_in

_Parameter = inspect.Parameter
_STARS: dict[object, str] = {_Parameter.VAR_POSITIONAL: "*", _Parameter.VAR_KEYWORD: "**"}
_FILE = "<anyarray.checked>"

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
    [{tables}] = checker.tables
    try:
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
    successor = checker.successor or succeed(function, checker, fields)
    return {call}
"""


class Target(NamedTuple):
    """The function to wrap, with its declared signature."""

    function: Callable[..., Any]
    declared: inspect.Signature
    fields: tuple[str, ...] | None = None  # a dataclass's fields, checked after its `__init__`


def wrap(target: Target, read: Callable[[], Signature], same_device: bool) -> Callable[..., Any]:
    """A wrapper that checks each call; the function itself if there is nothing to check."""
    signature = read()
    if not (signature.inputs or signature.outputs):
        return target.function
    wrapper = _generate(target, signature, same_device, None if signature.is_resolved else read)
    functools.update_wrapper(wrapper, target.function)
    if is_generator(target.function):
        return generators.GeneratorFunction(wrapper, target.function)
    return wrapper


def is_wrapper(function: object) -> bool:
    if isinstance(function, FunctionType):
        return function.__code__.co_filename == _FILE
    return isinstance(function, generators.GeneratorFunction)


def _succeed(
    function: Callable[..., Any], checker: Checker, fields: tuple[str, ...] | None
) -> Callable[..., Any]:
    """Generate a function's fast wrapper on its first call, once forward references resolve."""
    target = Target(function, signature_of(function), fields)
    checker.successor = _generate(target, checker.signature, checker.same_device, None)
    return checker.successor


def _generate(
    target: Target,
    signature: Signature,
    same_device: bool,
    reread: Callable[[], Signature] | None,
) -> FunctionType:
    function, declared, fields = target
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

    fast = FastPath(names, same_device)
    results = {WHOLE: "result"}
    if fields is not None:
        unset = fast.constant(NOTHING)
        results = {
            n: f"getattr(p0, {fast.constant(name)}, {unset})" for n, name in enumerate(fields)
        }
    parts = {"arguments": arguments, "call": call, "results": _spell_dict(results)}
    shortcut, finish = "", f"checker.leave(call, {parts['results']})"
    if stale := _fields_read(signature, fields or ()):
        # `{name}` means the field, which a default factory or `__post_init__` may have set.
        parts["call"] += "".join(f"; {names[name]} = {results[n]}" for n, name in stale)
        finish = f"checker.leave(checker.enter({arguments}), {parts['results']})"
    hides_coroutine = not is_async and inspect.iscoroutinefunction(definition_of(function))
    if may_generate(function) or hides_coroutine:
        scope["watch"], finish = generators.watch, "result = watch(result, checker, call)"
    elif reread is not None:
        scope |= {"succeed": _succeed, "fields": fields}
        shortcut = _FORWARD.format(call=call.replace("function", "successor"))
    else:
        shortcut = _fast_shortcut(fast, signature, results, parts)

    screens = [screen for _, screen in fast.screens.values()] if shortcut else []
    scope |= fast.constants | {"checker": Checker(signature, same_device, screens, reread)}
    source = _WRAPPER.format(
        define="async def" if is_async else "def",
        header=header,
        binding=binding,
        shortcut=textwrap.indent(shortcut, "    "),
        finish=finish,
        **parts,
    )
    return _define(source, scope, target, is_direct)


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
        **parts,
    )


def _fields_read(signature: Signature, fields: tuple[str, ...]) -> list[tuple[int, str]]:
    """The fields, with their positions, that an `{argument}` may name."""
    named = {reference.argument for reference in references_in(signature.specs)}
    return [
        (position, name)
        for position, name in enumerate(fields)
        if name in signature.parameters
        and signature.parameters.index(name) not in signature.inputs
        and (name in named or not signature.is_resolved)
    ]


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
    module = compile(source, _FILE, "exec")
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
