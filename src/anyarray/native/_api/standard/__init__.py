"""The functions of the Array API standard. NumPy or CuPy does all of their arithmetic.

The standard documents them: https://data-apis.org/array-api/2024.12/

`calling` takes each function to NumPy or CuPy. The files follow the standard: `creation`,
`data_types`, `elementwise`, `inspection`, `manipulation`, `searching` and `statistics`.
"""
