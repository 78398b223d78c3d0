"""`describe`, `asarray` and `scan` give their eager results under `torch.compile`, in one graph."""

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

import anyarray as aa
from anyarray import Floating, Integer, asarray, describe, scan
from tests.libraries import run_python

HALF = aa.dtype("float16")
SHAPES = [(4, 5), (6, 9), (7, 12)]


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        if isinstance(other, aa.Array):
            assert type(one) is type(other)
            torch.testing.assert_close(one, other, rtol=0, atol=0)
        else:
            assert one == other


def gradient(results, x):
    terms = [one.square().sum() for one in results if getattr(one, "requires_grad", False)]
    return torch.autograd.grad(sum(terms), x) if terms else None


def count_graphs(function, shapes=SHAPES, *, dynamic=True, backend="eager"):
    """Compare values and gradients with eager ones, for each shape."""
    counter = CompileCounterWithBackend(backend)
    compiled = torch.compile(function, fullgraph=True, dynamic=dynamic, backend=counter)
    for shape in shapes:
        x = torch.rand(shape, generator=torch.Generator().manual_seed(0), requires_grad=True)
        found, expected = compiled(x), function(x)
        assert_same(found, expected)
        torch.testing.assert_close(gradient(found, x), gradient(expected, x))
    return counter.frame_count


def descriptions(x):
    info, on_host = describe(x), describe(x.detach().numpy())
    return (
        *(info, info.shape, info.ndim, info.dtype, info.device, info.backend, info.dtype.bits),
        *(on_host.shape, on_host.dtype, on_host.backend),
        *(info.dtype.matches(Floating), info.dtype.matches(Integer), info.device == "cpu"),
        *[info.dtype == other for other in ("float32", "int8", "no dtype", torch.float32, HALF)],
        *[aa.dtype(spelling) for spelling in ("f4", torch.int8, aa.Float32, np.int16, float, x)],
        x.reshape(info.shape[::-1]).to(aa.backend_dtype("float64", like=x)),
    )


def conversions(x):
    on_host = np.arange(3.0)
    return (
        *(asarray(x), asarray(x, copy=True), asarray(x, dtype=HALF, device="cpu")),
        *(asarray(2.5, like=x), asarray([[1, 2]], like=x), asarray(2.5, like=x.double())),
        asarray(range(3), backend="torch", dtype="bfloat16", device=x.device),
        *(asarray([x, 2 * x], like=x), asarray([x.sum(), 1.5], like=x), asarray(x.shape, like=x)),
        *(asarray(on_host, like=x), asarray(on_host, like=x, dtype=aa.Float32)),
        *(asarray([1.5]), asarray(x, backend="numpy")),
    )


def named_scans(x):
    integers = (9 * x).int()
    return (
        *[scan(x, op) for op in ("add", "multiply", "min", max)],
        *[scan(integers, op, exclusive=True) for op in ("and", "or", "xor")],
        scan(x, "max", axis=0, exclusive=True, reverse=True),
        scan(x, starts=x > 0.5, exclusive=True, identity=x[:, 0]),
        scan(x[:, :2], starts=[True, False], exclusive=True, identity=2),
        scan(integers.to(torch.uint16), "max").int(),
    )


def static_scans(x):
    return scan(x), scan(x, "max", starts=x > 0.5, exclusive=True, reverse=True)


@pytest.mark.parametrize("function", [descriptions, conversions, named_scans])
def test_one_graph_serves_every_size(function):
    """That includes the length of a scanned axis."""
    assert count_graphs(function, backend="aot_eager") == 1


@pytest.mark.parametrize("function", [descriptions, static_scans])
def test_static_sizes(function):
    """A second call finds the graph of the first."""
    assert count_graphs(function, [(2, 3)] * 2, dynamic=False) == 1


def test_a_function_has_one_graph_for_nearby_lengths():
    """The padding changes no value and no gradient, even where a product of it would overflow."""

    def function(x):
        x = torch.cat([x[:1] + 1e4, x, x[:1] + 1e4])
        return (scan(x, torch.mul, starts=x < 0.2, reverse=True, exclusive=True, identity=1),)

    assert count_graphs(function, [(2,), (7,), (14,)]) == 1


def test_a_function_may_use_a_parameter():
    """It gets its gradient."""

    def function(x):
        return (scan(x, lambda a, b: a + b + x[0]),)

    assert count_graphs(function, [(3,)], dynamic=False, backend="aot_eager") == 1


def test_a_functional_gradient_along_a_symbolic_axis():
    """`torch.func` cannot see through the opaque operation, which must not be chosen."""
    function, x = torch.func.grad(lambda x: scan(x).sum()), torch.ones(3)
    assert torch.compile(function, fullgraph=True, dynamic=True, backend="eager")(x)[0] == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: scan(x, "mx"), "Did you mean 'max'"),
        (lambda x: scan([1]), r"the first argument of scan\(\) must be an array"),
        (lambda x: scan(x, lambda a, b: a.sum()), r"it takes, float32\[1\]; got float32\[\]"),
        (lambda x: asarray(x, dtype="flot32"), "'flot32' is not a dtype"),
        (lambda x: describe([1]), "expected an array"),
    ],
)
def test_the_compilers_error_quotes_ours(call, message):
    """With `fullgraph`, the compiler lets no other class of error through."""
    with pytest.raises(RuntimeError, match=message):
        torch.compile(call, fullgraph=True, backend="eager")(torch.ones(3))


def test_without_fullgraph_the_error_is_ours():
    """The graph breaks, and the call fails on real tensors."""
    with pytest.raises(OverflowError, match="300 is out of range"):
        torch.compile(lambda x: asarray([300], like=x, dtype="int8"), backend="eager")(
            torch.ones(3)
        )


@pytest.mark.parametrize(
    "call",
    [
        lambda x: scan(x.int(), exclusive=True, identity=x.long().sum()),
        lambda x: asarray(x.bfloat16(), backend="numpy"),
    ],
)
def test_what_no_graph_can_hold_runs_outside(call):
    """Without `fullgraph`, the graph breaks."""
    x = torch.ones(3)
    assert repr(torch.compile(call, backend="eager")(x)) == repr(call(x))


def test_the_first_call_of_a_process():
    """Nothing of ours is loaded or cached beforehand, and what loads causes no second graph."""
    run_python("""
        import warnings
        import torch, torch._dynamo
        import anyarray

        warnings.simplefilter("error")
        torch._dynamo.config.error_on_recompile = True

        def function(x):
            info = anyarray.describe(x)
            assert info.dtype.matches(anyarray.Floating) and info.dtype == "float32"
            return anyarray.scan(x) + anyarray.asarray([1.5], like=x, dtype=info.dtype)

        compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="eager")
        for x in (torch.ones(3), torch.ones(40)):
            assert torch.equal(compiled(x), function(x))
    """)
