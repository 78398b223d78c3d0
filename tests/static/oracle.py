"""Expressions on random arrays, computed by a real library and predicted by the shape engine.

A case is an expression, such as `xp.sum(f{*s n}, axis=$axis, keepdims=<<True|False>>)`.

- `f{m n}` is an array. Its letter is a key of `DTYPES`. Each name in it gets a random size, `*s`
  is up to two axes, `#n` may be 1 instead, and a number stands for itself. In some draws one array
  is bent out of shape.
- `$n` is the size of `n`, and `$*s` the tuple of `*s`. `$axis`, `$axes` and `$order` are an axis,
  a tuple of axes and a permutation for the first array, which now and then are out of range.
- `<<a|b>>` is one of the alternatives, and `$bool` is `<<True|False>>`.

Where the library computes a result, the engine must report nothing and claim nothing false, even
if it is told less about the arrays. For a draw that is not bent it must know every size: only the
rank if the case starts with `?`, and nothing if it starts with `~`. If the case starts with `!`, it
must also report whatever the library refuses, unless the first array has no axes. A further `=`
keeps the engine from being told less, where it assumes that an unknown size is an ordinary one.
"""

import contextlib
import os
import random
import re
import sys
import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

import anyarray
from anyarray._contract import markers
from anyarray._static.checker import Checker
from anyarray._static.libraries.registry import rule_in
from anyarray._static.rules import dtypes
from anyarray._static.rules.shapes import Run
from anyarray._static.sizes import algebra
from anyarray._static.values import data
from anyarray._static.values.base import Constant, Maybe
from anyarray._static.values.data import ArrayValue, Integer, Items, Library, Many, Number

EFFORT = int(os.environ.get("ANYARRAY_ORACLE_EFFORT", "1"))
"""Multiplies the number of draws, for a longer search than the suite has time for."""

DTYPES = {
    "f": ["float32"],
    "d": ["float64"],
    "c": ["complex64"],
    "i": ["int32"],
    "l": ["int64"],
    "b": ["bool"],
    "a": ["float32", "float64", "float16", "complex64", "int8", "int64", "uint8", "uint64", "bool"],
}
"""Integers are all 0 for `l`, so that they are valid indices, and positive otherwise."""


class Backend(NamedTuple):
    """How to make one library's arrays, and what the cases may take for imported."""

    library: Library
    prelude: str
    convert: str = "xp.asarray"
    """An expression for the function that takes a NumPy array."""
    static_prelude: str = ""
    """What the engine reads in place of `prelude`."""

    def having(self, prelude: str) -> "Backend":
        """The same, with more imports or definitions."""
        static = self.static_prelude and f"{self.static_prelude}\n{prelude}"
        return self._replace(prelude=f"{self.prelude}\n{prelude}", static_prelude=static)


NUMPY = Backend(Library.NUMPY, "import numpy as np, numpy as xp")
TORCH = Backend(Library.TORCH, "import torch, torch as xp", "torch.from_numpy")
JAX = Backend(Library.JAX, "import jax, jax.numpy as jnp, jax.numpy as xp")
DASK = Backend(Library.NUMPY, "import dask.array as xp")
NATIVE = Backend(Library.NUMPY, "import anyarray.native as xp")
STRICT = Backend(
    Library.PORTABLE,
    "import array_api_strict as xp",
    static_prelude="import anyarray\nxp = anyarray.namespace(anyarray.asarray(0))",
)


class Seen(NamedTuple):
    """The dtype and shape of a real array."""

    dtype: Any
    shape: tuple[int, ...]


@dataclass
class Trial:
    """One draw of a case. Its arrays are `x0`, `x1` and so on."""

    case: str
    text: str
    operands: list[tuple[str, Seen]]
    is_bent: bool
    result: Any = None
    error: Exception | None = None
    given: list[ArrayValue] = field(default_factory=list)
    claim: Any = None
    report: str | None = None

    def __str__(self):
        arrays = ", ".join(f"{x.dtype}{list(x.shape)}" for _, x in self.operands)
        return f"{self.text} on {arrays}"


def faults(backend, cases, *, draws=6, respell=None, accepted=None, bend=True, symbols=False):
    """What the engine gets wrong, as a line for each case that has a fault.

    `respell(trial, scope, rng)` may give other texts for a trial. Nothing need be known of those.
    A case that the library never accepts is a fault, unless there is a list for those `accepted`.
    With `symbols`, the sizes that the engine is not told may have names.
    """
    scope = {}
    exec(backend.prelude, scope)
    trials, found = [], {}
    for case in cases:
        rng, own = random.Random(case), []
        while len(own) < draws * EFFORT or (len(own) < 40 and all(t.error for t in own)):
            own.append(_computed(_draw(case, rng, may_bend=bend and bool(own)), backend, scope))
        valid = [trial for trial in own if not trial.error]
        if accepted is not None:
            accepted += [case] * bool(valid)
        elif not valid:
            found[case] = f"{own[0]}: the library never accepts it: {own[0].error!r:.200}"
        for trial in valid[: (EFFORT * draws + 1) // 2] if respell else ():
            for text in respell(trial, scope, rng):
                own.append(_computed(replace(trial, case=f"~{case}", text=text), backend, scope))
        trials += own

    for trial in trials:
        trial.given = [_value(backend, x) for _, x in trial.operands]
    rng = random.Random(0)
    trials += [
        replace(trial, case=f"~{trial.case}", given=[blurred(x, rng, symbols) for x in trial.given])
        for trial in trials
        if trial.operands and not trial.error and not re.match("[~?!]*=", trial.case)
    ]
    for start in range(0, len(trials), _PER_MODULE):
        _predict(trials[start : start + _PER_MODULE], backend)
    for trial in trials:
        if fault := _fault(trial):
            told = f" told {', '.join(map(str, trial.given))}" * trial.case.startswith("~")
            found.setdefault(trial.case.lstrip("~"), f"{trial}{told}: {fault}")
    return [*found.values()]


def assert_agrees(backend, cases, **options):
    """Fail with every fault. `cases` is a list, or a text with `;` or a new line between them."""
    found = faults(backend, split(cases) if isinstance(cases, str) else cases, **options)
    assert not found, "\n".join(["", *found])


def split(text):
    """The cases in a text."""
    return [case.strip() for case in re.split("[;\n]", text) if case.strip()]


def named(size):
    """An axis name that spells its size. The engine takes it that a name is not 1."""
    return algebra.of(algebra.Symbol(f"N{size}")) if size > 1 else size


def allows(claim, shape):
    """Whether a shape is one that `claim` describes. A size from `named` is its number."""
    if not claim:
        return not shape
    first, *rest = claim
    if isinstance(first, Run):
        return any(allows(rest, shape[skip:]) for skip in range(len(shape) + 1))
    if isinstance(first, algebra.Term):
        numbers = {s: int(s.label[1:]) for s in first.symbols if re.fullmatch(r"N\d+", s.label)}
        first = algebra.substitute(first, numbers)
    # Dask gives NaN for a size that depends on the data.
    fits = shape and (not isinstance(first, int) or first == shape[0] or np.isnan(shape[0]))
    return bool(fits) and allows(rest, shape[1:])


# Drawing

_OPERAND = re.compile(rf"\b([{''.join(DTYPES)}])\{{([\w *#]*)\}}")


def _draw(case, rng, *, may_bend):
    text, sizes, operands = case.lstrip("~?!=").replace("$bool", "<<True|False>>"), {}, []
    while choice := re.search(r"<<((?:(?!<<).)*?)>>", text):
        text = text.replace(choice[0], rng.choice(choice[1].split("|")), 1)

    def axes_of(name):
        if name.startswith("#"):
            return tuple(rng.choice([size, size, 1]) for size in axes_of(name[1:]))
        count = rng.randint(0, 2) if name.startswith("*") else 1
        drawn = tuple(rng.choice([1, 2, 2, 3, 3, 4, 5]) for _ in range(count))
        return (int(name),) if name.isdigit() else sizes.setdefault(name, drawn)

    def operand(match):
        shape = sum(map(axes_of, match[2].split()), ())
        operands.append((match[1], Seen(rng.choice(DTYPES[match[1]]), shape)))
        return f"x{len(operands) - 1}"

    def option(match):
        rank, name = len(operands[0][1].shape) if operands else 0, match[1]
        order = [axis - rng.choice([0, rank]) for axis in rng.sample(range(rank), rank)]
        if not order or rng.random() < 0.1:
            order.insert(0, rng.randint(-rank - 1, rank))
        options = {"axis": order[0], "axes": tuple(order[: rng.randint(1, 2)]), "order": (*order,)}
        if name in options:
            return str(options[name])
        return str(axes_of(name) if name.startswith("*") else axes_of(name)[0])

    text = re.sub(r"\$(\*?\w+)", option, _OPERAND.sub(operand, text))
    if is_bent := bool(may_bend and operands and rng.random() < 0.35):
        place = rng.randrange(len(operands))
        letter, (dtype, shape) = operands[place]
        at = rng.randint(0, len(shape))
        shape = (*shape[:at], *rng.choice([(), (1,), (2,), (6,)]), *shape[at + rng.randint(0, 1) :])
        operands[place] = letter, Seen(dtype, shape)
    return Trial(case, text, operands, is_bent)


def _value(backend, x):
    dtype = x.dtype
    if backend.library is Library.JAX:
        dtype = sys.modules["jax"].dtypes.canonicalize_dtype(dtype).name
    return ArrayValue(backend.library, dtypes.of(markers.MEMBERS[dtype]), x.shape)


def blurred(x, rng, symbols):
    """Less than all that there is to know of an array."""
    entries = [rng.choice([size, None, named(size) if symbols else size]) for size in x.shape]
    if rng.random() < 0.5:
        start = rng.randint(0, len(entries))
        entries[start : rng.randint(start, len(entries))] = [Run()]
    (marker,) = x.dtype
    # Two integers are taken to give an integer, which is false only of NumPy's uint64.
    family = rng.choice([marker, markers.Real] if marker is markers.UInt64 else marker.__mro__[:-1])
    return ArrayValue(x.library, dtypes.of(family), tuple(entries))


# The real library


def _filled(letter, x):
    """Square matrices are positive definite, so that they can be factored."""
    if letter == "l":
        return np.zeros(x.shape, x.dtype)
    values = np.ones(x.shape)
    if len(x.shape) > 1:
        values += np.eye(*x.shape[-2:])
    return values.astype(x.dtype)


def _computed(trial, backend, scope):
    def run(*arrays):
        names = {f"x{place}": x for place, x in enumerate(arrays)}
        trial.result = _described(eval(trial.text, scope | names))
        if trial.result is NotImplemented:
            raise NotImplementedError

    trial.error, arrays = None, [_filled(*operand) for operand in trial.operands]
    with warnings.catch_warnings(action="ignore"):
        try:
            if backend.library is Library.JAX:
                # Tracing spares a compilation, but cannot give a size that depends on the data.
                errors = (jax := sys.modules["jax"]).errors
                with contextlib.suppress(errors.JAXTypeError, errors.JAXIndexError):
                    jax.eval_shape(run, *arrays)
                    return trial
            run(*map(eval(backend.convert, scope), arrays))
        except Exception as error:
            trial.error = error
    return trial


def _described(result):
    if isinstance(result, tuple | list):
        return [*map(_described, result)]
    if hasattr(result, "shape") and hasattr(result, "dtype") and not isinstance(result, type):
        return Seen(result.dtype, tuple(result.shape))
    return result


# The engine

_PER_MODULE = 2000
_UNDER_WAY: list[Trial] = []


@rule_in("anyarray", "oracle_operands")
def _operands(call):
    return Items(tuple(_UNDER_WAY[call.axis(0)].given))


@rule_in("anyarray", "oracle_result")
def _result(call):
    _UNDER_WAY[call.axis(0)].claim = _frozen(call.raw(1))


def _frozen(value):
    value = value if isinstance(value, Maybe) else data.content_of(value)
    return Items(tuple(map(_frozen, value.values))) if isinstance(value, Items) else value


def _predict(trials, backend):
    lines = ["import anyarray", *(backend.static_prelude or backend.prelude).splitlines()]
    start, _UNDER_WAY[:] = len(lines), trials
    for number, trial in enumerate(trials):
        names = ", ".join(f"x{place}" for place in range(len(trial.given)))
        lines.append(
            f"def trial_{number}(): [{names}] = anyarray.oracle_operands({number}); "
            f"anyarray.oracle_result({number}, {trial.text})"
        )
    path = os.path.abspath("oracle_trials.py")
    for message in Checker(texts={path: "\n".join(lines)}).check(path).messages:
        assert message.line > start, message
        assert message.code != "syntax", lines[message.line - 1]
        trial = trials[message.line - start - 1]
        assert message.code != "unchecked", f"{trial}: {message.text}"
        trial.report = message.text


def _fault(trial):
    if trial.error:
        is_scalar = trial.operands and not trial.operands[0][1].shape
        is_missed = trial.case.startswith("!") and not (trial.report or is_scalar)
        return is_missed and f"missed {trial.error!r:.150}"
    if trial.report:
        return f"false alarm: {trial.report}"
    if not _holds(trial.claim, trial.result):
        return f"claimed {_spelled(trial.claim)}, but it is {trial.result}"
    if trial.is_bent or trial.case.startswith("~"):
        return None
    wanted = algebra.Size if trial.case.startswith("?") else int
    return not _is_complete(trial.claim, wanted) and f"knew only {_spelled(trial.claim)}"


def _holds(claim, real):
    match claim:
        case Maybe(value):
            return real is None or _holds(value, real)
        case ArrayValue(_, dtype, shape):
            if isinstance(real, int | float | complex):  # as NumPy gives for some results of rank 0
                real = _described(np.asarray(real))
            return isinstance(real, Seen) and allows(shape, real.shape) and _has(real.dtype, dtype)
        case Integer(size):
            if isinstance(real, Seen):  # `np.prod(x.shape)` serves as an integer.
                return real.shape == ()
            return isinstance(real, int) and allows([size], [real])
        case Number(dtype):
            real = _described(np.asarray(real)) if not isinstance(real, Seen) else real
            return real.shape == () and _has(real.dtype, dtype)
        case Items(values) if not any(isinstance(item, Run) for item in values):
            is_as_long = isinstance(real, list) and len(values) == len(real)
            return is_as_long and all(map(_holds, values, real))
        case Many(item, length):
            is_as_long = isinstance(real, list) and allows([length], [len(real)])
            return is_as_long and all(_holds(item, part) for part in real)
        case Constant(value):
            return real == value
    return True


def _has(dtype, claim):
    return claim == dtypes.ANY_DTYPE or any(map(anyarray.dtype(dtype).matches, claim))


def _is_complete(claim, wanted):
    match claim:
        case ArrayValue(shape=sizes):
            return all(isinstance(size, wanted) for size in sizes)
        case Integer(size):
            return isinstance(size, wanted)
        case Items(values):
            return all(_is_complete(item, wanted) for item in values)
        case Many(item, length):
            return isinstance(length, wanted) and _is_complete(item, wanted)
    return claim is not None


def _spelled(claim):
    if isinstance(claim, Items):
        return f"({', '.join(map(_spelled, claim.values))})"
    return f"{claim.length} of {_spelled(claim.item)}" if isinstance(claim, Many) else str(claim)
