"""The full names under which mypy knows the classes that matter here."""

CONTRACT = "anyarray._contract.array"
ARRAY = f"{CONTRACT}.Array"
TYPED = f"{CONTRACT}.Typed"
ARRAY_T_BOUND = f"{CONTRACT}._SameClass"
TORCH_MODULE = "torch.nn.modules.module.Module"

ARRAY_CLASSES = {
    "numpy.ndarray": "NUMPY",
    "numpy._core.memmap.memmap": "NUMPY",
    "cupy.ndarray": "NUMPY",
    "dask.array.core.Array": "NUMPY",
    "anyarray.native._array.NativeArray": "NUMPY",
    "jax._src.basearray.Array": "JAX",
    "torch._tensor.Tensor": "TORCH",
    "torch.nn.parameter.Parameter": "TORCH",
    ARRAY: "PORTABLE",
    ARRAY_T_BOUND: "PORTABLE",
}
"""Each with the name of its `Library`."""

LIBRARIES = ("numpy.", "cupy.", "torch.", "jax.", "anyarray.native.")
CREATORS = frozenset({"zeros", "ones", "empty", "full", "eye", "arange", "rand", "randn"})
"""The functions that give an array of known shape without being given one."""
NUMPY_CONSTRUCTOR = "numpy._core.multiarray._ConstructorEmpty"
"""In NumPy's stubs, `zeros`, `ones` and `empty` are instances of this class."""

UNANNOTATED = ("builtins.", "typing.", "numpy.", "torch.", "jax.")
"""Packages with many names, and no array annotations of ours."""
