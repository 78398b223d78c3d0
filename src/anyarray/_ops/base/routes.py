"""The routes that a computation can take: by a recipe in the array's library, or in NumPy."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from anyarray._contract.backend.registry import HOST_BACKEND, has_gradient
from anyarray._contract.dtypes.promotion import OPERATORS
from anyarray._ops.base import indexing, recipes
from anyarray._ops.base.library import Library, to_host

_Route = Callable[..., Any]
_signature = functools.cache(inspect.signature)


def call(name: str, x: Any, /, *args: Any, **options: Any) -> Any:
    """Compute NumPy's method `name` on `x`. The result is an array of the library of `x`."""
    recipe = recipes.RECIPES.get(name)  # `ravel` has none, as its orders depend on the layout.
    return _route(x, functools.partial(_by_name, name), recipe, x, *args, **options)


def operate(ufunc: np.ufunc, like: Any, /, *operands: Any) -> Any:
    """Compute the operator for `ufunc`. The result is an array of the library of `like`."""
    return _route(like, lambda _, *xs: OPERATORS[ufunc](*xs), recipes.operate, ufunc, *operands)


def _by_name(name: str, x: Any, /, *args: Any, **options: Any) -> Any:
    if name == "update":
        return indexing.update_a_copy(x, *args)
    if name in ("imag", "ptp", "real", "sort"):  # no methods, or none that return a result
        return getattr(np, name)(x, *args, **options)
    return getattr(x, name)(*args, **options)


def _route(like: Any, direct: _Route, recipe: _Route | None, /, *args: Any, **options: Any) -> Any:
    library = Library(like)
    if "dtype" in options:
        library.dtype(options["dtype"])  # Raises if the library lacks the dtype asked for.
    if library.backend.name == HOST_BACKEND:
        return _in_numpy(direct, args, options)
    if recipe is not None and _honours(recipe, options):
        # That is `Unsupported`, or a library's own word for a dtype that a function lacks.
        with contextlib.suppress(NotImplementedError):
            return recipe(library, *args, **options)
    return _through_host(library, direct, args, options)


def _honours(recipe: _Route, options: dict[str, Any]) -> bool:
    parameters = _signature(recipe).parameters
    takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
    return takes_any or options.keys() <= parameters.keys()


def _in_numpy(direct: _Route, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    result = direct(*to_host(args), **{name: to_host(value) for name, value in options.items()})
    return np.asarray(result) if isinstance(result, np.generic) else result


def _through_host(
    library: Library, direct: _Route, args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    name = library.backend.name
    if options.get("copy") is False:
        raise ValueError(f"copy=False, but {name} cannot promise that; pass copy=None")
    result = _in_numpy(direct, args, options)
    if isinstance(result, tuple):
        return tuple(map(library.array, result))
    if result.dtype.kind not in "biu" and _any_has_gradient((*args, *options.values())):
        raise TypeError(
            f"{name} cannot compute this with these dtypes and options, and NumPy would lose the "
            "gradient; detach the values first"
        )
    return library.array(result)


def _any_has_gradient(value: object) -> bool:
    return any(map(_any_has_gradient, value)) if isinstance(value, tuple) else has_gradient(value)
