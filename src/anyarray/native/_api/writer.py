"""`Writer`, which writes an array to a file in pieces."""

import os
import threading
from typing import Self

from anyarray._contract import dtypes
from anyarray._contract.dtypes import DType, DTypeLike
from anyarray._contract.wording import show
from anyarray._ops.base.core import Operand
from anyarray._ops.base.methods import Integers
from anyarray.native._copy.checked_store import require_storable
from anyarray.native._io import files
from anyarray.native._io.appending import OwnFile, Stream
from anyarray.native._io.inputs import read_view
from anyarray.native._io.packing import Contents
from anyarray.native._layout.bounds import read_shape
from anyarray.native._layout.view import View


class Writer:
    """Appends chunks to a file along its first axis, with no gap between them. Use it in `with`.

    Parameters
    ----------
    file
        A path, which is replaced at once unless `append`. With `bare`, it may also be an open
        binary file, which is written from where it stands and is left open.
    shape
        Of the whole array. A first size of -1 stands for any number of rows.
    bare
        Write only the elements, for `memmap`. By default the file is a saved one, for `load`.
    header
        The bytes before the elements of a bare file. With `append`, the file must start with them.
    pad_rows
        Fill each run of the last axis up to a whole byte with zeros, as PLINK and PBM do.
    append
        Continue the file at the path, if there is one.

    Examples
    --------
    >>> import io
    >>> with Writer(file := io.BytesIO(), "uint2", (-1, 3), bare=True) as writer:
    ...     writer.write([1, 2, 3])
    ...     writer.write([[1, 2, 3]])
    >>> writer.shape, file.getvalue().hex(" ")
    ((2, 3), '79 0e')
    """

    __module__ = "anyarray.native"

    def __init__(
        self,
        file: files.FilePath | files.Writable,
        dtype: DTypeLike,
        shape: Integers = -1,
        *,
        bare: bool = False,
        header: bytes = b"",
        pad_rows: bool = False,
        append: bool = False,
    ) -> None:
        files.require_destination(file)
        found = dtypes.dtype(dtype)
        self._planned = read_shape(shape, found, open_ended=True)
        if len(self._planned) < 1 + bool(pad_rows):
            needs = "pad_rows needs two axes" if pad_rows else "a writer needs one axis"
            raise ValueError(f"{needs} or more; got the shape {self._planned}")
        if not isinstance(header, bytes | bytearray | memoryview):
            raise TypeError(f"header must be bytes; got {show(header)}")
        if header and not bare:
            raise ValueError("a saved file has a header of its own; pass bare=True to write yours")
        empty = Contents(found, self._planned, bool(pad_rows)).with_length(0)
        self._sink = _open(file, empty, bytes(header) if bare else None, append=append)
        self._lock, self._is_closed = threading.Lock(), False
        if self.shape[0] > self._planned[0] >= 0:
            self._close()
            raise ValueError(f"the shape is {self._planned}, but the file holds {self.shape}")

    @property
    def dtype(self) -> DType:
        """The dtype of the file's elements."""
        return self._sink.contents.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of what the file holds so far."""
        return self._sink.contents.shape

    def write(self, chunk: Operand, /) -> None:
        """Append some rows, or one row without the first axis, from any array or numbers.

        A shape that does not fit, or a value that the dtype lacks, is an error. None of the chunk
        is then written, and the writer can go on.
        """
        given = read_view(chunk, self.dtype)
        view = self._as_rows(given)
        _require_held(given, self._sink.contents)
        with self._lock:
            if self._is_closed:
                raise ValueError("cannot write, as this writer is closed")
            if self.shape[0] + view.shape[0] > self._planned[0] >= 0:
                raise ValueError(
                    f"cannot append {view}: the shape is {self._planned}, and {self.shape[0]} rows "
                    "are written"
                )
            self._sink.append(view)

    def close(self) -> None:
        """Finish the file. It is an error if it has too few rows, or was replaced or removed."""
        if self._close() and self.shape[0] < self._planned[0]:
            raise ValueError(
                f"the shape is {self._planned}, but only {self.shape[0]} rows were written; "
                "the file keeps them"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._close()

    def __repr__(self) -> str:
        return f"Writer({self._sink.contents}{', closed' * self._is_closed})"

    def _close(self) -> bool:
        """Close the file, and say whether it was open."""
        with self._lock:
            was_open, self._is_closed = not self._is_closed, True
            if was_open:
                self._sink.close()
            return was_open

    def _as_rows(self, view: View) -> View:
        row = self._planned[1:]
        if view.shape == row:
            return view.broadcast((1, *row))
        if not view.shape or view.shape[1:] != row:
            raise ValueError(
                f"expected a chunk of shape {(-1, *row)}, or one row of shape {row}; got {view}"
            )
        return view


def _open(
    file: files.FilePath | files.Writable, empty: Contents, header: bytes | None, *, append: bool
) -> OwnFile | Stream:
    path = files.file_path(file) if isinstance(file, str | os.PathLike) else None
    if path is not None and not files.is_stream(path):
        return OwnFile(path, empty, header, append=append)
    if header is None or append:
        action = "append=True" if append else "a saved file"
        remedy = "leave it out" if append else "pass bare=True"
        raise ValueError(
            f"{action} needs the path of a regular file; got {show(file)}. "
            f"To write only elements, from where the file stands, {remedy}"
        )
    if path is None:
        return Stream(file, empty, header, closes=False)
    return Stream(path.open("ab"), empty, header, closes=True)


def _require_held(view: View, contents: Contents) -> None:
    """Check as a store into a packed array does. In a file, int8 may no more wrap than int4."""
    dtype = contents.dtype
    if view.is_complex and dtype.kind != "c":
        raise TypeError(f"{dtype} cannot hold complex values; got {view}")
    if view.dtype != dtype and (
        dtype._integers is not None or dtype._encoding[:2] == ("float", 16)
    ):
        dtype = dtypes.from_encoding(dtype._encoding, packed=True)
    require_storable(view._replace(dtype=dtype, conjugated=contents.conjugated), view)
