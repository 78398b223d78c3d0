"""The public functions: `creation`, `filling`, `store_target`, and those of the `standard`."""
