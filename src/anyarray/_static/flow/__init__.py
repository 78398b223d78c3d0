"""Following a program, with what is known of each value in place of the value.

The interpreter is one class, built up in layers: its `state`, then `calling`, then `walking` the
syntax. `entries` starts it at the top of a module, and then at each of the module's functions.
"""
