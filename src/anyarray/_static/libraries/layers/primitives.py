"""What the stand-ins may call besides their libraries. The rules are in `frameworks.primitives`."""

from typing import Any


def unknown() -> Any:
    """A value of which nothing is known."""


def expect(array: Any, role: str, *shapes: Any) -> Any:
    """The shape of an array that must have one of `shapes`, unless it is None.

    In those, None is any size, and `...` any number of axes.
    """


def divide(size: Any, parts: Any, noun: str) -> Any:
    """`size // parts`, which must leave nothing over."""


def each(option: Any, rank: Any) -> Any:
    """A tuple, for an option that may be one integer for all of `rank` axes."""


def ends(padding: Any, rank: Any) -> Any:
    """For each axis, how much one of JAX's paddings adds at both ends together."""


def slide(
    sizes: Any, kernel: Any, stride: Any, padding: Any, dilation: Any = 1, round_up: Any = False
) -> Any:
    """How many places one of JAX's windows can take along each axis."""


def floats(shape: Any, source: Any = None) -> Any:
    """A JAX array of floats of any width. It may be complex if the array `source` may."""


def layers_of(container: Any) -> Any:
    """The layers of one of PyTorch's containers, with those that were set as attributes."""


def gathered(outputs: Any) -> Any:
    """The outputs of several devices, joined along their first axes."""
