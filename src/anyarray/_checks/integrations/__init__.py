"""Checks that need no decorator.

`pytest_plugin` installs the `import_hook`, which leaves alone what `jit_compilers` are given.
`pydantic_fields` validates a model's arrays.
"""
