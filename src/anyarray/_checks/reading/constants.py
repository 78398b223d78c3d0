"""Deciding what each `{name}` in a formula reads: an argument, a field or a constant."""

import operator
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from anyarray._checks.reading.scope import Resolver
from anyarray._contract.wording import show
from anyarray._spec.errors import AnnotationError
from anyarray._spec.formulas import Formula, Operation, Reference, follow, leaves
from anyarray._spec.specs import ArraySpec, Axis, Run

Sources: TypeAlias = Mapping[str, Reference | None]
"""Where each name's value is found in a call. `None` marks a value that is gone by then."""


class Locator(NamedTuple):
    """Points references at their sources, and replaces the others by the constants they name."""

    sources: Sources
    resolve: Resolver

    def array(self, spec: ArraySpec) -> ArraySpec:
        return spec._replace(axes=tuple(new for old in spec.axes for new in self._entries(old)))

    def _entries(self, entry: Axis | Run) -> Iterator[Axis | Run]:
        roots = [leaf.argument for leaf in leaves(entry.formula) if isinstance(leaf, Reference)]
        if entry.formula is None or not roots:
            yield entry
        elif any(self.sources.get(root, root) is None for root in roots):
            yield entry._replace(formula=None)
        elif isinstance(entry, Axis):
            yield entry._replace(formula=self._formula(entry.formula))
        elif isinstance(found := self._find(entry.formula), Reference):
            yield entry._replace(formula=found)
        else:
            sizes = found if isinstance(found, tuple | list) else [found]
            yield from (Axis(formula=_integer(size, entry.formula)) for size in sizes)

    def _formula(self, formula: Formula) -> Formula:
        if isinstance(formula, Operation):
            return Operation(formula.symbol, *map(self._formula, formula[1:]))
        if not isinstance(formula, Reference):
            return formula
        found = self._find(formula)
        return found if isinstance(found, Reference) else _integer(found, formula)

    def _find(self, reference: Reference) -> Any:
        if (source := self.sources.get(reference.argument)) is not None:
            return source._replace(path=source.path + reference.path)
        try:
            return follow(self.resolve(reference.argument), reference.path)
        except NameError:
            return reference  # It is refused later, with the arguments that there are.
        except (AttributeError, LookupError, SyntaxError, TypeError) as error:
            raise AnnotationError(f"cannot read {reference}: {error}") from None


def _integer(value: Any, reference: Reference) -> int:
    try:
        return int(operator.index(value))
    except TypeError:
        raise AnnotationError(
            f"{reference} names no argument, so it must be an integer constant; got {show(value)}"
        ) from None
