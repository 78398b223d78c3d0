"""Calls that convert an array, or ask about its dtype."""

from dataclasses import replace

from anyarray._contract import markers
from anyarray._static.libraries.call import Call, Operation, Unsure, named_dtype
from anyarray._static.libraries.registry import (
    JAX,
    LIKE_NUMPY,
    NUMPY,
    PORTABLE,
    TORCH,
    rule,
    rule_in,
)
from anyarray._static.libraries.signatures import (
    ANYTHING,
    constant,
    first_argument,
    same_shape,
    signature,
)
from anyarray._static.rules import dtypes, rearranging, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE, DTypes
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.values.base import NONE, Constant, Maybe, Value
from anyarray._static.values.data import (
    ArrayValue,
    DTypeValue,
    Integer,
    Items,
    Library,
    Many,
    Mutable,
    Number,
)
from anyarray._static.values.objects import Reference

NAMESPACE = "anyarray.<namespace>"
"""The name under which the functions of `namespace(x)` are known."""


@rule("asarray from_dlpack")
@rule("array asanyarray ascontiguousarray asfortranarray", *LIKE_NUMPY)
@rule("tensor as_tensor from_numpy", TORCH)
def _asarray(call: Call) -> Value:
    source = call.get(0, "object", "data", "a", "obj")
    is_plain = named_dtype(call.get(1, "dtype")) or call.get(1, "dtype") == NONE
    if not (is_plain or call.is_torch or isinstance(source, ArrayValue)):
        raise Unsure  # With `dtype=object`, ragged lists are no error.
    # Between libraries, packed values are unpacked and JAX may narrow them.
    x = call.as_array(source)
    kept = dtypes.computed(x.dtype) if call.library is not JAX else dtypes.family(x.dtype)
    needs_axis = call.name in ("ascontiguousarray", "asfortranarray")
    rank = call.axis(None, "ndmin", default=int(needs_axis))
    return call.result(call.dtype(1, kept), rearranging.with_least_rank(x.shape, rank))


@rule(".new_tensor", TORCH)
def _new_tensor(call: Call) -> Value:
    return call.result(call.dtype(None, call.array().dtype), call.array(1, "data").shape)


@rule_in("anyarray", "asarray")
def _convert(call: Call) -> Value:
    like = call.optional_array(None, "like")
    library = like.library if like else PORTABLE
    return ArrayValue(library, call.dtype(None, ANY_DTYPE), call.array().shape)


@rule_in("anyarray", "namespace")
@rule_in("array_api_compat", "array_namespace get_namespace")
@rule(".__array_namespace__")
def _namespace(call: Call) -> Value:
    x = call.optional_array(0)
    return Reference(
        {NUMPY: "numpy", JAX: "jax.numpy"}.get(x.library if x else PORTABLE, NAMESPACE)
    )


@rule("astype")
@rule_in("anyarray.native", "quantize")
def _astype(call: Call) -> Value:
    return call.result(call.dtype(1, ANY_DTYPE), call.array().shape)


@rule(".to .type_as .type", TORCH)
def _to(call: Call) -> Value:
    x = call.array()
    dtype = x.dtype
    if call.name == "type" and call.count < 2:
        raise Unsure
    for target in call.get(1, "other", "tensor"), call.get(2):
        if found := (target.dtype if isinstance(target, ArrayValue) else named_dtype(target)):
            dtype = found
        elif not isinstance(target, Constant) or (call.name == "type" and target != NONE):
            dtype = ANY_DTYPE
    return call.result(call.dtype(None, dtype), x.shape)


@rule("dtype", *LIKE_NUMPY)
def _make_dtype(call: Call) -> Value:
    return DTypeValue(call.dtype(0, ANY_DTYPE))


@rule(".item")
def _item(call: Call) -> Value:
    x = call.array()
    if call.count == 1 and isinstance(size := shapes.elements(x.shape), int) and size != 1:
        raise ShapeConflict(f"cannot take the one element of {shapes.spell(x.shape)}", size)
    return _as_number(x.dtype)


@rule(".tolist")
def _tolist(call: Call) -> Value:
    x = call.array()
    if (axes := shapes.fixed(x.shape)) is None:
        raise Unsure
    nested = _as_number(x.dtype)
    for size in reversed(axes):
        nested = Mutable(Many(nested, size))
    return nested


def _as_number(dtype: DTypes) -> Value:
    """An element as Python has it. One of an unknown dtype may be any object."""
    if dtypes.within(dtype, dtypes.INTEGER):
        return Integer()
    return None if dtype == ANY_DTYPE else Number(dtypes.family(dtype))


def scalar_type(dtype: DTypes) -> Operation:
    """The rule of a call such as `np.float32(2)`."""
    return lambda call: call.result(
        dtype | dtypes.family(dtype) if call.library is JAX else dtype, call.array().shape
    )


def _cast(marker: type[markers.Marker]) -> Operation:
    return lambda call: call.result(dtypes.of(marker), call.array().shape)


def _moved_to(library: Library) -> Operation:
    return lambda call: replace(call.array(), library=library)


_TRUTH = constant(Number(dtypes.BOOL))
_LIMITS = ("eps", "max", "min", "tiny", "smallest_normal")

for _name, _marker in {
    ".bool": markers.Bool,
    ".byte": markers.UInt8,
    ".char": markers.Int8,
    ".short": markers.Int16,
    ".int": markers.Int32,
    ".long": markers.Int64,
    ".half": markers.Float16,
    ".bfloat16": markers.BFloat16,
    ".float": markers.Float32,
    ".double": markers.Float64,
    ".cfloat": markers.Complex64,
    ".cdouble": markers.Complex128,
}.items():
    rule(_name, TORCH)(_cast(_marker))
rule("@value .get_value", JAX)(same_shape())  # of a parameter of Flax's
rule(".numpy", TORCH)(_moved_to(NUMPY))
rule("copy .to_device .block_until_ready")(same_shape())
rule(".compute .persist .rechunk", NUMPY)(same_shape())  # Dask's
rule(".fill fill_diagonal", NUMPY)(constant(NONE))
rule("resolve_conj resolve_neg msort", TORCH)(same_shape())
rule("clone .contiguous detach .cpu .cuda .pin_memory .requires_grad_ @data", TORCH)(same_shape())
rule(".zero_ .fill_ .fill_diagonal_", TORCH)(same_shape())
rule(".normal_ .uniform_ .bernoulli_ .exponential_ .random_", TORCH)(same_shape())
rule("@grad", TORCH)(lambda call: Maybe(call.array()))
rule_in("torch.nn torch.nn.parameter", "Parameter Buffer")(same_shape())
rule_in("jax", "device_put device_get block_until_ready")(first_argument)
rule_in("jax.lax", "stop_gradient")(first_argument)
rule("view_as_real", TORCH)(signature("input: *lead -> *lead 2", ANYTHING))
rule("view_as_complex", TORCH)(signature("input: *lead 2 -> *lead", ANYTHING))
rule("Size", TORCH)(lambda call: Items.of_shape(call.shape(0)))
rule("can_cast isdtype allclose array_equal array_equiv iscomplexobj isrealobj isscalar")(_TRUTH)
rule("is_tensor is_floating_point is_complex", TORCH)(_TRUTH)
rule("result_type promote_types")(constant(DTypeValue(ANY_DTYPE)))
rule("finfo iinfo")(constant(Items((Number(dtypes.of(markers.Real)),) * len(_LIMITS), _LIMITS)))
rule("__array_namespace_info__")(constant(None))
