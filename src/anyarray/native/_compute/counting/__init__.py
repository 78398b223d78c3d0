"""Statistics of dtypes of up to 8 bits, which follow from how often each code occurs.

`codes` counts. `slices` cuts a reduction into blocks, and holds the values of each. From those come
the `moments` and the `quantiles`. `functions` gives NumPy's functions their arguments and results.
"""
