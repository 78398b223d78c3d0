"""Holding values against specs.

`solver` walks a value, passes over its `non_arrays`, and gives each array to `match_array` and
`match_shape`. Those follow `references` to arguments, and add to the `bindings` or raise a
`message`. `screens` remember what has passed, for the fast path. `one_value` solves for a single
annotation.
"""
