"""Refusing annotations that no call could decide, and that would so pass anything."""

from collections.abc import Collection, Iterable

from anyarray._spec.errors import AnnotationError
from anyarray._spec.formulas import is_linear, names_in
from anyarray._spec.specs import (
    PER_LEAF,
    ArraySpec,
    Axis,
    Instance,
    Run,
    Spec,
    Tree,
    Unresolved,
    names_of,
    parts_of,
    references_in,
    spell,
    walk,
)


def require_determined(
    specs: Iterable[Spec], *, arguments: Collection[str], given: Collection[str] = ()
) -> None:
    """Raise unless every split, every name in a formula and every argument can become known."""
    parts: list[Spec] = []
    for spec in specs:
        _require_one_tree(spec, 0)
        parts += walk(spec)
    shapes = [part.axes for part in parts if isinstance(part, ArraySpec)]
    for reference in references_in(part for part in parts if isinstance(part, ArraySpec)):
        if reference.argument not in arguments:
            known = ", ".join(arguments) or "none"
            raise AnnotationError(
                f"{reference} names no argument and no constant; the arguments are: {known}"
            )
    if any(isinstance(part, Unresolved) for part in parts):
        return

    given = set(given).union(*(names_of(part) for part in parts if isinstance(part, Instance)))
    structures = [part.structure for part in parts if isinstance(part, Tree)]
    for structure in structures:
        for name in set(structure) - given - {"..."}:
            if (name,) not in structures:
                raise AnnotationError(
                    f"nothing sets `{name}`, so the structure {' '.join(structure)!r} cannot be "
                    f"checked; give another pytree the structure {name!r}"
                )

    sizes, ranks = set(given), set(given)
    formulas: list[Axis] = []
    while True:
        progress = len(shapes), len(sizes)
        for axes in [axes for axes in shapes if _splits_one_way(axes, ranks)]:
            shapes.remove(axes)
            for entry in axes:
                if entry.name is not None and not (isinstance(entry, Run) and entry.broadcast):
                    (ranks if isinstance(entry, Run) else sizes).add(entry.name)
                elif isinstance(entry, Axis) and names_in(entry.formula):
                    formulas.append(entry)
        for entry in formulas:
            unknown = names_in(entry.formula) - sizes
            if len(unknown) == 1 and is_linear(entry.formula or 0, *unknown):
                sizes |= unknown
        if progress == (len(shapes), len(sizes)):
            break
    if shapes:
        raise undetermined_split(shapes[0])
    for entry in formulas:
        if unknown := names_in(entry.formula) - sizes:
            name = min(unknown)
            raise AnnotationError(
                f"nothing sets `{name}`, so {entry} cannot be checked; name it on another axis, "
                f"or write {{{name}}} for an argument"
            )


def _require_one_tree(spec: Spec, trees: int) -> None:
    """Refuse `?n` unless one named pytree encloses it, whose leaves it goes by."""
    for entry in spec.axes if isinstance(spec, ArraySpec) and trees != 1 else ():
        if (entry.name or "").startswith(PER_LEAF):
            raise AnnotationError(
                f"{entry} must lie in exactly one PyTree with a named structure, as in "
                f"PyTree[..., 'T']; it lies in {trees}"
            )
    for part in () if isinstance(spec, Instance) else parts_of(spec):
        _require_one_tree(part, trees + (isinstance(spec, Tree) and bool(spec.structure)))


def undetermined_split(axes: tuple[Axis | Run, ...]) -> AnnotationError:
    """The error for a shape with several runs whose ranks nothing settles."""
    return AnnotationError(
        f"{spell(axes)} can be split between its runs in many ways; all but one of them must "
        "also stand where their rank is clear"
    )


def can_share_evenly(runs: list[Run]) -> bool:
    """Whether runs of unknown rank can divide some axes in only one way."""
    return all(
        len(runs) == 1 or (run.name == runs[0].name is not None and not run.broadcast)
        for run in runs
    )


def _splits_one_way(axes: tuple[Axis | Run, ...], ranks: set[str]) -> bool:
    runs = [entry for entry in axes if isinstance(entry, Run) and entry.formula is None]
    return can_share_evenly([run for run in runs if run.broadcast or run.name not in ranks])
