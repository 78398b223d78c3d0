"""The interpreter's state.

`machine` has its frames and branches, and reports what fails. `names` adds variables and imports.
`effort` decides which calls are worth following.
"""
