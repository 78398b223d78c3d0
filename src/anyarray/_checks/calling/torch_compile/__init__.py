"""Checks under `torch.compile`: values are `frozen` into constants, on which the `checks` run."""
