"""What the adapters of libraries with no read-only arrays share."""

from anyarray._contract.backend.registry import backend_of


def require_writable(x: object, library: str) -> None:
    """Refuse to view memory that `library` would let its users write to, if they must not."""
    if (source := backend_of(x)) is not None and source.access(x) != "write":
        raise BufferError(f"{library} cannot keep this {source.name} array read-only")
