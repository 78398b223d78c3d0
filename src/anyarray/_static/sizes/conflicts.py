"""What a rule raises when an operation cannot work."""

from typing import ClassVar

from anyarray._static.sizes.algebra import Size


class Conflict(Exception):
    """Its text is the message to report, under `code`. `sizes` are the ones at odds."""

    code: ClassVar[str]

    def __init__(self, text: str, *sizes: Size) -> None:
        super().__init__(text)
        self.sizes = sizes

    def within(self, prefix: str, suffix: str = "") -> "Conflict":
        """The same conflict, with more context in its text."""
        return type(self)(f"{prefix}{self}{suffix}", *self.sizes)


class ShapeConflict(Conflict):
    """Two shapes do not go together."""

    code = "array-shape"


class DTypeConflict(Conflict):
    """An array cannot have the dtype that is needed."""

    code = "array-dtype"
