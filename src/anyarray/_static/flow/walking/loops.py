"""Loops."""

import ast
from collections.abc import Callable
from functools import partial

from anyarray._static.flow.state.machine import Loop
from anyarray._static.flow.walking.assignments import Assignments
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.journal import ABSENT, Changes
from anyarray._static.values import data
from anyarray._static.values.base import Store, Value, either
from anyarray._static.values.data import Integer, Items, Many

_MOST_UNROLLED = 20_000  # steps, for a loop that only counts
_MOST_IDLE = 500  # steps without an array, after which no more rounds are followed one by one


class Loops(Assignments):
    """A loop over a few known items is unrolled.

    Any other has its first two rounds followed, and then one that stands for all the rest.
    """

    def _For(self, node: ast.For | ast.AsyncFor) -> bool:
        source = self.iterate(self.evaluate(node.iter))
        items, start = data.listed(source), self.walk.effort.steps

        def round_with(item: Value) -> bool:
            self.assign(node.target, item)
            return self.execute(node.body)

        def rounds() -> bool:
            if items is None:
                many = data.as_many(source)
                # After a conditional `append`, a list of unknown length may hold one item at most.
                exact = 1 if many.length is None and many.item is not None else 2
                return self._repeat(partial(round_with, many.item), many.length, exact)
            for position, item in enumerate(items):
                counts = isinstance(item, Integer) or isinstance(source, Many)
                if position + 1 < len(items) and self._has_had_enough(start, counts=counts):
                    rest = data.any_of(items[position:])
                    return self._repeat(partial(round_with, rest), len(items) - position)
                if not self._round(partial(round_with, item)):
                    return False
            return True

        return self._loop(rounds, node.orelse)

    _AsyncFor = _For

    def _While(self, node: ast.While) -> bool:
        start, is_endless = self.walk.effort.steps, isinstance(node.test, ast.Constant)

        def any_round() -> bool:
            if self.decide(node.test) is False:
                return self._Break(node)
            self.narrow(node.test, True)
            return self.execute(node.body)

        def rounds() -> bool:
            for _ in range(0 if is_endless else data.LONGEST):
                if (outcome := self.decide(node.test)) is False:
                    return True
                if outcome is None or self._has_had_enough(start, counts=True):
                    break
                if not self._round(partial(self.execute, node.body)):
                    return False
            # The loop may end before its first round, whatever that round would do.
            if not is_endless:
                self._Break(node)
            return self._repeat(any_round, None) and not is_endless

        return self._loop(rounds, node.orelse)

    def _Break(self, node: ast.stmt) -> bool:
        for loop in self.frame.loops[-1:]:
            loop.breaks.append(self.journal.changes(loop.mark))
        return False

    def _Continue(self, node: ast.Continue) -> bool:
        for loop in self.frame.loops[-1:]:
            loop.continues.append(self.journal.changes(loop.mark))
        return False

    def _has_had_enough(self, start: int, *, counts: bool) -> bool:
        effort = self.walk.effort
        is_idle = effort.steps - max(effort.last_array, start) > _MOST_IDLE
        is_long = counts and effort.steps - start > _MOST_UNROLLED
        return effort.is_spent or is_idle or is_long

    def _loop(self, rounds: Callable[[], bool], otherwise: list[ast.stmt]) -> bool:
        loops = self.frame.loops
        loops.append(loop := Loop(self.journal.mark()))
        runs_out = rounds()
        loops.pop()
        is_reached = runs_out and self.execute(otherwise)
        if loop.breaks:
            self.journal.join(
                loop.mark, loop.breaks + [self.journal.changes(loop.mark)] * is_reached
            )
        return is_reached or bool(loop.breaks)

    def _round(self, body: Callable[[], bool]) -> bool:
        """Follow one round. Gives whether another can follow."""
        loop, doubt = self.frame.loops[-1], self.walk.doubt
        is_reached = body()
        paths, loop.continues, self.walk.doubt = loop.continues, [], doubt
        if paths:
            self.journal.join(loop.mark, paths + [self.journal.changes(loop.mark)] * is_reached)
        return is_reached or bool(paths)

    def _repeat(self, body: Callable[[], bool], count: Size, exact: int = 2) -> bool:
        """Follow `count` rounds that are alike, of which the first `exact` surely take place."""
        self.facts.open_loops += 1
        try:
            states = self._sample_rounds(body, exact)
        finally:
            self.facts.open_loops -= 1
        loop = self.frame.loops[-1]
        # A loop whose body always leaves it may still have no rounds at all.
        self.journal.join(loop.mark, states[1:] or states)
        if len(states) > 2 and not loop.breaks:
            self._count_items(states, count)
        return True

    def _sample_rounds(self, body: Callable[[], bool], exact: int) -> list[Changes]:
        """The state before the loop, and after each round that is followed."""
        walk, journal, mark = self.walk, self.journal, self.frame.loops[-1].mark
        failures, start, states = walk.outcome.failures, walk.effort.steps, [journal.changes(mark)]
        for number in range(exact + 2 if walk.module else 2):
            if number >= exact:
                journal.join(mark, states)
            before, known = journal.changes(mark), len(failures)
            if not self._round(body):
                break
            states.append(journal.changes(mark))
            if not _has_moved({**journal.originals(mark), **before}, states[-1]):
                break
            # This round does not stand for all, so a test in it may have just one outcome here.
            kept = failures[known:] if number < exact else []
            failures[known:] = [failure for failure in kept if failure.doubt <= walk.doubt]
            if walk.effort.last_array <= start or walk.effort.is_spent:
                return [states[0], *states]
        return states

    def _count_items(self, states: list[Changes], count: Size) -> None:
        """Give its length to each list that grows by as much in every round."""
        originals = self.journal.originals(self.frame.loops[-1].mark)
        for slot in states[1].keys() & states[2].keys():
            table, key = slot
            contents = [state.get(slot, originals.get(slot)) for state in states[:3]]
            are_lists = all(isinstance(x, Items | Many) for x in (*contents, table.get(key)))
            if key == "content" and are_lists:
                first, second, third = (data.as_many(x).length for x in contents)
                growth = algebra.subtract(second, first)
                if growth and growth == algebra.subtract(third, second):
                    length = algebra.add(first, algebra.multiply(growth, count))
                    self.journal.set(table, key, Many(data.as_many(table[key]).item, length))


def _has_moved(before: Changes, after: Changes) -> bool:
    """Whether a round has left some variable with a value that its earlier one did not cover."""
    return any(
        isinstance(table, Store)
        and old is not ABSENT
        and new is not ABSENT
        and either(old, new) != old
        for (table, key), new in after.items()
        for old in [before.get((table, key), ABSENT)]
    )
