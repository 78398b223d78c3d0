"""Where rules are filed."""

from collections.abc import Callable
from dataclasses import dataclass

from anyarray._static.libraries.call import Operation
from anyarray._static.values.base import Known
from anyarray._static.values.data import Library

TORCH, JAX, NUMPY, PORTABLE = Library.TORCH, Library.JAX, Library.NUMPY, Library.PORTABLE
EVERYWHERE = (NUMPY, JAX, TORCH, PORTABLE)
LIKE_NUMPY = (NUMPY, JAX, PORTABLE)

IN_LIBRARIES: dict[tuple[Library, str], Operation] = {}
"""By the name within a library's main module. A method shares the rule of the function of its
name, unless it has one under `.name`. An attribute's is under `@name`."""
BY_FULL_NAME: dict[str, Operation] = {}


@dataclass(slots=True)
class Rule(Known):
    """A library's function, as a value."""

    operation: Operation
    library: Library
    name: str
    is_method: bool = False
    tells_shapes: bool = True
    """Whether an unknown result counts as a lost shape."""


def rule(names: str, *libraries: Library) -> Callable[[Operation], Operation]:
    """File an operation under some names, in the array libraries given or else in all."""

    def file(operation: Operation) -> Operation:
        for name in names.split():
            IN_LIBRARIES.update({(library, name): operation for library in libraries or EVERYWHERE})
        return operation

    return file


def rule_in(modules: str, names: str) -> Callable[[Operation], Operation]:
    """File an operation under some names in each of some other modules."""

    def file(operation: Operation) -> Operation:
        for module in modules.split():
            BY_FULL_NAME.update({f"{module}.{name}": operation for name in names.split()})
        return operation

    return file
