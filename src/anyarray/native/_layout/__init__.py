"""Where each element lies. Nothing here reads one.

`bounds` checks a caller's layout and makes a `view`. `reshape` gives other views of the same
memory, and `tiles` cuts one into parts.
"""
