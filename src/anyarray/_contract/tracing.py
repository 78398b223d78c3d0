"""Noticing `torch.compile`, which traces our Python code along with the caller's."""

import sys
from collections.abc import Callable
from typing import TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])


def is_tracing() -> bool:
    """Whether this code is being traced rather than run. A cache that it read would recompile."""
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
