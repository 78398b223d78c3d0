"""Array annotations as the fields of pydantic's models."""

from typing import Annotated, Any, TypeVar, Union

import numpy as np
import pydantic
import pytest

from anyarray import AnnotationError, Array, Dims, DTypeError, Float32, Float64, Typed, dtype
from tests.checks.build import ones, shaped

N = TypeVar("N")


@pytest.mark.parametrize(
    "annotation",
    [
        Array[Float32, N],
        Typed[np.ndarray, Float32, N],
        Annotated[np.ndarray, Float32, Dims("n")],
        Annotated[Array, Dims("n"), dtype("float32")],
        Annotated[np.ndarray, Float32 | Float64, Dims("{width}")] | None,
    ],
    ids=str,
)
def test_pydantic_fields(annotation):
    """No configuration is needed, and the array is the one that was given."""
    model = pydantic.create_model("Model", width=(int, 2), x=annotation, xs=(list[annotation], []))
    x = ones(2)
    made = model(x=x, xs=[x])
    assert made.x is made.xs[0] is made.model_dump()["x"] is x
    for bad, wording in [(ones(2, 2), "2 axes"), (x.astype(int), "dtype"), ([1.0], "an array")]:
        with pytest.raises(pydantic.ValidationError, match=f"`x` .*{wording}"):
            model(x=bad)
    with pytest.raises(pydantic.ValidationError, match=r"xs\.1"):
        model(x=x, xs=[x, ones(2, 2)])


def test_pydantic_keeps_other_validators():
    """One that comes first may convert."""
    annotation = Annotated[np.ndarray, pydantic.BeforeValidator(np.asarray), Float64]
    assert pydantic.TypeAdapter(annotation).validate_python([1.5]).tolist() == [1.5]
    with pytest.raises(pydantic.ValidationError) as caught:
        pydantic.TypeAdapter(annotation).validate_python([1])
    assert isinstance(caught.value.errors()[0]["ctx"]["error"].__cause__, DTypeError)


def test_a_field_that_reads_an_invalid_one():
    """Bad data is a `ValidationError`, which lists both."""
    model = pydantic.create_model("Model", width=int, x=shaped("{width}"))
    with pytest.raises(pydantic.ValidationError, match="`x` needs `width` to be an e") as caught:
        model(width="wide", x=ones(2))
    assert [error["loc"] for error in caught.value.errors()] == [("width",), ("x",)]


@pytest.mark.parametrize("dims", ["a*b", "*a *b"])
def test_a_field_that_nothing_could_decide_is_refused(dims):
    """It would pass anything."""
    with pytest.raises(AnnotationError):
        pydantic.create_model("Model", x=shaped(dims))
    with pytest.raises(AnnotationError):
        pydantic.TypeAdapter(shaped(dims))


def test_forward_references():
    """Pydantic resolves them."""

    class Model(pydantic.BaseModel):
        x: "Annotated[np.ndarray, Dims('n')] | None"

    with pytest.raises(pydantic.ValidationError):
        Model(x=ones(2, 2))


@pytest.mark.parametrize(
    "dtypes",
    [Float32 | Float64, Union[Float32, Float64], TypeVar("T", Float32, Float64)],  # noqa: UP007
    ids=str,
)
@pytest.mark.parametrize("order", [1, -1], ids=["before", "after"])
def test_dtypes_that_cannot_carry_a_hook_are_checked(dtypes, order):
    """Pydantic passes over metadata that it does not know."""
    metadata = (dtypes, pydantic.AfterValidator(lambda x: x), Dims("n"))[::order]
    adapter = pydantic.TypeAdapter(Annotated[np.ndarray | None, *metadata])
    assert adapter.validate_python(None) is None
    assert adapter.validate_python(ones(2)).shape == (2,)
    with pytest.raises(pydantic.ValidationError, match="must be Float32 or Float64"):
        adapter.validate_python(np.ones(2, int))


def test_a_dtype_of_a_library_is_refused_in_our_fields_alone():
    """Beside Dims it would look checked. Elsewhere it is not ours to read."""
    with pytest.raises(AnnotationError, match="write a marker"):
        pydantic.TypeAdapter(Annotated[np.ndarray, np.float32, Dims("n")])
    assert pydantic.TypeAdapter(Annotated[int, np.float32]).validate_python(3) == 3


@pytest.mark.parametrize("cls", [Array, Array | None, Array[Any, N]], ids=str)
def test_a_union_of_dtypes_needs_no_dims(cls):
    """The hook of `Array` is enough."""
    adapter = pydantic.TypeAdapter(Annotated[cls, Float32 | Float64])
    assert adapter.validate_python(ones(2)).shape == (2,)
    with pytest.raises(pydantic.ValidationError, match="must be Float32 or Float64"):
        adapter.validate_python(ones(2, dtype="int32"))


def test_none_passes_every_item_of_metadata():
    """Not only the last one knows that the class is optional."""
    adapter = pydantic.TypeAdapter(Annotated[np.ndarray | None, Float32, Dims("n")])
    assert adapter.validate_python(None) is adapter.validate_json(adapter.dump_json(None)) is None


def test_an_error_in_a_union_has_a_short_location():
    """Pydantic names each member by its validators."""
    with pytest.raises(pydantic.ValidationError) as caught:
        pydantic.TypeAdapter(shaped("n") | int).validate_python("text")
    assert "ArraySpec" not in str(caught.value)
