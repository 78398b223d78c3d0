"""An array without its values: a `size` and a `device`, which `info` joins to a dtype."""
