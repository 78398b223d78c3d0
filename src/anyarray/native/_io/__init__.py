"""Memory that comes from outside, or goes there.

`inputs` views what a caller hands in, by `dlpack` or `cuda_interface` if need be. `files` maps and
writes them, through `replacing`, and `file_parts` names their elements for other processes.
"""
