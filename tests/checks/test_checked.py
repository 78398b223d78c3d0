import asyncio
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NewType, Optional, TypeVar, TypeVarTuple, Unpack

import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt
import pytest
import torch

from anyarray import (
    AnnotationError,
    AnyShape,
    Array,
    ArrayT,
    Bool,
    CheckError,
    DTypeError,
    Float32,
    Float64,
    Floating,
    Integer,
    ShapeError,
    Size,
    Typed,
    check,
    checked,
)
from tests.checks.build import function_of, shaped
from tests.libraries import make

B, N, M = TypeVar("B"), TypeVar("N"), TypeVar("M")
Time, Channel = TypeVar("Time"), NewType("Channel", int)
D = TypeVar("D")
Real = TypeVar("Real", bound=Floating)
Batch = TypeVarTuple("Batch")
Matrix = Array[Float32, B, N]
Vector = Array[Float32, N]


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


@checked
def matmul(a: Array[Floating, B, N], b: Array[Floating, N, M]) -> Array[Floating, B, M]:
    return a @ b


def test_one_function_serves_every_backend(backend):
    """Good calls pass; a wrong size, rank or dtype is caught."""
    a, b = make(backend, ones(2, 3)), make(backend, ones(3, 4))
    assert matmul(a, b).shape == matmul(b=b, a=a).shape == (2, 4)
    with pytest.raises(ShapeError, match=r"`b` axis 0 \(N\) is 2, but `a` axis 1 set N = 3"):
        matmul(a, a)
    with pytest.raises(ShapeError, match=r"`b` has 1 axis, but must have 2: \[N, M\]"):
        matmul(a, make(backend, ones(3)))
    with pytest.raises(DTypeError, match="`a` has dtype int32, but must be Floating"):
        matmul(make(backend, ones(2, 3, dtype="int32")), b)


def test_the_whole_message():
    """It names both axes, and summarises both arrays."""

    @checked
    def bandpass(power: Array[Integer, Time, Channel], gain: Array[Floating, Channel]): ...

    with pytest.raises(ShapeError) as caught:
        bandpass(np.zeros((4096, 832), "uint8"), torch.ones(64, dtype=torch.float64))
    assert str(caught.value).splitlines() == [
        "bandpass(): `gain` axis 0 (Channel) is 64, but `power` axis 1 set Channel = 832",
        "  gain:  float64[64]       torch, cpu",
        "  power: uint8[4096, 832]  numpy, cpu",
    ]


@pytest.mark.parametrize(
    ("annotation", "good", "bad", "error"),
    [
        (Array, ones(2), [1.0], CheckError),
        (Array[Float32], np.float32(1), ones(1), ShapeError),
        (Array[Float32, *AnyShape], ones(1, 2, 3), ones(1, dtype="f8"), DTypeError),
        (Array[Any, Literal[3], Any], ones(3, 5, dtype=object), ones(4, 5), ShapeError),
        (Array[Float32 | Bool, N], ones(2, dtype=bool), ones(2, dtype="i1"), DTypeError),
        (Array[Float32, N], ones(2, dtype=">f4"), ones(2, dtype="m8[s]"), DTypeError),
        (Array[Real, N], ones(2), ones(2, dtype="i4"), DTypeError),
        (Array[Any, N, N], ones(2, 2), ones(2, 3), ShapeError),
        (Array[Any, N, *Batch, N], ones(2, 5, 6, 2), ones(2), ShapeError),
        (Array[Any, Unpack[Batch], Literal[2]], ones(2), ones(2, 3), ShapeError),  # noqa: UP044
        (Array[Any, *tuple[N, N]], ones(2, 2), ones(2, 3), ShapeError),
        (Matrix[M, M], ones(2, 2), ones(2, 3), ShapeError),
        (Typed[torch.Tensor, Float32, N], torch.ones(2), ones(2), CheckError),
        (Typed[torch.Tensor], torch.ones(2, 2), ones(2), CheckError),
        (Typed[jax.Array, Float32, N], jnp.ones(2), jnp.ones((2, 2)), ShapeError),
        (Typed[npt.NDArray[Any] | torch.Tensor, Any, N], ones(2), jnp.ones(2), CheckError),
        (Typed[ArrayT, Float64, N], np.ones(2), ones(2), DTypeError),
        (ArrayT, ones(2), 1.5, CheckError),
        (Vector | None, None, [1.0], CheckError),
        (Optional[Vector], ones(2), ones(2, 2), ShapeError),  # noqa: UP045
        (Vector | float, 2, "2", CheckError),
        (Vector | Literal["auto"], "auto", ones(2, 2), ShapeError),
        (list[Vector], [ones(2), ones(2)], [ones(2), ones(5)], ShapeError),
        (list[Vector] | list[int], [1, 2], [ones(2), ones(5)], ShapeError),
        (Sequence[Vector], (ones(2),), ones(2, 2), CheckError),
        (Mapping[str, Vector], {"a": ones(2)}, {"a": ones(2), "b": ones(3)}, ShapeError),
        (tuple[Vector, int], (ones(2), 1), (ones(2),), CheckError),
        (tuple[Vector, ...], (), (ones(2), ones(3)), ShapeError),
        (tuple[int, *tuple[Vector, ...]], (1, ones(2), ones(2)), (1, ones(2), ones(3)), ShapeError),
    ],
    ids=lambda value: str(value)[:60] if hasattr(value, "__args__") else "",
)
def test_forms(annotation, good, bad, error):
    """Each form accepts and refuses alike as a parameter, as a result, and in `check`."""

    @checked
    def takes(x: annotation): ...

    @checked
    def gives(x) -> annotation:
        return x

    for use in (takes, gives, lambda x: check(x, annotation)):
        use(good)
        with pytest.raises(CheckError) as caught:
            use(bad)
        assert caught.type is error


def test_rank_zero_suggests_any_shape():
    """`Array[Float32]` is easily written for "any rank"."""
    with pytest.raises(ShapeError, match=r"write Array\[Float32, \*AnyShape\]"):
        check(ones(2), Array[Float32])


def test_variables_tie_arguments_to_the_result():
    """Runs, dtypes and libraries bind as axes do."""

    @checked
    def second(a: Typed[ArrayT, D, *Batch], b) -> Typed[ArrayT, D, *Batch]:
        return b

    second(ones(2, 3), ones(2, 3, dtype=">f4"))
    second(ones(), np.float32(1))
    with pytest.raises(ShapeError, match=r"the result axis 1 \(Batch\[1\]\) is 4, but `a` axis 1"):
        second(ones(2, 3), ones(2, 4))
    with pytest.raises(ShapeError, match=r"1 axis for \*Batch, but `a` set it to 2 axes"):
        second(ones(2, 3), ones(2))
    with pytest.raises(DTypeError, match="float64, but `a` set D = float32"):
        second(ones(2), np.ones(2))
    with pytest.raises(CheckError, match="is a torch array, but `a` set ArrayT = numpy"):
        second(ones(2), torch.ones(2))


def test_a_later_value_picks_the_member_of_a_union():
    """Both members fit `x`, and only the second fits the result."""

    @checked
    def sums(x: Array[Any, N, Any] | Array[Any, Any, N], y) -> Array[Any, N]:
        return y

    sums(ones(2, 3), ones(3))
    with pytest.raises(ShapeError):
        sums(ones(2, 3), ones(4))


def test_star_parameters_and_defaults():
    """Each item is checked, and so is a default that is an array."""

    @checked
    def mix(*rows: Vector, weight: Vector = ones(2), bias: Vector = None, **named: Vector): ...  # noqa: B008

    mix(ones(2), ones(2), extra=ones(2))
    with pytest.raises(ShapeError, match=r"`rows` item 1 axis 0 \(N\) is 5"):
        mix(ones(2), ones(5))
    with pytest.raises(ShapeError, match="`named` item 'extra'"):
        mix(extra=ones(3))
    with pytest.raises(ShapeError, match="`weight` axis 0"):
        mix(ones(3))


def test_other_annotations_are_ignored():
    """Only arrays are our business."""

    @checked
    def scale(x: Vector, by: float, how: Callable[[Vector], Vector], raw: np.ndarray) -> str:
        return by

    assert scale(ones(2), 2, None, None) == 2


def test_methods_and_coroutines():
    """The decorator goes above or below `classmethod` and `staticmethod`."""

    class Layer:
        @checked
        def plain(self, x: Vector) -> "Layer":
            """Pass."""

        @checked
        @classmethod
        def above(cls, x: Vector): ...

        @staticmethod
        @checked
        def below(x: Vector): ...

        @checked
        async def later(self, x: Vector) -> Vector:
            return x

    for method in (
        Layer().plain,
        Layer.above,
        Layer.below,
        lambda x: asyncio.run(Layer().later(x)),
    ):
        method(ones(2))
        with pytest.raises(ShapeError, match=r"^Layer\.\w+\(\): `x` has 2 axes"):
            method(ones(2, 2))
    assert Layer.plain.__doc__ == "Pass."
    assert list(inspect.signature(Layer.plain).parameters) == ["self", "x"]


def test_quoted_annotations_see_local_names():
    """As they must under `from __future__ import annotations`."""
    Local = TypeVar("Local")

    class Holder:
        @checked
        def square(self, x: "Array[Any, Local, Local]", rest: list["Vector"] = ()): ...

    Holder().square(ones(2, 2))
    with pytest.raises(ShapeError, match="Local"):
        Holder().square(ones(2, 3))
    with pytest.raises(ShapeError, match="`rest` item 0"):
        Holder().square(ones(2, 2), [ones(2, 2)])


def test_a_name_missing_at_run_time_warns_once():
    """The other arguments are still checked."""

    @checked
    def partly(x: "Hidden", y: Vector): ...  # noqa: F821

    partly("no array", ones(2))
    with pytest.warns(RuntimeWarning, match="`x` is not checked.*`Hidden`"):
        partly(ones(2), ones(2))
    with pytest.raises(ShapeError):
        partly(ones(2), ones(2, 2))


@pytest.mark.parametrize(
    ("annotation", "wording"),
    [
        (Array[Float32, int], "write Any for any size"),
        (Array[Float32, 3], r"write Literal\[3\]"),
        (Array[Float32, Literal[2, 3]], "not an axis"),
        (Array[Float32, "print(1)"], "TypeVar"),
        (Array[Float32, ...], r"\*AnyShape"),
        (Array[Float32, AnyShape], "with the star"),
        (Array[np.float32, N], "marker such as Float32"),
        (Array[Channel], "comes before the axes"),
        (Typed[Float32, N], "array class or ArrayT first"),
        (Typed, "array class or ArrayT first"),
    ],
    ids=str,
)
def test_malformed_annotations(annotation, wording, capsys):
    """They fail when the function is defined, and say what to write."""
    with pytest.raises(AnnotationError, match=rf"bad\(\): in the annotation of `x`: .*{wording}"):

        @checked
        def bad(x: annotation): ...

    assert capsys.readouterr().out == ""


def test_check_returns_and_takes_sizes():
    """A run comes back as a Size."""
    assert check(ones(2, 3, 4), Array[Any, *Batch, N], N=4) == {"Batch": Size([2, 3]), "N": 4}
    with pytest.raises(ShapeError, match="is 4, but the keyword N= set N = 5"):
        check(ones(4), Vector, N=5)
    with pytest.raises(ShapeError, match="Batch"):
        check(ones(4), Array[Any, *Batch], Batch=(5,))
    with pytest.raises(TypeError, match="N= must be a size"):
        check(ones(4), Vector, N=4.0)
    with pytest.raises(AnnotationError, match="needs an array annotation"):
        check(ones(4), int)


def test_unknown_sizes_neither_bind_nor_fail():
    """A later, known size still binds."""
    x = da.ones(6, dtype="float32")
    assert check([x[x > 0], ones(2)], list[Vector]) == {"N": 2}
    with pytest.raises(ShapeError, match="item 2"):
        check([x[x > 0], ones(2), ones(3)], list[Vector])


def test_symbolic_jax_sizes():
    """Sizes fail only when they are known to differ."""

    def export(a, b):
        shapes = jax.export.symbolic_shape(f"{a}, {b}")
        specs = [jax.ShapeDtypeStruct((size,), "float32") for size in shapes]
        jax.export.export(jax.jit(lambda *xs: (check(xs, tuple[Vector, ...]), xs)[1]))(*specs)

    export("a", "a")
    export("a", "b")
    export("a", "3")
    with pytest.raises(ShapeError, match=r"is a \+ 1"):
        export("a", "a + 1")


def test_data_dependent_torch_sizes():
    """`==` on one raises, so it is undecidable and passes."""

    class Select(torch.nn.Module):
        def forward(self, x):
            chosen = x[x > 0]
            check([x, chosen, chosen], list[Vector])
            with pytest.raises(ShapeError):
                check([x, x[1:]], list[Vector])
            return chosen

    sizes = {"x": {0: torch.export.Dim.AUTO}}
    exported = torch.export.export(Select(), (torch.ones(4),), dynamic_shapes=sizes)
    assert exported.module()(torch.tensor([1.0, -1, 2, 3, -5])).tolist() == [1, 2, 3]


def test_rank_zero_hint_keeps_typed():
    """Following the hint must not lose the class."""
    with pytest.raises(ShapeError, match=r"write Typed\[ArrayT, Float32, \*AnyShape\]"):
        check(ones(2), Typed[ArrayT, Float32])
    with pytest.raises(ShapeError, match=r"write Typed\[numpy.ndarray, Float32, \*AnyShape\]"):
        check(ones(2), Typed[np.ndarray, Float32])


def test_a_union_is_blamed_on_the_member_of_the_right_rank():
    function = function_of("n", shaped("") | shaped("n"))
    with pytest.raises(ShapeError, match=r"`b` axis 0 \(n\) is 3"):
        function(ones(2), ones(3))
