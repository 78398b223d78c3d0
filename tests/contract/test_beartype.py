"""Each public alias and protocol works as a hint for a checker that knows only `isinstance`."""

from typing import Annotated, TypeVar

import array_api_strict
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from beartype import beartype
from beartype.roar import BeartypeCallHintParamViolation

import anyarray as aa
from anyarray import Array, Floating, PyTree, Typed, native

N = TypeVar("N")
ARRAYS = [np.ones(2), np.float32(1), torch.ones(2), jnp.ones(2), native.ones(2)]
KEY = jax.random.key(0).dtype
SYMBOL = jax.export.symbolic_shape("b")[0]
DTYPES = ["f4", float, np.float32, np.dtype("f4"), aa.dtype("int4"), aa.Float32, KEY, *ARRAYS]
DTYPES += [torch.float32, jnp.float32, array_api_strict.float32]
HINTS = [
    (aa.DTypeLike, DTYPES),
    (aa.ArrayLike, [1, 1.5, *ARRAYS]),
    (aa.ArrayT, ARRAYS),
    (aa.AnyShape, [(), (1, 2)]),
    (aa.Shape, [(), (1, None), [2], torch.Size([2]), aa.Size([SYMBOL])]),
    (aa.DimSize, [1, None, SYMBOL]),
    (aa.SymbolicDim, [SYMBOL]),
    (aa.ExtendedDType, [KEY]),
    (aa.SupportsDType, ARRAYS),
    (aa.DuckTypedArray, [aa.ArrayInfo((2,), "f4"), *ARRAYS]),
    (Array[Floating, N, *aa.AnyShape], ARRAYS),
    (Annotated[Array[Floating], aa.Dims("n")], ARRAYS),
    (Typed[torch.Tensor, Floating, N] | None, [torch.ones(2), None]),
    (list[Typed[np.ndarray, Floating]], [[np.ones(2)]]),
]


def taking(hint):
    @beartype
    def function(value: hint):
        return value

    return function


@pytest.mark.parametrize(("hint", "valid"), HINTS)
def test_a_hint_takes_its_values_and_refuses_a_stranger(hint, valid):
    """Subscripts are not checked, but the kind of value is."""
    function = taking(hint)
    assert all(function(value) is value for value in valid)
    with pytest.raises(BeartypeCallHintParamViolation):
        function(object())


@pytest.mark.parametrize("hint", [PyTree, PyTree[Array[Floating, N]], PyTree[int, N]])
def test_any_value_is_a_pytree(hint):
    """A leaf alone is a tree too."""
    assert all(taking(hint)(tree) is tree for tree in (np.ones(2), {"a": ARRAYS}, 1, None))


def test_dtype_like_works_with_isinstance():
    """It agrees with `DType` on what could be a dtype."""
    assert all(isinstance(one, aa.DTypeLike) and aa.DType(one) for one in DTYPES)
    assert not any(isinstance(one, aa.DTypeLike) for one in (None, 1, [], torch.device("cpu")))
