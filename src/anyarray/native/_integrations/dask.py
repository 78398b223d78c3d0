"""What Dask needs to name a native array, to read one, and to store into one."""

import copy
from typing import Any

from anyarray._contract.imports import when_imported
from anyarray._ops.converting.asarray import asarray
from anyarray.native._api.store_target import StoreTarget
from anyarray.native._array.array import NativeArray
from anyarray.native._integrations.interception import intercept
from anyarray.native._io.file_parts import fingerprint


def _from_array(original: Any, x: Any, chunks: Any = "auto", *args: Any, **options: Any) -> Any:
    if not isinstance(x, NativeArray):
        return original(x, chunks, *args, **options)
    lazy = asarray(x, backend="dask")  # The other options say how to index and to name `x`.
    return lazy if isinstance(chunks, str) and chunks == "auto" else lazy.rechunk(chunks)


def _store(original: Any, sources: Any, targets: Any, *args: Any, **options: Any) -> Any:
    """Dask would pickle a bare array for another process, and write to the copy."""
    from dask.array import Array

    targets = _as_target(targets) if isinstance(sources, Array) else [*map(_as_target, targets)]
    return original(sources, targets, *args, **options)


def _as_target(target: Any) -> Any:
    from dask.delayed import Delayed, DelayedLeaf, delayed

    # Dask pickles a nested function by value, so a worker needs no anyarray for other targets.
    def once_computed(array: Any, is_unpickled: object) -> Any:
        native = getattr(type(array), "_namespace", None)
        if native is None or not hasattr(native, "StoreTarget") or array.readonly:
            return array
        # As an unpickled target does, a copied one writes to a file or else raises.
        return copy.copy(native.StoreTarget(array)) if is_unpickled is True else array

    is_leaf = isinstance(target, DelayedLeaf)  # as `dask.delayed(x)` is
    if isinstance(target, Delayed) and not is_leaf:
        return delayed(once_computed, pure=False)(target, _TrueOnceUnpickled())
    array = target.compute(scheduler="sync") if is_leaf else target
    return StoreTarget(array) if isinstance(array, NativeArray) else target


class _TrueOnceUnpickled:
    """An argument that tells a task whether Dask has sent it a copy of the graph."""

    def __reduce__(self) -> tuple[Any, ...]:
        return bool, (1,)


def _register_tokens(module: Any) -> None:
    module.normalize_token.register(NativeArray, lambda x: fingerprint(x._view))
    module.normalize_token.register(StoreTarget, lambda target: target._token)


def install() -> None:
    """Teach Dask about native arrays, now or when it is imported."""
    when_imported("dask.tokenize", _register_tokens)
    intercept("dask.array.core", from_array=_from_array, store=_store)
