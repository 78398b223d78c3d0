"""Telling whether a pytree node is being built by the program, or rebuilt by a transformation.

`vmap`, `tree.map` and the like call a node's constructor with whatever they have made of its
leaves. They give no sign of it, and JAX does so from C++, so only the stack can tell.
"""

import dis
import functools
import sys
from types import CodeType, FrameType

from anyarray._checks.solving.pytrees import registering_backend
from anyarray._contract.protocols import peek

_REACH = 6  # frames between a library's rebuilder and the constructor, at most


def is_being_rebuilt(instance: object) -> bool:
    """Whether the constructor that is running on `instance` was called to unflatten a pytree."""
    if (backend := registering_backend(type(instance))) is None:
        return False
    caller: FrameType | None = sys._getframe()
    while caller is not None and (is_ours(caller) or _first_argument(caller) is instance):
        caller = caller.f_back
    rebuilders, frame = backend.rebuilders(type(instance)), caller
    codes = [peek(peek(one, "func") or one, "__code__") for one in rebuilders]
    for _ in range(_REACH):
        if frame is not None and any(frame.f_code is code for code in codes):
            return True
        frame = frame and frame.f_back
    if caller is None or type(instance) not in rebuilders:
        return False
    # Compiled code has no frame, so then the nearest one is calling something other than a class.
    return not isinstance(_callee(caller), type | functools.partial)


def is_ours(frame: FrameType) -> bool:
    """Whether a frame runs our own code, or a generated wrapper."""
    return str(frame.f_globals.get("__name__", __name__)).startswith("anyarray.")


def _first_argument(frame: FrameType) -> object:
    code = frame.f_code
    return frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None


def _callee(frame: FrameType) -> object:
    """The value of the dotted name with which the call that a frame is making begins."""
    root, *attributes = _dotted_name(frame.f_code, frame.f_lasti) or [""]
    scopes = (frame.f_locals, frame.f_globals, frame.f_builtins)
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
