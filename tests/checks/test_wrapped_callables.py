"""`@checked` above another decorator, on a partial, and on a callable object."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Iterator

import pytest

from anyarray import ShapeError, checked
from tests.checks.build import ones, shaped, verdict

Vector = shaped("n")


def then(finish):
    """A decorator with a plain wrapper, which gives the result to `finish`."""

    def decorate(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return finish(function(*args, **kwargs))

        return wrapper

    return decorate


passed_on = then(lambda result: result)


async def echo(x: Vector, result) -> Vector:
    return result


class Echo:
    async def __call__(self, x: "Vector", result) -> "Vector":
        return result


def stream(x: Vector, item) -> Iterator[Vector]:
    yield item


def listed(x: Vector, item) -> list[Vector]:
    yield item


async def stream_async(x: Vector, item) -> AsyncIterator[Vector]:
    yield item


async def drain(items):
    return [item async for item in items]


@pytest.mark.parametrize(
    ("function", "finish"),
    [
        (passed_on(echo), asyncio.run),
        (then(asyncio.run)(echo), len),
        (Echo(), asyncio.run),
        (passed_on(stream), list),
        (then(list)(listed), len),
        (passed_on(stream_async), lambda items: asyncio.run(drain(items))),
    ],
)
def test_a_result_is_checked_when_it_comes(function, finish):
    """Whether the outer callable passes a coroutine or a generator on, or runs it."""
    function = checked(function)
    assert verdict(lambda: finish(function(ones(2), ones(2)))) is None
    assert verdict(lambda: finish(function(ones(2), ones(3)))) is ShapeError


def test_context_managers_and_tasks_stay_what_they_are():
    """Their arguments are checked."""
    manager = checked(contextlib.contextmanager(stream))
    with manager(ones(2), "item") as item:
        assert item == "item"
    assert verdict(manager, ones(2, 2), None) is ShapeError

    async def main():
        task = checked(then(asyncio.ensure_future)(echo))(ones(2), ones(2))
        return isinstance(task, asyncio.Task), len(await task)

    assert asyncio.run(main()) == (True, 2)


def test_partials_and_objects_have_the_scope_and_name_of_their_function():
    """Quoted annotations are resolved there."""

    def add(x: "Vector", y: "Vector"): ...

    with pytest.raises(ShapeError, match=r"^add\(\): `y`"):
        checked(functools.partial(add, y=ones(3)))(ones(2))
    with pytest.raises(ShapeError, match=r"^Echo.__call__\(\): `x`"):
        checked(Echo())(ones(2, 2), None)
