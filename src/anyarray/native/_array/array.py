"""`NativeArray`, with the methods that keep its elements packed."""

import functools
import operator
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from anyarray._contract import dtypes
from anyarray._contract.array.annotations import Array
from anyarray._contract.dtypes import DType, DTypeLike
from anyarray._contract.wording import show
from anyarray._ops.base.core import Operand, Order, spread
from anyarray._ops.base.indexing import confine
from anyarray._ops.base.methods import Axis, Casting, Integers, Mode
from anyarray.native._array.exports import Exports
from anyarray.native._compute import indexing, printing
from anyarray.native._copy.assign import assign, duplicate
from anyarray.native._copy.casting_rules import require_castable
from anyarray.native._copy.checked_store import require_storable
from anyarray.native._io import files
from anyarray.native._io.inputs import read_view
from anyarray.native._layout.reshape import byte_reversed, reinterpreted, reshaped, resolve_shape
from anyarray.native._layout.view import allocate
from anyarray.native._memory.devices import space_for
from anyarray.native._memory.file_maps import MappedFile


class NativeArray(Exports):
    """An array of elements of any bit width, at any strides, viewed where they lie.

    Packed integers compute as int64 does in NumPy, and packed floats as float32. Operations that
    only move elements keep them packed, and a store refuses a value that the dtype lacks.

    Examples
    --------
    >>> from anyarray import native
    >>> x = native.frombuffer(bytes([0x8F, 0x21, 0x73]), "int4", (2, 3))
    >>> x[:, 1:]
    NativeArray([[-8,  1],
                 [ 3,  7]], dtype=int4)
    >>> x.sum(axis=0)
    NativeArray([ 1, -5,  8], dtype=int64)
    """

    __module__ = "anyarray.native"
    __slots__ = ()

    # Indexing. `Holder` takes the basic keys that it can, and leaves the rest to these two.

    def _get(self, key: Any) -> Self:
        with self._computing():
            return self._of(indexing.get(self._view, self._key(key)))

    def _set(self, key: Any, values: Operand) -> None:
        with self._computing():
            # NumPy checks the range of its own integer scalars too.
            values = values.item() if isinstance(values, np.integer) else values
            source, mask = read_view(values, self.dtype), indexing.large_mask(self._view, key)
            if mask is not None and source.shape in ((), (1,)):
                indexing.fill(self._view, mask, source)
            else:
                indexing.put(self._view, self._key(key), source)

    def fill(self, value: Operand, /) -> None:
        """Set every element to `value`."""
        self[...] = value

    def take(
        self, indices: Operand, axis: Axis = None, out: Array | None = None, mode: Mode = "raise"
    ) -> Self:
        """The elements at `indices` along an axis."""
        if out is not None:
            return self._deliver(self.take(indices, axis, mode=mode).unwrap(), out, self.wrap)
        source = self if self.shape else self[None]
        with self._computing():
            view, xp = source._view, self._view.space.xp
            positions = xp.asarray(self._indices(indices))
            if axis is None:
                key = indexing.unravelled(view, confine(xp, positions, view.size, mode))
            else:
                axis = normalize_axis_index(operator.index(axis), source.ndim)
                positions = confine(xp, positions, view.shape[axis], mode)
                key = (*[slice(None)] * axis, xp.asarray(positions))
            return self._of(indexing.get(view, key))

    def compress(self, condition: Operand, axis: Axis = None, out: Array | None = None) -> Self:
        """The slices along an axis for which `condition` is true."""
        mask = self._indices(condition)
        if getattr(mask, "ndim", 0) != 1:
            raise ValueError(f"the condition must have one axis; got {show(condition)}")
        with self._computing():
            return self.take(mask.nonzero()[0], axis, out)

    # Views

    def transpose(self, *axes: Integers | None) -> Self:
        """A view with the axes in the given order, or reversed."""
        order = None if not axes or (len(axes) == 1 and axes[0] is None) else spread(axes)
        return self._of(self._view.rearranged(lambda stand_in: stand_in.transpose(order)))

    @property
    def mT(self) -> Self:
        """A view with the last two axes swapped."""
        return self._of(self._view.rearranged(np.matrix_transpose))

    def diagonal(
        self, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
    ) -> Self:
        """A read-only view of the diagonal of two axes, as a new last axis."""
        return self._of(self._view.rearranged(lambda x: x.diagonal(offset, axis1, axis2)))

    def reshape(self, *shape: Integers, order: Order = "C", copy: bool | None = None) -> Self:
        """The same elements in another shape. It is a view if it can be, unless `copy` is given."""
        if not shape:
            raise TypeError("reshape() needs a shape; for a 0-d array, pass ()")
        if order not in ("C", "F", "A"):
            raise ValueError(f"order must be 'C', 'F' or 'A'; got {show(order)}")
        sizes = resolve_shape(self._view, spread(shape))
        if self._axis_order(order) != [*range(self.ndim)] or (order == "F" and len(sizes) > 1):
            return self.T.reshape(sizes[::-1], copy=copy).T
        view = None if copy else reshaped(self._view, sizes)
        if view is None and copy is False:
            raise ValueError(
                f"copy=False, but no strides view {self._view}, with bit_strides "
                f"{self.bit_strides}, in the shape {sizes}; pass copy=None to allow a copy"
            )
        return self.copy().reshape(sizes) if view is None else self._of(view)

    def ravel(self, order: Order = "C") -> Self:
        """The elements along one axis, as a view if it can be."""
        return self._of(self._view.permuted(self._axis_order(order))).reshape(-1)

    @property
    def real(self) -> Self:
        """A view of the real part."""
        return self._of(self._view.component(0)) if self._view.is_complex else self

    @real.setter
    def real(self, values: Operand) -> None:
        self.real[...] = values

    @property
    def imag(self) -> Self:
        """A view of the imaginary part. For a real or conjugated array, a read-only array."""
        view = self._view
        if not view.is_complex:
            dtype = self.dtype if self.dtype._has_zero_bits else DType(self.dtype._computed)
            zero = allocate(view.space, (), dtype, zeroed=True)
            return self._of(zero.broadcast(view.shape).frozen())
        if view.conjugated:
            return self._of((-self.conj().imag)._view.frozen())
        return self._of(view.component(1))

    @imag.setter
    def imag(self, values: Operand) -> None:
        if not self._view.is_complex:
            raise TypeError(f"{self._view} has no imaginary part to set")
        if self.conjugated:
            raise ValueError(f"{self._view} is lazily conjugated; set x.conj().imag to -values")
        self.imag[...] = values

    def conj(self) -> Self:
        """A view of the complex conjugate. Nothing is computed until it is read."""
        view = self._view
        return self._of(view._replace(conjugated=view.is_complex and not view.conjugated))

    def view(self, dtype: DTypeLike | None = None, type: None = None) -> Self:
        """The same bits, read as `dtype`. The last axis changes length to suit."""
        if dtype is None or type is not None:
            return super().view(dtype, type)
        return self._of(reinterpreted(self._view, dtypes.dtype(dtype)))

    # Copies

    def copy(self, order: Order = "C") -> Self:
        """A dense copy."""
        return self._of(duplicate(self._view, order=self._axis_order(order)))

    def astype(
        self,
        dtype: DTypeLike,
        order: Order = "K",
        casting: Casting = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Self:
        """The values in another dtype. Integers wrap as in NumPy, where `quantize` saturates.

        To or from a packed dtype, a NaN that `dtype` cannot keep is an error.
        """
        target, axes = dtypes.dtype(dtype), self._axis_order(order)
        require_castable(self.dtype, target, casting)
        may_return_self = not copy and target == self.dtype
        if may_return_self and (order == "K" or self._view.permuted(axes).is_dense()):
            return self
        require_storable(self._view._replace(dtype=target), self._view, wrapping=True)
        return self._of(duplicate(self._view, dtype=target, order=axes))

    def to_device(self, device: object, /, *, stream: None = None) -> Self:
        """The array on a device: itself if it is there, or else a packed copy."""
        if stream is not None:
            raise ValueError("copies run on CuPy's current stream; enter `with stream:` instead")
        space = space_for(device)
        if space is self._view.space:
            return self
        return self._of(duplicate(self._view, space=space, order=self._view.memory_order()))

    def byteswap(self, inplace: bool = False) -> Self:
        """Reverse the bytes of each element and keep the dtype, in a copy unless `inplace`."""
        result = self if inplace else self.copy("K")
        if self.dtype._encoding.width > 8:
            assign(*byte_reversed(result._view))
        return result

    def _axis_order(self, order: Order) -> list[int]:
        """The axes from the outermost, in one of NumPy's orders."""
        if order not in ("C", "F", "A", "K"):
            raise ValueError(f"order must be 'C', 'F', 'A' or 'K'; got {show(order)}")
        view, axes = self._view, [*range(self.ndim)]
        if order == "A" and not view.is_dense() and view.permuted(axes[::-1]).is_dense():
            order = "F"
        return view.memory_order() if order == "K" else axes[::-1] if order == "F" else axes

    def __copy__(self) -> Self:
        return self.copy("K")

    def __deepcopy__(self, memo: object, /) -> Self:
        return self.copy("K")

    # Packed bytes

    def tobytes(self, order: Order = "C") -> bytes:
        """The packed elements with no gaps. The last byte is padded with zeros."""
        in_order = self._view.permuted(self._axis_order("C" if order == "K" else order))
        return b"".join(chunk.data for chunk in files.packed_chunks(in_order))

    def __bytes__(self) -> bytes:
        return self.tobytes()

    def tofile(self, file: files.FilePath | files.Writable, /) -> None:
        """Write the bytes of `tobytes()` in chunks. A path is replaced only on success."""
        files.write(self._view, file)

    def flush(self) -> None:
        """Write changes to the disk, if the memory is that of a file."""
        if isinstance(owner := self._view.memory.owner, MappedFile):
            owner.flush()

    def __reduce__(self) -> tuple[Any, ...]:
        public = self._namespace  # A pickle names only public functions.
        if self.device != "cpu":
            to_device = functools.partial(public.asarray, device=str(self.device))
            return to_device, (self.to_device("cpu"),)
        if self.conjugated:
            return operator.methodcaller("conj"), (self.conj(),)
        memory, arguments = self._view.memory, (bytearray(self.tobytes()), self.dtype, self.shape)
        writes_file = isinstance(memory.owner, MappedFile) and memory.owner.mode == "r+"
        state = {"copy_of_map": True} if writes_file or memory.is_copy_of_map else None
        return public.frombuffer, arguments, state

    def __setstate__(self, state: dict[str, bool], /) -> None:
        # A write to the copy of a writable map was meant for the file, and would be lost.
        memory = self._view.memory
        memory.readonly = memory.is_copy_of_map = state["copy_of_map"]

    # Text

    def __repr__(self) -> str:
        return printing.format_array(self._view)

    def __str__(self) -> str:
        return printing.format_values(self._view) if self.shape else str(self._on_host())

    def __format__(self, spec: str, /) -> str:
        return format(self._on_host(), spec) if not self.shape else super().__format__(spec)
