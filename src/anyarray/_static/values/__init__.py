"""What the engine knows of an expression's value. `None` stands for knowing nothing.

`base` says how two values join after a branch. `data` has arrays, numbers and containers, and
`objects` has functions, classes and their instances. `trees` maps over nested values, as JAX does.
"""
