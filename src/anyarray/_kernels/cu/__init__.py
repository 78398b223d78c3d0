"""The CUDA kernels' source. `layout` plans a job, and `program` compiles and launches it."""
