"""The decisions that annotations leave open, and a way to make them by rule."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from anyarray._contract.dtypes import DType

_T = TypeVar("_T")

SIZES = range(1, 4097)  # those that are tried for an axis
_PRIMES = [n for n in range(2, 1000) if all(n % divisor for divisor in range(2, min(n, 32)))]


class Choices(Protocol):
    """Decides each open point. A `label` is the code for a value, such as `layer.w`."""

    @property
    def least_size(self) -> int:
        """The size below which a formula should not fall."""

    @property
    def is_cautious(self) -> bool:
        """Whether unnamed runs share one shape, and an instance's axes their namesakes' sizes."""

    @property
    def wants_distinct_sizes(self) -> bool:
        """Whether to search on for sizes that all differ."""

    def pick(self, label: str, options: Sequence[_T]) -> _T:
        """One form of a value, such as a member of a union. The first is the most usual."""

    def rank(self) -> int:
        """The number of axes in a run."""

    def dtype(self, options: Sequence[DType]) -> DType:
        """One of some dtypes. The first is the most usual."""

    def sizes(self, name: str, used: Collection[int]) -> Sequence[int]:
        """The sizes to try for an axis, in order, given those that other axes have."""

    def integer(self) -> int:
        """An `int` that is no size."""

    def real(self) -> float:
        """A `float`."""

    def elements(
        self, label: str, shape: tuple[int, ...], dtype: DType, bound: int
    ) -> NDArray[Any]:
        """An array's values. Integers below `bound` can index every axis of the call."""


@dataclass
class ByRule:
    """A different prime for each axis, and values from the domain of most functions."""

    preferred: Mapping[str, int] = field(default_factory=dict)  # sizes, in place of primes
    picks: Mapping[str, int] = field(default_factory=dict)  # positions, in place of the first
    least_element: int = 0  # of an integer array
    scalar: int = 1
    forks: dict[str, int] = field(default_factory=dict, init=False)  # the options at each label

    least_size = 1
    is_cautious = True

    @property
    def wants_distinct_sizes(self) -> bool:
        return not self.preferred

    def pick(self, label: str, options: Sequence[_T]) -> _T:
        self.forks[label] = len(options)
        return options[self.picks.get(label, 0) % len(options)]

    def rank(self) -> int:
        return 2

    def dtype(self, options: Sequence[DType]) -> DType:
        return options[0]

    def sizes(self, name: str, used: Collection[int]) -> Sequence[int]:
        if name in self.preferred:
            return [self.preferred[name], *SIZES]
        return [*[prime for prime in _PRIMES if prime not in used][:32], *SIZES]

    def integer(self) -> int:
        return self.scalar

    def real(self) -> float:
        return 0.5

    def elements(
        self, label: str, shape: tuple[int, ...], dtype: DType, bound: int
    ) -> NDArray[Any]:
        random = np.random.default_rng(zlib.crc32(label.encode()))
        if dtype.kind == "b":
            return np.asarray(random.random(shape) < 0.5)
        if (held := dtype._integers) is not None:
            stop = max(min(bound, held.stop), self.least_element + 1)
            return np.asarray(random.integers(self.least_element, stop, shape))
        # Rounded, so that a backend with a wider dtype gets the same numbers.
        real, imaginary = random.uniform(0.1, 0.9, (2, *shape)).astype(np.float32)
        return np.asarray(real + 1j * imaginary if dtype.kind == "c" else real)
