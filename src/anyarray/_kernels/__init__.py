"""Loops over raw memory, and the view that says where elements lie.

`interface` and `scan` say what a kernel is given. `cpu` runs those in `c`. `cuda`, `cuda_count`,
`cuda_dot` and `cuda_scan` run those in `cu`, once `availability` has found a GPU.
"""
