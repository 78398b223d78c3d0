"""The built-in functions, and those of the standard library."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

from anyarray._static.libraries.call import Call, Operation, Unsure
from anyarray._static.libraries.frameworks.transforms import unchanged
from anyarray._static.libraries.python import operators
from anyarray._static.libraries.registry import IN_LIBRARIES, Rule, rule_in
from anyarray._static.libraries.signatures import constant, first_argument
from anyarray._static.rules import dtypes, shapes
from anyarray._static.rules.shapes import Run
from anyarray._static.sizes import algebra
from anyarray._static.sizes.facts import require_equal
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Constant, Maybe, Value, present
from anyarray._static.values.data import ArrayValue, Integer, Items, Many, Mutable, Number
from anyarray._static.values.objects import Applied, Bound, Class, Function, Instance, Reference

ARRAY_CLASSES = {
    "numpy.ndarray": data.Library.NUMPY,
    "numpy.memmap": data.Library.NUMPY,
    "numpy.typing.NDArray": data.Library.NUMPY,
    "cupy.ndarray": data.Library.NUMPY,
    "dask.array.Array": data.Library.NUMPY,
    "anyarray.native.NativeArray": data.Library.NUMPY,
    "jax.Array": data.Library.JAX,
    "jax.numpy.ndarray": data.Library.JAX,
    "jaxtyping.Array": data.Library.JAX,
    "torch.Tensor": data.Library.TORCH,
    "torch.LongTensor": data.Library.TORCH,
    "torch.FloatTensor": data.Library.TORCH,
    "torch.BoolTensor": data.Library.TORCH,
    "torch.nn.Parameter": data.Library.TORCH,
    "anyarray.Array": data.Library.PORTABLE,
    "anyarray.ArrayT": data.Library.PORTABLE,
}
_PLAIN_CLASSES = {
    f"builtins.{name}" for name in ["int", "float", "str", "tuple", "list", "dict", "bool", "slice"]
}


def _numeric(function: Callable[..., Any], otherwise: Value) -> Operation:
    """A function of numbers, which is worked out when they are known."""

    def operation(call: Call) -> Value:
        values = [call.get(position) for position in range(call.count)]
        if call.name in ("int", "ceil", "floor", "trunc") and isinstance(call.get(0), Integer):
            return call.get(0)
        if isinstance(x := call.get(0), ArrayValue) and call.name in ("int", "float"):
            action = shapes.Action("make one number of {}", x.shape)
            if x.library is data.Library.JAX:
                shapes.with_rank(x.shape, 0, action)
            require_equal(shapes.elements(x.shape), 1, action)
        if None not in (numbers := [*map(operators.number_in, values)]):
            with contextlib.suppress(ArithmeticError, TypeError, ValueError):
                return operators.from_number(function(*numbers))
        return otherwise

    return operation


for _name in "ceil", "floor", "trunc", "isqrt", "gcd", "lcm":
    rule_in("math", _name)(_numeric(getattr(math, _name), Integer()))
for _name in "sqrt", "log", "log2", "log10", "exp", "sin", "cos", "tanh", "pow":
    rule_in("math", _name)(_numeric(getattr(math, _name), Number(dtypes.FLOATING)))
rule_in("builtins", "int")(_numeric(int, Integer()))
rule_in("builtins", "float")(_numeric(float, Number(dtypes.FLOATING)))


@rule_in("builtins", "abs round")
def _magnitude(call: Call) -> Value:
    if isinstance(x := call.get(0), ArrayValue):
        operation = IN_LIBRARIES.get((x.library, call.name))
        return operation(replace(call, library=x.library)) if operation else None
    if (number := operators.number_in(x)) is not None and call.count == 1 and math.isfinite(number):
        return operators.from_number(abs(number) if call.name == "abs" else round(number))
    is_whole = isinstance(x, Integer) or (call.name == "round" and call.count == 1)
    return (Integer() if is_whole else Number(dtypes.ANY_DTYPE)) if data.as_dtype(x) else None


@rule_in("builtins", "min max")
def _extreme(call: Call) -> Value:
    call.without("key", "default")
    operands = (
        Items(call.arguments.positional) if call.count > 1 else call.engine.iterate(call.raw(0))
    )
    values = data.listed(operands)
    if not values:
        item = data.as_many(operands).item
        return Integer() if isinstance(item, Integer) else None
    numbers = [number for value in values if (number := operators.number_in(value)) is not None]
    if len(numbers) == len(values):
        return values[numbers.index((min if call.name == "min" else max)(numbers))]
    operators.note_comparison(*values)
    if all(isinstance(value, Integer) for value in values):
        return Integer(reduce(algebra.OPERATIONS[call.name], map(data.as_size, values)))
    return (
        Number(dtypes.ANY_DTYPE) if all(isinstance(x, Integer | Number) for x in values) else None
    )


@rule_in("builtins math", "sum prod")
def _fold(call: Call) -> Value:
    items, symbol = call.engine.iterate(call.raw(0)), "+" if call.name == "sum" else "*"
    start = call.raw(1, "start") if call.has(1, "start") else Integer(int(symbol == "*"))
    if (values := data.listed(items)) is None:
        item = data.as_many(items).item
        if isinstance(item, Integer):
            return Integer()
        return item if isinstance(item, ArrayValue) and isinstance(start, Integer) else None
    return reduce(lambda a, b: call.engine.operate(symbol, a, b), values, start)


@rule_in("builtins", "divmod")
def _divmod(call: Call) -> Value:
    return Items(tuple(call.engine.operate(sign, call.raw(0), call.raw(1)) for sign in ("//", "%")))


@rule_in("builtins", "bool any all")
def _truth(call: Call) -> Value:
    values = [call.raw(0)] if call.name == "bool" else data.listed(call.engine.iterate(call.raw(0)))
    outcomes, decisive = (
        [*map(operators.truth, [None] if values is None else values)],
        call.name != "all",
    )
    if decisive in outcomes:
        return Constant(decisive)
    return Number(dtypes.BOOL) if None in outcomes else Constant(not decisive)


@rule_in("builtins", "isinstance")
def _isinstance(call: Call) -> Value:
    value, classes = call.raw(0), call.get(1)
    options = classes.values if isinstance(classes, Items) else (classes,)
    if isinstance(classes, Applied):  # a union
        options = classes.arguments
    outcomes = [_is_of(present(value), option) for option in options]
    if True in outcomes and not isinstance(value, Maybe):
        return Constant(True)
    return Constant(False) if set(outcomes) == {False} else Number(dtypes.BOOL)


def _is_of(value: Value, cls: Value | Run) -> bool | None:
    if isinstance(cls, Class):
        if isinstance(value, Instance):  # One from an annotation may be of a subclass.
            is_protocol = cls.is_open or bool(value.label)
            return True if cls in value.cls.ancestors else None if is_protocol else False
        is_plain = isinstance(value, ArrayValue | Constant | Integer)
        return False if is_plain and not cls.is_open else None
    if not isinstance(cls, Reference) or cls.name not in (*_PLAIN_CLASSES, *ARRAY_CLASSES):
        return None
    name = cls.name.removeprefix("builtins.")
    match value:
        case ArrayValue(library, _, shape):
            if cls.name in _PLAIN_CLASSES:  # NumPy's scalars may be floats.
                return False if shapes.least_rank(shape) or name != "float" else None
            return True if (library, cls.name) == (data.Library.TORCH, "torch.Tensor") else None
        case Integer():
            return None if name == "bool" else name == "int"
        case Constant(constant):
            return name in (type(constant).__name__, "int" * isinstance(constant, bool))
        case Mutable(is_list=is_list):
            return name == ("list" if is_list else "dict")
        case Items() | Many():
            return None if name in ("tuple", "list") else False
        case data.Slice():
            return name == "slice"
        case Instance() | Function():
            return None if isinstance(value, Instance) and value.cls.is_open else False
    return None


@rule_in("builtins", "getattr hasattr")
def _getattr(call: Call) -> Value:
    name = data.as_key(call.get(1))
    value = call.engine.attribute(call.raw(0), name) if isinstance(name, str) else None
    if call.name == "hasattr":
        return Number(dtypes.BOOL)
    return value


@rule_in("builtins builtins.object", "setattr __setattr__")
def _setattr(call: Call) -> Value:
    name = data.as_key(call.get(1))
    call.engine.set_attribute(call.raw(0), name if isinstance(name, str) else None, call.raw(2))
    return NONE


@rule_in("builtins", "vars")
def _vars(call: Call) -> Value:
    return call.engine.attribute(call.raw(0), "__dict__")


@rule_in("builtins", "type")
def _type(call: Call) -> Value:
    return value.cls if isinstance(value := call.get(0), Instance | Items) else None


@rule_in("builtins", "str")
def _str(call: Call) -> Value:
    return None if (key := data.as_key(call.get(0))) is None else Constant(str(key))


@rule_in("functools", "partial")
def _partial(call: Call) -> Value:
    if call.arguments.more_keywords:
        raise Unsure
    return Bound(call.raw(0), call.arguments.positional[1:], {**call.arguments.keywords})


@rule_in("functools", "reduce")
def _reduce(call: Call) -> Value:
    if (values := data.listed(call.engine.iterate(call.raw(1)))) is None:
        raise Unsure
    first, *others = [call.raw(2)] * (call.count > 2) + values or [None]
    return reduce(lambda a, b: call.engine.invoke(call.raw(0), a, b), others, first)


@rule_in("copy", "copy deepcopy")
@rule_in("dataclasses", "replace")
@rule_in("builtins.tuple", "_replace")
def _copy(call: Call) -> Value:
    changes = call.arguments.keywords
    match None if call.arguments.more_keywords else present(call.raw(0)):
        case Instance(label="") as source:
            copy = Instance(source.cls)
            copy.attributes.update({**source.attributes, **changes})
            if call.name == "replace":
                call.engine.invoke(call.engine.attribute(copy, "__post_init__"))
            return copy
        case Items(values, fields) as source if fields:
            return replace(source, values=tuple(map(changes.get, fields, values)))
        case Mutable(is_list=is_list):
            return Mutable(call.get(0), is_list=is_list)
        case ArrayValue() | Items() | Integer() as source:
            return source
    return None


@rule_in("types argparse", "SimpleNamespace Namespace")
def _namespace(call: Call) -> Value:
    namespace = data.Opaque("namespace")
    namespace.attributes.update(call.arguments.keywords)
    return namespace


@rule_in("collections", "namedtuple")
def _named_tuple(call: Call) -> Value:
    call.without("defaults")
    names = call.get(1, "field_names")
    words = (
        [names] if isinstance(names, Constant) else data.listed(data.as_sequence(names)) or [None]
    )
    if None in (keys := [*map(data.as_key, words)]):
        raise Unsure
    fields = tuple(" ".join(map(str, keys)).replace(",", " ").split())

    def make(made: Call) -> Value:
        return Items(tuple(made.raw(place, name) for place, name in enumerate(fields)), fields)

    return Rule(make, call.library, call.name)


@rule_in("operator", "add sub mul matmul")
def _operator(call: Call) -> Value:
    symbol = {"add": "+", "sub": "-", "mul": "*", "matmul": "@"}[call.name]
    return call.engine.operate(symbol, call.raw(0), call.raw(1))


rule_in("builtins", "print")(constant(NONE))
rule_in("builtins", "repr id format hash callable set frozenset")(constant(None))
rule_in("builtins.tuple", "numel")(lambda call: Integer(shapes.elements(call.shape(0))))
rule_in("functools", "wraps")(lambda call: Rule(first_argument, call.library, call.name))
rule_in("functools", "cache lru_cache")(unchanged)
rule_in("typing", "final override no_type_check runtime_checkable")(unchanged)
rule_in("abc", "abstractmethod")(unchanged)
rule_in("anyarray", "checked")(unchanged)
rule_in("beartype", "beartype")(unchanged)
rule_in("typeguard", "typechecked")(unchanged)
rule_in("jaxtyping", "jaxtyped")(unchanged)
