"""Finding the rule for a name."""

import functools
import math
import re
from pathlib import Path

from anyarray._static.libraries.arrays import (  # noqa: F401
    arithmetic,
    conversion,
    creation,
    joining,
    layout,
    linalg,
    products,
    reductions,
    sampling,
    searching,
    selecting,
    signals,
)
from anyarray._static.libraries.call import named_dtype
from anyarray._static.libraries.frameworks import losses, networks, patterns, transforms  # noqa: F401
from anyarray._static.libraries.python import containers, functions  # noqa: F401
from anyarray._static.libraries.registry import (
    BY_FULL_NAME,
    IN_LIBRARIES,
    JAX,
    NUMPY,
    PORTABLE,
    TORCH,
    Rule,
)
from anyarray._static.libraries.signatures import any_dtype
from anyarray._static.rules import dtypes
from anyarray._static.values.base import NONE, Constant, Value
from anyarray._static.values.data import Library, Number
from anyarray._static.values.objects import Reference

MAIN_MODULES = {
    "numpy": NUMPY,
    "cupy": NUMPY,
    "dask.array": NUMPY,
    "anyarray.native": NUMPY,
    "jax.numpy": JAX,
    "torch": TORCH,
    conversion.NAMESPACE: PORTABLE,
}
"""The modules whose functions are filed by library."""

PACKAGES = {
    **dict.fromkeys(("numpy", "cupy", "dask", "scipy"), NUMPY),
    **dict.fromkeys(("jax", "optax", "equinox", "flax"), JAX),
    **dict.fromkeys(("anyarray", "einops", "jaxtyping", "array_api_compat", "beartype"), PORTABLE),
    "torch": TORCH,
}
"""The packages whose source is never read, and whose arrays their functions give."""

_LAYERS = Path(__file__).with_name("layers")
LAYERS = {
    "torch.nn": [_LAYERS / f"torch_{part}.py" for part in ("basic", "images", "sequences")],
    "einops.layers.torch": [_LAYERS / "einops_torch.py"],
    "equinox": [_LAYERS / "equinox_nn.py"],
    "equinox.nn": [_LAYERS / "equinox_nn.py"],
    "flax.nnx": [_LAYERS / "flax_nnx.py"],
    "scipy.sparse": [_LAYERS / "scipy_sparse.py"],
}
"""For each module with classes that are followed, the source that stands in for it."""

OPERATORS = {
    **dict.fromkeys(("+", "-", "*", "&", "|", "^"), "add"),
    **dict.fromkeys(("//", "%", "**", "<<", ">>"), "pow"),
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), "less"),
    "/": "divide",
    "@": "matmul",
}
"""For each operator, a function that does the same to shapes and dtypes."""

CHANGE_SHAPE = frozenset(
    {"resize", "resize_", "resize_as_", "squeeze_", "unsqueeze_", "as_strided_", "set_"}
    | {"t_", "transpose_", "swapaxes_", "swapdims_"}
)
"""Methods after which an array's shape is no longer what it was."""

# Methods whose meaning differs between libraries, and so is unknown for an `Array`.
_AMBIGUOUS = frozenset({"repeat", "sort", "take", "nonzero", "where", "equal"})
# Dask's functions that have NumPy's names, but give other shapes.
_UNLIKE_NUMPY = re.compile(r"dask\.array\.(eye|gradient|quantile|take|linalg\.svd|fft\.\w+n)")
_NUMBERS = {"pi": math.pi, "e": math.e, "tau": math.tau, "inf": None, "nan": None}


@functools.cache
def constant(name: str) -> Value:
    """The value of a library's constant, such as `np.newaxis`. Anything else gives `None`."""
    module, _, last = name.rpartition(".")
    if module == "math" or module in MAIN_MODULES:
        if last in _NUMBERS:
            return Number(dtypes.FLOATING, _NUMBERS[last])
        return NONE if last == "newaxis" else None
    return Constant(...) if name == "builtins.Ellipsis" else None


@functools.cache
def function(name: str) -> Rule | None:
    """The rule for a function, by its full name."""
    module, _, last = name.rpartition(".")
    if _UNLIKE_NUMPY.fullmatch(name):
        return None
    if operation := BY_FULL_NAME.get(name):
        package = name.partition(".")[0]
        library = MAIN_MODULES.get(module) or PACKAGES.get(package, PORTABLE)
        return Rule(operation, library, last, tells_shapes=package in PACKAGES)
    for main, library in MAIN_MODULES.items():
        if name.startswith(f"{main}."):
            within = name.removeprefix(f"{main}.")
            if operation := IN_LIBRARIES.get((library, within)):
                # Dask's dtypes are often not NumPy's: `zeros(3, "f4")` has float64.
                is_dask = main == "dask.array"
                return Rule(any_dtype(operation) if is_dask else operation, library, within)
            if module == main and library is not TORCH and (dtype := named_dtype(Reference(name))):
                return Rule(conversion.scalar_type(dtype), library, last)
    return None


@functools.cache
def method(library: Library, name: str) -> Rule | None:
    """The rule for a method of an array."""
    operation = IN_LIBRARIES.get((library, f".{name}"))
    if operation is None and not (library is PORTABLE and name in _AMBIGUOUS):
        operation = IN_LIBRARIES.get((library, name))
    is_update = library is TORCH and name.endswith("_") and name not in CHANGE_SHAPE
    if operation is None and is_update and (plain := method(library, name[:-1])):
        return Rule(arithmetic.in_place(plain.operation), library, plain.name, is_method=True)
    return operation and Rule(operation, library, name, is_method=True)


@functools.cache
def attribute(library: Library, name: str) -> Rule | None:
    """The rule for an attribute of an array, such as `T`."""
    operation = IN_LIBRARIES.get((library, f"@{name}"))
    return operation and Rule(operation, library, name)


def updates_in_place(library: Library, symbol: str) -> bool:
    """Whether `x += y` is sure to change `x`. JAX's arrays never change, so there it rebinds."""
    return library in (NUMPY, TORCH) and symbol != "@"


@functools.cache
def operator(library: Library, symbol: str, *, in_place: bool = False) -> Rule | None:
    """The rule for a binary operator."""
    if (operation := IN_LIBRARIES.get((library, OPERATORS.get(symbol, "")))) is None:
        return None
    if in_place and updates_in_place(library, symbol):
        operation = arithmetic.in_place(operation)
    return Rule(operation, library, symbol)
