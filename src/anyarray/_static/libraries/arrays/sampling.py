"""Random arrays."""

from anyarray._static.libraries.arrays.creation import new_shape
from anyarray._static.libraries.call import Call, Operation
from anyarray._static.libraries.registry import JAX, TORCH, rule, rule_in
from anyarray._static.libraries.signatures import constant, same_shape
from anyarray._static.rules import combining, shapes
from anyarray._static.rules.dtypes import ANY_DTYPE, BOOL, FLOATING, INTEGER, DTypes
from anyarray._static.rules.shapes import ANY_SHAPE, Action
from anyarray._static.values.base import NONE, Value
from anyarray._static.values.data import Integer, Items
from anyarray._static.values.objects import Reference

GENERATOR = "numpy.random.Generator"
"""A generator's methods are known under this name, as if it were a module."""
_NUMPY = f"numpy.random {GENERATOR}"


def _distribution(parameters: str, dtype: DTypes, *, keyed: bool = False) -> Operation:
    """A function whose `parameters` include the shape, and broadcast to it."""
    names = ["key"] * keyed + parameters.split()
    size = "shape" if keyed else "size"
    position = names.index(size)

    def operation(call: Call) -> Value:
        given = [
            call.array(place, name).shape
            for place, name in enumerate(names)
            if name not in ("key", size, "dtype") and call.raw(place, name) != NONE
        ]
        common = combining.broadcast_all(given)
        result = call.dtype(names.index("dtype") if "dtype" in names else None, dtype)
        if call.raw(position, size) == NONE:
            return call.result(result, common)
        shape = new_shape(call.shape(position, size))
        combining.assign(shape, common, Action("draw {} with parameters of {}", shape, common))
        return call.result(result, shape)

    return operation


for _names, _parameters, _dtype in [
    ("random standard_normal random_sample standard_exponential", "size dtype", FLOATING),
    ("normal laplace gumbel logistic", "loc scale size", FLOATING),
    ("uniform", "low high size", FLOATING),
    ("exponential rayleigh", "scale size", FLOATING),
    ("beta", "a b size", FLOATING),
    ("gamma", "shape scale size", FLOATING),
    ("chisquare standard_t", "df size", FLOATING),
    ("lognormal", "mean sigma size", FLOATING),
    ("integers randint", "low high size dtype", INTEGER),
    ("poisson", "lam size", INTEGER),
    ("binomial", "n p size", INTEGER),
]:
    rule_in(_NUMPY, _names)(_distribution(_parameters, _dtype))
for _names, _parameters, _dtype in [
    ("normal gumbel laplace exponential cauchy logistic", "shape dtype", FLOATING),
    ("uniform", "shape dtype minval maxval", FLOATING),
    ("truncated_normal", "lower upper shape dtype", FLOATING),
    ("bernoulli", "p shape", BOOL),
    ("randint", "shape minval maxval dtype", INTEGER),
]:
    rule_in("jax.random", _names)(_distribution(_parameters, _dtype, keyed=True))

rule_in("numpy.random", "default_rng RandomState Generator")(constant(Reference(GENERATOR)))
rule_in(_NUMPY, "shuffle seed")(constant(NONE))
rule("bernoulli poisson", TORCH)(same_shape())


@rule_in(_NUMPY, "rand randn")
def _by_sizes(call: Call) -> Value:
    return call.result(FLOATING, new_shape(Items(call.arguments.positional).as_shape()))


@rule_in(_NUMPY, "multivariate_normal")
def _multivariate(call: Call) -> Value:
    mean, spread = call.array(0, "mean").shape, call.array(1, "cov").shape
    action = Action("draw with a mean of {} and a covariance of {}", mean, spread)
    (size,) = shapes.with_rank(mean, 1, action)
    shapes.agree(spread, (size, size), action)
    return call.result(FLOATING, (*(call.shape(2) if call.has(2, "size") else ()), size))


@rule_in(_NUMPY, "dirichlet")
def _dirichlet(call: Call) -> Value:
    (size,) = shapes.with_rank(call.array(0, "alpha").shape, 1, "draw proportions")
    return call.result(FLOATING, (*(call.shape(1) if call.has(1, "size") else ()), size))


@rule_in(f"{_NUMPY} jax.random", "permutation choice")
def _from_population(call: Call) -> Value:
    first = int(call.library is JAX)
    call.without("axis")
    source = call.get(first, "a", "x")
    is_count = isinstance(source, Integer)
    x = call.result(INTEGER, call.shape(first, "a", "x")) if is_count else call.as_array(source)
    if call.name == "permutation":
        return call.result(x.dtype, x.shape or (None,))
    drawn = call.shape(first + 1) if call.has(first + 1, "size", "shape") else ()
    return call.result(x.dtype, shapes.with_size(x.shape or (None,), 0, *drawn))


@rule_in("jax.random", "key PRNGKey fold_in")
def _key(call: Call) -> Value:
    return call.result(ANY_DTYPE, {"key": (), "PRNGKey": (2,)}.get(call.name, call.array().shape))


@rule_in("jax.random", "split")
def _split(call: Call) -> Value:
    counts = (2,) if call.raw(1, "num") == NONE else call.shape(1, "num")
    if counts == ANY_SHAPE:  # An unknown `num` is nearly always a number.
        counts = (call.size(1, "num"),)
    return call.result(ANY_DTYPE, (*counts, *call.array(0, "key").shape))


@rule_in("jax.random", "categorical")
def _categorical(call: Call) -> Value:
    if call.has(3, "shape"):
        return call.result(INTEGER, call.shape(3))
    logits = call.array(1, "logits").shape
    return call.result(INTEGER, shapes.with_size(logits, call.axis(2, default=-1)))


@rule("randint", TORCH)
def _randint(call: Call) -> Value:
    position = None if "size" in call.arguments.keywords else call.count - 1
    return call.result(call.dtype(None, INTEGER), new_shape(call.shape(position)))


@rule("randperm", TORCH)
def _randperm(call: Call) -> Value:
    return call.result(call.dtype(None, INTEGER), (call.size(0, "n"),))


@rule("normal", TORCH)
def _normal(call: Call) -> Value:
    if call.has(2, "size"):
        return call.result(FLOATING, call.shape(2))
    mean, spread = call.array(0, "mean").shape, call.array(1, "std").shape
    return call.result(FLOATING, combining.broadcast(mean, spread))


@rule("multinomial", TORCH)
def _multinomial(call: Call) -> Value:
    weights = call.array().shape
    if shapes.least_rank(weights) > 2:
        shapes.with_rank(weights, 2, "sample")
    return call.result(INTEGER, shapes.with_size(weights, -1, call.size(1, "num_samples")))
