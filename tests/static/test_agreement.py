"""The engine and `@checked` read annotations alike, and agree on arrays of known shape."""

import ast
import random

import numpy as np
import pytest

from anyarray import AnnotationError, CheckError, checked
from anyarray._checks.reading.annotations import Reader
from anyarray._spec import specs
from anyarray._static.checker import Checker
from anyarray._static.flow.entries import Interpreter
from anyarray._static.program.files import Files
from anyarray._static.program.project import Project
from anyarray._static.sizes.facts import CURRENT

PRELUDE = """
from collections.abc import Mapping, Sequence
from typing import *
import jaxtyping
import numpy as np
from anyarray import *
from jaxtyping import Float, Shaped
from typing_extensions import TypeAliasType
B, N, D = TypeVar("B"), NewType("N", int), TypeVar("D", bound=Floating)
Lead = TypeVarTuple("Lead")
Vector = Typed[np.ndarray, D, B]
Stack: TypeAlias = Array[Float32, *Lead, B]
Lazy = TypeAliasType("Lazy", Array[Bool, N])
Image = Float[np.ndarray, "h w"]
class Pair(NamedTuple):
    left: Array[Int8, B]
    count: int
class Row(TypedDict):
    values: "Array[Any, N]"
"""
ANNOTATIONS = """
Array; ArrayT; Array[Float32]; Array[Floating, B, N]; Array[Int4 | UInt4, Any, Literal[3]]
Array[D, *Lead, B]; Array[Any, *AnyShape]; Array[Bool, Unpack[Lead]]; Array[Real, *tuple[B, N]]
Typed[np.ndarray, Integer, B]; Typed[ArrayT, Complex, N, N]; Typed[np.ndarray]; "Array[Bool, B]"
Vector[Float16, N]; Stack[N, Literal[2], B]; Lazy; Annotated[np.ndarray, Float32]
Annotated[Array, Dims("*b #n 2*n+1 _ ...")]; Annotated[np.ndarray, Number, Dims("{x.shape[0]}")]
Annotated[np.ndarray | None, Dims("n")]; Annotated[Array[Bool, B], "a remark"]
Shaped[np.ndarray, "*#b rows=4 n"]; jaxtyping.Int[np.ndarray, ""]; Float[Image, "b"]
Array[Bool, B] | None; Optional[Array[Bool, B]]; Union[Array[Bool, B], Array[Bool, N], int]
list[Array[Bool, B]]; Sequence[Array[Bool, B]]; tuple[Array[Bool, B], ...]; Final[Array[Bool, N]]
tuple[Array[Bool, B], int, Array[Bool]]; dict[str, Array[Bool, B]]; Mapping[int, list[Lazy]]
Pair; Row
"""
CASES = [part.strip() for line in ANNOTATIONS.splitlines() for part in line.split(";") if part]


def essence(spec):
    """A spec, less the classes, which the engine cannot import."""
    match spec:
        case specs.ArraySpec(axes, dtypes, variable):
            is_jaxtypings = any(not isinstance(dtype, type) for dtype in dtypes)
            return axes, None if is_jaxtypings else set(dtypes), variable
        case specs.OneOf(parts) | specs.Fields(parts):
            return type(spec), [*map(essence, parts)]
        case specs.Each(_, item, over_values):
            return essence(item), over_values
        case specs.Record(fields):
            return {name: essence(field) for name, field in fields.items()}
    return "no array"


@pytest.mark.parametrize("text", CASES)
def test_both_readers_give_one_spec(text):
    scope = {"__name__": __name__}
    exec(PRELUDE, scope)
    at_run_time = essence(Reader(lambda quoted: eval(quoted, scope)).read(eval(text, scope)))

    project = Project((), Files({"/prelude.py": PRELUDE}))
    engine = Interpreter(project)
    CURRENT.set(engine.facts)
    node = ast.parse(text, mode="eval").body
    static = essence(engine.spec_of(node, engine.scope_of(project.module("/prelude.py"))))
    if isinstance(at_run_time, tuple) and at_run_time[1] is None:
        static = static[0], None, static[2]
    assert static == at_run_time != "no array"


ENTRIES = ["a", "a", "b", "b", "#a", "2", "_", "a+1", "2*b", "a*b", "a//2", "{k}", "min(a,b)"]
RUNS = ["*r", "*r", "...", "*#r"]


def some_call(rng):
    """A function with two annotated arrays, and shapes that often fit them."""
    sizes = {"a": rng.randint(1, 3), "b": rng.randint(1, 3), "k": 2, "min": min}
    run, dims, shapes = [rng.randint(1, 2) for _ in range(rng.randint(0, 2))], [], []
    for _ in range(2):
        words = rng.choices(ENTRIES, k=rng.randint(0, 3))
        shape = [eval(word.strip("#{}").replace("_", "1"), sizes) for word in words]
        if rng.random() < 0.4:
            place = rng.randint(0, len(words))
            words[place:place], shape[place:place] = [rng.choice(RUNS)], run
        if shape and rng.random() < 0.3:
            shape[rng.randrange(len(shape))] = rng.choice([1, 4])
        dims.append(f"Annotated[Array, Dims({' '.join(words)!r})]")
        shapes.append(tuple(shape[rng.random() < 0.05 :]))
    return (
        f"def f(x: {dims[0]}, y: {dims[1]}, k=2): ...",
        f"f(np.ones({shapes[0]}), np.ones({shapes[1]}))",
    )


def test_both_solvers_give_one_verdict():
    rng, lines, verdicts = random.Random(0), PRELUDE.splitlines(), {}
    scope = {"np": np}
    exec(PRELUDE, scope)
    for _ in range(1500):
        definition, call = some_call(rng)
        try:
            exec(definition, scope)
            scope["f"] = checked(scope["f"])
            eval(call, scope)
            fits = True
        except AnnotationError:
            continue
        except CheckError:
            fits = False
        lines += [definition, call]
        verdicts[len(lines)] = fits
    report = Checker(texts={"calls.py": "\n".join(lines)}).check("calls.py")
    refused = {message.line for message in report.messages}
    disputed = [
        f"{fits} {lines[n - 2 : n]}" for n, fits in verdicts.items() if fits == (n in refused)
    ]
    assert not disputed, "\n".join(disputed)
    assert 200 < len(refused) < len(verdicts) - 200
