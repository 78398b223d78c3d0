"""Python that stands in for the layers of other libraries. It is read, and never imported.

Each class keeps the signature of the real one as far as shapes depend on it, and does the least
that gives the same shapes and the same errors. It has the same public ancestors and no others,
since programs choose by `isinstance`. `torch_basic`, `torch_images` and `torch_sequences` are
`torch.nn`. `einops_torch`, `equinox_nn`, `flax_nnx` and `scipy_sparse` are named for their modules.
All may call `primitives`.
"""
