"""Products of vectors, matrices and tensors."""

from functools import reduce

from anyarray._static.libraries.arrays.arithmetic import promoted
from anyarray._static.libraries.call import Call, Unsure, integers
from anyarray._static.libraries.registry import (
    JAX,
    NUMPY,
    PORTABLE,
    TORCH,
    rule,
)
from anyarray._static.libraries.signatures import signature
from anyarray._static.rules import combining, dtypes, einsum, rearranging, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE
from anyarray._static.rules.shapes import Action, Shape
from anyarray._static.sizes.facts import require_equal
from anyarray._static.values import data
from anyarray._static.values.base import Constant, Value
from anyarray._static.values.data import ArrayValue, Items


def _product(call: Call, shape: Shape) -> ArrayValue:
    dtype = dtypes.promote(call.array(0).dtype, call.array(1).dtype)
    if call.name.endswith("dot"):  # Dask widens integers, as in a sum.
        dtype |= dtypes.accumulated(dtype)
    is_chosen = "preferred_element_type" in call.arguments.keywords
    return call.result(ANY_DTYPE if is_chosen else call.dtype(None, dtype), shape)


@rule("matmul linalg.matmul")
def _matmul(call: Call) -> Value:
    call.without("axes", "axis")
    return _product(call, combining.matmul(call.array(0).shape, call.array(1).shape))


@rule("dot", NUMPY, JAX)
def _dot(call: Call) -> Value:
    return _product(call, combining.dot(call.array(0).shape, call.array(1).shape))


@rule("inner")
def _inner(call: Call) -> Value:
    a, b = call.array(0).shape, call.array(1).shape
    return _product(call, combining.tensordot(a, b, [-1], [-1]) if a and b else a or b)


@rule("outer", NUMPY, JAX)
def _outer(call: Call) -> Value:
    return _product(call, tuple(shapes.elements(call.array(side).shape) for side in (0, 1)))


@rule("vdot", NUMPY, JAX)
def _vdot(call: Call) -> Value:
    a, b = call.array(0).shape, call.array(1).shape
    require_equal(shapes.elements(a), shapes.elements(b), Action("multiply {} and {}", a, b))
    return _product(call, ())


@rule("tensordot linalg.tensordot")
def _tensordot(call: Call) -> Value:
    axes = call.get(2, "axes", "dims")
    if isinstance(axes, Items) and len(pair := axes.each() or []) == 2:
        left, right = (integers(data.content_of(side)) for side in pair)
    else:
        count = call.axis(2, "axes", "dims", default=2)
        left, right = [*range(-count, 0)], [*range(count)]
    a, b = call.array(0).shape, call.array(1).shape
    return _product(call, combining.tensordot(a, b, left, right, stretches=call.may_be_torch))


@rule("vecdot linalg.vecdot")
def _vecdot(call: Call) -> Value:
    call.without("keepdims", "axes")
    a, b, axis = call.array(0).shape, call.array(1).shape, call.axis(None, default=-1)
    action = Action("multiply the vectors of {} and {}", a, b)
    if call.is_torch:
        return _product(call, shapes.with_size(combining.broadcast(a, b, action), axis))
    require_equal(shapes.size_at(a, axis), shapes.size_at(b, axis), action)
    rest = shapes.with_size(a, axis), shapes.with_size(b, axis)
    return _product(call, combining.broadcast(*rest, action))


@rule("kron")
def _kron(call: Call) -> Value:
    return _product(call, rearranging.tile(call.array(0).shape, call.array(1).shape))


@rule("cross linalg.cross")
def _cross(call: Call) -> Value:
    a, b = call.array(0).shape, call.array(1).shape
    if call.is_torch or call.name == "linalg.cross":
        return _product(call, combining.broadcast(a, b))
    call.without("axis", "dim", "axisa", "axisb", "axisc")
    action = Action("cross {} with {}", a, b)
    (left, m), (right, n) = (shapes.split_last(shape, 1, action) for shape in (a, b))
    if call.count > 2 or (3,) not in (m, n):
        raise Unsure  # Vectors of two give a number.
    return _product(call, (*combining.broadcast(left, right, action), 3))


@rule("einsum")
def _einsum(call: Call) -> Value:
    equation = call.get(0)
    if not (isinstance(equation, Constant) and isinstance(equation.value, str) and call.count > 1):
        raise Unsure
    operands = [call.get(position) for position in range(1, call.count)]
    if call.may_be_torch and len(operands) == 1 and not isinstance(operands[0], ArrayValue):
        operands = data.listed(data.as_sequence(operands[0])) or []
    if not operands:
        raise Unsure
    arrays = [call.as_array(operand) for operand in operands]
    dtype = dtypes.accumulated(promoted(operands, arrays))
    if "preferred_element_type" in call.arguments.keywords or dtype == dtypes.INTEGER:
        dtype = ANY_DTYPE
    shape = einsum.einsum(equation.value, [x.shape for x in arrays])
    return call.result(call.dtype(None, dtype), shape)


@rule("addmm baddbmm", TORCH)
def _add_product(call: Call) -> Value:
    shape = combining.matmul(
        call.array(1, "mat1", "batch1").shape, call.array(2, "mat2", "batch2").shape
    )
    bias = call.array()
    combining.stretch(bias.shape, shape, Action("add {} to {}", bias.shape, shape))
    return call.result(bias.dtype, shape)


@rule("linalg.multi_dot")
def _multi_dot(call: Call) -> Value:
    arrays, count = call.arrays(call.raw(0, "arrays", "tensors"))
    if count != len(arrays):
        raise Unsure
    return call.result(ANY_DTYPE, reduce(combining.matmul, [x.shape for x in arrays]))


rule("linalg.outer")(signature("x1: m, x2: n -> m n"))
rule("outer ger", TORCH, PORTABLE)(signature("input: m, vec2: n -> m n"))
rule("dot vdot", TORCH)(signature("input: n, other: n -> "))
rule("mm", TORCH)(signature("input: m k, mat2: k n -> m n"))
rule("mv", TORCH)(signature("input: m k, vec: k -> m"))
rule("bmm", TORCH)(signature("input: batch m k, mat2: batch k n -> batch m n"))
rule("matvec", NUMPY, JAX)(signature("x1: *#batch m k, x2: *#batch k -> *#batch m"))
rule("vecmat", NUMPY, JAX)(signature("x1: *#batch k, x2: *#batch k n -> *#batch n"))
