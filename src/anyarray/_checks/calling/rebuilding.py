"""Telling whether a pytree node is being built by the program, or rebuilt by a transformation.

`vmap`, `tree.map` and the like call a node's constructor with whatever they have made of its
leaves. They give no sign of it, and JAX does so from C++, so only the stack can tell.
"""

import dis
import functools
import sys
from types import CodeType, FrameType

from anyarray._contract import plugins
from anyarray._contract.protocols import peek

_REACH = 6  # frames between a library's rebuilder and the constructor, at most


def is_being_rebuilt(instance: object) -> bool:
    """Whether the constructor that is running on `instance` was called to unflatten a pytree."""
    cls = instance if isinstance(instance, type) else type(instance)  # `__new__` has no instance.
    rebuilders = [one for backend, _ in plugins.in_use() for one in backend.rebuilders(cls)]
    if not rebuilders:
        return False
    caller: FrameType | None = sys._getframe()
    while caller is not None and (is_ours(caller) or _is_building(caller, instance)):
        caller = caller.f_back
    frame = caller
    codes = [peek(peek(one, "func") or one, "__code__") for one in rebuilders]
    for _ in range(_REACH):
        if frame is not None and any(frame.f_code is code for code in codes):
            return True
        frame = frame and frame.f_back
    if caller is None or cls not in rebuilders:
        return False
    # Compiled code has no frame, so then the nearest one is calling something else.
    callee = _callee(caller)
    callee = callee.func if isinstance(callee, functools.partial) else callee
    return not any(callee is one for one in (type, *cls.__mro__))


def is_ours(frame: FrameType) -> bool:
    """Whether a frame runs our own code, or a generated wrapper."""
    return str(frame.f_globals.get("__name__", __name__)).startswith("anyarray.")


def _is_building(frame: FrameType, instance: object) -> bool:
    code = frame.f_code
    is_builder = code.co_name.endswith(("init__", "__new__")) and code.co_argcount > 0
    return is_builder and frame.f_locals.get(code.co_varnames[0]) is instance


def _callee(frame: FrameType) -> object:
    """The value of the dotted name with which the call that a frame is making begins."""
    root, *attributes = _dotted_name(frame.f_code, frame.f_lasti) or [""]
    code = frame.f_code
    # Reading a frame's locals keeps them alive, so that is done only if need be.
    is_local = root in (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
    scopes = [frame.f_locals] if is_local else [frame.f_globals, frame.f_builtins]
    value = next((scope[root] for scope in scopes if root in scope), None)
    value = functools.reduce(peek, attributes, value)
    return peek(value, "__origin__") or value


@functools.lru_cache(maxsize=256)
def _dotted_name(code: CodeType, offset: int) -> list[str]:
    steps = [step for step in dis.get_instructions(code) if step.offset <= offset]
    starts = [
        step.positions and (step.positions.lineno, step.positions.col_offset) for step in steps
    ]
    names: list[str] = []
    for step, start in zip(steps, starts, strict=True):
        if start == starts[-1] and step.opname.startswith("LOAD_") and isinstance(step.argval, str):
            is_attribute = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
            names = [*names, step.argval] if is_attribute else [step.argval]
    return names
