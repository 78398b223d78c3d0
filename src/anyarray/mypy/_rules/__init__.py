"""What each array operation does to axes and dtypes. Plain functions: nothing here knows mypy.

A rule returns what it is sure of, leaves the rest unknown, and raises only on a contradiction.

`axes`, `shapes` and `dtypes` are the terms. `combining`, `rearranging`, `indexing` and `einsum` are
the rules, `unify` matches their results to annotations, and `conflicts` are what they raise.
"""
