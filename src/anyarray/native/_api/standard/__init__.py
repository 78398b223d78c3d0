"""The functions of the Array API standard. NumPy or CuPy does all of their arithmetic.

The standard documents them: https://data-apis.org/array-api/2024.12/

`calling` takes each to the engine. They are grouped as there: `creation`, `data_types`,
`elementwise`, `inspection`, `manipulation`, `products`, `searching` and `statistics`.
"""
