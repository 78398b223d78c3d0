"""What each kind of operation does to shapes and dtypes. The rules know no library and no syntax.

`shapes` and `dtypes` are what they work on. `rearranging`, `indexing` and `windows` are for one
array, and `combining`, `einsum` and `einops` for several. `matching` holds shapes against an
annotation.
"""
