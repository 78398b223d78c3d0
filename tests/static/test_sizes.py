"""The algebra of sizes against Python's integers, and what is judged of pairs of sizes."""

import ast
import operator
import random
import re

import pytest

from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Kind, Symbol, Term
from anyarray._static.sizes.facts import Facts
from anyarray._static.sizes.journal import Journal
from anyarray._static.sizes.verdicts import Verdict, judge
from tests.static.oracle import EFFORT

ROUNDS = 600 * EFFORT
NAMES = [Symbol(label) for label in "abc"]
VARIABLES = [Symbol(label, Kind.VARIABLE, owner) for owner, label in enumerate("xyz", start=1)]
A, B, C = map(algebra.of, NAMES)
X, Y, Z = map(algebra.of, VARIABLES)

OPERATIONS = [
    *[(algebra.add, operator.add), (algebra.multiply, operator.mul)] * 2,
    (algebra.subtract, operator.sub),
    (algebra.floor_divide, operator.floordiv),
    (algebra.floor_divide, operator.floordiv),
    (algebra.ceil_divide, lambda a, b: -(-a // b) if b > 0 else None),
    (algebra.remainder, operator.mod),
    (algebra.smaller, min),
    (algebra.larger, max),
]


def some_size(rng, values, depth=3):
    """A size that is built at random from some symbols, and the number that it stands for."""
    if depth == 0 or rng.random() < 0.2:
        if rng.random() < 0.4:
            return (rng.choice([-2, 0, 1, 1, 2, 2, 3, 4]),) * 2
        symbol = rng.choice([*values])
        return algebra.of(symbol), values[symbol]
    (a, m), (b, n) = some_size(rng, values, depth - 1), some_size(rng, values, depth - 1)
    symbolic, plain = rng.choice(OPERATIONS)
    try:
        size, number = symbolic(a, b), plain(m, n)
    except ZeroDivisionError:
        return a, m
    return (a, m) if size is None or number is None else (size, number)


def some_values(rng, symbols, low=1, high=40):
    return {symbol: rng.randint(low, high) for symbol in symbols}


def divides_by_symbol(*sizes):
    """Such a quotient is taken to be large, as `width//heads` is, and so is no random size."""
    return any(re.search(r"//\D", str(size)) for size in sizes)


def test_a_size_has_the_value_that_python_computes():
    rng = random.Random(0)
    for _ in range(ROUNDS):
        values = some_values(rng, NAMES)
        size, number = some_size(rng, values)
        assert algebra.substitute(size, values) == number, (size, values)


def test_a_size_is_spelled_as_python_would_read_it():
    rng = random.Random(1)
    for _ in range(ROUNDS):
        values = some_values(rng, NAMES)
        size, number = some_size(rng, values)
        assert eval(str(size), {s.label: n for s, n in values.items()}) == number, (size, values)


def test_cancelling_keeps_the_ratio():
    rng = random.Random(2)
    for _ in range(ROUNDS):
        values = some_values(rng, NAMES)
        (a, m), (b, n) = some_size(rng, values, 2), some_size(rng, values, 2)
        left, right = (algebra.substitute(side, values) for side in algebra.cancel(a, b))
        assert left * n == right * m, (a, b, values)


def test_the_sign_of_a_difference_holds_for_large_sizes():
    rng = random.Random(3)
    for _ in range(ROUNDS):
        values = some_values(rng, NAMES, 10**4, 10**5)
        (a, m), (b, n) = some_size(rng, values, 2), some_size(rng, values, 2)
        if not divides_by_symbol(a, b):
            assert algebra.excess(a, b) in (None, (m > n) - (m < n)), (a, b, values)


def test_a_split_axis_is_rejoined():
    assert algebra.rejoined(algebra.multiply(algebra.floor_divide(A, B), B)) == A
    assert algebra.rejoined(algebra.multiply(algebra.floor_divide(A, 2), 6)) == algebra.multiply(
        A, 3
    )
    assert algebra.rejoined(algebra.multiply(algebra.floor_divide(A, 4), 2)) != A


def test_sizes_that_grow_without_bound_become_unknown():
    size = algebra.add(A, B)
    for _ in range(10):
        size = algebra.multiply(size, size)
    assert size is None
    assert algebra.power(2**40, 2) is None


def sized(text):
    """The size that a formula stands for."""

    def read(node):
        match node:
            case ast.BinOp(left, sign, right):
                return algebra.OPERATIONS[SIGNS[type(sign)]](read(left), read(right))
            case ast.Name(label):
                return algebra.of(next(s for s in NAMES + VARIABLES if s.label == label))
        return node.value

    return read(ast.parse(text, mode="eval").body)


SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//"}


@pytest.mark.parametrize(
    "pair",
    [
        "b*(a//b) = a",
        "2*(a//2) = a",
        "2*(a//2)+1 = a",
        "2*((a+1)//2) = a",
        "a//2 + a//2 = a",
        "a//2 = (a+1)//2",
        "a - a//2 = a//2",
        "(a-1)//2+1 = a//2",
        "16*(a//16) = a",
        "(a//b)*(c//b)*b*b = a*c",
        "x*(y//x) = y",
        "x*y = a",
        "a = 3",
        "x = a",
        "a*x = a",
        "x+y = x",
    ],
)
def test_sizes_that_programs_take_for_equal_are_accepted(pair):
    a, b = map(sized, pair.split(" = "))
    assert Facts(Journal()).objection(a, b) is None
    assert Facts(Journal()).objection(b, a) is None


@pytest.mark.parametrize(
    "pair",
    ["a = b", "a+1 = a", "2*a = a", "a//2+1 = a", "a+b = a", "2*a = 7", "a*b = a*c", "x+1 = x"],
)
def test_sizes_that_are_equal_only_by_accident_are_refused(pair):
    a, b = map(sized, pair.split(" = "))
    assert Facts(Journal()).objection(a, b)
    assert Facts(Journal()).objection(b, a)


def test_a_size_may_be_the_number_that_it_stands_for():
    rng = random.Random(4)
    for _ in range(ROUNDS):
        values = some_values(rng, [*NAMES[:1], *VARIABLES[:2]], 3)
        size, number = some_size(rng, values)
        if number > 0:
            assert Facts(Journal()).objection(size, number) is None, (size, values)


def test_sizes_that_are_equal_for_all_round_numbers_are_accepted():
    """Sizes in real programs are large, and have the divisors that the code needs."""
    rng, pairs = random.Random(5), 0
    points = [{NAMES[0]: 576 * m, VARIABLES[0]: 576 * n} for m, n in [(7, 11), (30, 13), (17, 90)]]
    by_values = {}
    for _ in range(ROUNDS):
        size, _ = some_size(rng, points[0])
        if isinstance(size, Term) and not divides_by_symbol(size):
            numbers = tuple(algebra.substitute(size, point) for point in points)
            twin = by_values.setdefault(numbers, size)
            pairs += twin != size
            if min(number or 0 for number in numbers) > 100:
                assert Facts(Journal()).objection(size, twin) is None, (size, twin)
    assert pairs


def test_a_solution_makes_two_sizes_equal():
    rng = random.Random(6)
    for _ in range(ROUNDS):
        values = some_values(rng, [NAMES[0], *VARIABLES[:2]])
        (a, _), (b, _) = some_size(rng, values, 2), some_size(rng, values, 2)
        if not isinstance(outcome := judge(a, b, frozenset()), Verdict):
            symbol, value = outcome
            values[symbol] = algebra.substitute(value, values)
            left, right = algebra.substitute(a, values), algebra.substitute(b, values)
            assert left == right or None in (left, right), (a, b, outcome)


def test_true_requirements_never_contradict_each_other():
    """Each variable is required to equal its true value in the names, in any order."""
    rng = random.Random(7)
    for _ in range(ROUNDS // 4):
        truth = {
            x: rng.choice([A, B, 8, algebra.multiply(A, 2), algebra.add(B, 3)]) for x in VARIABLES
        }
        facts = Facts(Journal())
        for _ in range(5):
            size = rng.choice([algebra.add, algebra.multiply])(*rng.sample([X, Y, Z, 1, 2], 2))
            assert facts.objection(size, algebra.substitute(size, truth)) is None, (size, truth)


def test_what_a_branch_has_required_is_forgotten_after_it():
    journal = Journal()
    facts, mark = Facts(journal), journal.mark()
    assert facts.objection(X, 3) is None
    assert facts.objection(X, 4) is Verdict.NEVER
    journal.undo(mark)
    assert facts.objection(X, 4) is None
    assert facts.resolve(algebra.add(X, 1)) == 5


def test_names_that_the_code_has_compared_may_be_equal():
    facts = Facts(Journal())
    assert facts.objection(A, B) is Verdict.BY_CHANCE
    facts.compared(A, B)
    assert facts.objection(A, B) is None
