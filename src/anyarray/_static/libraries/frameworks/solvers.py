"""SciPy's solvers, which call the function that they are given."""

from dataclasses import replace

from anyarray._static.libraries.call import Call
from anyarray._static.libraries.registry import rule_in
from anyarray._static.rules import shapes
from anyarray._static.rules.dtypes import ANY_DTYPE, FLOATING
from anyarray._static.rules.shapes import Action, Run
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.facts import require_equal, resolved
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import ArrayValue, Items, Number

_TIME = Number(FLOATING)


def _called(call: Call, position: int | None, *first: Value) -> Value:
    """What the function gives for these arguments, and those of `args`, which is at `position`."""
    more = call.get(position, "args")
    extra = () if more == NONE else more.values if isinstance(more, Items) else (Run(),)
    function = call.raw(0, "fun", "func")
    return call.engine.for_any_round(lambda: call.engine.invoke(function, *first, *extra))


def _vector(call: Call, position: int, name: str) -> ArrayValue:
    return call.result(FLOATING, (shapes.elements(call.array(position, name).shape),))


def _require_length(result: Value, size: Size) -> None:
    if isinstance(result, ArrayValue) and resolved(length := shapes.elements(result.shape)) != 1:
        action = Action("take {} for the slope of {}", result.shape, (size,))
        require_equal(length, size, action, learn=False)


@rule_in("scipy.optimize", "minimize least_squares root fsolve")
def _optimise(call: Call) -> Value:
    call.without("kwargs", "full_output")
    x = _vector(call, 1, "x0")
    _called(call, None if call.name == "least_squares" else 2, x)
    return x if call.name == "fsolve" else Items((x,), ("x",))


@rule_in("scipy.integrate", "solve_ivp")
def _solve_ivp(call: Call) -> Value:
    call.without("vectorized")
    state = replace(_vector(call, 2, "y0"), dtype=ANY_DTYPE)
    _require_length(_called(call, 8, _TIME, state), shapes.elements(state.shape))
    is_given = call.get(4, "t_eval") != NONE and call.get(6, "events") == NONE
    times = _vector(call, 4, "t_eval") if is_given else call.result(FLOATING, (None,))
    return Items((times, call.result(ANY_DTYPE, (*state.shape, *times.shape))), ("t", "y"))


@rule_in("scipy.integrate", "odeint")
def _odeint(call: Call) -> Value:
    call.without("tfirst", "full_output")
    state = _vector(call, 1, "y0")
    _require_length(_called(call, 3, state, _TIME), shapes.elements(state.shape))
    return call.result(FLOATING, (*_vector(call, 2, "t").shape, *state.shape))
