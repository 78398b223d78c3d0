"""The fields of one pydantic model share their axes and type variables."""

import dataclasses
from collections import OrderedDict, deque
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
import pydantic
import pytest
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, create_model
from typing_extensions import TypeAliasType, TypedDict

from anyarray import AnnotationError, Array, Dims, Float32
from tests.checks.build import ones, shaped

N, T = TypeVar("N"), TypeVar("T")
Vector = shaped("n")
Nest = TypeAliasType("Nest", "Vector | list[Nest]")


class Keyed(TypedDict):
    v: Vector


class Named(NamedTuple):
    v: Vector


class Pair(BaseModel, validate_assignment=True):
    x: Vector
    y: Vector | None = None


@pydantic.dataclasses.dataclass(config={"validate_assignment": True})
class PairClass:
    x: Vector
    y: Vector | None = None


def refusal(cls, /, **fields):
    with pytest.raises(ValidationError) as caught:
        cls(**fields)
    (error,) = caught.value.errors()
    return error["loc"], error["msg"]


@pytest.mark.parametrize("cls", [Pair, PairClass])
def test_fields_that_disagree_are_both_named(cls):
    """Names bind afresh for each instance."""
    cls(x=ones(2), y=ones(2)), cls(x=ones(3))
    location, message = refusal(cls, x=ones(2), y=ones(3))
    assert location == ("y",)
    assert "`y` axis 0 (n) is 3, but `x` axis 0 set n = 2" in message


@pytest.mark.parametrize("annotation", [Array[T, N], Annotated[np.ndarray, T, Dims("n")]], ids=str)
def test_fields_share_a_dtype_variable(annotation):
    """As the arguments of a checked function do."""
    model = create_model("Model", x=annotation, y=annotation)
    model(x=ones(2), y=ones(2))
    _, message = refusal(model, x=ones(2), y=ones(2, dtype="int8"))
    assert "`y` has dtype int8, but `x` set T = float32" in message


@pytest.mark.parametrize(
    ("annotation", "wrap"),
    [
        (list[Vector], lambda v: [v]),
        (list[Vector | None] | None, lambda v: [None, v]),
        (Sequence[Vector], lambda v: (v,)),
        (deque[Vector], lambda v: deque([v])),
        (tuple[int, Vector], lambda v: (1, v)),
        (tuple[Vector, ...], lambda v: (v, v)),
        (dict[str, list[Vector]], lambda v: {"k": [v]}),
        (Mapping[str, Vector], lambda v: {"k": v}),
        (OrderedDict[str, Vector], lambda v: {"k": v}),
        (Keyed, lambda v: {"v": v}),
        (Named, lambda v: (v,)),
        (Nest, lambda v: [[v]]),
        (list[int] | list[Vector], lambda v: [v]),
        (Vector | shaped("n n") | str, lambda v: v),
        (Annotated[Vector, pydantic.AfterValidator(lambda v: v)], lambda v: v),
    ],
)
def test_arrays_within_a_field_share_the_axes(annotation, wrap):
    """Containers, unions and aliases make no scope of their own."""
    model = create_model("Model", x=Vector, y=annotation)
    model(x=ones(2), y=wrap(ones(2)))
    assert "but `x` axis 0 set n = 2" in refusal(model, x=ones(2), y=wrap(ones(3)))[1]


def test_the_items_of_one_field_agree():
    """The field may be the root."""
    model = pydantic.RootModel[list[Vector]]
    location, message = refusal(model, root=[ones(2), ones(3)])
    assert location == ()
    assert "`root` item 1 axis 0 (n) is 3, but `root` item 0" in message


@pytest.mark.parametrize(
    "annotation",
    [pydantic.SkipValidation[Vector], Vector | Any, Vector | pydantic.InstanceOf[np.ndarray]],
)
def test_an_exempt_field_is_not_compared(annotation):
    """Its value was never claimed to have the axis."""
    create_model("Model", x=Vector, y=annotation)(x=ones(2), y=ones(3, 3))


def test_a_default_is_compared_if_it_holds_an_array():
    """As under `@checked`."""
    model = create_model("Model", x=Vector, bias=(Vector, ones(2)), mask=(Vector, None))
    model(x=ones(2))
    assert refusal(model, x=ones(3))[0] == ("bias",)


@pytest.mark.parametrize("cls", [Pair, PairClass])
def test_an_assignment_is_compared_with_the_other_fields(cls):
    """The old value does not count, and stays if the new one is refused."""
    pair = cls(x=ones(2))
    pair.x = pair.y = kept = ones(3)
    for name in "xy":
        with pytest.raises(ValidationError, match=r"`y` axis 0 .* but `x` axis 0"):
            setattr(pair, name, ones(4))
    assert pair.x is pair.y is kept


def test_nested_classes_have_their_own_names():
    """Each still compares its own fields."""

    @dataclasses.dataclass
    class Plain:
        x: Vector
        y: Vector

    model = create_model("Model", x=Vector, inner=list[Pair | PairClass], plain=(Plain, None))
    model(x=ones(2), inner=[{"x": ones(3)}, PairClass(ones(4))])
    bad = {"x": ones(3), "y": ones(4)}
    assert refusal(model, x=ones(2), inner=[], plain=bad)[0] == ("plain", "y")


def test_an_error_lies_at_the_alias():
    """As pydantic's own errors do."""
    model = create_model("Model", x=(Vector, Field(alias="X")), y=(Vector, Field(alias="Y")))
    assert refusal(model, X=ones(2), Y=ones(3))[0] == ("Y",)


def test_a_formula_may_come_before_its_names():
    """Alone it could not be decided."""
    model = create_model("Model", flat=shaped("h*w"), image=shaped("h w"))
    model(flat=ones(6), image=ones(2, 3))
    assert (
        "`flat` axis 0 (h*w) is 7, but must be 6"
        in refusal(model, flat=ones(7), image=ones(2, 3))[1]
    )


def test_a_field_that_is_read_cannot_be_assigned_another_size():
    """A name that is no field is refused with the class."""
    config = {"validate_assignment": True}
    made = create_model("Model", __config__=config, width=int, x=shaped("{width}"))(
        width=2, x=ones(2)
    )
    with pytest.raises(ValidationError, match="must be 3"):
        made.width = 3
    with pytest.raises(AnnotationError, match="widht"):
        create_model("Model", width=int, x=shaped("{widht}"))


def test_inherited_and_generic_fields_are_compared():
    """A model validator that runs afterwards can rely on it."""

    class Base(BaseModel, Generic[T]):
        x: T

        @pydantic.model_validator(mode="before")
        @classmethod
        def keep(cls, data):
            return data

    class Model(Base[Array[Float32, N]]):
        y: Array[Float32, N]

        @pydantic.model_validator(mode="after")
        def add(self):
            assert (self.x + self.y).any()
            return self

    assert "but `x` axis 0 set N = 2" in refusal(Model, x=ones(2), y=ones(3))[1]


def test_a_model_stays_a_member_of_a_discriminated_union():
    """Pydantic looks through the comparison for the tag."""
    one, two = (create_model("Model", kind=Literal[k], x=Vector) for k in (1, 2))
    adapter = TypeAdapter(Annotated[one | two, Field(discriminator="kind")])
    assert type(adapter.validate_python({"kind": 2, "x": ones(2)})) is two
