"""NumPy's functions, by how their packed operands are unpacked.

One that is in neither set is given int64, or floats of at least 32 bits.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np


def named(names: str) -> frozenset[Callable[..., Any]]:
    """The functions of these names, of those that this version of NumPy has."""
    present = (name for name in names.split() if hasattr(np, name.partition(".")[0]))
    return frozenset(operator.attrgetter(name)(np) for name in present)


READERS = named(
    "argpartition argsort argwhere array2string array_equal array_equiv array_repr array_str "
    "bincount copyto fill_diagonal flatnonzero isin lexsort nonzero packbits place put "
    "put_along_axis putmask save savetxt savez savez_compressed searchsorted unpackbits"
)
"""They only compare, count or copy out values, which are given in the smallest dtype."""

PROMOTERS = named(
    "append block clip column_stack concatenate convolve correlate cross dot dstack einsum hstack "
    "inner kron linalg.cross linalg.matmul linalg.multi_dot linalg.outer linalg.tensordot "
    "linalg.vecdot outer select stack tensordot vdot vstack where"
)
"""They bring their operands to one dtype, so beside float32 a packed integer is float32 too."""
