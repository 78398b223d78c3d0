"""Under `torch.compile`, making a call of ours one node of the graph.

The compiler then does not read the function's code. It runs it as it stands, on fake tensors, and
records what they are asked to do. So the checks and the messages are those of an eager call.
"""

from collections.abc import Callable
from typing import Any

import torch

from anyarray._contract.torch_compile import as_tensor, shelve, unshelve

_PLAIN = (type(None), int, float, complex, str, range, torch.Tensor)
_REASON = "anyarray can put only tensors, NumPy arrays and numbers in a graph"


def in_graph(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function that returns tensors, on arguments that `fits_graph` accepts."""
    return _node(shelve(function), *[_for_graph(arg) for arg in args])


@torch.compiler.disable(reason=_REASON)  # type: ignore[no-untyped-call, untyped-decorator]
def outside_graph(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Break the graph, and call a function eagerly."""
    return function(*args, **options)


def fits_graph(value: object) -> bool:
    """Whether `value` is a tensor, a NumPy array, a plain constant, or a nest of them."""
    if isinstance(value, (list, tuple)):
        return all(fits_graph(item) for item in value)
    return isinstance(as_tensor(value), _PLAIN)


def _for_graph(value: Any) -> Any:
    if isinstance(value, (list, tuple, range)):
        return [_for_graph(item) for item in value]
    return as_tensor(value)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _node(label: str, *args: Any) -> Any:
    return outside_graph(_call, label, *args)


def _call(label: str, *args: Any) -> Any:
    try:
        return unshelve(label)(*args)
    except Exception as error:
        if type(torch.empty(0)) is torch.Tensor:  # These tensors are real.
            raise
        # This class alone breaks the graph, so that the call is made again on real tensors.
        raise NotImplementedError(f"{type(error).__name__}: {error}") from error
