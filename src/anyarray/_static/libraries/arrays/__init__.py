"""The rules for NumPy, PyTorch, JAX and the Array API.

`creation`, `conversion` and `sampling` make arrays. `arithmetic`, `reductions`, `products`,
`linalg` and `signals` compute. `layout`, `joining` and `selecting` move elements, and `searching`
finds them.
"""
