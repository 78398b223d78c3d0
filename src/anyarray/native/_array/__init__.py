"""`NativeArray`, whose members each hand their work to an earlier stage.

`arithmetic` has the operators, and `array` the methods. `exports` has the protocols of other
libraries, of which NumPy's go on to `numpy_dispatch` and `numpy_in_place`. `adapter` is its
backend.
"""
