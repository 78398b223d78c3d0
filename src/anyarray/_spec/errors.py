"""What a check raises."""


class CheckError(TypeError):
    """A value does not fit its array annotation."""

    __module__ = "anyarray"


class ShapeError(CheckError):
    """An array has the wrong rank, or an axis has the wrong size."""

    __module__ = "anyarray"


class DTypeError(CheckError):
    """An array has the wrong dtype."""

    __module__ = "anyarray"


class AnnotationError(TypeError):
    """An annotation is malformed. It is no `CheckError`: the fault is not in the value."""

    __module__ = "anyarray"
