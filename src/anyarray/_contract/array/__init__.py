"""`Array`, the type of any library's array.

`recognition` answers `isinstance`, `annotations` has the classes, and `aliases` widens them.
`pytree` nests them.
"""
