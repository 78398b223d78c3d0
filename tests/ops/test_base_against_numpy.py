"""What `ArrayBase` derives, on every host library, with NumPy as the oracle."""

import dask
import numpy as np
import pytest

from tests.ops.boxed import ARRAYS, assert_matches, evaluate

# The tables divide by zero on purpose, and only NumPy warns of it.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(autouse=True)
def _dask_without_threads():
    with dask.config.set(scheduler="synchronous"):
        yield


def cases(table):
    """Parametrize over the expressions of a table, which semicolons and line ends separate."""
    expressions = [cell.strip() for line in table.strip().splitlines() for cell in line.split(";")]
    return pytest.mark.parametrize("expression", expressions)


@cases("""
    -f; +i; abs(i); abs(c); abs(b); ~i; ~b
    f == 0.5; f != v; i < f; i <= 2; i > k; 2 >= i; b < b[0]; c == 3; c < 1; nan == nan
    u == -1; s < 1000; u > s; i.view("uint32") > k
    f + v; 1 + i; i - k; 1 - f; f * 2; 2.5 * i; f / 4; 1 / i; i / i; c * f
    i // 2; 7 // i; f // 2; i % 3; 7 % i; f % -2; divmod(i, 2); divmod(7, i); i // k; i % k
    i ** k; 2 ** k; f ** 2; f @ v; v @ f.T; [1, 2] @ i; b @ b.T; s @ s.T
    i & 6; 6 & i; i | k; 1 | i; i ^ k; 5 ^ i; b & True; b ^ b[0]
    i << k; 1 << k; i >> 1; 64 >> k; s << 9; s >> 9
    s + s; s + u; b + b; b + 1; b * 2.5; f + 1j; i + f; one + 1; empty * 2
    f + [1, 2, 3]; (1, 2, 3) - i; s + np.int16(1); np.float32(2) * f
    i + np.ones(3, "int32"); np.ones(3, "float32") - f; np.ones(3, "int32") < i
    round(f.sum(), 1)
""")
def test_operators(backend, expression):
    """Each operator follows NumPy's promotion, from either side."""
    assert_matches(evaluate(expression, backend), evaluate(expression), backend)


@pytest.mark.parametrize("backend", ["numpy", "torch", "jax", "dask"])
@cases("h + 1.5; h + s; h.sum(); h.var(0); (h + 30000).mean()")
def test_half_precision(backend, expression):
    """Results stay in float16, in the libraries that have it, and a mean does not overflow."""
    assert_matches(evaluate(expression, backend), evaluate(expression), backend)


@cases("""
    b.all(); f.all(0); b.any(1, keepdims=True); f.any(where=b); b.all(where=b); empty.all()
    c.any(0); c.all(0); f.var(ddof=7); c.std(ddof=1, where=b); one.argmax(0, keepdims=True)
    f.argmax(); f.argmin(1); i.argmax(keepdims=True); b.argmax(1); nan.argmax(); nan.argmin(1)
    f.max(); i.min(0); cube.max((0, 2), keepdims=True); nan.max(1); b.max(); c.max()
    f.max(initial=9); i.min(1, initial=0, where=b); empty.max(0, initial=1); i.ptp(1)
    f.sum(); i.sum(-1); b.sum(); s.sum(0); u.sum(); c.sum(); f.sum(()); one.sum()
    s.sum(dtype="int8"); f.sum(dtype="int32"); i.sum(0, "float32"); i.sum(dtype=bool)
    i.sum(1, initial=5, where=b); f.sum(where=[True, False, True]); empty.sum(0); one.sum(0)
    i.prod(); u.prod(0); f.prod(1, keepdims=True); i.prod(initial=2, where=b); cube.prod((0, 1))
    f.mean(); s.mean(0); b.mean(); c.mean(1); f.mean(1, where=b); i.mean(dtype="int32")
    f.var(); i.var(0, ddof=1); c.var(); f.var(1, mean=f.mean(1, keepdims=True))
    f.std(); i.std(1, keepdims=True); f.std(ddof=1, where=b); i.std(dtype="float32")
    f.cumsum(); s.cumsum(1); u.cumsum(0); b.cumsum(); f.cumsum(0, "int32"); one.cumsum()
    u.cumprod(1); f.cumprod(); i.trace(); cube.trace(1, 1, 2); i.trace(dtype="float32")
""")
def test_reductions(backend, expression):
    """Each reduction honours NumPy's options, and accumulates in NumPy's dtype."""
    oracle = expression.replace("i.ptp(", "np.ptp(i, ")
    assert_matches(evaluate(expression, backend), evaluate(oracle), backend)


@cases("""
    f[0]; f[-1, 1]; f[:, 1:]; f[::-1, ::-2]; f[..., None]; f[5:]; f[:, :99]; one[()]; one[None]
    f[[1, 0]]; f[:, k]; f[b]; f[[]]; f[True]; f[np.int64(1)]; f[one - 2]; f[:, : one - 1]
    cube[0, :, [1, 2]]; cube[[0, 1], :, [-1, 0]]; cube[b]; list(f); list(reversed(f))
    f.T; cube.T; cube.transpose(1, 0, 2); cube.transpose((-1, 0, 1)); cube.swapaxes(0, -1)
    f.reshape(3, 2); f.reshape(-1); f.reshape((3, 2), order="F"); f.reshape(6, copy=True)
    cube.reshape(4, 6); one.reshape(1, 1); empty.reshape(3, 0); empty.ravel()
    f.ravel(); f.ravel("F"); f.ravel("K"); f.flatten(); f.flatten("F"); f.copy(); f.copy("F")
    f[None, :1].squeeze(); f[None, :1].squeeze(1); f[None, :1].squeeze((0, 1))
    f.take([5, -1]); f.take(k, 1); f.take(1, 0); f.take([]); f.take([True, False])
    f.take([7, -8], mode="wrap"); f.take([7, -8], mode="clip")
    f.compress([True, False, True], 1); f.compress([0, 1]); f.repeat(2); f.repeat([0, 2], 0)
    f.diagonal(); f.diagonal(-1); f.diagonal(5); cube.diagonal(1, 2, 0)
    k.choose([f, v, 9]); k.choose(f.T[:, :1]); i.choose([1, 2], mode="wrap"); b.choose([i, k])
    i.choose([f, v], mode="clip"); f.nonzero(); b.nonzero(); c.nonzero()
""")
def test_indexing_and_shapes(backend, expression):
    """The elements that arrive are those that NumPy would choose."""
    assert_matches(evaluate(expression, backend), evaluate(expression), backend)


@cases("""
    f.argsort(); k.argsort(0, stable=True); f.argsort(None); nan.argsort(); b.argsort(kind="stable")
    v.searchsorted(0.5); v.searchsorted(f, "right"); i[0].searchsorted([2, 4], sorter=[1, 2, 0])
    c.real; c.imag; f.real; i.imag; c.conj(); c.conjugate(); i.conj()
    f.clip(-1, 1); i.clip(0); i.clip(max=k); i.clip(0.5, 2.5); f.clip(2, 1); nan.clip(0, 1)
    u.clip(-5, 300); f.clip()
    f.round(); f.round(1); s.round(-1); i.round(); c.round()
    f.dot(v); v.dot(v); i.dot(f.T); i.dot(cube); s.dot(2); c.dot(c.T); b.dot(b.T)
    f.astype("int32"); i.astype(np.float32); f.astype(bool); s.astype("uint8"); f.astype("c8")
    s.astype("int32", casting="safe"); f.view("int32"); i.view("uint8"); f.view()
    one.view("float32")
""")
def test_sorting_and_arithmetic(backend, expression):
    """The remaining methods give NumPy's results."""
    assert_matches(evaluate(expression, backend), evaluate(expression), backend)


@pytest.mark.parametrize(("name", "axis"), [("f", -1), ("i", 0), ("nan", None), ("c", 1)])
def test_sort_returns_a_sorted_copy(backend, name, axis):
    """Unlike NumPy's method, it leaves the array as it was."""
    result = evaluate(f"{name}.sort({axis}), {name}", backend)
    assert_matches(result, (np.sort(ARRAYS[name], axis), ARRAYS[name]), backend)


def test_argpartition(backend):
    """NumPy promises no order on either side of the kth element, but three elements leave one."""
    assert_matches(evaluate("f.argpartition(1)", backend), ARRAYS["f"].argsort(), backend)


@cases("""
    len(f); f.ndim; f.size; f.nbytes; one.size; empty.nbytes
    bool(one); bool(f[:1, 2]); int(f[0, 1]); float(one); complex(c[0, 0]); range(9)[one]
    one.item(); f.item(4); f.item(-1); f.item(1, 2); f.item((0, 1)); b[:1, :1].item()
    f.tolist(); one.tolist(); empty.tolist(); i.tobytes(); i.tobytes("F"); i.T.tobytes()
    0.5 in f; 9 in i; "a" in i
""")
def test_python_values(backend, expression):
    """What leaves the world of arrays is the Python object that NumPy gives."""
    assert repr(evaluate(expression, backend)) == repr(evaluate(expression))


@pytest.mark.parametrize(
    ("name", "key", "operation", "values"),
    [
        ("f", "0", "set", "v"),
        ("f", "b", "set", "9"),
        ("i", ":, ::-2", "set", "2.75"),
        ("f", "[]", "add", "1"),
        ("f", "[0, 0, 1, 0]", "add", "v"),
        ("i", "[0, 0], [1, 1]", "add", "0.75"),
        ("s", "[1, 1]", "add", "s"),
        ("i", ":, [2, 2, -1]", "multiply", "i"),
        ("f", "[0, 0]", "min", "f"),
        ("i", "...", "max", "0"),
        ("one", "()", "add", "1"),
    ],
)
def test_at_updates_a_copy(backend, name, key, operation, values):
    """As with `ufunc.at`, an element that is selected twice is updated twice."""
    expected, index = ARRAYS[name].copy(), evaluate(f"np.s_[{key}]")
    selected = expected[index].copy()
    if operation == "set":
        expected[index] = evaluate(values)
    else:
        ufunc = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}
        ufunc[operation].at(expected, index, evaluate(values))
    result = evaluate(f"{name}.at[{key}].{operation}({values}), {name}.at[{key}].get()", backend)
    assert_matches(result, (expected, selected), backend)


@cases("""
    f + f.T; [1, 2] @ empty; f @ f; f @ 2; f & 1; -b; b - b; ~f; s + 1000; u + -1; f + "a"; f < None
    len(one); iter(one); bool(f); bool(empty); int(f); range(9)[f[0, 0]]
    f.item(); f.item(6); f.item(0, 3); cube.item(0, 0)
    f[2]; f[0, -4]; f[0, 0, 0]; f[[0, 2]]; f[k, 0]; f[1.5]; f[v]; f[b.T]; f[::0]; f["a"]
    f.sum(2); f.sum((0, 0)); f.sum(1.0); f.sum(where=i); f.sum(where=b.T); f.mean(-3); f.var(2)
    empty.max(); empty.argmin(); f.max(where=b); f.argmax(2); f.cumsum(2); s.max(initial=1000)
    f.reshape(4); f.reshape(-1, -1); f.reshape(); f.reshape(6, order="X"); f.ravel("X")
    f.squeeze(0); f.transpose(0); f.transpose(0, 0); f.swapaxes(0, 2); v.diagonal(); v.trace()
    f.take([6]); f.take(v); f.take(0, 2); f.take(0, mode="x"); f.repeat(-1); f.repeat([1, 2])
    f.compress([1, 1, 1], 0); f.compress(b); k.choose([1, 2]); f.choose([1, 2]); one.nonzero()
    f.argsort(2); f.argsort(kind="x"); f.argpartition(3); f.searchsorted(1); v.searchsorted(1, "x")
    f.dot(f); f.dot(f[:1]); f.round(0.5); f.astype("int32", casting="safe"); s.view("int32")
""")
def test_bad_input_raises_what_numpy_raises(backend, expression):
    """No library's leniency shows through: JAX clamps indices, and PyTorch adds to booleans."""
    with pytest.raises((TypeError, ValueError, IndexError, OverflowError)) as expected:
        evaluate(expression)
    kind = next(base for base in expected.type.__mro__ if base.__module__ == "builtins")
    with pytest.raises(kind):
        evaluate(expression, backend)
