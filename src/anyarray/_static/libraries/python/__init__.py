"""Python's own values and functions, and the library functions that call back into the program.

`operators` has arithmetic, comparisons and truth. `containers` has tuples, lists and dicts, and
`functions` the built-in functions and the standard library. `solvers` has SciPy's.
"""
