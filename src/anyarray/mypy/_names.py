"""The libraries, and the full names under which mypy knows their classes and ours."""

from enum import Enum


class Library(Enum):
    """Whose meaning an operation's name has."""

    NUMPY = "NumPy, CuPy, Dask or the native array"
    JAX = "JAX"
    TORCH = "PyTorch"
    PORTABLE = "any of those: `Array` or `ArrayT`"
    FOREIGN = "a class whose operations may mean anything, such as `np.matrix`"

    @property
    def updates_in_place(self) -> bool:
        """Whether `x += y` is sure to change `x`, and not to rebind it."""
        return self in (Library.NUMPY, Library.TORCH)

    @property
    def resizes_out(self) -> bool:
        """Whether an `out=` of the wrong shape is resized to fit."""
        return self is Library.TORCH


CONTRACT = "anyarray._contract.array.annotations"
ARRAY = f"{CONTRACT}.Array"
TYPED = f"{CONTRACT}.Typed"
ARRAY_T_BOUND = f"{CONTRACT}._SameClass"
LAYER = "torch.nn.modules.module.Module"
"""Calling an instance of this class calls its `forward`."""

ARRAY_CLASSES = {
    "numpy.ndarray": Library.NUMPY,
    "numpy._core.memmap.memmap": Library.NUMPY,
    "cupy.ndarray": Library.NUMPY,
    "dask.array.core.Array": Library.NUMPY,
    "anyarray.native._array.array.NativeArray": Library.NUMPY,
    "jax._src.basearray.Array": Library.JAX,
    "torch._tensor.Tensor": Library.TORCH,
    "torch.nn.parameter.Parameter": Library.TORCH,
    ARRAY: Library.PORTABLE,
    ARRAY_T_BOUND: Library.PORTABLE,
}

LIBRARIES = ("numpy.", "cupy.", "torch.", "jax.", "anyarray.native.")
CREATORS = frozenset({"zeros", "ones", "empty", "full", "eye", "arange", "rand", "randn"})
"""The functions that give an array of known shape without being given one."""
NUMPY_CONSTRUCTOR = "numpy._core.multiarray._ConstructorEmpty"
"""In NumPy's stubs, `zeros`, `ones` and `empty` are instances of this class."""

UNANNOTATED_LIBRARIES = ("numpy.", "torch.", "jax.")
UNANNOTATED = ("builtins.", "typing.", *UNANNOTATED_LIBRARIES)
"""Packages with many names, and no array annotations of ours."""
