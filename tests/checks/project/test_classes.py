"""`@checked` on classes of each kind, and on pytree nodes under transformations."""

import dataclasses
import functools
import inspect
import typing
import warnings

import attrs
import equinox as eqx
import flax.linen
import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from flax import nnx
from torch.utils import _pytree

from anyarray import Array, CheckError, Floating, ShapeError, checked
from tests.checks.build import function_of, ones, shaped, verdict

W, B = shaped("i o"), shaped("o")


def init(self, w, b):
    super(type(self), self).__init__()
    self.w, self.b = w, b


def layer(*bases, **members):
    """A class with two fields and a method."""

    class Layer(*bases):
        w: W
        b: B
        vars().update(members)

        def __call__(self, x: shaped("i")) -> shaped("o"):
            return x[:1].sum() + self.b

    return Layer


KINDS = {
    "plain": lambda: layer(__init__=init),
    "inherited init": lambda: layer(
        type("Base", (), {"__init__": lambda self, w, b: vars(self).update(w=w, b=b)})
    ),
    "torch": lambda: layer(torch.nn.Module, __init__=init),
    "dataclass": lambda: dataclasses.dataclass(layer(), slots=True),
    "attrs": lambda: attrs.define(layer()),
    "equinox": lambda: layer(eqx.Module),
    "equinox init": lambda: layer(eqx.Module, __init__=init),
    "linen": lambda: layer(flax.linen.Module),
    "nnx": lambda: layer(nnx.Module, __init__=init),
    "struct": lambda: flax.struct.dataclass(layer()),
}


@pytest.mark.parametrize("kind", KINDS)
def test_fields_and_methods(kind):
    cls = KINDS[kind]()
    before = inspect.signature(cls).parameters.keys()
    assert checked(cls) is cls
    assert inspect.signature(cls).parameters.keys() == before
    assert verdict(cls, ones(2, 3), ones(4)) is ShapeError
    made = cls(ones(2, 3), ones(3))
    call = made.bind({}) if kind == "linen" else made
    assert [verdict(call, ones(n)) for n in (2, 3)] == [None, ShapeError]


def test_every_kind_of_member_is_checked():
    @checked
    class Members(typing.NamedTuple):
        w: W
        b: B

        @property
        def bias(self) -> shaped("i"):
            return self.b

        @staticmethod
        def static(x: B): ...

        @classmethod
        def make(cls, x: B): ...

        @jax.jit
        def jitted(self, x: B): ...

    made = Members(ones(2, 3), ones(3))
    assert verdict(Members, ones(2, 3), ones(2)) is verdict(getattr, made, "bias") is ShapeError
    for method in made.static, made.make, made.jitted:
        assert [verdict(method, x) for x in (ones(3), ones(3, 3))] == [None, ShapeError]


@pytest.mark.parametrize("kind", ["dataclass", "attrs", "equinox", "linen", "struct"])
def test_a_subclass_has_its_fields_checked(kind):
    """The inherited ones and its own, at any depth."""
    decorate = {
        "dataclass": dataclasses.dataclass(slots=True),
        "attrs": attrs.define,
        "struct": flax.struct.dataclass,
    }.get(kind, lambda cls: cls)

    @decorate
    class Child(checked(KINDS[kind]())):
        gain: B

    @decorate
    class Grandchild(Child):
        shift: B

    assert verdict(Child, ones(2, 3), ones(3), ones(3)) is None
    assert verdict(Child, ones(2, 3), ones(3), ones(2)) is ShapeError
    assert verdict(Child, ones(2, 3), ones(2), ones(3)) is ShapeError
    assert verdict(Grandchild, ones(2, 3), ones(3), ones(3), ones(3)) is None
    assert verdict(Grandchild, ones(2, 3), ones(3), ones(3), ones(2)) is ShapeError


def test_a_subclass_keeps_its_own_steps_and_is_checked_after_them():
    steps = []

    @checked
    @dataclasses.dataclass
    class Base:
        x: B

        def __init_subclass__(cls, label=None):
            steps.append(label)

    class Mixin:
        def __post_init__(self):
            steps.append("mixin")

    @dataclasses.dataclass
    class Middle(Base, label="middle"): ...

    @dataclasses.dataclass
    class Child(Middle, Mixin):
        y: B

        def __post_init__(self):
            super().__post_init__()
            self.y = np.asarray(self.y)

    class Written(Base):
        y: B

        def __init__(self, y):
            super().__init__(ones(2))
            self.y = y

    Child(ones(2), [1, 2])
    assert steps == ["middle", None, None, "mixin"]
    assert verdict(Child, ones(2), [1]) is verdict(Written, ones(1)) is ShapeError


def test_below_the_dataclass_decorator():
    cls = dataclasses.dataclass(checked(layer()))
    assert [verdict(cls, ones(2, 3), ones(n)) for n in (3, 4)] == [None, ShapeError]


def test_a_field_is_checked_after_its_converter():
    @checked
    class Module(eqx.Module):
        x: B = eqx.field(converter=jnp.asarray)
        y: B = eqx.field(converter=lambda y: jnp.asarray(y))

    @checked
    @attrs.frozen
    class Record:
        x: B = attrs.field(converter=np.asarray)
        y: B = attrs.field(converter=lambda y: np.asarray(y))

    for cls in Module, Record:
        assert [verdict(cls, [1, 2], y) for y in ([3, 4], [3])] == [None, ShapeError]


def test_a_flax_variable_is_checked_as_its_value():
    @checked
    class Scale(nnx.Module):
        gain: nnx.Param[B]

        def __init__(self, gain):
            self.gain = nnx.Param(gain)

        def __call__(self, x: B): ...

    assert verdict(Scale, jnp.ones((2, 2))) is verdict(Scale(jnp.ones(2)), ones(3)) is ShapeError
    assert verdict(nnx.jit(lambda scale: scale(ones(2))), Scale(jnp.ones(2))) is None


def test_no_type_check_above_or_below():
    def make():
        return dataclasses.dataclass(layer())

    for cls in checked(typing.no_type_check(make())), typing.no_type_check(checked(make())):
        assert verdict(cls, ones(2, 3), ones(1)) is None
    plain = function_of("n", decorate=typing.no_type_check)
    assert checked(plain) is plain
    assert verdict(typing.no_type_check(function_of("n")), "no array") is None


def by_functions(cls):
    jax.tree_util.register_pytree_node(cls, lambda x: ((x.w, x.b), None), lambda _, xs: cls(*xs))
    return cls


def written_init():
    @checked
    @jax.tree_util.register_pytree_node_class
    class Layer:
        w: W
        b: B

        def __init__(self, w: W, b: B):
            self.w, self.b = w, b

        def tree_flatten(self):
            return (self.w, self.b), None

        @classmethod
        def tree_unflatten(cls, static, children):
            return cls(*children)

    return Layer


NODES = {
    "registered first": lambda: checked(
        jax.tree_util.register_dataclass(dataclasses.dataclass(layer()))
    ),
    "checked first": lambda: jax.tree_util.register_dataclass(
        checked(dataclasses.dataclass(layer()))
    ),
    "subclass": lambda: jax.tree_util.register_dataclass(
        dataclasses.dataclass(type("Child", (checked(dataclasses.dataclass(layer())),), {}))
    ),
    "functions": lambda: by_functions(checked(dataclasses.dataclass(layer()))),
    "written init": written_init,
    "named tuple": lambda: checked(typing.NamedTuple("Layer", [("w", W), ("b", B)])),
    "struct": lambda: checked(KINDS["struct"]()),
    "equinox": lambda: checked(KINDS["equinox"]()),
}


@pytest.mark.parametrize("kind", NODES)
def test_a_node_is_checked_where_it_is_built_and_not_where_it_is_rebuilt(kind):
    cls = NODES[kind]()
    one = cls(jnp.ones((2, 3)), jnp.ones(3))
    make = jax.jit(jax.vmap(lambda scale: cls(w=scale * one.w, b=one.b)))
    for _ in range(3):  # Later calls return through compiled code alone.
        stacked = make(jnp.ones(5))
    assert functools.partial(make)(jnp.ones(5)).b.shape == next(map(make, [jnp.ones(5)])).b.shape
    assert jax.vmap(lambda node: node.b.sum())(stacked).shape == (5,)
    assert jax.lax.scan(lambda carry, node: (node, carry), one, stacked)[1].w.shape == (5, 2, 3)
    assert jax.eval_shape(make, jnp.ones(4)).b.shape == (4, 3)
    assert jax.tree.map(jnp.shape, one).w == (2, 3)
    assert jax.tree.map(jnp.sum, one).b == 3
    assert jax.tree.structure(one).unflatten([1, 2]).b == 2
    for build in (
        lambda: cls(stacked.w, stacked.b),
        lambda: cls(w=one.w, b=one.w),
        lambda: type(one)(**{"w": one.w, "b": one.w}),  # noqa: PIE804
        lambda: jax.vmap(lambda w: cls(w, w))(stacked.w),
        lambda: jax.vmap(cls)(stacked.w, stacked.w),
        lambda: jax.tree.map(lambda w: cls(w, w), [one.w]),
        functools.partial(lambda make: make(one.w), functools.partial(cls, one.w)),
    ):
        assert verdict(build) is ShapeError
    assert verdict(cls, one.w, "no array") is CheckError
    if dataclasses.is_dataclass(cls):
        assert verdict(dataclasses.replace, one, b=one.w) is ShapeError


def test_a_node_of_pytorch():
    cls = checked(dataclasses.dataclass(layer()))
    torch.export.register_dataclass(cls, serialized_type_name="tests.Layer")
    one = cls(torch.ones(2, 3), torch.ones(3))
    assert torch.func.vmap(lambda x: cls(x * one.w, x * one.b))(torch.ones(5)).b.shape == (5, 3)
    assert _pytree.tree_map(torch.numel, one).w == 6
    assert verdict(cls, one.w, one.w) is ShapeError


@checked
class Block(torch.nn.Module):
    gain: shaped("n")

    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(3))

    def forward(self, x: shaped("*b n"), extra: shaped("{x.shape[0]} n") | None = None) -> shaped(
        "*b n"
    ):
        return self.scale(x)[0]

    def scale(self, x: shaped("*b")) -> list[shaped("*b")]:
        return [x * self.gain]


def test_torch_fx_and_jit_trace_need_no_switch():
    """The graph has no trace of the checks, and `jit.trace` still refuses a bad call."""
    block, x = Block(), torch.rand(2, 3)
    block(x, x), block(x, x)
    graph = torch.fx.symbolic_trace(block)
    assert [node.name for node in graph.graph.nodes if "call" in node.op] == ["mul"]
    with warnings.catch_warnings(record=True, action="always") as caught:
        traced = torch.jit.trace(block, (x, x))
        with pytest.raises(ShapeError):
            torch.jit.trace(block, (x, x[:, :2]))
    assert not [one for one in caught if one.category is torch.jit.TracerWarning]
    assert "aten::size" not in str(traced.graph)
    y = torch.rand(4, 3)
    assert torch.equal(traced(y, y), graph(y))


def test_fields_are_those_of_the_final_class_when_its_constructor_ends():
    @checked
    class Base:
        w: B

        def __init__(self, w):
            self.w = w

        def apply(self, x: B): ...

    class Converts(Base):
        def __init__(self, w):
            super().__init__(w)
            self.apply(ones(9))  # while the field holds no array
            self.w = np.asarray(self.w)

    class Stacks(Base):
        w: shaped("k o")

    assert verdict(Converts, [1, 2]) is verdict(Stacks, ones(2, 3)) is verdict(Base, None) is None
    assert verdict(Converts, [[1]]) is verdict(Stacks, ones(3)) is ShapeError
    assert [verdict(Stacks(ones(2, 3)).apply, ones(n)) for n in (3, 2)] == [None, ShapeError]


def test_a_mixin_passes_on_any_arguments():
    class Root:
        def __init__(self): ...

    @checked
    class Mixin(Root):
        w: B

    class Other(Root):
        def __init__(self, w):
            self.w = w

    class Both(Mixin, Other): ...

    assert [verdict(Both, w) for w in (ones(2), ones())] == [None, ShapeError]
    with pytest.raises(TypeError, match="put @checked above"):
        dataclasses.dataclass(Mixin)(ones(2))


def test_reading_fields_runs_no_property():
    """It could recurse, or change a result, as each run of `spectral_norm` does."""

    @checked
    class Normed(torch.nn.LazyLinear):
        weight: shaped("o i")

        def forward(self, x: shaped("i")):
            return self.weight @ x

    runs = []

    class Counted(torch.nn.Module):
        def forward(self, weight):
            return runs.append(None) or weight

    (module := Normed(3))(torch.ones(2))
    torch.nn.utils.parametrize.register_parametrization(module, "weight", Counted())
    runs.clear()
    for _ in range(3):
        module(torch.ones(2))
    assert len(runs) == 3


def test_a_base_is_given_its_type_arguments():
    N, M = typing.TypeVar("N"), typing.TypeVar("M")

    @checked
    @dataclasses.dataclass
    class Base(typing.Generic[N]):
        w: Array[Floating, N]

        def apply(self, x: Array[Floating, N]): ...

    @dataclasses.dataclass
    class Child(Base[M], typing.Generic[M, N]):
        same: Array[Floating, M]
        other: Array[Floating, N]

    class Fixed(Base[typing.Literal[3]]): ...

    assert verdict(Child, ones(2), ones(3), ones(3)) is verdict(Fixed, ones(2)) is ShapeError
    child = Child(ones(2), ones(2), ones(3))
    assert [verdict(child.apply, ones(n)) for n in (2, 3)] == [None, ShapeError]
    assert verdict(function_of(Child[N, M], Array[Floating, N]), child, ones(2)) is None


def test_protocols_and_slots_keep_working():
    @checked
    @typing.runtime_checkable
    class Applies(typing.Protocol):
        def __call__(self, x: B): ...

    assert isinstance(len, Applies)
    child = dataclasses.dataclass(
        type("Child", (dataclasses.dataclass(checked(layer()), slots=True),), {})
    )
    assert verdict(child, ones(2, 3), ones(2)) is ShapeError
