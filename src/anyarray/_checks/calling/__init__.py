"""Checking whole calls.

A `signature` lists a function's specs, and `call_solver` holds a call against it. `checker`, for
`@checked`, and `check` run the solver, unless `switches` silence it or `torch_compile` must.
"""
