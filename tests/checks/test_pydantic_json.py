"""Array fields in JSON, and their JSON schema."""

import json
import re
from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
import jaxtyping
import ml_dtypes
import numpy as np
import pydantic
import pytest
import torch
from pydantic import TypeAdapter, ValidationError

import anyarray as aa
from anyarray import Array, Dims, DType, native
from tests.checks.build import ones, shaped

FLOATS = [0.1, -0.0, np.nan, np.inf, -np.inf]
ARRAYS = [
    np.array(FLOATS),
    np.array(FLOATS, "float16"),
    np.array(FLOATS, ">f4"),
    np.array(FLOATS, ml_dtypes.bfloat16),
    np.array([[complex(a, b) for a in FLOATS] for b in FLOATS], "complex64"),
    np.array([[True], [False]]),
    np.array([-(2**63), 2**63 - 1]),
    np.array([2**64 - 1, 1], "uint64"),
    np.array([-8, 7], ml_dtypes.int4),
    *(np.zeros(shape, "int8") for shape in [(0, 3), (2, 0, 3), ()]),
    np.zeros((0, 3), complex),
    np.array(np.nan),
    np.array(1j),
    torch.tensor(FLOATS, dtype=torch.bfloat16),
    torch.ones(2, 3, dtype=torch.float64, requires_grad=True).T,
    torch.ones(0, 3, dtype=torch.int64),
    jnp.array(FLOATS, jnp.bfloat16),
    jnp.array(3),
    native.asarray([[0, 3], [2, 1]], dtype="uint2"),
    native.asarray([-2048, 2047], dtype="int12_be"),
    native.asarray([True, False], dtype="bool1"),
    native.asarray([1 - 8j], dtype="complex_int4"),
    native.asarray([-3.3, np.nan], dtype=DType.lookup([-3.3, -1, 1, np.nan])),
    native.asarray([3 - 1j], dtype=DType.lookup([-3, -1, 1, 3], complex=True, endian="big")),
]


def of_class(cls, *dtype):
    return Annotated[cls, *dtype, Dims("...")]


def contents(x):
    info = aa.describe(x)
    values = aa.asarray(x.detach() if isinstance(x, torch.Tensor) else x, backend="numpy")
    return type(x), info.dtype, info.shape, repr(values.tolist())


@pytest.mark.parametrize("x", ARRAYS, ids=lambda x: f"{type(x).__name__}-{aa.describe(x)}")
def test_a_round_trip_keeps_the_class_dtype_shape_and_values(x):
    """The text is strict JSON, and Python mode keeps the object."""
    model = pydantic.create_model(
        "Model", x=of_class(jax.Array if isinstance(x, jax.Array) else type(x))
    )
    made = model(x=x)
    text, data = made.model_dump_json(), made.model_dump(mode="json")
    assert json.loads(text, parse_constant=pytest.fail) == data
    for back in model.model_validate_json(text), model.model_validate(data):
        assert contents(back.x) == contents(x)
    assert made.model_dump()["x"] is x


def test_the_stored_form():
    """Files outlive versions, so it must not change."""
    text = TypeAdapter(Array).dump_json(np.array([[1.5, np.nan]], "float32"))
    assert text == b'{"dtype":"float32","shape":[1,2],"data":[[1.5,"NaN"]]}'


@pytest.mark.parametrize(
    ("x", "cls"),
    [(torch.ones(2), np.ndarray), (native.asarray([1, 2], dtype="uint2"), native.NativeArray)],
)
def test_a_bare_array_is_read_into_numpy_if_that_has_the_dtype(x, cls):
    """Otherwise it is a native array."""
    adapter = TypeAdapter(Array)
    back = adapter.validate_json(adapter.dump_json(x))
    assert (type(back), aa.describe(back).dtype) == (cls, aa.describe(x).dtype)


def test_arrays_in_unions_and_containers_survive():
    """Other members are written as usual, and a validator that converts is given an array."""
    converted = Annotated[np.ndarray, pydantic.BeforeValidator(np.asarray), aa.Float32]
    adapter = TypeAdapter(dict[str, list[converted | str | None]])
    back = adapter.validate_json(adapter.dump_json({"k": [ones(2), "text", None]}))["k"]
    assert (contents(back[0]), *back[1:]) == (contents(ones(2)), "text", None)


def test_a_field_with_a_plain_validator_is_written_with_no_warning():
    """Pydantic serializes its value twice."""
    adapter = TypeAdapter(Annotated[Array, pydantic.PlainValidator(np.asarray)])
    assert adapter.dump_python(ones(1), mode="json")["data"] == [1]


def test_fields_read_from_json_share_axes():
    """The comparison sees the arrays that were read."""
    model = pydantic.create_model("Model", x=shaped("n"), y=shaped("n"))
    with pytest.raises(ValidationError, match="but `x` axis 0 set n = 1"):
        model.model_validate_json('{"x": [1], "y": [1, 2]}')


@pytest.mark.parametrize(
    ("annotation", "text", "dtype"),
    [
        (Array, "[[1, 2]]", "int64"),
        (Array, "[1, 2.5]", "float64"),
        (Array, "true", "bool"),
        (Array, '[1, "2j"]', "complex128"),
        (of_class(Array, aa.Float32), '[1, "NaN"]', "float32"),
        (of_class(Array, aa.Floating), "[1]", "float64"),
        (of_class(Array, aa.UnsignedInteger), "[18446744073709551615]", "uint64"),
        (of_class(Array, aa.Int4), "[7.0]", "int4"),
        (jaxtyping.Float[torch.Tensor, "n"], "[1]", "float32"),
        (jaxtyping.Float64[torch.Tensor, "n"], "[1]", "float64"),
        (jaxtyping.Int[jax.Array, "n"], "[1]", "int32"),
        (jaxtyping.Bool[np.ndarray, "n"], "[]", "bool"),
    ],
)
def test_plain_lists_take_the_dtype_of_the_annotation(annotation, text, dtype):
    """Within a family, it is the library's usual one."""
    info = aa.describe(TypeAdapter(annotation).validate_json(text))
    assert (info.dtype, info.shape) == (dtype, np.shape(json.loads(text)))


def stored(**changes):
    return json.dumps({"dtype": "int8", "shape": [2], "data": [1, 2]} | changes)


@pytest.mark.parametrize(
    ("dtype", "text", "wording"),
    [
        (aa.Integer, "[1.5]", "expected an integer for each element of int64; got 1.5"),
        (aa.Int64, "[9007199254740993.0, 1e17]", "expected an integer"),
        (aa.ComplexInt4, '["1.5j"]', "expected an integer"),
        (aa.UInt8, "[256]", "256 is out of range for uint8"),
        (aa.UInt8, "[-1]", "-1 is out of range for uint8"),
        (aa.Int4, "[8]", "8 is out of range for int4"),
        (aa.Float32, "[1e300]", "1e+300 is out of range for float32"),
        (aa.BFloat16, "[1e300]", "out of range for bfloat16"),
        (aa.Float32, "[true]", "expected a number"),
        (aa.Float32, "[null]", "expected a number"),
        (aa.Float32, '["1j"]', "expected a number"),
        (aa.Float32, "[1, [2]]", "expected a number"),
        (aa.Bool, "[2]", "expected true or false"),
        (aa.Float16 | aa.Float32, "[1]", "leaves the dtype open"),
        (Any, "[9223372036854775808]", "out of range for int64"),
        (Any, "[[1], [1, 2]]", "expected lists of one length along axis 1; got 1 and 2 items"),
        (Any, '{"data": [1]}', "expected the keys dtype, shape and data"),
        (Any, stored(dtype="flaot32"), "flaot32"),
        (Any, stored(dtype="object"), "expected a dtype of numbers"),
        (Any, stored(dtype=None), "expected the name of a dtype"),
        (Any, stored(shape=[-1]), "expected the shape as a list of sizes"),
        (Any, stored(shape=[3]), "expected data of shape [3]; got [2]"),
        (Any, stored(data=[1, 128]), "128 is out of range for int8"),
        (aa.Float32, stored(), "has dtype int8, but must be Float32"),
    ],
)
def test_damaged_json_says_what_was_expected(dtype, text, wording):
    """No number is truncated or wrapped."""
    with pytest.raises(ValidationError, match=re.escape(wording)):
        TypeAdapter(Array[dtype, *aa.AnyShape]).validate_json(text)


def test_a_dtype_that_the_annotated_library_lacks_is_refused():
    """JAX would narrow it."""
    with pytest.raises(ValidationError, match="int64"):
        TypeAdapter(of_class(jax.Array)).validate_json(stored(dtype="int64"))


@pytest.mark.parametrize(
    ("x", "wording"), [(np.ma.array([1], mask=True), "mask"), (np.array(["a"]), "only numbers")]
)
def test_what_json_would_lose_is_not_written(x, wording):
    """The error comes when writing, while the array is still there."""
    with pytest.raises(ValueError, match=wording):
        TypeAdapter(Array).dump_json(x)


@pytest.mark.skipif(np.dtype(np.longdouble).itemsize == 8, reason="it is float64 here")
def test_extended_precision_is_not_written():
    """It would be read back rounded."""
    with pytest.raises(ValueError, match="JSON would round"):
        TypeAdapter(Array).dump_json(np.ones(1, np.longdouble))


def test_the_json_schema_has_the_rank_sizes_and_dtype():
    """For validation, it also has the plain lists."""
    model = pydantic.create_model("Model", x=Array[aa.Int16, Any, Literal[3]])
    written = model.model_json_schema(mode="serialization")["properties"]["x"]
    dtype, shape, data = written["properties"].values()
    assert {name.removeprefix("packed_").removesuffix("_be") for name in dtype["enum"]} == {"int16"}
    assert [size.get("const") for size in shape["prefixItems"]] == [None, 3]
    assert shape["minItems"] == shape["maxItems"] == 2
    row = {"type": "array", "items": {"type": "integer"}, "minItems": 3, "maxItems": 3}
    assert data == {"type": "array", "items": row}
    del written["title"]
    assert model.model_json_schema()["properties"]["x"]["anyOf"] == [written, data]


def test_the_json_schema_leaves_open_what_the_annotation_does():
    """A run gives only a least rank, and a broadcast axis no size."""
    annotation = Annotated[np.ndarray | None, aa.Floating, Dims("*batch #3")]
    form, null = TypeAdapter(annotation).json_schema(mode="serialization")["anyOf"]
    dtype, shape, _ = form["properties"].values()
    assert "enum" not in dtype
    assert (shape["minItems"], "maxItems" in shape, null) == (1, False, {"type": "null"})
    assert "3," not in json.dumps(TypeAdapter(shaped("#3")).json_schema())
