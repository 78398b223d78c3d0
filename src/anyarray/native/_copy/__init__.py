"""Moving elements between views, from a user's store down to the bits.

`casting_rules` says which casts are allowed, and `checked_store` refuses a value that would change.
`assign` deals with broadcasting and overlap. It goes through `host_device` to reach a GPU, and ends
in `convert`, which uses `codes` and `small_floats`. `quantize` rounds where a store would refuse.
`formats` tells the C view how to read and write each dtype.
"""
