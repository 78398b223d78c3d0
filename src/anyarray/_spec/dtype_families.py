"""Which dtypes a spec admits."""

import re
from typing import NamedTuple

from anyarray._contract.dtypes import DType, with_endian
from anyarray._spec.specs import ArraySpec


class DTypeNames(NamedTuple):
    """A family of dtypes given by names, and patterns for them."""

    label: str
    names: tuple[str | re.Pattern[str], ...]

    def __str__(self) -> str:
        return self.label

    def admits(self, dtype: DType) -> bool:
        own = with_endian(dtype, big=False).name
        own = "prng_key" if own.startswith("key<") else own
        return any(own == name if isinstance(name, str) else name.match(own) for name in self.names)


def admits_dtype(spec: ArraySpec, dtype: DType) -> bool:
    """Whether an array of this dtype can fit the spec."""
    return not spec.dtypes or any(_is_among(dtype, wanted) for wanted in spec.dtypes)


def _is_among(dtype: DType, wanted: object) -> bool:
    if isinstance(wanted, DTypeNames):
        return wanted.admits(dtype)
    return dtype == wanted if isinstance(wanted, DType) else dtype.matches(wanted)
