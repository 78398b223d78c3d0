"""The adapters and services that ship with anyarray. Naming them here imports none of them."""

from anyarray._contract.plugins import GENERIC, Plugin

ADAPTERS = {
    "numpy": Plugin("numpy", "anyarray._backends.numpy:NumPyBackend"),
    "cupy": Plugin("cupy", "anyarray._backends.cupy:CuPyBackend", (14, 0), "cupy-cuda13x"),
    "native": Plugin("anyarray.native", "anyarray.native._array.adapter:NativeBackend"),
    "torch": Plugin("torch", "anyarray._backends.torch:TorchBackend", (2, 8)),
    "jax": Plugin("jax", "anyarray._backends.jax:JaxBackend", (0, 5)),
    "dask": Plugin("dask.array", "anyarray._backends.dask:DaskBackend", (2025, 1), "'dask[array]'"),
    GENERIC: Plugin(__package__, "anyarray._backends.array_api:ArrayApiBackend"),
}
SERVICES = {
    "asarray": "anyarray._ops.converting.asarray:asarray",
    "packed asarray": "anyarray.native:asarray",
    "pydantic schema": "anyarray._checks.integrations.pydantic_fields:field_schema",
    "regroup bits": "anyarray.native._array.adapter:regrouped",
}
