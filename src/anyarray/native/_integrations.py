"""Functions of xarray and Dask that cannot take a packed dtype, and have no hook for one.

Each is wrapped once its module is imported. A wrapper changes only calls with our arrays or dtypes.
"""

import functools
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray._ops.convert import asarray
from anyarray.native._array import NativeArray


def _maybe_promote(original: Any, dtype: Any) -> Any:
    """xarray asks this which dtype can hold NaN, for `where`, `shift`, `rolling` and the like."""
    if isinstance(dtype, DType):
        is_boolean = dtype.kind == "b"  # for which it would choose objects
        dtype = np.dtype(np.float32) if is_boolean else dtype._computed
    return original(dtype)


def _with_numpys_dtype(original: Any, dtype: Any, *args: Any, **options: Any) -> Any:
    return original(dtype._computed if isinstance(dtype, DType) else dtype, *args, **options)


def _sum_where(original: Any, data: Any, *args: Any, **options: Any) -> Any:
    """xarray's sum puts `zeros_like(x)` in place of NaN, and a table may have no zero."""
    if isinstance(data, NativeArray):
        data = data.astype(data.dtype._computed, copy=False)
    return original(data, *args, **options)


def _from_array(original: Any, x: Any, chunks: Any = "auto", *args: Any, **options: Any) -> Any:
    if not isinstance(x, NativeArray):
        return original(x, chunks, *args, **options)
    lazy = asarray(x, backend="dask")  # The other options say how to index and to name `x`.
    return lazy if isinstance(chunks, str) and chunks == "auto" else lazy.rechunk(chunks)


_WRAPPERS: dict[str, dict[str, Callable[..., Any]]] = {
    "dask.array": {"from_array": _from_array},
    "xarray.computation.nanops": {"sum_where": _sum_where},
    "xarray.core.dtypes": {
        "get_neg_infinity": _with_numpys_dtype,
        "get_pos_infinity": _with_numpys_dtype,
        "maybe_promote": _maybe_promote,
    },
}


def _wrap(module: ModuleType) -> None:
    for name, wrapper in _WRAPPERS.get(module.__name__, {}).items():
        if (original := getattr(module, name, None)) is not None:  # A later version may drop it.
            wrapped = _wrapped(original, wrapper)
            # Its own module needs it too, since a pickle of a function goes by that name.
            for holder in (module, sys.modules[original.__module__]):
                setattr(holder, name, wrapped)


def _wrapped(original: Any, wrapper: Callable[..., Any]) -> Callable[..., Any]:
    return functools.wraps(original)(lambda *args, **options: wrapper(original, *args, **options))


class _AfterImport:
    """An import hook that finds no module itself, but wraps the functions of one that has run."""

    def __init__(self) -> None:
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in _WRAPPERS or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding.remove(name)
        if spec is not None and spec.loader is not None:
            run = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                run(module)
                _wrap(module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def install() -> None:
    """Wrap the functions of the libraries that are loaded, and of the others when they are."""
    for name in _WRAPPERS:
        if (module := sys.modules.get(name)) is not None:
            _wrap(module)
    sys.meta_path.insert(0, _AfterImport())
