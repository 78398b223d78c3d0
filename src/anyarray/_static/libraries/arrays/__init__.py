"""The rules for NumPy, PyTorch, JAX and the Array API.

`creation` and `sampling` make arrays. `arithmetic`, `reductions`, `linalg` and `signals` compute.
`layout`, `joining` and `selecting` move elements.
"""
