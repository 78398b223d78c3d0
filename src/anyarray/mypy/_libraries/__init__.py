"""The libraries' functions and methods.

`table` says which rule a name means. `arithmetic`, `creation` and `layout` read each `call` for it.
"""
