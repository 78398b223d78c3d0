"""Registering changes global state, so each of these tests has an interpreter to itself."""

import os
import subprocess
import sys

import pytest

from tests.libraries import run_python

LIBRARY = """
class Grid:
    def __init__(self, values):
        self.values = values
"""
ADAPTER = """
import anyarray, gridlib

class GridBackend(anyarray.Backend):
    name = "grid"
    array_types = (gridlib.Grid,)

    def describe(self, x):
        return anyarray.ArrayInfo(x.values.shape, x.values.dtype, device="cpu", backend=self.name)

    def to_host(self, x):
        return x.values

    def from_host(self, values, *, device, like):
        return gridlib.Grid(values)
"""


@pytest.fixture
def with_plugins(tmp_path):
    """An environment in which one good plugin and one broken plugin are installed."""
    (tmp_path / "gridlib.py").write_text(LIBRARY)
    (tmp_path / "grid_adapter.py").write_text(ADAPTER)
    (tmp_path / "brokenlib.py").write_text(LIBRARY)
    (tmp_path / "broken_adapter.py").write_text("raise RuntimeError('no luck')")
    metadata = tmp_path / "plugins-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: plugins\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[anyarray.backends]\ngridlib = grid_adapter:GridBackend\nbrokenlib = broken_adapter:B\n"
    )
    return os.environ | {"PYTHONPATH": str(tmp_path)}


def test_import_loads_no_library_but_numpy():
    """Nor does using NumPy arrays, or listing the backends."""
    printed = run_python("""
        import sys, numpy, anyarray
        anyarray.describe(anyarray.asarray([1.0])), isinstance(1, anyarray.Array)
        hash(anyarray.dtype("float32")), anyarray.backends()
        print(set(sys.modules) & {"torch", "jax", "dask", "cupy", "ml_dtypes", "array_api_compat"})
    """)
    assert printed == "set()\n"


def test_an_entry_point_loads_when_first_needed(with_plugins):
    """Not before its library is imported; and then its arrays convert like any other."""
    printed = run_python(
        """
        import sys, numpy as np, anyarray as aa
        print(isinstance(1, aa.Array), "grid_adapter" in sys.modules, "gridlib" in aa.backends())
        import gridlib
        grid = gridlib.Grid(np.arange(3))
        print(isinstance(grid, aa.Array), aa.describe(grid).backend)
        print(aa.asarray(grid, backend="numpy", copy=False) is grid.values)
        print(aa.asarray(grid, dtype="float32").values)
        """,
        env=with_plugins,
    )
    assert printed.splitlines() == ["False False True", "True grid", "True", "[0. 1. 2.]"]


@pytest.mark.parametrize("name", ["grid", "gridlib"])
def test_a_plugin_is_found_by_name(with_plugins, name):
    """Its own name and its library's both work, before anything has imported either."""
    code = f"import anyarray; print(anyarray.asarray([1], backend={name!r}).values)"
    assert run_python(code, env=with_plugins) == "[1]\n"


def test_a_broken_plugin_warns_once_and_harms_no_other(with_plugins):
    """Asking for it by name then gives the reason."""
    printed = run_python(
        """
        import warnings, anyarray as aa, brokenlib, gridlib
        with warnings.catch_warnings(record=True, action="always") as caught:
            print([isinstance(x, aa.Array) for x in (brokenlib.Grid(0), gridlib.Grid(0), 1.5)])
        print(*[warning.message for warning in caught])
        try:
            aa.asarray([1], backend="brokenlib")
        except ImportError as error:
            print(error)
        """,
        env=with_plugins,
    )
    reason = "the 'brokenlib' backend cannot load: broken_adapter:B raised RuntimeError: no luck"
    assert printed.splitlines() == ["[False, True, False]", f"anyarray: {reason}", reason]


def test_the_most_specific_class_wins_and_names_are_guarded():
    """A backend for a subclass of ndarray takes that subclass alone."""
    printed = run_python("""
        import numpy as np, anyarray as aa
        class Units(np.ndarray): ...
        class UnitsBackend(aa.Backend):
            name, array_types = "units", (Units,)
            def describe(self, x): return aa.ArrayInfo(x.shape, x.dtype, backend=self.name)
        x = np.ones(2).view(Units)
        print(aa.describe(x).backend)
        aa.register_backend(UnitsBackend())
        print(aa.describe(x).backend, aa.describe(np.ones(2)).backend)
        aa.register_backend(UnitsBackend(), replace=True)
        for attempt in (
            lambda: aa.register_backend(UnitsBackend()),
            lambda: aa.register_backend(UnitsBackend),
            lambda: aa.asarray(x, backend="numpy"),
        ):
            try:
                attempt()
            except (TypeError, ValueError) as error:
                print(error)
    """).splitlines()
    assert printed[:2] == ["numpy", "units numpy"]
    assert "pass replace=True" in printed[2]
    assert "expected an instance" in printed[3]
    assert "does not define to_host()" in printed[4]


def test_a_missing_library_gives_the_install_command():
    """None in `sys.modules` is Python's way to make an import fail."""
    printed = run_python("""
        import sys, anyarray
        sys.modules["torch"] = None
        try:
            anyarray.asarray([1], backend="torch")
        except ImportError as error:
            print(error)
    """)
    assert "torch is not installed (pip install torch)" in printed


def test_the_report(with_plugins):
    """`python -m anyarray` gives each backend's state, and CUDA's."""
    report = subprocess.run(
        [sys.executable, "-m", "anyarray"],
        env=with_plugins,
        capture_output=True,
        text=True,
        check=True,
    )
    states = dict(line.split(maxsplit=1) for line in report.stdout.splitlines() if " " in line)
    assert {states[name] for name in ("numpy", "torch", "jax", "dask", "cupy")} == {"ready"}
    assert states["gridlib"] == "ready, as 'grid'"
    assert "no luck" in states["brokenlib"]
    assert "CUDA:" in states


def test_a_backend_that_defines_defer_is_as_lazy_as_dask():
    """Each keeps an array's values unless told to share, and reads a store only when computed."""
    printed = run_python("""
        import numpy as np, anyarray as aa
        class Later:
            def __init__(self, source): self.source = source
            def compute(self): return np.asarray(self.source)
        class LaterBackend(aa.Backend):
            name, array_types = "later", (Later,)
            def describe(self, x):
                return aa.ArrayInfo(x.source.shape, x.source.dtype, backend=self.name)
            def defer(self, x): return Later(x)
        class Store:
            shape, ndim, dtype, reads = (2,), 1, np.dtype(int), 0
            def __array__(self, dtype=None, copy=None): return self[...]
            def __getitem__(self, key):
                self.reads += 1
                return np.array([3, 4])[key]
        aa.register_backend(LaterBackend())
        for name in ("later", "dask"):
            x, store = np.array([1, 2]), Store()
            arrays = [aa.asarray(x, backend=name, copy=copy) for copy in (None, True, False)]
            arrays.append(aa.asarray(store, backend=name))
            x[0] = 9
            print(store.reads, *(array.compute().tolist() for array in arrays), store.reads)
    """)
    assert printed.splitlines() == ["0 [1, 2] [1, 2] [9, 2] [3, 4] 1"] * 2
