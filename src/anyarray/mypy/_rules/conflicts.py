"""What a rule raises when an operation cannot work."""

from typing import ClassVar


class Conflict(Exception):
    """Its text is the message to report, under `code`."""

    code: ClassVar[str]


class ShapeConflict(Conflict):
    code = "array-shape"


class DTypeConflict(Conflict):
    code = "array-dtype"
