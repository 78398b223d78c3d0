"""What an array is. Each part builds on those before it.

`wording`, `protocols`, `imports`, `plugins` and `pydantic_hook` need nothing else of ours.
`markers` stand for dtypes in annotations, and load no NumPy. Then come `dtypes`, `metadata`,
`backend` and `array`. `mapped_files` and `torch_compile` tell whether a file has changed, and
whether code is being traced.
"""
