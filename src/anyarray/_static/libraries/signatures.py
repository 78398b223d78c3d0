"""Rules that are written as dims strings, and the simplest rules of all."""

from dataclasses import replace

from anyarray._spec import specs
from anyarray._spec.dims import parse_dims
from anyarray._static.libraries.call import Call, Operation, Unsure
from anyarray._static.rules import dtypes, shapes
from anyarray._static.rules.matching import Bindings, Pattern
from anyarray._static.rules.shapes import Shape
from anyarray._static.sizes.conflicts import Conflict
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import ArrayValue, Items

_HARMLESS = frozenset({"device", "dtype", "out", "precision", "requires_grad"})


def signature(
    text: str, dtype: dtypes.Rule = dtypes.unchanged, *, options: str = "", fields: str = ""
) -> Operation:
    """A rule such as `"a: *batch n n, b: n -> *batch n"`.

    Parameters
    ----------
    dtype
        Gives the dtype of a single result. Those of several are unknown.
    options
        The other parameters, which leave the shapes alone. With any more, the result is unknown.
    fields
        The names of several results.
    """
    inputs, _, outputs = text.partition("->")
    parameters = [part.partition(":")[::2] for part in inputs.split(", ")]
    known = {*_HARMLESS, *options.split(), *(name for name, _ in parameters)}

    def operation(call: Call) -> Value:
        is_too_long = call.count > len(parameters) + len(options.split())
        if is_too_long or call.arguments.more_keywords or call.arguments.keywords.keys() - known:
            raise Unsure
        bindings, kinds = Bindings(), []
        try:
            for position, (name, dims) in enumerate(parameters):
                if call.raw(position, name) != NONE:
                    x = call.array(position, name)
                    pattern = parse_dims(dims)
                    bindings.match_shape(pattern, _from_the_end(x.shape, pattern), f"`{name}`")
                    kinds.append(x.dtype)
            bindings.finish()
        except Conflict as conflict:
            raise conflict.within(f"{call.name}(): ") from None
        shapes = [bindings.shape(parse_dims(dims)) for dims in outputs.split(", ")]
        if len(shapes) > 1:
            parts = (call.result(dtypes.ANY_DTYPE, shape) for shape in shapes)
            return Items(tuple(parts), tuple(fields.split()))
        common = kinds[0] if kinds and kinds.count(kinds[0]) == len(kinds) else dtypes.ANY_DTYPE
        return call.result(call.dtype(None, dtype(common)), shapes[0])

    return operation


def _from_the_end(shape: Shape, pattern: Pattern) -> Shape:
    """For a pattern such as `*batch m n`, a shape in which `m` and `n` are not inside a run."""
    if shapes.fixed(shape) is not None or not (pattern and isinstance(pattern[0], specs.Run)):
        return shape
    batch, last = shapes.split_last(shape, len(pattern) - 1, "match")
    return (*batch, *last)


def same_shape(dtype: dtypes.Rule = dtypes.unchanged) -> Operation:
    """A function of one array, whose other arguments are options."""

    def operation(call: Call) -> Value:
        x = call.array()
        return call.result(call.dtype(None, dtype(x.dtype)), x.shape)

    return operation


def any_dtype(operation: Operation) -> Operation:
    """The same rule, which claims only the shape."""

    def relaxed(call: Call) -> Value:
        result = operation(call)
        return replace(result, dtype=dtypes.ANY_DTYPE) if isinstance(result, ArrayValue) else result

    return relaxed


def first_argument(call: Call) -> Value:
    """A function that gives back its argument, or something that is like it in every way."""
    return call.raw(0) if call.arguments.positional else None


def constant(value: Value) -> Operation:
    """A function whose result does not depend on its arguments, and that changes none of them."""
    return lambda _: value


ANYTHING = dtypes.always(dtypes.ANY_DTYPE)
TRUTH = dtypes.always(dtypes.BOOL)
INDICES = dtypes.always(dtypes.INTEGER)
