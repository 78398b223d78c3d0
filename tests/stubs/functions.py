"""The overloads of `asarray` and `scan`, for the end of `functions.pyi`."""

from anyarray import asarray, scan
from tests.stubs.copying import last_overload, overload
from tests.stubs.spelling import indented

LIBRARIES = {
    "cupy": "cupy.ndarray",
    "dask": "dask.array.core.Array",
    "jax": "jax.Array",
    "torch": "torch.Tensor",
}
ALWAYS_THERE = {"numpy": "NDArray[Any]", "native": "NativeArray"}
SAME_CLASS = {"_NumPy": "NDArray[Any]", "NativeArray": "NativeArray", "_Plain": "_Plain"}


def lines():
    yield "if not MYPY:"
    yield from indented(by_backend(LIBRARIES))
    yield from by_backend(ALWAYS_THERE)
    # Only `Any` fits these. Without them, pyright's strict mode would call the result unknown.
    yield from overload(asarray, "Any", like="Never")
    yield from overload(asarray, "Any", obj="Never", backend="None", like="None")
    yield from overload(asarray, "Any", backend="Never")
    for like, gives in SAME_CLASS.items():
        yield from overload(asarray, gives, like=like)
    for given, gives in (SAME_CLASS | {"Sequence[Any] | complex": "NDArray[Any]"}).items():
        yield from overload(asarray, gives, obj=given, backend="None", like="None")
    yield from last_overload(asarray, "Wanted")
    yield from overload(scan, "Any", x="Never")
    yield from overload(scan, "NativeArray", x="NativeArray")
    yield from last_overload(scan, "_Array")


def by_backend(classes):
    for name, gives in classes.items():
        yield from overload(asarray, gives, backend=f'Literal["{name}"]')
