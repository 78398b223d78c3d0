"""From annotation objects to specs.

`callables` finds a definition, `deferred` its annotations, and `scope` what their quoted names
mean. `annotations` walks one, through `generics`, down to `array_annotations` and
`jaxtyping_annotations`.
"""
