"""`@checked`.

The `decorator` takes `classes` and `callables`. Each function gets a generated `wrapper`, whose
`fast` path accepts most calls without the solver. `generators` checks the results that come later.
"""
