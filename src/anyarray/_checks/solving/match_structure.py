"""Holding a pytree's structure against the names that its annotation gives it."""

import functools
from collections.abc import Callable

from anyarray._checks.solving import pytrees
from anyarray._checks.solving.bindings import Binding, Bindings, Key
from anyarray._checks.solving.message import Mismatch, Place
from anyarray._spec.errors import ShapeError


def match_structure(
    words: tuple[str, ...],
    structure: pytrees.Structure,
    place: Place,
    known: Bindings,
    named: Callable[[str], str],
) -> Bindings:
    """The bindings `known`, plus this structure. One of several names waits until all are set."""
    words = tuple(word if word == "..." else named(word) for word in words)
    bindings = dict(known)
    if len(words) == 1:
        bindings.setdefault(Key("structure", words[0]), Binding(structure, place.prose))
    bindings[Key("nesting", f"{' '.join(words)} {place.code}")] = Binding(
        (words, structure), place.prose
    )
    for key in [key for key in bindings if key.kind == "nesting"]:
        words, structure = bindings[key].value
        keys = {word: Key("structure", word) for word in words if word != "..."}
        if all(one in bindings for one in keys.values()):
            setters = {word: bindings[one] for word, one in keys.items()}
            _require_nesting(words, structure, bindings.pop(key).origin, setters)
    return bindings


def _require_nesting(
    words: tuple[str, ...], structure: pytrees.Structure, where: str, setters: dict[str, Binding]
) -> None:
    wanted = functools.reduce(pytrees.composed, (setters[x].value for x in words if x != "..."))
    if words[0] == "...":
        fits = pytrees.ends_with(structure, wanted)
    else:
        fits = pytrees.begins_with(structure, wanted) if words[-1] == "..." else structure == wanted
    if not fits:
        reasons = (
            f"{x.origin} set {name} = {pytrees.spell(x.value)}" for name, x in setters.items()
        )
        sentence = f"{where} ({' '.join(words)}) has the structure {pytrees.spell(structure)}"
        raise Mismatch(ShapeError, f"{sentence}, but {' and '.join(reasons)}")
