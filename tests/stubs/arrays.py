"""The operations of `Array` and `ArrayT`, for the end of `annotations.pyi`."""

import itertools
from collections import defaultdict

from anyarray._static.rules import combining
from tests.stubs import engine
from tests.stubs.engine import OTHERS, OWN, RANKS
from tests.stubs.spelling import (
    axes,
    axis,
    callable_class,
    indented,
    overloads,
    result,
    stub_class,
    subscripted,
)

ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
OPERATORS = {
    **{f"__{side}{name}__": "_Broadcasting[Any]" for name in ARITHMETIC for side in ("", "r")},
    **{f"__{name}__": "_Broadcasting[Bool]" for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    "__matmul__": "_Multiplying",
    "__rmatmul__": "_ReflectedMultiplying",
}
# The methods are those that NumPy, CuPy, PyTorch, JAX and Dask all have. The second argument is
# what makes the result unknown: given an axis, PyTorch's `max` and `min` return indices too.
REDUCTIONS = {
    **dict.fromkeys(("all", "any"), "_Reducing[Bool, Never]"),
    **dict.fromkeys(("max", "min"), "_Reducing[Any, int]"),
    **dict.fromkeys(
        ("argmax", "argmin", "mean", "prod", "std", "sum", "var"), "_Reducing[Any, Never]"
    ),
}
METHODS = ("clip", "conj", "flatten", "ravel", "reshape", "round", "squeeze", "swapaxes")
KEYS = {"i": "_Int", ":": "_All", "i:": "slice", "None": "None", "...": "EllipsisType"}


def lines():
    undeclared = {name: x for name, x in OPERATORS.items() if name not in ("__eq__", "__ne__")}
    shaped = [
        *type_variables(),
        *broadcasting(),
        *multiplying(),
        *reducing(),
        *indexing(),
        *transposing("_Transposing", "x.T"),
        *transposing("_MatrixTransposing", "x.mT"),
        *measuring(),
        *operations(
            undeclared | REDUCTIONS | {"__getitem__": "_Indexing", "mT": "_MatrixTransposing"}
        ),
    ]
    unshaped = {name: "_Unshaped" for name in OPERATORS if name not in ("__add__", "__radd__")}
    unshaped |= dict.fromkeys(REDUCTIONS, "_Reducing") | {"__getitem__": "_Indexing"}
    return [
        *same_class_operations(),
        "if MYPY or TYPE_CHECKING_WITH_PYREFLY or TY:",
        *indented(operations(unshaped)),
        "else:",
        *indented(shaped),
    ]


def same_class_operations():
    body = ['"""Members that give `Self`: `ArrayT` promises only the class."""', ""]
    body += [f"def {name}(self: _Self, other: Any, /) -> _Self: ..." for name in OPERATORS]
    body += [
        "def __divmod__(self: _Self, other: Any, /) -> tuple[_Self, _Self]: ...",
        "def __rdivmod__(self: _Self, other: Any, /) -> tuple[_Self, _Self]: ...",
        "def __abs__(self: _Self) -> _Self: ...",
        "def __getitem__(self: _Self, key: Any, /) -> _Self: ...",
        "def __iter__(self: _Self) -> Iterator[_Self]: ...",
    ]
    for name in ("T", "mT", "real", "imag"):
        body += ["@property", f"def {name}(self: _Self) -> _Self: ..."]
    for name in sorted([*REDUCTIONS, *METHODS]):
        body.append(f"def {name}(self: _Self, *args: Any, **kwargs: Any) -> _Self: ...")
    return stub_class("_SameClassOperations(_Metadata)", body)


def operations(descriptors):
    descriptors = descriptors | dict.fromkeys(METHODS, "_Unshaped")
    body = [
        # With no annotation, pyright lets a subclass define the member as it likes.
        *(f"{name} = {descriptor}()" for name, descriptor in descriptors.items()),
        "def __divmod__(self: Any, other: Any, /) -> tuple[Any, Any]: ...",
        "def __rdivmod__(self: Any, other: Any, /) -> tuple[Any, Any]: ...",
        "def __iter__(self: Any) -> Iterator[Any]: ...",
    ]
    return stub_class("Operations(_Attributes[_DType_co, *_Axes])", body)


def type_variables():
    unsized = [
        f"tuple[{', '.join('Never' if other == place else 'Any' for other in range(rank))}]"
        for rank in RANKS
        for place in range(rank)
    ]
    many = f"tuple[{'Any, ' * (max(RANKS) + 1)}*tuple[object, ...]]"
    return [
        *(f'_{name} = TypeVar("_{name}")' for name in (*OWN, *OTHERS, "Pairing")),
        *(f'_Int{name} = TypeVar("_Int{name}", bound=int)' for name in OWN),
        "_Int: TypeAlias = int | np.integer",
        "_All: TypeAlias = slice[None, None, None]",
        "# Only `Any`, or a slice with such a part, fits this. It would fit `:` too.",
        "_Vague: TypeAlias = slice[Never, object, object] | slice[object, Never, object]"
        " | slice[object, object, Never]",
        "# An array with a run of axes, with over four, or with one of `Any`, which pyright also",
        "# writes for a run that it could not infer.",
        f"Unranked: TypeAlias = _WithRun | HasAxes[{' | '.join([many, *unsized])}]",
        '_Unranked = TypeVar("_Unranked", bound=Unranked)',
        "",
    ]


def descriptor(name, parameters, unknown, cases):
    """A descriptor that gives the first of `cases` whose array type fits."""
    signatures = [
        f"(self, x: {array}, owner: Any = ..., /) -> {gives}"
        for array, gives in (unknown, *cases, ("object", "Any"))
    ]
    generic = f", {subscripted('Generic', parameters)}" if parameters else ""
    return stub_class(f"{name}(_Descriptor{generic})", overloads("__get__", signatures))


def binary(name, rule, shapes, dtype, *, is_elementwise):
    """A class of overloads for each shape of the first operand, and their descriptor."""
    cases = []
    for first in shapes:
        signatures = ["(self, other: Unranked | HasAxes[tuple[()]], /) -> AnyArray"]
        operands = defaultdict(list)
        if is_elementwise:
            operands[engine.combined(rule, first, ())].append("Number")
        for rank in RANKS:
            choices, gives = engine.partners(rule, first, rank)
            operands[gives].append(f"HasAxes[{axes(choices)}]")
        for gives, others in operands.items():
            signatures.append(f"(self, other: {' | '.join(others)}, /) -> {result(dtype, gives)}")
        signatures.append("(self, other: Untagged, /) -> Any")
        own = f"{name}_{''.join(first)}"
        parameters = [x for x in (dtype, *map(axis, first)) if x not in ("Any", axis("1"))]
        cases.append((f"HasAxes[{axes(first)}]", subscripted(own, parameters)))
        yield from callable_class(own, parameters, signatures)
    generic = [dtype] * (dtype != "Any")
    unsure = "_Operator[_Unranked]" if is_elementwise else "_Product"
    yield from descriptor(f"{name}ing", generic, ("_Unranked", unsure), cases)


def broadcasting():
    shapes = [first for rank in RANKS for first in engine.with_ones(rank, range(rank))]
    return binary("_Broadcast", combining.broadcast, shapes, "_T", is_elementwise=True)


def multiplying():
    shapes = [first for rank in RANKS for first in engine.with_ones(rank, range(rank - 2))]
    return binary("_Multiply", combining.matmul, shapes, "Any", is_elementwise=False)


def reductions(rank):
    """The type of each literal `axis`, with what it leaves of the axes and what `keepdims` does."""
    for count in range(1, rank + 1):
        for chosen in itertools.combinations(range(rank), count):
            numbers = f"Literal[{', '.join(str(n) for x in chosen for n in (x, x - rank))}]"
            forms = [numbers] * (count == 1) + [f"tuple[{', '.join([numbers] * count)}]"]
            calls = [f"x.sum(axis={chosen}, keepdims={keeps})" for keeps in (False, True)]
            yield " | ".join(forms), *engine.results(rank, calls)


def missing_axes(rank):
    numbers = range(-8, 8)
    found = engine.results(rank, [f"x.sum(axis={number})" for number in numbers])
    return f"Literal[{', '.join(str(n) for n, x in zip(numbers, found, strict=True) if x is None)}]"


def reducing():
    cases = []
    for rank in RANKS:
        (ones,) = engine.results(rank, ["x.sum(keepdims=True)"])
        signatures = [
            "(self, axis: None = None) -> Any",
            "(self, axis: None = None, *, keepdims: Literal[True], dtype: Any = ...) -> "
            + result("_T", ones),
            "(self, axis: _Pairing, /) -> Any",
            "(self, axis: Never, **kwargs: Any) -> Any",
        ]
        for numbers, left, kept in reductions(rank):
            start = f"(self, axis: {numbers}, *, keepdims: Literal"
            signatures.append(f"{start}[False] = False, dtype: Any = ...) -> {result('_T', left)}")
            signatures.append(f"{start}[True], dtype: Any = ...) -> {result('_T', kept)}")
        signatures.append(f"(self, axis: {missing_axes(rank)}, **kwargs: Any) -> AxisOutOfRange")
        signatures.append("(self, *args: Any, **kwargs: Any) -> AnyArray")
        name, parameters = f"_Reduce_{OWN[:rank]}", ["_T", "_Pairing", *map(axis, OWN[:rank])]
        cases.append((f"HasAxes[{axes(OWN[:rank])}]", subscripted(name, parameters)))
        yield from callable_class(name, parameters, signatures)
    yield from descriptor(
        "_Reducing", ["_T", "_Pairing"], ("_Unranked", "_Reduction[_Unranked]"), cases
    )


def is_common(key):
    """Whether an index is one of the forms whose result is spelled out."""
    kinds = set(key) - {":", "..."}
    is_mixed = "None" in kinds and len(kinds) > 1
    return (
        key.count("i:") <= 1 and key.count("...") <= 1 and "..." not in key[1:-1] and not is_mixed
    )


def indexing():
    cases = []
    for rank in RANKS:
        keys = [key for n in RANKS for key in itertools.product(KEYS, repeat=n) if is_common(key)]
        keys = [key for key in keys if "..." not in key or len(key) <= 3]
        keys.sort(key=lambda key: "i:" in key)  # `:` is a slice too, so it has to be tried first.
        groups = defaultdict(list)
        found = engine.results(rank, [f"x[{', '.join(key)}]" for key in keys])
        for key, gives in zip(keys, found, strict=True):
            if gives is not None and len(gives) <= max(RANKS):
                types = [KEYS[part] for part in key]
                groups[gives] += [*types[:1] * (len(key) == 1), f"tuple[{', '.join(types)}]"]
        vague = [f"tuple[{'object, ' * n}_Vague, *tuple[object, ...]]" for n in range(max(RANKS))]
        signatures = [f"(self, key: {' | '.join(['_Vague', *vague])}, /) -> Any"]
        signatures += [
            f"(self, key: {' | '.join(types)}, /) -> {result('_T', gives)}"
            for gives, types in groups.items()
        ]
        signatures.append("(self, key: _MayBe[tuple[Never]] | _MayBe[list[Never]], /) -> Any")
        signatures.append(f"(self, key: {' | '.join(other_keys(rank))}, /) -> AnyArray")
        name, parameters = f"_Index_{OWN[:rank]}", ["_T", *map(axis, OWN[:rank])]
        cases.append((subscripted("Array", parameters), subscripted(name, parameters)))
        yield from callable_class(name, parameters, signatures)
    yield from descriptor("_Indexing", [], ("_Unranked", "_Subscript[_Unranked]"), cases)


def other_keys(rank):
    """Every key but a tuple that has too many indices, which a `None` or `...` may explain."""
    yield "Array | list[Any] | range | str | SupportsIndex"
    yield from (f"tuple[{', '.join(['object'] * n) or '()'}]" for n in range(rank + 1))
    for n in range(rank + 1):
        yield f"tuple[{'object, ' * n}None | EllipsisType | bool, *tuple[object, ...]]"
        yield f"_MayBe[tuple[{', '.join(['Any'] * n) or '()'}]]"


def transposing(name, expression):
    cases = []
    for rank in RANKS:
        (gives,) = engine.results(rank, [expression])
        if gives is not None:
            cases.append(
                (subscripted("Array", ["_T", *map(axis, OWN[:rank])]), result("_T", gives))
            )
    return descriptor(name, [], ("Unranked", "AnyArray"), cases)


def measuring():
    """An axis that is a `NewType` or a literal keeps its type, and any other is an `int`.

    With `Any`, a list that is made of the shape takes other integers too.
    """
    cases = []
    for rank in RANKS:
        options = [(f"_Int{name}", "object") for name in OWN[:rank]]
        for sizes in sorted(itertools.product(*options), key=lambda sizes: sizes.count("object")):
            shape = f"tuple[{', '.join(sizes)}]"
            lengths = [f"{size.replace('object', 'int')} | Any" for size in sizes]
            cases.append((f"HasAxes[{shape}]", f"tuple[{', '.join(lengths)}]"))
    return descriptor("_Measuring", [], ("Unranked", "tuple[_SomeLength | Any, ...]"), cases)
