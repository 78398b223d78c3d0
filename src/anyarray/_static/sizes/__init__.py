"""The lengths of axes, as symbolic integers.

`algebra` computes with them. `verdicts` decides whether two can be equal, and `facts` remembers
what the code has required so far, in a `journal` that can undo a branch. `conflicts` has the
errors.
"""
