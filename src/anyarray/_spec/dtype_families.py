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
        own = dtype.name if dtype.kind == "V" else with_endian(dtype, big=False).name
        spellings = ["prng_key" if own.startswith("key<") else own]
        if dtype.kind == "V" and dtype._twin is not None and dtype._twin.names is None:
            spellings.append(dtype._twin.type.__name__)  # such as `str_` for `<U3`
        return any(
            one == name if isinstance(name, str) else name.match(one)
            for name in self.names
            for one in spellings
        )


class ScalarType(NamedTuple):
    """The dtypes of one of NumPy's scalar types, which may be abstract, as `floating` is."""

    cls: type

    def __str__(self) -> str:
        return self.cls.__name__

    def admits(self, dtype: DType) -> bool:
        return dtype._twin is not None and issubclass(dtype._twin.type, self.cls)


def admits_dtype(spec: ArraySpec, dtype: DType) -> bool:
    """Whether an array of this dtype can fit the spec."""
    return not spec.dtypes or any(_is_among(dtype, wanted) for wanted in spec.dtypes)


def _is_among(dtype: DType, wanted: object) -> bool:
    if isinstance(wanted, DTypeNames | ScalarType):
        return wanted.admits(dtype)
    return dtype == wanted if isinstance(wanted, DType) else dtype.matches(wanted)
