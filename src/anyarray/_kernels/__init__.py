"""Loops over raw memory. They know no array class.

`interface` and `scan` say what a kernel is given. `cpu` runs those in `c`, and `cuda` and
`cuda_scan` those in `cu`, once `availability` has found a GPU.
"""
