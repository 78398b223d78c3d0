"""One adapter for each library: `numpy`, `cupy`, `torch`, `jax`, `dask` and any other `array_api`.

`dask_packed` gives Dask the arithmetic of packed integers.
"""
