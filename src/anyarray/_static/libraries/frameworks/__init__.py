"""The rules for what is built on arrays.

`networks` and `losses` have the functional forms of layers. `transforms` has JAX's functions of
functions, and `patterns` has einops.
"""
