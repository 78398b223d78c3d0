// CuPy's own needs the CUDA headers. The atomics are in language.h.
