"""Computing with elements.

`core` is the array as this folder sees it. `apply` is the path of all arithmetic: it unpacks the
`operands`, calls the `engine`, which on a GPU has `cupy_functions`, watches for `overflow`, and
delivers the `outputs`. `indexing`, `reductions` and `printing` work on packed elements directly.
"""
