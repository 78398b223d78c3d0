"""Libraries that need more of the native array than the standard protocols give.

`dask` and `xarray` each use `interception` where their library has no hook. A wrapper changes only
calls with a native array or its dtype.
"""
