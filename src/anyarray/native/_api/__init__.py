"""The public functions.

They are for `creation`, `filling` and `counting`, for files (`saving`, `writer`, `store_target`),
and those of the `standard`.
"""
