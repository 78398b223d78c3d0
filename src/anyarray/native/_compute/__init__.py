"""Computing with elements.

`core` is the array as this folder sees it. Small calls take the `short` way. `apply` is the path
of all other arithmetic: it has large calls `tiled`, unpacks the `operands`, calls the `engine`,
which on a GPU has `cupy_functions`, watches for `overflow`, and delivers the `outputs`. `indexing`,
`counting`, `reductions` and `printing` work on packed elements directly.
"""
