"""The CUDA kernels' source, and the Python that plans, compiles and launches them."""
