"""What names mean inside an instance, and at a pytree's leaf."""

from collections.abc import Callable
from typing import Any

from anyarray._checks.solving.bindings import Scope, at_leaf
from anyarray._spec.formulas import Reference, follow
from anyarray._spec.specs import PER_LEAF, Instance, Tree


def of_leaf(outer: Scope, tree: Tree, position: int) -> Scope:
    """The scope in which `?n` belongs to one leaf of the trees that have this structure."""

    def named(name: str) -> str:
        if not name.startswith(PER_LEAF):
            return outer.named(name)
        return at_leaf(f"{name} of {' '.join(map(outer.named, tree.structure))}", position)

    return outer._replace(named=named)


def of_instance(outer: Scope, spec: Instance, instance: object, private: str) -> Scope:
    """The scope of an instance's fields."""

    def look_up(reference: Reference) -> Any:
        try:
            return follow(instance, reference.path)
        except AttributeError:  # An unset field is an unknown size.
            return None

    return Scope(look_up, naming(outer.named, spec, private))


def naming(outer: Callable[[str], str], spec: Instance, private: str) -> Callable[[str], str]:
    """Gives a shared name as it is outside the instance, and puts `private` before any other."""

    def named(name: str) -> str:
        shared = name if spec.shared is None else spec.shared.get(name)
        return private + name if shared is None else outer(shared)

    return named
