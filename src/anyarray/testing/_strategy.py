"""`arguments`, the Hypothesis strategy. Hypothesis is imported when it is called."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from anyarray._contract.dtypes import DType, DTypeLike
from anyarray.testing._arrays import find_dtypes
from anyarray.testing._choices import SIZES
from anyarray.testing._drawing import Request, parameter_of
from anyarray.testing._sizes import NoSizes
from anyarray.testing._subject import Arguments, Subject

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_T = TypeVar("_T")

_LARGEST = 100  # the magnitude of an element
_HIGHEST_RANK = 3  # of a run


def arguments(
    function: Callable[..., Any],
    /,
    *,
    backend: str | None = None,
    sizes: Mapping[str, Any] | None = None,
    dtypes: DTypeLike | Sequence[DTypeLike] = (),
    min_size: int = 1,
    max_size: int = 5,
    elements: Mapping[str, SearchStrategy[Any]] | None = None,
    **given: Any,
) -> SearchStrategy[Arguments]:
    """A Hypothesis strategy for a dict of arguments that fit a function's annotations.

    Call `function(**drawn)` or, if it needs positions, `function(*drawn.args, **drawn.kwargs)`.

    Parameters
    ----------
    backend
        The arrays' backend. By default it is that of the annotations' class, or else NumPy.
    sizes
        By name, a size for an axis or a shape for a run, or a strategy for one.
    dtypes
        One dtype or a list, to use for each array whose annotation admits any of them.
    min_size, max_size
        The range of the other axes. An axis leaves it if a formula cannot be met otherwise.
    elements
        By parameter, a strategy for its arrays' elements. By default they lie within ±100.
    **given
        By parameter, a value or a strategy. The other arguments are drawn to fit it.

    Examples
    --------
    >>> from typing import Annotated
    >>> from hypothesis import given
    >>> from anyarray import Array, Dims
    >>> def bin(edges: Annotated[Array, Dims("n+1")], counts: Annotated[Array, Dims("n")]): ...
    >>> @given(arguments(bin))
    ... def test_bin(drawn):
    ...     assert len(drawn["edges"]) == len(drawn["counts"]) + 1
    >>> test_bin()
    """
    try:
        from hypothesis import reject
        from hypothesis import strategies as st
    except ModuleNotFoundError as error:
        raise ImportError("arguments() needs Hypothesis: pip install hypothesis") from error
    if not 0 <= min_size <= max_size:
        raise ValueError(f"expected 0 <= min_size <= max_size; got {min_size} and {max_size}")
    whole = Request(Subject(function), given, {} if sizes is None else sizes, find_dtypes(dtypes))
    subject = whole.subject
    subject.require_parameters(elements or ())

    def only(values: Mapping[str, Any], *, strategies: bool) -> dict[str, Any]:
        return {k: v for k, v in values.items() if isinstance(v, st.SearchStrategy) == strategies}

    open_values, open_sizes = (only(one, strategies=True) for one in (given, whole.sizes))
    fixed = replace(
        whole, given=only(given, strategies=False), sizes=only(whole.sizes, strategies=False)
    )
    fixed.require_drawable(fixed.backend(backend), list(open_values))

    @st.composite
    def drawn_arguments(draw: st.DrawFn) -> Arguments:
        request = replace(
            whole,
            given={**given, **draw(st.fixed_dictionaries(open_values))},
            sizes={**whole.sizes, **draw(st.fixed_dictionaries(open_sizes))},
        )
        choices = _ByHypothesis(draw, min_size, max_size, elements or {})
        try:
            return subject.spread(request.draw(request.backend(backend), choices).values)
        except NoSizes:
            if open_values or open_sizes:  # Other draws of those may well fit.
                reject()
            raise

    return drawn_arguments()


@dataclass
class _ByHypothesis:
    """Draws each choice, so that Hypothesis can shrink it."""

    draw: Callable[[SearchStrategy[Any]], Any]
    least_size: int
    most_size: int
    strategies: Mapping[str, SearchStrategy[Any]]
    _drawn: dict[str, list[int]] = field(default_factory=dict)
    _dtypes: dict[tuple[DType, ...], DType] = field(default_factory=dict)

    is_cautious = wants_distinct_sizes = False

    def _between(self, low: int, high: int) -> int:
        from hypothesis.strategies import integers

        return int(self.draw(integers(low, high)))

    def pick(self, label: str, options: Sequence[_T]) -> _T:
        return options[self._between(0, len(options) - 1)]

    def rank(self) -> int:
        return self._between(0, _HIGHEST_RANK)

    def dtype(self, options: Sequence[DType]) -> DType:
        # Arrays of one family share a dtype, as some libraries cannot multiply mixed precisions.
        if (family := tuple(options)) not in self._dtypes:
            self._dtypes[family] = self.pick("", options)
        return self._dtypes[family]

    def sizes(self, name: str, used: Collection[int]) -> Sequence[int]:
        if name not in self._drawn:
            low, high = self.least_size, self.most_size
            size = self._between(low, high)
            near = [*range(size, high + 1), *reversed(range(low, size))]
            # Without the stride, a size beyond the range would always be the least that fits.
            self._drawn[name] = [*near, *SIZES[high :: size - low + 1][:32], *SIZES[high:]]
        return self._drawn[name]

    def integer(self) -> int:
        return self._between(1, max(self.most_size, 1))

    def real(self) -> float:
        return self._between(1, 64) / 64

    def elements(
        self, label: str, shape: tuple[int, ...], dtype: DType, bound: int
    ) -> NDArray[Any]:
        # NumPy's arrays are converted, as few libraries have all that Hypothesis needs to fill one.
        # They are wide, as Hypothesis refuses an element that it would have to round.
        host = {"f": np.float64, "c": np.complex128}.get(dtype.kind, dtype.unpacked)
        values = self.strategies.get(parameter_of(label), _usual_elements(dtype))
        return np.asarray(self.draw(_namespace().arrays(host, shape, elements=values, fill=values)))


@functools.cache
def _namespace() -> Any:
    from hypothesis.extra.array_api import make_strategies_namespace

    return make_strategies_namespace(np, api_version="2022.12")


@functools.cache
def _usual_elements(dtype: DType) -> SearchStrategy[Any]:
    from hypothesis import strategies as st

    if dtype.kind == "b":
        return st.booleans()
    part: SearchStrategy[Any]
    if (held := dtype._integers) is not None:
        part = st.integers(max(held.start, -_LARGEST), min(held.stop - 1, _LARGEST))
    else:
        # Some libraries flush subnormal numbers to zero.
        wide = dtype.unpacked in (np.float64, np.complex128)
        part = st.floats(-_LARGEST, _LARGEST, width=64 if wide else 32, allow_subnormal=False)
    return st.builds(complex, part, part) if dtype.kind == "c" else part
