"""The shape engine. It reads source with `ast`, and never imports or runs it.

`sizes` is the algebra of axis lengths, and `rules` says what each kind of operation does to a
shape. `values` are what an expression may stand for. `libraries` maps each library's names to
rules, and `program` finds modules and reads annotations. `flow` follows the code with all of those,
and `checker` turns that into a `report` for each file, by the project's `settings`. `room` gives
it the stack that it needs.
"""
