"""`asarray`, in stages.

`asarray` reads the arguments into a `request`. Python's numbers go through `python_data`, and
sequences of arrays through `stacking`. `across` takes an array to another library.
`torch_compile` puts the whole call in a compiler's graph.
"""
