- id: anyarray-check
  name: anyarray check
  description: Find shape and dtype bugs without running the code.
  entry: anyarray check
  language: python
  types_or: [python, jupyter]
  require_serial: true  # The command starts its own processes.
