"""Checking results that come later: each value of a generator, and that of a coroutine."""

import contextlib
import functools
import inspect
import pkgutil
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from types import MethodType
from typing import Any

from anyarray._checks.calling.body import LateResults
from anyarray._checks.calling.checker import Checker
from anyarray._checks.calling.signature import RETURNED, SENT, WHOLE, YIELDED


class GeneratorFunction:
    """A wrapper that `inspect` takes for a generator function, as decorators above it need.

    A real generator function could not check its arguments until the first `next()`.
    """

    def __init__(self, wrapper: Callable[..., Any], function: Any) -> None:
        functools.update_wrapper(self, function)
        self.wrapper, self._function = wrapper, function
        for name in ("__code__", "__defaults__", "__kwdefaults__", "__globals__"):
            setattr(self, name, getattr(function, name, None))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.wrapper(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        name: str = self._function.__qualname__
        with contextlib.suppress(AttributeError, ImportError, ValueError):
            # A script's functions go by value, as a worker runs another script.
            if (
                self.__module__ != "__main__"
                and pkgutil.resolve_name(f"{self.__module__}:{name}") is self
            ):
                return name
        return GeneratorFunction, (self.wrapper, self._function)


def watch(result: Any, function: object, checker: Checker, call: Any) -> Any:
    """Wrap a generator or a coroutine, so that each value in or out of it is checked.

    A decorator may have turned either into something else, which is checked as it is.
    """
    late_results = LateResults(checker, call, function)
    if inspect.isgenerator(result):
        return _relay(result, late_results)
    if inspect.isasyncgen(result):
        return _relay_async(result, late_results)
    if inspect.iscoroutine(result):
        return _await(result, late_results)
    if not inspect.isawaitable(result):  # Wrapping a task would change its type, so skip it.
        late_results({WHOLE: result})
    return result


async def _await(coroutine: Awaitable[Any], late_results: LateResults) -> Any:
    late_results({WHOLE: (result := await coroutine)})
    return result


def _relay(
    generator: Generator[Any, Any, Any], late_results: LateResults
) -> Generator[Any, Any, Any]:
    resume: Callable[[Any], Any] = generator.send
    received = None
    try:
        while True:
            try:
                item = resume(received)
            except StopIteration as stop:
                result = stop.value
                break
            late_results({YIELDED: item})
            try:
                resume, received = generator.send, (yield item)
            except GeneratorExit:
                raise
            except BaseException as error:
                resume, received = generator.throw, error
            else:
                if received is not None:  # as from `next()`
                    late_results({SENT: received})
    finally:
        generator.close()
    late_results({RETURNED: result})
    return result


async def _relay_async(
    generator: AsyncGenerator[Any, Any], late_results: LateResults
) -> AsyncGenerator[Any, Any]:
    resume: Callable[[Any], Any] = generator.asend
    received = None
    try:
        while True:
            try:
                item = await resume(received)
            except StopAsyncIteration:
                return
            late_results({YIELDED: item})
            try:
                resume, received = generator.asend, (yield item)
            except GeneratorExit:
                raise
            except BaseException as error:
                resume, received = generator.athrow, error
            else:
                if received is not None:
                    late_results({SENT: received})
    finally:
        await generator.aclose()
