"""The run-time checks, in the order of a checked call.

`reading` turns annotations into specs, and `solving` holds values against those. `calling` does so
for a whole call, and `wrapping` generates the function that makes it. `integrations` apply the
checks from pytest and pydantic.
"""
