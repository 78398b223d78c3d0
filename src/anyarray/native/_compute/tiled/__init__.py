"""Computing on large arrays a tile at a time, so that no operand is unpacked whole.

`assembly` joins the results of tiles. `elementwise` cuts up ufuncs and their kin, and `words` runs
bitwise operators on the stored bytes. `contraction` says which axes a product sums over, `products`
cuts it up for BLAS, and `fused` hands the thin ones to the kernel `dot`. `folds` joins what
`ufunc.reduce` and `allclose` give for each tile.
"""
