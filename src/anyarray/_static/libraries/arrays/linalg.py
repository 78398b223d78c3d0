"""Linear algebra and fitting."""

from anyarray._static.libraries.call import Call, Operation, Unsure
from anyarray._static.libraries.registry import (
    JAX,
    LIKE_NUMPY,
    NUMPY,
    TORCH,
    rule,
    rule_in,
)
from anyarray._static.libraries.signatures import ANYTHING, signature
from anyarray._static.rules import combining, dtypes, rearranging, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE
from anyarray._static.rules.shapes import ANY_SHAPE, Action
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.facts import require_equal, resolved
from anyarray._static.values import data
from anyarray._static.values.base import Value
from anyarray._static.values.data import Items

_SCIPY = "scipy.linalg jax.scipy.linalg"


@rule("trace")
def _trace(call: Call) -> Value:
    x = call.array()
    shape = shapes.with_rank(x.shape, 2, "take a trace") if call.is_torch else x.shape
    axes = [call.axis(2, "axis1", default=0), call.axis(3, "axis2", default=1)]
    dtype = call.dtype(4, dtypes.accumulated(x.dtype))
    return call.result(dtype, rearranging.reduce(shape, axes, keep=False))


@rule("linalg.matrix_norm")
def _matrix_norm(call: Call) -> Value:
    x, keep = call.array(), call.flag(None, "keepdims", "keepdim")
    axes = call.axes(2) or [-2, -1]
    return call.result(dtypes.spread(x.dtype), rearranging.reduce(x.shape, axes, keep))


@rule("linalg.matrix_rank")
def _matrix_rank(call: Call) -> Value:
    """NumPy takes a vector for one row."""
    matrix = rearranging.with_least_rank(call.array(0, "A", "M", "x", "input").shape, 2)
    return call.result(dtypes.INTEGER, shapes.split_last(matrix, 2, "take a rank")[0])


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
    are_ranks_known = None not in (shapes.fixed(a), shapes.fixed(b))
    if call.library is not NUMPY and batch and (len(b) == len(a) - 1 or not are_ranks_known):
        raise Unsure  # It may be a batch of vectors.
    others, (height, width) = shapes.split_last(b, 2, action)
    batch = combining.broadcast(batch, others, action)
    return call.result(ANY_DTYPE, (*batch, require_equal(size, height, action), width))


@rule("linalg.lstsq", NUMPY, JAX)
@rule_in("scipy.linalg", "lstsq")
def _least_squares(call: Call) -> Value:
    a, b = call.array(0).shape, call.array(1).shape
    action = Action("fit {} to {}", a, b)
    if call.name == "lstsq" and not all(0 < len(shapes.fixed(x) or ()) < 3 for x in (a, b)):
        raise Unsure  # SciPy takes batches.
    rows, columns = shapes.with_rank(a, 2, action)
    if not b or shapes.least_rank(b) > 2:
        shapes.with_rank(b, 2, action)
    require_equal(rows, shapes.size_at(b, 0), action)
    solution = call.result(dtypes.FLOATING | dtypes.COMPLEX, shapes.with_size(b, 0, columns))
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


def _shorter(rows: Size, columns: Size) -> Size:
    return rows if rows == columns else algebra.smaller(resolved(rows), resolved(columns))


@rule("cov corrcoef")
def _covariance(call: Call) -> Value:
    samples = [call.array()] + ([call.array(1, "y")] if call.has(1, "y") else [])
    counts: list[Size] = []
    for x in samples:
        if shapes.fixed(x.shape) is None or call.count > 3:
            raise Unsure
        if len(x.shape) < 2:
            counts.append(1)
            continue
        sizes = shapes.with_rank(x.shape, 2, "take a covariance")
        is_in_rows = call.flag(2, "rowvar", default=True)
        # Versions of NumPy differ on whether a single row is transposed.
        counts.append(sizes[0] if is_in_rows else None if sizes[0] == 1 else sizes[1])
    if (size := algebra.total(counts)) is None:
        raise Unsure
    return call.result(dtypes.FLOATING | dtypes.COMPLEX, () if size == 1 else (size, size))


@rule("polyval", *LIKE_NUMPY)
def _polyval(call: Call) -> Value:
    each = shapes.with_size(call.array(0, "p").shape, 0)
    return call.result(ANY_DTYPE, combining.broadcast(each, call.array(1, "x").shape))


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
    return Items((_scipy_square(call), None))


def _square(options: str, dtype: dtypes.Rule = dtypes.inexact) -> Operation:
    return signature("a: *batch n n -> *batch n n", dtype, options=options)


_scipy_square = _square("lower overwrite_a check_finite", dtypes.some_inexact)
_EIGEN = "a: *batch n n -> *batch n, *batch n n"

rule("linalg.inv linalg.cholesky linalg.matrix_exp")(_square("upper"))
rule("inverse cholesky cholesky_inverse matrix_exp", TORCH)(_square("upper"))
rule_in(_SCIPY, "inv expm cholesky")(_scipy_square)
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
rule("linalg.cond")(signature("a: *batch m n -> *batch", ANYTHING, options="p"))
rule("linalg.trace")(signature("a: *batch m n -> *batch", dtypes.accumulated, options="offset"))
rule("cdist", TORCH)(signature("x1: *#batch m k, x2: *#batch n k -> *#batch m n", options="p"))
rule("cholesky_solve", TORCH)(
    signature("input: *#batch n k, input2: *#batch n n -> *#batch n k", options="upper")
)
rule_in("scipy.spatial.distance", "cdist")(
    signature("XA: m k, XB: n k -> m n", ANYTHING, options="metric")
)
