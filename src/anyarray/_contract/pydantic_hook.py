"""The schema hook that pydantic calls on our annotations. `_checks` supplies the schema."""

from typing import Any

from anyarray._contract import plugins


def core_schema(source: Any, handler: Any, metadata: object = None) -> Any:
    """The schema of the annotation `source`, or of `Annotated[source, metadata]`."""
    return plugins.service("pydantic schema")(source, handler, metadata)
