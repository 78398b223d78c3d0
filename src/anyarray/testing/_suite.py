"""`BackendSuite`. It uses nothing but the public API, as an adapter does."""

import contextlib
import tracemalloc
from collections.abc import Callable, Collection
from typing import Annotated, Any, ClassVar

import numpy as np
import pytest
from numpy.typing import NDArray

import anyarray
from anyarray import Array, Dims, DTypeError, Floating, ShapeError, checked, describe
from anyarray.testing._reference import OPERATORS, sample, scan_by_loop

_FEATURES = {"copying", "namespace", "sharing", "slicing", "0-d", "3-d"}
_DTYPES = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
_DTYPES += ["bool", "float16", "float32", "float64", "complex64", "complex128"]
_LAYOUTS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "transposed": lambda x: x.T,
    "stepped": lambda x: x[::2, 1::2],
    "reversed": lambda x: x[::-1],
    "repeated": lambda x: np.broadcast_to(x[0], x.shape),
}


class BackendSuite:
    """What every backend must do. Name yours in a subclass whose name starts with `Test`.

    Examples
    --------
    >>> class TestMine(BackendSuite):
    ...     backend = "mine"
    ...     lacks = {"sharing", "float16"}
    """

    backend: ClassVar[str]
    """The backend's name."""

    lacks: ClassVar[Collection[str]] = ()
    """The features that the backend lacks, and must then refuse clearly.

    `namespace`: it has no Array API namespace. `sharing`: it cannot view a NumPy array's memory.
    `slicing`: its arrays take no slices, or those are arrays of another library.
    `0-d`, `3-d`: it has no arrays with that number of axes.
    `copying`: it is a sparse or compressed format that can only be copied by expanding it.
    Any dtype's name but `int32` and `float32`.
    """

    def example(self) -> Any:
        """Any array made by the library itself. Override this if its name alone cannot make one."""
        return anyarray.asarray(sample((2,)), backend=self.backend)

    def _make(self, values: NDArray[Any], **options: Any) -> Any:
        return anyarray.asarray(values, like=self.example(), **options)

    def _assert_holds(self, x: Any, expected: NDArray[Any]) -> None:
        info = describe(x)
        assert info.backend == self.backend
        assert info.shape == expected.shape
        assert info.dtype == expected.dtype
        values = anyarray.asarray(x, backend="numpy")
        np.testing.assert_array_equal(values, expected, strict=True)

    def test_declarations(self) -> None:
        """`backend` names a backend, and `lacks` lists only optional features and dtypes."""
        assert describe(self.example()).backend == self.backend
        assert set(self.lacks) <= _FEATURES | set(_DTYPES) - {"int32", "float32"}

    def test_recognition(self) -> None:
        """The backend's arrays are `Array`s, and their class is not."""
        x = self.example()
        assert isinstance(x, Array)
        assert isinstance(x, anyarray.ArrayLike)
        assert not isinstance(type(x), Array)

    @pytest.mark.parametrize("shape", [(), (1,), (5,), (0, 3), (2, 3), (3, 1, 4)], ids=str)
    def test_describe(self, shape: tuple[int, ...]) -> None:
        """The shape, the dtype and the values come back, unless the rank is lacking."""
        if f"{len(shape)}-d" in self.lacks:
            with pytest.raises((TypeError, ValueError)):
                self._make(sample(shape))
        else:
            self._assert_holds(self._make(sample(shape)), sample(shape))

    @pytest.mark.parametrize("dtype", _DTYPES)
    def test_dtypes(self, dtype: str) -> None:
        """Each dtype is kept exactly, or is refused if it is declared to be lacking."""
        values = sample((2, 3), dtype)
        if dtype in self.lacks:
            with pytest.raises(TypeError):
                anyarray.backend_dtype(dtype, like=self.example())
            with pytest.raises(ValueError, match="dtype"):
                self._make(values, dtype=dtype)
        else:
            self._assert_holds(self._make(values), values)
            assert anyarray.dtype(anyarray.backend_dtype(dtype, like=self.example())) == dtype

    def test_conversion_of_dtypes(self) -> None:
        """`dtype=` converts on the way in, and within the library."""
        values = sample((2, 3), "int32")
        self._assert_holds(self._make(values, dtype="float32"), values.astype("float32"))
        converted = anyarray.asarray(self._make(values), dtype="float32")
        self._assert_holds(converted, values.astype("float32"))

    @pytest.mark.parametrize("layout", _LAYOUTS)
    def test_strides_on_the_way_in(self, layout: str) -> None:
        """A NumPy array arrives with its values in order, whatever its strides."""
        values = _LAYOUTS[layout](sample((4, 6)))
        self._assert_holds(self._make(values), values)

    @pytest.mark.parametrize("key", [np.s_[1:, :], np.s_[:, 1:3], np.s_[::2, 1::2]], ids=str)
    def test_strides_on_the_way_out(self, key: tuple[slice, slice]) -> None:
        """A slice of the library's own array reaches NumPy with its values in order."""
        values = sample((4, 6))
        if "slicing" in self.lacks:
            with contextlib.suppress(TypeError):
                assert describe(self._make(values)[key]).backend != self.backend
        else:
            self._assert_holds(self._make(values)[key], values[key])

    def test_sharing(self) -> None:
        """`copy=False` shares, so that a write shows through; or else it raises."""
        values = sample((4, 16))
        if "sharing" in self.lacks:
            with pytest.raises(ValueError, match="copy=False"):
                self._make(values, copy=False)
            return
        x = self._make(values, copy=False)
        values += 1
        self._assert_holds(x, values)
        if "slicing" not in self.lacks:  # The library itself must see it, not only its adapter.
            self._assert_holds(x[1:, :], values[1:, :])

    def test_copies(self) -> None:
        """`copy=True` shares nothing: on the way in, within the library, and on the way out."""
        values, original = sample((4, 16)), sample((4, 16))
        x = self._make(values)
        copies = [self._make(values, copy=True), anyarray.asarray(x, backend="numpy", copy=True)]
        if describe(x).device is not None:  # The copy of a lazy array reads the same source.
            copies.append(anyarray.asarray(x, copy=True))
            assert copies[-1] is not x
        values += 1
        for copy in copies:
            np.testing.assert_array_equal(anyarray.asarray(copy, backend="numpy"), original)
        assert anyarray.asarray(x, copy=False) is x

    def test_copies_stay_compact(self) -> None:
        """A format that holds zeros in little memory must not need much more to copy them."""
        zeros = np.broadcast_to(np.float32(0), (1000, 1000))
        x, stored, _ = _traced(lambda: self._make(zeros))
        is_compact = "sharing" in self.lacks and describe(x).device in ("cpu", None)
        _, _, peak = _traced(lambda: anyarray.asarray(x, copy=True))
        expands = is_compact and stored < zeros.nbytes // 2 <= peak
        assert expands == ("copying" in self.lacks), (
            "`copying` belongs in `lacks` exactly if a copy goes through a dense array, as the "
            f"default copy() does. This one took {peak:,} bytes for an array of {stored:,}"
        )

    def test_devices(self) -> None:
        """An array goes to the device that is asked for, and an unknown device is refused."""
        values, device = sample((3,)), describe(self.example()).device
        assert describe(self._make(values)).device == device
        assert describe(self._make(values, device=device)).device == device
        with pytest.raises(ValueError, match="nowhere"):
            self._make(values, device="nowhere")

    def test_namespace(self) -> None:
        """The namespace computes with the backend's arrays, unless it is declared lacking."""
        values = sample((2, 3))
        x = self._make(values)
        if "namespace" in self.lacks:
            with pytest.raises(TypeError):
                anyarray.namespace(x)
        else:
            xp = anyarray.namespace(x)
            self._assert_holds(xp.sum(xp.multiply(x, x), axis=0), (values * values).sum(axis=0))

    def test_checked(self) -> None:
        """`@checked` sees the arrays' dtypes and axes, on the first call and on later ones."""

        @checked
        def apply(
            matrix: Annotated[Array, Floating, Dims("m n")], vector: Annotated[Array, Dims("n")]
        ) -> None:
            """Take what can be multiplied."""

        matrix = self._make(sample((2, 3)))
        for _ in range(3):
            apply(matrix, self._make(sample((3,))))
            with pytest.raises(ShapeError, match="set n = 3"):
                apply(matrix, self._make(sample((2,))))
            with pytest.raises(DTypeError, match="int32"):
                apply(self._make(sample((2, 3), "int32")), self._make(sample((3,))))

    @pytest.mark.parametrize("op", OPERATORS)
    @pytest.mark.parametrize("reverse", [False, True], ids=["forwards", "backwards"])
    def test_scan(self, op: Any, reverse: bool) -> None:
        """Each operator gives what a loop gives, whole and in segments."""
        make_flags = np.asarray if "bool" in self.lacks else self._make
        values, starts = sample((3, 5), "int32") % 7, sample((3, 5), "int32") % 3 == 0
        for axis, flags, identity in ((0, None, None), (1, starts, None), (1, starts[:1], 9)):
            result = anyarray.scan(
                self._make(values),
                op,
                axis=axis,
                starts=None if flags is None else make_flags(flags),
                exclusive=identity is not None,
                reverse=reverse,
                identity=identity,
            )
            expected = scan_by_loop(
                values, OPERATORS[op], axis=axis, starts=flags, reverse=reverse, identity=identity
            )
            self._assert_holds(result, expected)

    def test_scan_of_each_dtype(self) -> None:
        """An exclusive scan keeps the array's dtype, and starts from that dtype's identity."""
        for dtype in (name for name in _DTYPES if name not in self.lacks):
            values = sample((4,), dtype)
            result = anyarray.scan(self._make(values), exclusive=True)
            expected = scan_by_loop(values, np.add, axis=0, starts=None, reverse=False, identity=0)
            self._assert_holds(result, expected)

    def test_scan_of_empty_and_strided_arrays(self) -> None:
        """A scan kernel must not take empty or strided arrays for dense ones, nor write to them."""
        values = sample((4, 6), "int32")
        cases = [(self._make(v), v) for v in (values[:0], values[:, :0], values.T)]
        if "slicing" not in self.lacks:
            cases += [(self._make(values)[k], values[k]) for k in (np.s_[1:, :], np.s_[:, ::2])]
        for x, view in cases:
            before = view.copy()
            self._assert_holds(anyarray.scan(x), before.cumsum(-1, np.int32))
            self._assert_holds(x, before)

    def test_scan_with_a_function(self) -> None:
        """A function that does not commute gets its operands in index order."""
        x, starts = self._make(np.arange(5, dtype=np.int32)), [True, False, False, True, False]
        result = anyarray.scan(x, lambda _, later: later, starts=starts, reverse=True)
        self._assert_holds(result, np.array([2, 2, 2, 4, 4], np.int32))

    def test_scan_keeps_a_nan_in_its_segment(self) -> None:
        """A NaN spreads to the end of its segment, and no further."""
        x = self._make(np.array([1, np.nan, 3, 4, 5], np.float32))
        starts = [True, False, False, True, False]
        expected = np.array([1, np.nan, np.nan, 4, 9], np.float32)
        self._assert_holds(anyarray.scan(x, starts=starts), expected)
        self._assert_holds(anyarray.scan(x, "max", starts=starts), np.minimum(expected, 5))


def _traced(job: Callable[[], Any]) -> tuple[Any, int, int]:
    """The result of a job, with the bytes that it has kept and the most that it used."""
    tracemalloc.start()
    try:
        return job(), *tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
