"""The annotation language, which knows neither Python's objects nor its syntax trees.

`formula_parser` reads arithmetic into `formulas`, and `dims` reads a dims string into `specs`,
which may name `dtype_families`. `determinacy` refuses what no call could decide. `errors` has the
errors.
"""
