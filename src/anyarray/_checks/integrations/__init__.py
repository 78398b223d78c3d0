"""Checks that need no decorator.

`instrumenting` adds checks to a module's definitions and its `local_variables`, and leaves alone
its `exemptions`. The `import_hook` applies it to packages, for `pytest_plugin` too,
and `ipython` to cells. `pydantic_fields` validates a model's arrays, `pydantic_models` compares
them by their `pydantic_specs`, and `pydantic_json` and `pydantic_json_schema` serve JSON.
"""
