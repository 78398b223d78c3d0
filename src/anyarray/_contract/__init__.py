"""What an array is. Each part builds on those before it.

`torch_compile` tells whether code is being traced. `wording`, `imports`, `plugins`, `protocols` and
`pydantic_hook` serve all the rest. `markers` stand for dtypes in annotations, and load no NumPy.
Then come `dtypes`, `metadata`, `backend` and `array`. `mapped_files` tells whether a file has
changed.
"""
