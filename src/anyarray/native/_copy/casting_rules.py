"""NumPy's casting rules, extended to packed dtypes."""

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray._ops.base.methods import Casting
from anyarray.native._copy.convert import same_values
from anyarray.native._layout.view import builtin_twin


def can_cast(source: DType, target: DType, casting: Casting) -> bool:
    """Whether a rule allows the cast. It is `safe` when every value is sure to survive."""
    if casting == "same_kind" and target._is_packed:  # Its sign is a matter of range, not kind.
        return bool(np.can_cast(source.unpacked, target._computed, casting))
    if not np.can_cast(source.unpacked, target.unpacked, casting):
        return casting == "safe" and _integers_fit(source, target)
    if casting == "no":
        return source == target
    if casting == "equiv":
        return same_values(source, target)
    holds_all_unpacked = builtin_twin(target._encoding) is not None or target.kind == "b"
    if casting != "safe" or holds_all_unpacked:
        return True
    return same_values(source, target) or _integers_fit(source, target)


def require_castable(source: DType, target: DType, casting: Casting) -> None:
    """Refuse a cast that the rule does not allow."""
    if not can_cast(source, target, casting):
        raise TypeError(f"cannot cast {source} to {target} by the rule {casting!r}")


def _integers_fit(source: DType, target: DType) -> bool:
    values = range(2) if source._encoding.scheme == "bool" else source._integers
    room = target._integers
    if values is None or room is None or source._encoding.complex > target._encoding.complex:
        return False
    return values[0] in room and values[-1] in room
