"""Python's own values and functions.

`operators` has arithmetic, comparisons and truth. `containers` has tuples, lists and dicts, and
`functions` the built-in functions and the standard library.
"""
