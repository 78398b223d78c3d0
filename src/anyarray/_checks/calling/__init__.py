"""Checking whole calls.

A `signature` lists a function's specs, and `call_solver` holds a call against it, and writes in a
`ledger` what it must not raise. `checker` runs the solver for `@checked`, unless `switches` or
`rebuilding` silence it, or `torch_compile` must. `check` runs it for one value, with the names that
it finds if it is in the `body` of a checked function.
"""
