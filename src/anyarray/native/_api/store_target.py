"""`StoreTarget`, by which tasks in other threads and processes write to one array."""

import uuid
from typing import Any

from anyarray._contract.wording import show
from anyarray._ops.base.core import Operand
from anyarray.native._array.array import NativeArray
from anyarray.native._io.file_parts import FilePart


class StoreTarget:
    """A target for `dask.array.store`, or for any task that is to write to `array`.

    A pickle of an array is a copy. A pickled `StoreTarget` refers to a memmap's file, which the
    receiver maps for itself. For any other array, the unpickled target raises on use.

    Examples
    --------
    >>> import pickle
    >>> from anyarray import native
    >>> target = StoreTarget(native.zeros(3, "uint2"))
    >>> target[1] = 3
    >>> target.array
    NativeArray([0, 3, 0], dtype=uint2)
    >>> pickle.loads(pickle.dumps(target))[1] = 2  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    ValueError: this uint2[3] array is in another process's memory, so writes would be lost; ...
    """

    __module__ = "anyarray.native"

    def __init__(self, array: NativeArray, /) -> None:
        if not isinstance(array, NativeArray):
            raise TypeError(f"StoreTarget takes a native array; got {show(array)}")
        self._array: NativeArray | None = array
        self._part: FilePart | None = None  # set by unpickling
        self._info, self._readonly = array.aval, array.readonly
        self._token = uuid.uuid4().hex  # Targets that hold equal values must not pass for one.

    @property
    def array(self) -> NativeArray:
        """The array itself or, in another process, a map of the same part of its file."""
        if self._array is None:
            if self._part is None:
                raise ValueError(
                    f"this {self._info} array is in another process's memory, so writes would be "
                    "lost; store into a memmap of mode 'r+' or 'w+', or use threads"
                )
            self._array = NativeArray._of(self._part.map("r" if self._readonly else "r+"))
        return self._array

    def __getitem__(self, key: Any, /) -> NativeArray:
        return self.array[key]

    def __setitem__(self, key: Any, values: Operand, /) -> None:
        self.array[key] = values

    def __getstate__(self) -> dict[str, Any]:
        part = self._part if self._array is None else FilePart.of(self._array._view)
        return vars(self) | {"_array": None, "_part": part}

    def __repr__(self) -> str:
        return f"StoreTarget({self._info})"
