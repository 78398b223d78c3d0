"""What each library's names mean.

A rule takes a `call`, and is filed in the `registry` under the names that it serves. The simplest
are `signatures`. `arrays` has those of the array libraries, `frameworks` those for neural networks
and einops, and `python` those of the standard library. `table` looks them up. Classes are written
as Python in `layers`, which the engine reads as it reads any module.
"""
