import asyncio
import dataclasses
import functools
import inspect
import pickle
import typing
from collections.abc import AsyncGenerator, Generator, Iterator
from typing import Annotated, Any, TypeVar

import cloudpickle
import jax
import numpy as np
import pytest
import torch

from anyarray import (
    CheckError,
    Dims,
    Float32,
    ShapeError,
    checked,
)
from tests.checks.build import function_of, ones, shaped, verdict
from tests.libraries import run_python

N = TypeVar("N")
Vector = shaped("n")


@checked
def first(x: "Later", /, y: "Later") -> "Later":
    """Give `x`."""
    return x


@checked
def rows(x: shaped("b n"), last=None) -> Iterator[Vector]:
    yield from x
    if last is not None:
        yield last


Later = Vector


def test_parameters_of_every_kind_arrive_as_they_would():
    """Also those named like the wrapper's own variables."""

    def plain(result: Vector, /, p0, v0=1, *checker, call, p1=2, function=3, **tracing):
        return result, p0, v0, checker, call, p1, function, tracing

    wrapped, x = checked(plain), ones(2)
    assert inspect.signature(wrapped) == inspect.signature(plain)
    for args, kwargs in [((1,), {}), ((1, 2, 3), {"p1": 4, "result": 5}), ((), {"p0": 7})] * 2:
        assert wrapped(x, *args, call=0, **kwargs) == plain(x, *args, call=0, **kwargs)
    with pytest.raises(
        TypeError, match=r"plain\(\) missing 1 required keyword-only argument: 'call'"
    ):
        wrapped(x, 1)


def test_above_another_decorator_the_call_is_passed_on_untouched():
    """`jax.jit` would trace a default that we filled in."""

    @checked
    @jax.jit
    def scale(x: Vector, y: Vector, how="twice") -> Vector:
        return 2 * x if how == "twice" else y

    assert verdict(scale, ones(2), y=ones(2)) is None
    assert verdict(scale, ones(2), y=ones(3)) is ShapeError


def test_a_function_without_arrays_is_returned_as_it_is():
    """It costs nothing, and nor does a second decorator."""
    assert checked(ones) is ones
    assert checked(first) is first


def test_forward_references_resolve_by_the_first_call():
    """And the function keeps its face."""
    assert verdict(first, ones(2), y=ones(2)) is None
    assert verdict(first, ones(2), y=ones(3)) is ShapeError
    assert (first.__name__, first.__doc__) == ("first", "Give `x`.")
    assert typing.get_type_hints(first, include_extras=True)["x"] == Vector


def test_same_device():
    """Arguments and the result must agree. A device that is unknown agrees with any."""
    function = function_of("n", "n", returns="n", decorate=checked(same_device=True))
    cpu, meta = torch.ones(2), torch.ones(2, device="meta")
    assert verdict(function, cpu, ones(2), result=cpu) is None
    assert verdict(function, meta, meta, result=meta) is None
    assert verdict(function, cpu, cpu, result=meta) is CheckError
    jax.jit(lambda x: function(x, cpu, result=x))(ones(2))
    with pytest.raises(CheckError, match="`b` is on meta, but `a` set device = cpu"):
        function(cpu, meta, result=cpu)


def test_properties():
    """Getters, setters and cached ones."""

    class Layer:
        width = 2

        @checked
        @property
        def weights(self) -> shaped("{self.width}"):
            return self.stored

        @checked
        @weights.setter
        def weights(self, value: shaped("{self.width}")):
            self.stored = value

        @checked
        @functools.cached_property
        def bias(self) -> shaped("{self.width}"):
            return ones(3)

    layer = Layer()
    layer.weights = ones(2)
    assert layer.weights is layer.stored
    assert verdict(setattr, layer, "weights", ones(3)) is ShapeError
    assert verdict(getattr, layer, "bias") is ShapeError
    layer.width = 3
    assert verdict(getattr, layer, "weights") is ShapeError


def test_coroutines():
    """The awaited result is checked."""

    @checked
    async def echo(x: Vector, y) -> Vector:
        return y

    assert inspect.iscoroutinefunction(echo)
    assert verdict(lambda: asyncio.run(echo(ones(2), ones(2)))) is None
    assert verdict(lambda: asyncio.run(echo(ones(2), ones(3)))) is ShapeError


def test_generators_check_arguments_at_once_and_then_each_yield():
    """They still look like generator functions to the decorators above them."""
    assert inspect.isgeneratorfunction(rows)
    assert verdict(rows, ones(2)) is ShapeError
    stream = rows(ones(2, 3), last=ones(4))
    assert [next(stream).shape for _ in range(2)] == [(3,), (3,)]
    with pytest.raises(ShapeError, match=r"the yielded value axis 0 \(n\) is 4"):
        next(stream)


def test_generators_relay_sends_throws_returns_and_closing():
    """As a method, too."""
    log = []

    class Source:
        @checked
        def talk(self, x: Vector) -> "Generator[Vector, Vector, shaped('n+1')]":
            try:
                while True:
                    x = yield x
            except KeyError as error:
                return error.args[0]
            finally:
                log.append("closed")

    def started():
        next(generator := Source().talk(ones(2)))
        return generator

    sent = ones(2)
    assert started().send(sent) is sent
    with pytest.raises(StopIteration) as stop:
        started().throw(KeyError(ones(3)))
    assert stop.value.value.shape == (3,)
    with pytest.raises(ShapeError, match="the result"):
        started().throw(KeyError(ones(2)))
    with pytest.raises(ShapeError, match="the sent value"):
        started().send(ones(3))
    assert log == ["closed"] * 4


def test_async_generators():
    """Arguments at once, and each yield and send."""

    @checked
    async def repeat(x: Vector) -> AsyncGenerator[Vector, Any]:
        try:
            while x is not None:
                x = yield x
        except KeyError:
            yield x

    async def use():
        assert len([item async for item in repeat(ones(2))]) == 1
        await anext(stream := repeat(ones(2)))
        assert (await stream.athrow(KeyError())).shape == (2,)
        await stream.aclose()
        await anext(stream := repeat(ones(2)))
        with pytest.raises(ShapeError, match="the yielded value"):
            await stream.asend(ones(3))

    assert inspect.isasyncgenfunction(repeat)
    assert verdict(repeat, ones(2, 2)) is ShapeError
    asyncio.run(use())


@checked
@dataclasses.dataclass(frozen=True, slots=True)
class Batch:
    images: Annotated[np.ndarray, Float32, Dims("b h w")]
    labels: "shaped('b')"
    mask: shaped("b h w") = None


def test_dataclass_fields_share_axes():
    """Inherited ones too, and after `__post_init__` has had its say."""

    @checked
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Weighted(Batch):
        weights: shaped("b")
        total: shaped("") = dataclasses.field(init=False)
        unset: shaped("b") = dataclasses.field(init=False)
        extra: list[shaped("b")] = dataclasses.field(default_factory=list)
        scale: dataclasses.InitVar[shaped("w")] = None

        def __post_init__(self, scale):
            object.__setattr__(self, "weights", np.asarray(self.weights))
            object.__setattr__(self, "total", self.weights.sum())

    images, labels = ones(2, 3, 4), ones(2)
    assert pickle.loads(pickle.dumps(Batch(images, labels))).mask is None
    with pytest.raises(ShapeError, match=r"Batch\(\): `labels` axis 0 \(b\) is 3, but `images`"):
        dataclasses.replace(Batch(images, labels), labels=ones(3))
    assert verdict(Weighted, images, labels, weights=[1, 2], scale=ones(4)) is None
    assert verdict(Weighted, images, labels, weights=[1, 2], scale=ones(3)) is ShapeError
    assert verdict(Weighted, images, labels, weights=[1, 2], extra=[ones(3)]) is ShapeError
    assert verdict(Weighted, images, labels, weights=[1]) is ShapeError


def test_pickles():
    """By name where there is one, and by value through cloudpickle."""
    assert pickle.loads(pickle.dumps([first, rows])) == [first, rows]
    local = Vector

    @checked
    def stream(x: "local") -> "Iterator[local]":
        yield x[1:]

    @checked
    @dataclasses.dataclass
    class Pair:
        x: local
        y: local

    stream, pair = pickle.loads(cloudpickle.dumps([stream, Pair]))
    assert verdict(lambda: list(stream(ones(2)))) is ShapeError
    assert verdict(pair, ones(2), ones(2)) is None
    assert verdict(pair, ones(2), ones(3)) is ShapeError


def test_a_worker_gets_the_checks_but_not_our_caches(tmp_path):
    """Having seen a tensor here must not make it import PyTorch."""
    quoted = Vector

    @checked
    def add(x: Vector, y: "quoted"):
        return x + y

    add(torch.ones(2), torch.ones(2))
    (tmp_path / "add").write_bytes(cloudpickle.dumps(add))
    code = f"""
        import pickle, sys, numpy as np
        add = pickle.load(open({str(tmp_path / "add")!r}, "rb"))
        print(add(np.ones(1), np.ones(1)), add(np.ones(1), np.ones(1)), "torch" in sys.modules)
        try:
            add(np.ones(1), np.ones(2))
        except TypeError as error:
            print(type(error).__name__)
    """
    assert run_python(code).split() == ["[2.]", "[2.]", "False", "ShapeError"]


@pytest.mark.parametrize("later", [int, "NotYetDefined"])
def test_an_argument_of_a_dataclass_is_the_finished_field(later):
    """Not the placeholder of a default factory, or what `__post_init__` replaced."""

    @checked
    @dataclasses.dataclass
    class Image:
        pixels: shaped("*{size} {channels}")
        size: tuple = dataclasses.field(default_factory=lambda: (2, 2))
        channels: int | None = None
        note: later = 0

        def __post_init__(self):
            self.channels = self.channels or 3

    assert verdict(Image, ones(2, 2, 3)) is None
    assert verdict(Image, ones(2, 2, 4)) is ShapeError
    assert verdict(Image, ones(5, 4), (5,), 4) is None
