"""`asarray` under `torch.compile`, which models both NumPy arrays and tensors by tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from anyarray._contract.dtypes import DType
from anyarray._contract.metadata.device import Device
from anyarray._contract.torch_compile import shelve, unshelve
from anyarray._ops.in_graph import fits_graph, in_graph, outside_graph

_IN_BOTH = (None, *(np.dtype(code).name for code in "?bhiqBHIQefdFD"))  # dtypes, by name
_STAND_INS: dict[type, Any] = {torch.SymBool: False, torch.SymInt: 0, torch.SymFloat: 0.0}


def traced(asarray: Callable[..., Any], obj: Any, **options: Any) -> Any:
    """Put a call of `asarray` in the graph, if it involves no library but PyTorch and NumPy."""
    backend, like, copy = options["backend"], options["like"], options["copy"]
    dtype = None if options["dtype"] is None else DType(options["dtype"]).name
    device = None if options["device"] is None else str(Device(options["device"]))
    if backend == "torch" and fits_graph(obj):
        return in_graph(_convert, shelve(asarray), obj, like, dtype, device, copy)
    held = DType(obj.dtype).name if dtype is None and isinstance(obj, torch.Tensor) else dtype
    if backend == "numpy" and fits_graph(obj) and device in (None, "cpu") and held in _IN_BOTH:
        wide = torch.empty(0, dtype=torch.float64, device="cpu")  # Floats keep 64 bits beside it.
        return in_graph(_convert, shelve(asarray), obj, wide, dtype, None, copy).detach().numpy()
    return outside_graph(asarray, obj, **options)


def _convert(label: str, obj: Any, like: Any, dtype: Any, device: Any, copy: Any) -> Any:
    """Convert to a tensor. A symbolic number stays so, and its value does not choose the dtype."""

    def convert(value: Any, dtype: Any) -> Any:
        options = {"like": like, "dtype": dtype, "device": device, "copy": copy}
        return unshelve(label)(value, backend="torch", **options)

    def as_tensor(number: Any) -> Any:
        wide = torch.float64 if isinstance(number, torch.SymFloat) else torch.int64
        return (torch.ones((), dtype=wide, device=model.device) * number).to(model.dtype)

    plain = _with_symbols(obj, lambda number: _STAND_INS[type(number)])
    model = convert(plain, dtype)
    return model if plain is obj else convert(_with_symbols(obj, as_tensor), model.dtype)


def _with_symbols(obj: Any, replace: Callable[[Any], Any]) -> Any:
    """`obj` with each symbolic number replaced. If it has none, `obj` itself."""
    if not isinstance(obj, list):
        return replace(obj) if type(obj) in _STAND_INS else obj
    items = [_with_symbols(item, replace) for item in obj]
    return obj if all(new is old for new, old in zip(items, obj, strict=True)) else items
