"""What pydantic calls on meeting one of our annotations."""

import importlib
from typing import Any

_ADAPTER = "anyarray._checks.pydantic_fields"  # By name, like a backend's: it imports its library.


def core_schema(source: Any, handler: Any, metadata: object = None) -> Any:
    """The schema of the annotation `source`, or of `Annotated[source, metadata]`."""
    return importlib.import_module(_ADAPTER).field_schema(source, handler, metadata)
