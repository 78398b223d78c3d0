"""Follows dtypes and axes through one function's body, statement by statement.

mypy gives a variable one type for life, and an array's shape changes from line to line. So shapes
are not stored in mypy's types, or in its cache: they are worked out here from the annotations.

`statements` and `assignments` update the `variables`. `expressions` evaluates `members`, `calls`
and `python_values`. What is wrong goes to `findings`.
"""
