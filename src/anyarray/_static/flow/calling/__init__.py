"""What happens at a call.

`declarations` holds values against annotations, and makes values from them. `changes` forgets what
unseen code may change, and `instances` looks up attributes. `functions` enters a function whose
source is read, and `calls` calls anything.
"""
