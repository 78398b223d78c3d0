"""Noticing `torch.compile`, which traces our Python code along with the caller's."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])
_T = TypeVar("_T")

# The compiler reads a module's attributes afresh, but a dict only once in a trace.
_shelf = ModuleType("shelf")


def is_tracing() -> bool:
    """Whether `torch.compile` is tracing. Traced code must read no cache, or it recompiles."""
    torch = sys.modules.get("torch")
    return torch is not None and hasattr(torch, "compiler") and torch.compiler.is_dynamo_compiling()


def quickest_probe() -> Callable[[], bool]:
    """`is_tracing`, or PyTorch's own test if that is loaded, which takes a third of the time."""
    return getattr(sys.modules.get("torch.compiler"), "is_dynamo_compiling", is_tracing)


def untraced(function: _Function) -> _Function:
    """Have the compiler call a function on constants, and keep its result as one.

    This is `torch.compiler.assume_constant_result`, without importing PyTorch.
    """
    vars(function)["_dynamo_marked_constant"] = True
    return function


def constant(function: Callable[..., _T], *constants: object) -> _T:
    """Call a function. If this code is being traced, do so untraced, and keep the result.

    Unlike an `untraced` function, it may return any object, and raise `TypeError` or `ValueError`.
    """
    if not is_tracing():
        return function(*constants)
    label, error = _call_untraced(function, *constants)
    if error is not None:
        raise unshelve(label)(error)
    result: _T = unshelve(label)
    return result


@untraced
def _call_untraced(function: Callable[..., object], *constants: object) -> tuple[str, str | None]:
    try:
        return shelve(function(*constants)), None
    except (TypeError, ValueError) as error:
        return shelve(type(error)), str(error)


@untraced
def shelve(value: object) -> str:
    """Keep a value for good, and give a label for it, which a graph can hold."""
    setattr(_shelf, label := f"at_{id(value)}", value)
    return label


def unshelve(label: str) -> Any:
    """The value that `shelve` gave this label."""
    return getattr(_shelf, label)


def is_tensor(x: object) -> bool:
    """In traced code, whether `x` is a tensor."""
    import torch

    return isinstance(x, torch.Tensor)


def as_tensor(x: Any) -> Any:
    """In traced code, the tensor by which the compiler models a NumPy array; or else `x`."""
    import numpy as np
    import torch

    return torch.as_tensor(x) if isinstance(x, np.ndarray) else x
