"""Classes that stand for dtypes in annotations. Subclassing is what makes a family."""

from typing import Any, Self

from anyarray._contract.pydantic_hook import core_schema

MEMBERS: "dict[str, type[Marker]]" = {}
"""The markers that stand for one dtype, by that dtype's name."""


class Marker:
    """The base of every dtype marker."""

    def __init_subclass__(cls, *, name: str | None = None) -> None:
        if name is not None:
            MEMBERS[name] = cls

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        return core_schema(source, handler, cls)

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        raise TypeError(
            f"{cls.__name__} is a marker for annotations and has no instances; "
            "to make an array, call anyarray.asarray(values, dtype=...)"
        )


class Bool(Marker, name="bool"):
    """Booleans, a byte or a bit each."""


class Number(Marker):
    """Any dtype of numbers. Booleans are not numbers."""


class Real(Number):
    """Integers and real floats."""


class Integer(Real):
    """Integers of any width."""


class SignedInteger(Integer):
    """Two's complement integers of any width."""


class UnsignedInteger(Integer):
    """Unsigned integers of any width."""


class Floating(Real):
    """Real floats of any format."""


class Complex(Number):
    """Pairs of integers or of floats."""


class ComplexFloating(Complex):
    """Pairs of floats."""


class ComplexInteger(Complex):
    """Pairs of integers, signed or not."""


class Int2(SignedInteger, name="int2"):
    """The dtype `int2`."""


class Int4(SignedInteger, name="int4"):
    """The dtype `int4`."""


class Int8(SignedInteger, name="int8"):
    """The dtype `int8`."""


class Int16(SignedInteger, name="int16"):
    """The dtype `int16`."""


class Int32(SignedInteger, name="int32"):
    """The dtype `int32`."""


class Int64(SignedInteger, name="int64"):
    """The dtype `int64`."""


class UInt1(UnsignedInteger, name="uint1"):
    """The dtype `uint1`."""


class UInt2(UnsignedInteger, name="uint2"):
    """The dtype `uint2`."""


class UInt4(UnsignedInteger, name="uint4"):
    """The dtype `uint4`."""


class UInt8(UnsignedInteger, name="uint8"):
    """The dtype `uint8`."""


class UInt16(UnsignedInteger, name="uint16"):
    """The dtype `uint16`."""


class UInt32(UnsignedInteger, name="uint32"):
    """The dtype `uint32`."""


class UInt64(UnsignedInteger, name="uint64"):
    """The dtype `uint64`."""


class Float16(Floating, name="float16"):
    """The dtype `float16`."""


class BFloat16(Floating, name="bfloat16"):
    """The dtype `bfloat16`."""


class Float32(Floating, name="float32"):
    """The dtype `float32`."""


class Float64(Floating, name="float64"):
    """The dtype `float64`."""


class Complex64(ComplexFloating, name="complex64"):
    """The dtype `complex64`."""


class Complex128(ComplexFloating, name="complex128"):
    """The dtype `complex128`."""


class ComplexInt4(ComplexInteger, name="complex_int4"):
    """The dtype `complex_int4`."""


class ComplexInt8(ComplexInteger, name="complex_int8"):
    """The dtype `complex_int8`."""


class ComplexInt16(ComplexInteger, name="complex_int16"):
    """The dtype `complex_int16`."""
