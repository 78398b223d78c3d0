"""Holding values against specs.

`solver` walks a value, passes over its `non_arrays`, enters the `scopes` of instances and leaves,
and takes `pytrees` apart for `match_structure`. It gives each array to `match_array` and
`match_shape`. Those read `references` to arguments, and add to the `bindings` or raise a `message`.
`screens` remember what has passed, for the fast path. `one_value` solves for a single annotation.
"""
