"""`exercise`, which calls a function with the shapes that expose mixed-up axes."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import anyarray
from anyarray._contract.array.annotations import Array
from anyarray._contract.backend.describe import describe
from anyarray._contract.backend.interface import Backend
from anyarray._contract.backend.registry import backend_of, has_dtype
from anyarray._contract.dtypes import NARROWER, DType, DTypeLike
from anyarray._contract.wording import show
from anyarray._spec.specs import Unresolved, walk
from anyarray.testing._arrays import admits_backend, find_dtypes, make
from anyarray.testing._choices import ByRule
from anyarray.testing._comparison import Outcome, leaves, require_same
from anyarray.testing._drawing import Request
from anyarray.testing._sizes import NoSizes
from anyarray.testing._subject import Subject, arrays_in

_SMALL = (1, 2, 3)  # the sizes to which a failing axis may shrink


def exercise(
    function: Callable[..., Any],
    /,
    *,
    backends: str | Iterable[str] | None = None,
    sizes: Mapping[str, Any] | None = None,
    dtypes: DTypeLike | Sequence[DTypeLike] = (),
    **given: Any,
) -> None:
    """Call a function with a different prime for each axis, then with sizes of 1, and check it.

    Each result must fit its annotation, and be the same on every backend. If not, an
    `AssertionError` gives the smallest shapes that fail.

    Parameters
    ----------
    backends
        One name or several. By default, the backend of the annotations' class, or else NumPy.
    sizes
        By name, a size for an axis or a shape for a run.
    dtypes
        One dtype or a list, to use for each array whose annotation admits any of them.
    **given
        By parameter, a value. The other arguments are made to fit it.

    Examples
    --------
    >>> from typing import Annotated
    >>> from anyarray import Dims
    >>> def row_sums(x: Annotated[Array, Dims("m n")]) -> Annotated[Array, Dims("m")]:
    ...     return x.sum(axis=1)
    >>> exercise(row_sums)
    """
    __tracebackhide__ = True  # for pytest
    request = Request(Subject(function), given, {} if sizes is None else sizes, find_dtypes(dtypes))
    _require_checkable(request)
    is_one = isinstance(backends, str) or not isinstance(backends, Iterable)
    names: list[Any] = [backends] if is_one else list(backends or ())
    if not names:
        raise ValueError("backends is empty; name at least one, or leave it out")
    trials = _Trials(request, list(dict.fromkeys(map(request.backend, names))))
    # NaNs, and the warnings that come with them, are results like any other.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        failure = next(trials.failures(), None)
        if failure is not None:
            failure = trials.shrunk(failure)
            raise AssertionError(failure.report(request.subject.name)) from failure.cause


def _require_checkable(request: Request) -> None:
    for name, value in {**request.sizes, **request.given}.items():
        if type(value).__module__.startswith("hypothesis."):
            raise TypeError(f"exercise() takes a value for {name}; a strategy is for arguments()")
    for part in (part for spec in request.subject.outputs for part in walk(spec)):
        if isinstance(part, Unresolved):
            raise TypeError(
                f"{request.subject.name}(): the result cannot be checked, as its annotation uses "
                f"`{part.name}`, undefined at run time. Import it outside TYPE_CHECKING."
            )


class _Failure(NamedTuple):
    """A call that went wrong, with the choices and the sizes that led to it."""

    choices: ByRule
    sizes: dict[str, int]
    backend: str
    arguments: list[str]
    cause: Exception

    def report(self, name: str) -> str:
        lines = [f"{name}() fails on {self.backend} with", *self.arguments]
        return "\n  ".join(lines) + f"\n{type(self.cause).__name__}: {self.cause}"


class _Trials(NamedTuple):
    """The calls of one function, each on all the backends."""

    request: Request
    backends: list[Backend]

    def failures(self) -> Iterator[_Failure]:
        """Try primes, then all sizes 1, then each size 1, then each other form of an argument."""
        primes, backend = ByRule(), self.backends[0]
        sizes = self._on(backend).draw(backend, primes).sizes
        cases = [primes, ByRule(dict.fromkeys(sizes, 1))]
        # An `{argument}` is 1 too, since it may count items along the axis.
        ones = {name: 1 for name in sizes if name.startswith("{")}
        cases += (ByRule(sizes | ones | {name: 1}) for name in sizes if len(sizes) > 1)
        for label, count in primes.forks.items():
            cases += (ByRule(picks={label: position}) for position in range(1, count))
        return filter(None, map(self._confirmed, cases))

    def shrunk(self, failure: _Failure) -> _Failure:
        """A failure of the same kind, in which no one axis can be made small."""
        for name, size in failure.sizes.items():
            for smaller in _SMALL[: max(size - 1, 0)]:
                choices = replace(failure.choices, preferred=failure.sizes | {name: smaller})
                other = self._confirmed(choices)
                if (
                    other is not None
                    and (type(other.cause), other.backend) == (type(failure.cause), failure.backend)
                    and sum(other.sizes.values()) < sum(failure.sizes.values())
                ):
                    return self.shrunk(other)
        return failure

    def _confirmed(self, choices: ByRule) -> _Failure | None:
        """A failure that other integers do not cure: a divisor needs 1 where an index needs 0."""
        try:
            if (failure := self._attempt(choices)) is None:
                return None
            is_index = isinstance(failure.cause, IndexError)
            other = replace(choices, scalar=0) if is_index else replace(choices, least_element=1)
            return self._attempt(other) and failure
        except NoSizes:  # The given sizes may rule out one member of a union.
            return None

    def _attempt(self, choices: ByRule) -> _Failure | None:
        outcomes: list[Outcome] = []
        for backend in self.backends:
            values, sizes = self._on(backend).draw(backend, choices)
            arguments = [f"{label}: {_summary(value)}" for label, value in leaves(values)]
            try:
                result = self.request.subject.call(values)
                outcomes.append(Outcome.of(backend.name, result, values))
                require_same(outcomes[0], outcomes[-1])
            except Exception as error:
                return _Failure(choices, sizes, backend.name, arguments, error)
        return None

    def _on(self, backend: Backend) -> Request:
        """The request, with a fresh copy of each given array, on this backend if it may be."""
        given = {}
        for name, value in self.request.given.items():
            slot = self.request.subject.inputs.get(name)
            may_move = slot and any(admits_backend(x, backend) for x in arrays_in([slot.spec]))
            given[name] = _copied(value, backend if may_move else None)
        return replace(self.request, given=given)


def _copied(value: Any, backend: Backend | None) -> Any:
    """A copy of an array or of a plain container of them. With no backend, each keeps its own."""
    if type(value) is dict:
        return {key: _copied(item, backend) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copied(item, backend) for item in value)
    if (own := backend_of(value)) is None or (dtype := describe(value).dtype).kind == "V":
        return value
    if backend is None or backend is own:
        copy = anyarray.asarray(value, copy=True)
        return copy if type(copy) is type(value) else value  # a scalar, or a subclass
    dtype = dtype if has_dtype(backend, dtype) else DType(NARROWER.get(dtype.name, dtype))
    return make(own.to_host(value), dtype, backend)


def _summary(value: Any) -> str:
    if not isinstance(value, Array):
        return repr(value) if isinstance(value, int | float | complex | str) else show(value)
    info = describe(value)
    return f"{info.dtype}{list(info.shape)}"
