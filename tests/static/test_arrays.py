"""Every rule of the array libraries, against those libraries."""

import ast
import functools
import inspect
import json
import operator
import re
import subprocess
import sys
from typing import NamedTuple

import array_api_strict
import numpy as np
import pytest

from anyarray._static.libraries import table
from anyarray._static.libraries.arrays import conversion, sampling
from anyarray._static.libraries.registry import IN_LIBRARIES, PORTABLE
from tests.static import array_cases, oracle


class Suite(NamedTuple):
    backend: oracle.Backend
    cases: str
    draws: int
    judges_cases: str = ""
    """The cases that this library must accept, and whose refusals must all be reported."""


def _as_array(backend):
    """A library's arrays, of which the engine knows only that each is an `Array`."""
    prelude = f"{backend.prelude}\nimport anyarray\nxp = anyarray.namespace(xp.ones(1))"
    return oracle.STRICT._replace(prelude=prelude, convert=backend.convert)


_NUMPY_LIKE = array_cases.EVERYWHERE + array_cases.LIKE_NUMPY
_NUMPY = oracle.NUMPY.having(
    f"import anyarray, anyarray.native, array_api_compat, scipy\npath = {__file__!r}\n"
    "rng = np.random.default_rng(0)"
)
_JAX = oracle.JAX.having("import numpy as np, jax.scipy.linalg\nkey = jax.random.key(0)")
_FOR_NUMPY = _NUMPY_LIKE + array_cases.MIXED_INDICES + array_cases.NUMPY
_FOR_TORCH = array_cases.TORCH + array_cases.MIXED_INDICES
_FOR_JAX = array_cases.JAX + array_cases.MIXED_INDICES
SUITES = {
    "numpy": Suite(_NUMPY, _FOR_NUMPY, 4, _FOR_NUMPY),
    "torch": Suite(oracle.TORCH, array_cases.EVERYWHERE + _FOR_TORCH, 2, _FOR_TORCH),
    "jax": Suite(_JAX, _NUMPY_LIKE + _FOR_JAX, 1, _FOR_JAX),
    "strict": Suite(oracle.STRICT, _NUMPY_LIKE, 2),
    "torch as Array": Suite(_as_array(oracle.TORCH), _NUMPY_LIKE + _FOR_TORCH, 1),
    "native": Suite(oracle.NATIVE, _NUMPY_LIKE, 1),
    "dask": Suite(oracle.DASK, _NUMPY_LIKE, 1),
}
OTHERS = {
    "numpy": Suite(_NUMPY, array_cases.NUMPY_OTHERS, 4),
    "torch": Suite(oracle.TORCH, array_cases.TORCH_OTHERS, 6),
    "jax": Suite(_JAX, array_cases.JAX_OTHERS, 2),
}
UNTRIED = {
    "torch": {".cuda", ".pin_memory"},  # They need a GPU.
    "jax": {".block_until_ready", ".to_device", "from_dlpack", ".__setitem__"},  # not on tracers
}


def named_cases(text):
    """Each case, with the name that it is for."""
    for line in filter(None, text.replace("\n  ", " ").splitlines()):
        names, _, cases = line.partition(": ")
        for name in names.split():
            for case in oracle.split(cases):
                yield name, re.sub(r"\bF\b", name, case)


def exists(owner, name):
    try:
        return operator.attrgetter(name)(owner) is not None
    except (AttributeError, DeprecationWarning):
        return False


def respellings(trial, scope, rng):
    """A call as a method, with an argument hidden, with keywords, and with one more option."""
    call = ast.parse(trial.text, mode="eval").body
    if not isinstance(call, ast.Call) or any(isinstance(x, ast.Starred) for x in call.args):
        return
    function, given = ast.unparse(call.func), [*map(ast.unparse, call.args)]
    keywords = [*map(ast.unparse, call.keywords)]
    if function.startswith("xp.") and function.count(".") == 1 and given[:1] == ["x0"]:
        yield f"x0.{function[3:]}({', '.join(given[1:] + keywords)})"
    if arguments := given + keywords:
        yield f"{function}({', '.join(with_one_hidden(arguments, rng))})"
    if not exists(scope.get(root := function.partition(".")[0]), function[len(root) + 1 :]):
        return
    parameters = parameters_of(eval(function, scope))
    if 0 < len(given) <= len(parameters):
        cut = rng.randrange(len(given))
        named = [f"{name}={x}" for name, x in zip(parameters, given, strict=False)]
        yield f"{function}({', '.join(given[:cut] + named[cut:] + keywords)})"
    spare = [*parameters.items()][len(given) :]
    options = [
        (name, value)
        for name, default in spare
        if not any(keyword.startswith(f"{name}=") for keyword in keywords)
        for value in other_values(name, default)
    ]
    if options:
        name, value = rng.choice(options)
        is_next = name == spare[0][0] and rng.random() < 0.5
        option = value if is_next else f"{name}={value}"
        yield f"{function}({', '.join([*given, option, *keywords])})"


def with_one_hidden(arguments, rng):
    """The engine knows nothing of what `eval` gives."""
    place = rng.randrange(len(arguments))
    if keyword := re.fullmatch(r"(\w+)=(.*)", text := arguments[place]):
        forms = [f"{keyword[1]}=eval({keyword[2]!r})", f"**eval({f'dict({text})'!r})"]
    else:
        forms = [f"eval({text!r})"] * 2 + [f"*eval({f'[{text}]'!r})"]
    return [*arguments[:place], rng.choice(forms), *arguments[place + 1 :]]


@functools.cache
def parameters_of(function):
    """The default of each parameter, as text. PyTorch gives them only in its docstrings."""
    try:
        parameters = inspect.signature(function).parameters.values()
        return {x.name: repr(x.default) for x in parameters if x.kind is not x.VAR_POSITIONAL}
    except (TypeError, ValueError):
        written = re.search(r"\((.*)\) ->", function.__doc__ or "")
        return dict(re.findall(r"(?:^|, )(\w+)=?(\w*)", written[1])) if written else {}


def other_values(name, default):
    if default in ("True", "False") or name in ("keepdims", "keepdim"):
        return [str(default != "True")]
    if name in ("axis", "dim", "axes"):
        return ["0", "-1", "None", "(0,)"]
    if name == "out":  # NumPy's generators crash on one that is no array.
        return []
    if name == "dtype":
        return ["xp.float16", "xp.complex64", "xp.int8"]
    return [str(int(default) + 1)] if default.isdigit() else ["2"] * (default == "None")


@functools.cache
def run(suite):
    """The faults for one library, the registry's keys that it has computed, and its classes."""
    backend, text, draws, own = SUITES[suite]
    exec(backend.prelude, scope := {})
    xp, library = scope["xp"], backend.library
    array, keys = type(xp.ones((2, 2))), {}
    strict = {case for _, case in named_cases(own)}
    for name, case in named_cases(text):
        if f"xp.{name}(" in case:
            module = xp.__name__ if library is not PORTABLE else conversion.NAMESPACE
            key, applies = name, table.function(f"{module}.{name}") and exists(xp, name)
        else:
            has_rule = table.method(library, name) or table.attribute(library, name)
            key, applies = f".{name}", name == "-" or (has_rule and exists(array, name))
        if applies:
            weaker = "~" * (suite == "torch as Array") + case.lstrip("!")
            keys[case if case in strict else weaker] = key
    accepted = []
    # Dask finds most wrong shapes only when it computes.
    options = {"draws": draws, "bend": suite != "dask", "symbols": True}
    found = oracle.faults(backend, keys, respell=respellings, accepted=accepted, **options)
    found += [f"{case}: never accepted" for case in strict & keys.keys() - {*accepted}]
    return found, {keys[case] for case in accepted}, xp, array


@pytest.mark.parametrize("name", SUITES)
def test_rules_agree_with_the_library(name):
    found = run(name)[0]
    assert not found, "\n".join(["", *found])


@pytest.mark.parametrize("name", OTHERS)
def test_rules_of_other_modules_agree_with_them(name):
    backend, text, draws, _ = OTHERS[name]
    cases = [case for _, case in named_cases(text)]
    oracle.assert_agrees(backend, cases, draws=draws, respell=respellings, symbols=True)


@functools.cache
def filed_names():
    """What `libraries.arrays` files, which only a fresh process can tell from the rest."""
    program = """
import importlib, json, pkgutil
from anyarray._static.libraries import arrays, registry
for module in pkgutil.iter_modules(arrays.__path__):
    importlib.import_module(f"{arrays.__name__}.{module.name}")
keys = [[library.name, name] for library, name in registry.IN_LIBRARIES]
print(json.dumps([keys, [*registry.BY_FULL_NAME]]))
"""
    return json.loads(subprocess.check_output([sys.executable, "-c", program], timeout=60))


@pytest.mark.parametrize("name", ["numpy", "torch", "jax", "strict"])
def test_every_rule_is_tried(name):
    """A rule may be filed for a library that lacks the name."""
    _, tried, xp, array = run(name)
    untried = {
        key
        for library, key in filed_names()[0]
        if library == SUITES[name].backend.library.name
        if key.replace("@", ".") not in tried | UNTRIED.get(name, set())
        if (exists(array, key[1:]) if key[0] in ".@" else exists(xp, key))
    }
    assert not untried, " ".join(sorted(untried))


def test_every_rule_of_another_module_is_tried():
    """NumPy's two ways to draw share their rules, so that each has some names that it lacks."""
    tried = {
        re.sub(r"^np\.", "numpy.", name).replace("rng.", f"{sampling.GENERATOR}.")
        for suite in OTHERS.values()
        for name, _ in named_cases(suite.cases)
    }
    untried = {
        name
        for name in {*filed_names()[1]} - tried
        if not name.startswith("numpy.") or exists(np, name.removeprefix("numpy."))
    }
    assert not untried, " ".join(sorted(untried))


def test_every_function_of_the_standard_has_a_rule():
    xp = array_api_strict
    names = {
        prefix + name
        for prefix, module in (("", xp), ("linalg.", xp.linalg), ("fft.", xp.fft))
        for name in module.__all__
        if inspect.isfunction(getattr(module, name)) and "strict" not in name.lower()
    }
    assert len(names) > 150
    assert not {name for name in names if (PORTABLE, name) not in IN_LIBRARIES}
