"""What an array is: dtypes, sizes, devices, protocols, `Array`, `Backend` and the registry."""
