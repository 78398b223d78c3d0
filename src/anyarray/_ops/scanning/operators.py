"""The operators that `scan` knows by name."""

from typing import Any, NamedTuple, cast

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray._contract.wording import did_you_mean, show
from anyarray._ops.base.library import numpy_dtype
from anyarray._ops.general_scan import Combine


class _Operator(NamedTuple):
    function: str  # in an Array API namespace
    on_booleans: str
    kinds: str


_OPERATORS = {
    "add": _Operator("add", "logical_or", "biufc"),
    "multiply": _Operator("multiply", "logical_and", "biufc"),
    "min": _Operator("minimum", "logical_and", "biuf"),
    "max": _Operator("maximum", "logical_or", "biuf"),
    "and": _Operator("bitwise_and", "logical_and", "biu"),
    "or": _Operator("bitwise_or", "logical_or", "biu"),
    "xor": _Operator("bitwise_xor", "logical_xor", "biu"),
}


def named(op: Any) -> Any:
    """Replace Python's or NumPy's `sum`, `min` or `max`, which are not binary, by its name."""
    folds = {"add": (sum, np.sum), "min": (min, np.min), "max": (max, np.max)}
    for name, (in_python, in_numpy) in folds.items():
        if op is in_python or op is in_numpy:
            return name
    return op


def require_valid(op: object, dtype: DType) -> None:
    """Refuse an unknown name, and an operator that means nothing for `dtype`."""
    if not isinstance(op, str) or op not in _OPERATORS:
        hint = did_you_mean(op, _OPERATORS) if isinstance(op, str) else ""
        error = ValueError if isinstance(op, str) else TypeError
        raise error(
            f"op must be a function or one of {', '.join(_OPERATORS)}; got {show(op)}.{hint}"
        )
    if dtype.kind not in (kinds := _OPERATORS[op].kinds):
        needed = "real numbers" if "f" in kinds else "integers"
        raise TypeError(f"a scan with {op!r} needs {needed} or booleans; got {dtype}")


def function(op: str, dtype: DType, xp: Any) -> Combine:
    """The operator, as a function of a namespace."""
    names = _OPERATORS[op]
    name = names.on_booleans if dtype.kind == "b" else names.function
    return cast("Combine", getattr(xp, name))


def identity(op: str, dtype: DType) -> np.generic:
    """The operator's identity element in `dtype`, such as 0 for `add`."""
    twin = numpy_dtype(dtype)
    value: float
    if op not in ("min", "max"):
        value = {"multiply": 1, "and": -1}.get(op, 0)  # The cast makes all ones of -1.
    elif dtype.kind == "b":
        value = op == "min"
    elif dtype.kind == "f":
        value = np.inf if op == "min" else -np.inf
    else:
        value = np.iinfo(twin).max if op == "min" else np.iinfo(twin).min
    scalar: np.generic = np.array([value]).astype(twin)[0]
    return scalar
