"""From annotation objects to specs.

`callables` finds a definition, `classes` its fields, `deferred` their annotations, and `scope` what
quoted names mean. `annotations` walks one, through `generics`, down to `array_annotations`,
`jaxtyping_annotations` and `numpy_annotations`. `constants` decides what each `{name}` reads.
"""
