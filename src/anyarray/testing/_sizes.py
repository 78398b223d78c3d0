"""Finding a size for each name, so that every formula gives a size and every equation holds."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from anyarray._spec.formulas import Formula, Operation, evaluate, is_linear, names_in
from anyarray.testing._choices import SIZES, Choices

_WIDTHS = (8, 32, 64, 2 * len(SIZES))  # how many sizes each round of a search tries for a name
_MOST_STEPS = 20_000  # in a round
_MOST_COMPARED = 200  # solutions


class NoSizes(ValueError):
    """No sizes were found that fit the annotations."""


class Demand(NamedTuple):
    """A formula that must be a size or, with `is_zero`, must be 0. `text` is for messages."""

    formula: Formula
    text: str
    is_zero: bool = False


@dataclass
class Problem:
    """The sizes that are known, and what is demanded of the others."""

    known: dict[str, int] = field(default_factory=dict)
    demands: list[Demand] = field(default_factory=list)

    def equate(self, left: Formula, right: Formula, text: str) -> None:
        if left == right:
            self.demands.append(Demand(left, text))
        else:
            self.demands.append(Demand(Operation("-", left, right), text, is_zero=True))

    def solve(self, choices: Choices, used: set[int]) -> dict[str, int]:
        """A size for every name. `used` has the sizes of arrays that exist already."""
        sizes = dict(self.known)
        used = used | {*sizes.values(), *(x for x, _, _ in self.demands if isinstance(x, int))}
        for names, demands in self._groups():
            sizes |= _Search(names, demands, choices, used).best(self.known)
            used |= _values(names, demands, sizes)
        return sizes

    def _groups(self) -> list[tuple[list[str], list[Demand]]]:
        """The demands, in groups that share no unknown, so that each is a small search."""
        groups: list[tuple[list[str], list[Demand]]] = []
        for demand in self.demands:
            unknown = sorted(names_in(demand.formula) - self.known.keys())
            touched = [group for group in groups if set(unknown) & set(group[0])]
            names = dict.fromkeys([*(name for group in touched for name in group[0]), *unknown])
            position = groups.index(touched[0]) if touched else len(groups)
            groups = [group for group in groups if group not in touched]
            demands = [*(one for group in touched for one in group[1]), demand]
            groups.insert(position, (list(names), demands))
        return groups


@dataclass
class _Search:
    """Backtracks over the names of one group."""

    names: list[str]
    demands: list[Demand]
    choices: Choices
    used: set[int]
    steps: int = 0

    def best(self, known: dict[str, int]) -> dict[str, int]:
        count = _MOST_COMPARED if self.choices.wants_distinct_sizes else 1
        for least, width in itertools.product((self.choices.least_size, 0), _WIDTHS):
            self.steps = 0
            if found := list(itertools.islice(self._solutions(known, least, width), count)):
                return max(found, key=self._variety)
        texts = " and ".join(dict.fromkeys(demand.text for demand in self.demands))
        names = set[str]().union(*(names_in(demand.formula) for demand in self.demands))
        given = ", ".join(f"{name} = {size}" for name, size in known.items() if name in names)
        raise NoSizes(f"found no sizes for {texts}{f' with {given}' if given else ''}")

    def _variety(self, sizes: dict[str, int]) -> int:
        return len(_values(self.names, self.demands, sizes) - self.used - {0, 1})

    def _solutions(self, sizes: dict[str, int], least: int, width: int) -> Iterator[dict[str, int]]:
        self.steps += 1
        if self.steps > _MOST_STEPS or not all(_may_hold(x, sizes, least) for x in self.demands):
            return
        if not (unknown := [name for name in self.names if name not in sizes]):
            yield sizes
            return
        if forced := next(self._forced(sizes), None):
            name, options = forced[0], [forced[1]] * (forced[1] >= least)
        else:
            name = unknown[0]
            options = list(self.choices.sizes(name, self.used | {*sizes.values()})[:width])
        for size in options:
            yield from self._solutions(sizes | {name: size}, least, width)

    def _forced(self, sizes: dict[str, int]) -> Iterator[tuple[str, int]]:
        """The only size that can do, for each equation that is linear in its one unknown."""
        for formula, _, is_zero in self.demands:
            unknown = list(names_in(formula) - sizes.keys())
            if is_zero and len(unknown) == 1 and is_linear(formula, unknown[0]):
                with contextlib.suppress(ArithmeticError):
                    at_0, at_1 = (evaluate(formula, sizes | {unknown[0]: n}) for n in (0, 1))
                    yield unknown[0], at_0 // (at_0 - at_1)


def _may_hold(demand: Demand, sizes: dict[str, int], least: int) -> bool:
    if not names_in(demand.formula) <= sizes.keys():
        return True
    try:
        value: int = evaluate(demand.formula, sizes)
    except ArithmeticError:
        return False
    return value == 0 if demand.is_zero else value >= least


def _values(names: list[str], demands: list[Demand], sizes: dict[str, int]) -> set[int]:
    formulas = [*names, *(demand.formula for demand in demands)]
    return {evaluate(formula, sizes) for formula in formulas}
