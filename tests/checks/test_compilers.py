import dataclasses
import enum
from collections.abc import Iterator
from typing import Annotated, NamedTuple, TypeVar

import jax
import jax.export
import jax.numpy as jnp
import jaxtyping
import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounter, CompileCounterWithBackend
from torch.utils.checkpoint import checkpoint

from anyarray import (
    Array,
    ArrayT,
    CheckError,
    Dims,
    DTypeError,
    Floating,
    ShapeError,
    Typed,
    check,
    checked,
    namespace,
    unchecked,
)
from tests.checks.build import function_of, ones, shaped
from tests.libraries import run_python

B, N = TypeVar("B"), TypeVar("N")


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def compiled(function, **options):
    counter = CompileCounter()
    options = {"fullgraph": True, "dynamic": True} | options
    return torch.compile(function, backend=counter, **options), counter


def block(decorate):
    class Block(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = torch.nn.Linear(4, 5)

        @decorate
        def forward(
            self,
            x: Annotated[torch.Tensor, Floating, Dims("*b n {self.linear.in_features}")],
            gain: jaxtyping.Float[torch.Tensor, "#n 1"] | None = None,  # noqa: F722
            settings: "Settings" = (),  # noqa: F821
        ) -> shaped("*b n+1 {self.linear.out_features}"):
            y = self.center(self.linear(x).flatten(0, -2)).view(*x.shape[:-1], -1)
            return torch.cat([y, y[..., :1, :]], -2)

        @decorate
        def center(self, x: Typed[ArrayT, Floating, B, N]) -> Typed[ArrayT, Floating, B, N]:
            return x - x.mean()

    return Block()


def test_a_module_compiles_as_it_would_unchecked():
    """One graph of the same operations, from the first call, whatever runs in between."""
    counts = []
    for decorate in (checked, lambda function: function):
        module = block(decorate)
        counter = CompileCounterWithBackend("eager")
        fast = torch.compile(module, backend=counter, fullgraph=True, dynamic=True)
        for b, n in [(2, 3), (6, 7), (9, 8)]:
            x, gain = torch.rand(b, n, 4), torch.ones(n, 1)
            torch.testing.assert_close(fast(x, gain), module(x, gain))
            module.center(ones(2, 2, dtype=f"f{2 ** (b % 3 + 1)}"))
        (graph,) = counter.graphs
        counts.append(sum(bool(node.users) for node in graph.graph.nodes if "call" in node.op))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("fullgraph", [True, False])
def test_a_compiled_module_still_refuses(fullgraph):
    """The body never looks at `gain`, so only our guards can tell."""
    fast, _ = compiled(block(checked), fullgraph=fullgraph)
    x = torch.ones(2, 3, 4)
    fast(x, torch.ones(3, 1))
    with pytest.raises(ShapeError, match=r"`gain` axis 0 \(n\) is 7, but `x` axis 1 set n = 3"):
        fast(x, torch.ones(7, 1))
    with pytest.raises(DTypeError):
        fast(x, torch.ones(3, 1).long())
    fast(x, torch.ones(1, 1))


class Pair(NamedTuple):
    left: shaped("n")
    right: shaped("2*n")


@pytest.mark.parametrize(
    ("annotations", "build"),
    [
        (["n", "2*n"], lambda x, y: (x, y)),
        (["*a", "*a *b"], lambda x, y: (y[::2], y.view(-1, 2))),
        (
            [list[shaped("n")], dict[str, shaped("n+n") | float]],
            lambda x, y: ([x], {"y": y, "z": 1}),
        ),
        ([Pair, shaped("n m") | shaped("n")], lambda x, y: (Pair(x, y), x)),
        ([tuple, "*{a}"], lambda x, y: ((2 * len(x),), y)),
        ([Annotated[np.ndarray, Floating, Dims("n")], "2*n"], lambda x, y: (x.numpy(), y)),
    ],
    ids=range(6),
)
def test_the_whole_grammar_compiles(annotations, build):
    """Once for all good sizes."""
    function = function_of(*annotations)
    fast, counter = compiled(lambda x, y: function(*build(x, y), result=x.sum() + y.sum()))
    for n in (3, 5):
        assert fast(torch.ones(n), torch.ones(2 * n)) == 3 * n
    assert counter.frame_count == 1
    with pytest.raises((ShapeError, RuntimeError)):
        fast(torch.ones(3), torch.ones(7))


def test_results_classes_and_devices_under_the_compiler():
    """Around a graph break, and against the arguments as they arrived."""

    @checked(same_device=True)
    def step(x: Typed[torch.Tensor, Floating, N], y) -> Array[Floating, N]:
        x.unsqueeze_(0)
        torch._dynamo.graph_break()
        return y + 1

    fast, _ = compiled(step, fullgraph=False)
    fast(torch.ones(3), torch.ones(3))
    with pytest.raises(ShapeError, match="the result"):
        fast(torch.ones(3), torch.ones(4))
    with pytest.raises(CheckError, match="is on meta"):
        fast(torch.ones(3), torch.ones(3, device="meta"))
    with pytest.raises(CheckError, match=r"must be a torch\.Tensor"):
        fast(ones(3), torch.ones(3))


def test_checks_go_on_where_the_compiler_gives_up():
    """Past its limit of recompiles, it runs some frames and traces others."""

    @checked
    def step(x: shaped("*b"), y) -> shaped("*b"):
        torch._dynamo.graph_break()
        return y

    fast, _ = compiled(step, fullgraph=False, dynamic=False)
    with torch._dynamo.config.patch(recompile_limit=2):
        for n in range(2, 8):
            for x in (torch.ones(2), torch.ones(n))[: 1 + (n > 4)]:
                fast(x, torch.ones_like(x, dtype=[torch.int8, torch.half, torch.bool][n % 3]))
                with pytest.raises(ShapeError):
                    fast(x, torch.ones(n + 1))


def test_many_checked_functions_do_not_share_a_recompile_limit():
    """Though their wrappers have one source."""
    for _ in range(torch._dynamo.config.recompile_limit + 1):
        fast, _ = compiled(function_of("n"))
        with pytest.raises(ShapeError):
            fast(torch.ones(2, 2))
        assert fast(torch.ones(2), result=1) == 1


def test_dataclasses_generators_check_and_namespace_compile():
    """All in one graph."""

    @checked
    @dataclasses.dataclass
    class Output:
        values: shaped("b n")
        totals: shaped("n")

    @checked
    def twice(x: shaped("b n")) -> Iterator[shaped("b n")]:
        yield x
        yield x

    def model(x, y):
        xp, sizes = namespace(x), check(x, "*b n")
        return Output(sum(twice(x)), xp.ones(sizes["n"]) * sizes["b"][0] * y.sum() if y.ndim else y)

    fast, counter = compiled(model)
    for b, n in [(2, 3), (4, 5)]:
        assert fast(torch.ones(b, n), torch.ones(1)).totals.tolist() == [b] * n
    assert counter.frame_count == 1
    with pytest.raises(ShapeError, match="`totals` has 0 axes"):
        fast(torch.ones(2, 3), torch.ones(()))


def test_a_graph_compiled_unchecked_is_not_reused_outside():
    """Or the checks would be gone for good."""
    function = function_of("n", "n")
    fast, _ = compiled(lambda x, y: function(x, y, result=x + 1))
    with unchecked():
        fast(torch.ones(2), torch.ones(3))
    with pytest.raises(ShapeError):
        fast(torch.ones(2), torch.ones(3))


def test_decorating_before_torch_is_imported():
    """The compiler is still noticed, on the very first call."""
    code = """
        from typing import Annotated
        from anyarray import Array, Dims, checked

        @checked
        def double(x: Annotated[Array, Dims("n n")]):
            return 2 * x

        import torch
        fast = torch.compile(double, fullgraph=True, dynamic=True, backend="eager")
        print(fast(torch.ones(2, 2)).sum().item())
    """
    assert run_python(code).strip() == "8.0"


@pytest.mark.parametrize("strict", [False, True])
def test_torch_export(strict):
    """Sizes stay symbolic."""
    module, x = block(checked), torch.ones(2, 3, 4)
    module(x)
    sizes = {"x": {0: torch.export.Dim("b"), 1: torch.export.Dim("n", min=2)}}
    exported = torch.export.export(module, (x,), dynamic_shapes=sizes, strict=strict)
    assert exported.module()(torch.ones(5, 6, 4)).shape == (5, 7, 5)
    with pytest.raises(ShapeError):
        torch.export.export(module, (x, torch.ones(9, 1)), strict=strict)


@checked
def fold(x: shaped("2*n"), y: shaped("#n"), z: shaped("min(n,4)") | None = None) -> shaped(""):
    return (x.reshape(2, -1) * y).sum()


def test_jax_transformations():
    """Each sees the shapes of its tracers."""
    x, y = jnp.ones(6), jnp.ones(3)
    assert jax.jit(fold)(x, y) == 6
    assert jax.grad(fold)(x, y).tolist() == [1] * 6
    assert jax.vmap(fold, (0, None))(jnp.ones((2, 6)), y).tolist() == [6, 6]
    for transform in (jax.jit, jax.grad, jax.vmap):
        with pytest.raises(ShapeError):
            transform(fold)(jnp.ones(6), jnp.ones(6))


def test_symbolic_jax_export():
    """Formulas are solved over symbols."""

    def export(*sizes):
        shape = jax.export.symbolic_shape(", ".join(sizes))
        return jax.export.export(jax.jit(fold))(*(jax.ShapeDtypeStruct((n,), "f") for n in shape))

    assert export("2*k", "k", "k").call(jnp.ones(6), jnp.ones(3), jnp.ones(3)) == 6
    with pytest.raises(ShapeError, match="no size of n"):
        export("2*k+1", "k")
    with pytest.raises(ShapeError, match=r"is k \+ 1"):
        export("2*k", "k+1")


def test_a_traced_integer_is_an_unknown_size():
    """A static one is compared, and a float is still refused."""

    @checked
    def scale(x: shaped("{n}"), n):
        return x * n

    assert jax.jit(scale)(jnp.ones(2), 2).tolist() == [2, 2]
    assert compiled(scale)[0](torch.ones(2), torch.tensor(2)).tolist() == [2, 2]
    assert scale(torch.ones(2, device="meta"), torch.tensor(2, device="meta")).shape == (2,)
    width = enum.IntEnum("Width", {"PAIR": 2}).PAIR
    assert compiled(scale)[0](torch.ones(2), width).tolist() == [2, 2]
    with pytest.raises(ShapeError):
        compiled(scale)[0](torch.ones(3), width)
    with pytest.raises(ShapeError):
        scale(ones(2), np.int64(3))
    with pytest.raises(ShapeError):
        jax.jit(scale, static_argnums=1)(jnp.ones(2), 3)
    with pytest.raises(CheckError, match="expected an integer"):
        jax.jit(scale)(jnp.ones(2), 2.0)


def test_checkpointing_and_torch_func():
    """`vmap` shows the function one example."""
    function = function_of("n", returns="n")

    def double(x):
        return function(x, result=2 * x)

    x = torch.ones(2, requires_grad=True)
    for reentrant in (True, False):
        checkpoint(double, x, use_reentrant=reentrant).sum().backward()
    assert x.grad.tolist() == [4, 4]
    assert torch.func.vmap(torch.func.jacrev(double))(torch.ones(3, 2)).shape == (3, 2, 2)
    with pytest.raises(ShapeError):
        torch.func.vmap(double)(torch.ones(3))
