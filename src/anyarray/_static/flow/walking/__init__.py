"""Python's syntax, one kind of node at a time.

`conditions`, `expressions`, `containers` and `arguments` give values. `assignments`, `loops`,
`definitions` and `statements` change the state.
"""
