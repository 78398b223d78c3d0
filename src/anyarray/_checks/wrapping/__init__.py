"""`@checked`.

The `decorator` has a `wrapper` generated, whose `fast` path accepts most calls without the solver.
`generators` checks the results that come later.
"""
