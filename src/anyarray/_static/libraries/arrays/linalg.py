"""Products and linear algebra."""

from anyarray._static.libraries.arrays.arithmetic import promoted
from anyarray._static.libraries.call import Call, Operation, Unsure, integers
from anyarray._static.libraries.registry import (
    JAX,
    LIKE_NUMPY,
    NUMPY,
    PORTABLE,
    TORCH,
    rule,
    rule_in,
)
from anyarray._static.libraries.signatures import ANYTHING, INDICES, signature
from anyarray._static.rules import combining, dtypes, einsum, rearranging, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE
from anyarray._static.rules.shapes import ANY_SHAPE, Action, Shape
from anyarray._static.sizes import algebra
from anyarray._static.sizes.facts import require_equal, resolved
from anyarray._static.values import data
from anyarray._static.values.base import Constant, Value
from anyarray._static.values.data import ArrayValue, Items

_SCIPY = "scipy.linalg jax.scipy.linalg"


def _product(call: Call, shape: Shape) -> ArrayValue:
    dtype = dtypes.promote(call.array(0).dtype, call.array(1).dtype)
    is_chosen = "preferred_element_type" in call.arguments.keywords
    return call.result(ANY_DTYPE if is_chosen else call.dtype(None, dtype), shape)


@rule("matmul linalg.matmul")
def _matmul(call: Call) -> Value:
    call.without("axes", "axis")
    return _product(call, combining.matmul(call.array(0).shape, call.array(1).shape))


@rule("dot", *LIKE_NUMPY)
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
    return _product(
        call, combining.tensordot(call.array(0).shape, call.array(1).shape, left, right)
    )


@rule("vecdot linalg.vecdot")
def _vecdot(call: Call) -> Value:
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
    call.without("axisa", "axisb", "axisc")
    if call.count > 2 or 2 in (*shapes.trailing(a)[-1:], *shapes.trailing(b)[-1:]):
        raise Unsure  # Older NumPy takes vectors of two.
    return _product(call, combining.broadcast(a, b))


@rule("einsum")
def _einsum(call: Call) -> Value:
    equation = call.get(0)
    if not (isinstance(equation, Constant) and isinstance(equation.value, str) and call.count > 1):
        raise Unsure
    operands = [call.get(position) for position in range(1, call.count)]
    if call.is_torch and len(operands) == 1 and not isinstance(operands[0], ArrayValue):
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


@rule("trace")
def _trace(call: Call) -> Value:
    x = call.array()
    shape = shapes.with_rank(x.shape, 2, "take a trace") if call.is_torch else x.shape
    axes = [call.axis(2, "axis1", default=0), call.axis(3, "axis2", default=1)]
    return call.result(dtypes.accumulated(x.dtype), rearranging.reduce(shape, axes, keep=False))


@rule("linalg.matrix_norm")
def _matrix_norm(call: Call) -> Value:
    x, keep = call.array(), call.flag(None, "keepdims", "keepdim")
    axes = call.axes(2) or [-2, -1]
    return call.result(dtypes.spread(x.dtype), rearranging.reduce(x.shape, axes, keep))


@rule("linalg.solve")
@rule("linalg.solve_triangular", TORCH)
@rule_in(_SCIPY, "solve solve_triangular cho_solve")
def _solve(call: Call) -> Value:
    call.without("left")
    factor = call.get(0)
    is_pair = call.name == "cho_solve"
    matrix = (data.listed(data.as_sequence(factor)) or [None])[0] if is_pair else factor
    a, b = call.as_array(matrix).shape, call.array(1, "b", "B").shape
    action = Action("solve {} for {}", a, b)
    batch, (rows, columns) = shapes.split_last(a, 2, action)
    size = require_equal(rows, columns, action)
    if shapes.fixed(b) is None and len(shapes.trailing(b)) < 2:
        return call.result(ANY_DTYPE, ANY_SHAPE)
    if len(b) == 1:
        return call.result(ANY_DTYPE, (*batch, require_equal(size, shapes.elements(b), action)))
    if call.is_torch and batch and (shapes.fixed(a) is None or len(b) == len(a) - 1):
        raise Unsure  # It may be a batch of vectors.
    others, (height, width) = shapes.split_last(b, 2, action)
    batch = combining.broadcast(batch, others, action)
    return call.result(ANY_DTYPE, (*batch, require_equal(size, height, action), width))


@rule("linalg.lstsq", NUMPY, JAX)
@rule_in("scipy.linalg", "lstsq")
def _least_squares(call: Call) -> Value:
    a, b = call.array(0).shape, call.array(1).shape
    action = Action("fit {} to {}", a, b)
    rows, columns = shapes.with_rank(a, 2, action)
    if not b or shapes.least_rank(b) > 2:
        shapes.with_rank(b, 2, action)
    require_equal(rows, shapes.size_at(b, 0), action)
    solution = call.result(
        dtypes.inexact(call.array().dtype) | dtypes.FLOATING | dtypes.COMPLEX,
        shapes.with_size(b, 0, columns),
    )
    singular = call.result(dtypes.FLOATING, (_shorter(rows, columns),))
    return Items((solution, call.result(dtypes.FLOATING, ANY_SHAPE), None, singular))


@rule("linalg.svd")
@rule_in(_SCIPY, "svd")
def _svd(call: Call) -> Value:
    batch, (rows, columns) = shapes.split_last(call.array().shape, 2, "decompose")
    rank = _shorter(rows, columns)
    values = call.result(dtypes.FLOATING, (*batch, rank))
    if not call.flag(2, "compute_uv", default=True):
        return values
    left, right = (rows, columns) if call.flag(1, "full_matrices", default=True) else (rank, rank)
    u, vh = (call.result(ANY_DTYPE, (*batch, *pair)) for pair in ((rows, left), (right, columns)))
    return Items((u, values, vh), ("U", "S", "Vh"))


@rule("linalg.qr")
def _qr(call: Call) -> Value:
    batch, (rows, columns) = shapes.split_last(call.array().shape, 2, "decompose")
    if (mode := call.option(1, "mode", default="reduced")) not in ("reduced", "complete"):
        raise Unsure
    inner = _shorter(rows, columns) if mode == "reduced" else rows
    pairs = (rows, inner), (inner, columns)
    return Items(tuple(call.result(ANY_DTYPE, (*batch, *pair)) for pair in pairs), ("Q", "R"))


def _shorter(rows: algebra.Size, columns: algebra.Size) -> algebra.Size:
    return rows if rows == columns else algebra.smaller(resolved(rows), resolved(columns))


@rule("cov corrcoef")
def _covariance(call: Call) -> Value:
    x = call.array(0, "m", "x", "input").shape
    if call.has(1, "y") or call.count > 3 or shapes.fixed(x) is None:
        raise Unsure
    if len(x) == 1:
        return call.result(dtypes.FLOATING, ())
    sizes = shapes.with_rank(x, 2, "take a covariance")
    size = sizes[0 if call.flag(2, "rowvar", default=True) else 1]
    if 1 in sizes:  # NumPy drops axes of length 1.
        raise Unsure
    return call.result(dtypes.FLOATING | dtypes.COMPLEX, (size, size))


@rule("polyfit", *LIKE_NUMPY)
def _polyfit(call: Call) -> Value:
    call.without("full", "cov")
    x, y = call.array(0).shape, call.array(1).shape
    action = Action("fit {} to {}", x, y)
    (count,) = shapes.with_rank(x, 1, action)
    require_equal(count, shapes.size_at(y, 0), action)
    return call.result(ANY_DTYPE, shapes.with_size(y, 0, algebra.add(call.size(2, "deg"), 1)))


@rule_in(_SCIPY, "cho_factor")
def _cho_factor(call: Call) -> Value:
    return Items((_square("lower overwrite_a check_finite")(call), None))


def _square(options: str, dtype: dtypes.Rule = dtypes.inexact) -> Operation:
    return signature("a: *batch n n -> *batch n n", dtype, options=options)


_EIGEN = "a: *batch n n -> *batch n, *batch n n"

rule("linalg.inv linalg.cholesky linalg.matrix_exp")(_square("upper"))
rule("inverse cholesky", TORCH)(_square("upper"))
rule_in(_SCIPY, "inv expm cholesky")(_square("lower overwrite_a check_finite"))
rule("linalg.matrix_power matrix_power")(_square("n", ANYTHING))
rule("linalg.det det logdet")(signature("a: *batch n n -> *batch", dtypes.inexact))
rule("linalg.slogdet slogdet")(
    signature("a: *batch n n -> *batch, *batch", fields="sign logabsdet")
)
rule("linalg.eig linalg.eigh")(signature(_EIGEN, options="UPLO", fields="eigenvalues eigenvectors"))
rule("linalg.eigvals linalg.eigvalsh")(
    signature("a: *batch n n -> *batch n", ANYTHING, options="UPLO")
)
rule("linalg.svdvals")(signature("a: *batch m n -> *batch min(m,n)", dtypes.spread))
rule("linalg.pinv pinverse")(
    signature("a: *batch m n -> *batch n m", dtypes.inexact, options="rcond rtol hermitian")
)
rule("linalg.matrix_rank")(
    signature("a: *batch m n -> *batch", INDICES, options="tol rtol hermitian")
)
rule("linalg.cond")(signature("a: *batch m n -> *batch", ANYTHING, options="p"))
rule("linalg.trace")(signature("a: *batch m n -> *batch", dtypes.accumulated, options="offset"))
rule("linalg.outer")(signature("x1: m, x2: n -> m n"))
rule("outer", TORCH, PORTABLE)(signature("input: m, vec2: n -> m n"))
rule("dot vdot", TORCH)(signature("input: n, other: n -> "))
rule("mm", TORCH)(signature("input: m k, mat2: k n -> m n"))
rule("mv", TORCH)(signature("input: m k, vec: k -> m"))
rule("bmm", TORCH)(signature("input: batch m k, mat2: batch k n -> batch m n"))
rule("cdist", TORCH)(signature("x1: *#batch m k, x2: *#batch n k -> *#batch m n", options="p"))
rule("cholesky_solve", TORCH)(
    signature("input: *#batch n k, input2: *#batch n n -> *#batch n k", options="upper")
)
rule_in("scipy.spatial.distance", "cdist")(
    signature("XA: m k, XB: n k -> m n", ANYTHING, options="metric")
)
rule("polyval", *LIKE_NUMPY)(signature("p: n, x: *points -> *points", ANYTHING))
