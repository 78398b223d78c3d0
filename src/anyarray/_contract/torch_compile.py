"""Noticing `torch.compile`, which traces our Python code along with the caller's."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from anyarray._contract.backend.registry import backend_for_class

_Function = TypeVar("_Function", bound=Callable[..., object])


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


def traced_namespace(*classes: type) -> Any:
    """PyTorch's namespace, if tensors are being traced; otherwise `None`.

    The compiler cannot trace the registry, so this takes its place.
    """
    if not (is_tracing() and _are_tensors(*classes)):
        return None
    import array_api_compat.torch

    return array_api_compat.torch


@untraced
def _are_tensors(*classes: type) -> bool:
    scalars = (type(None), bool, int, float, complex)
    backends = {backend_for_class(cls) for cls in classes if cls not in scalars}
    return [backend and backend.name for backend in backends] == ["torch"]
