"""`BackendSuite`: the built-in backends pass it, faulty ones fail it, and so can a third party."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import array_api_strict
import pytest

from anyarray.testing import BackendSuite

EXAMPLE = Path(__file__).parents[2] / "docs/examples/anyarray-opencl"


class TestNumPy(BackendSuite):
    backend = "numpy"


class TestNative(BackendSuite):
    backend = "native"


class TestPyTorch(BackendSuite):
    backend = "torch"


class TestJax(BackendSuite):
    backend = "jax"
    lacks = ("int64", "uint64", "float64", "complex128")


class TestDask(BackendSuite):
    backend = "dask"


class TestArrayApi(BackendSuite):
    backend = "array_api"
    lacks = ("float16",)

    def example(self):
        return array_api_strict.ones(1)


def run_pytest(folder, *arguments, **variables):
    """The names of the tests that failed, and how many passed."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr
    passed = re.search(r"(\d+) passed", done.stdout)
    return (
        set(re.findall(r"^FAILED .*::(\w+)", done.stdout, re.MULTILINE)),
        int(passed[1]),
        done.stdout,
    )


ADAPTER = """
import numpy as np
from anyarray import ArrayInfo, Backend, register_backend
from anyarray.testing import BackendSuite

class Grid:
    def __init__(self, values, source=None):
        self.values, self.source = values, source
    def __getitem__(self, key):
        return Grid(self.values[key])

class GridBackend(Backend):
    name = "grid"
    array_types = (Grid,)
    def describe(self, x):
        return ArrayInfo(x.values.shape, x.values.dtype, device="cpu", backend="grid")
    def to_host(self, x):
        return x.values
    def from_host(self, values, *, device, like):
        if device not in (None, "cpu"):
            raise ValueError(f"no device {device}")
        return Grid(values)

register_backend(GridBackend())

class TestGrid(BackendSuite):
    backend = "grid"
    lacks = {"namespace"}
"""


def method(header, body):
    """The edit that adds a method to the adapter."""
    return {"    def to_host": f"    {header}\n        {body}\n    def to_host"}


DENSE = "np.lib.stride_tricks.as_strided({0}, strides=np.empty({0}.shape, {0}.dtype).strides)"
FAULTS = {
    "none": ({}, None),
    "none, with no booleans": (
        method(
            "def own_dtype(self, dtype):",
            "return np.dtype(NotImplemented if dtype == 'bool' else dtype)",
        )
        | {'{"namespace"}': '{"namespace", "bool"}'},
        None,
    ),
    "none, with slices that are NumPy's": (
        {"Grid(self.values[key])": "self.values[key]", '{"namespace"}': '{"namespace", "slicing"}'},
        None,
    ),
    "a wrong shape": ({"x.values.shape,": "x.values.shape[::-1],"}, "test_describe"),
    "a stride lost on the way in": (
        {"Grid(values)": "Grid(values.ravel('K').reshape(values.shape))"},
        "test_strides_on_the_way_in",
    ),
    "a stride lost on the way out": (
        {
            "return x.values\n": f"return {DENSE.format('x.values')}\n",
            "Grid(values)": "Grid(np.asarray(values, order='C'))",
        },
        "test_strides_on_the_way_out",
    ),
    "a copy that claims to share": (
        {
            "Grid(values)": "Grid(values.copy(), values)",
            "return x.values\n": "return x.values if x.source is None else x.source\n",
        },
        "test_sharing",
    ),
    "a view that claims to be a copy": (
        method(
            "def copy(self, x, *, dtype, device):",
            "return Grid(x.values.astype(dtype, copy=False))",
        ),
        "test_copies",
    ),
    "a scan that ignores its options": (
        method(
            "def scan(self, x, op, **options):", "return Grid(x.values.cumsum(-1, x.values.dtype))"
        ),
        "test_scan",
    ),
    "a scan that reads memory in its order": (
        method(
            "def scan(self, x, op, **options):",
            "return NotImplemented if x.values.flags.c_contiguous else "
            "Grid(x.values.ravel('K').reshape(x.values.shape).cumsum(-1, x.values.dtype))",
        ),
        "test_scan_of_empty_and_strided_arrays",
    ),
    "a false declaration": ({'{"namespace"}': '{"namespace", "sharing"}'}, "test_sharing"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found(fault, tmp_path):
    edits, catcher = FAULTS[fault]
    adapter = ADAPTER
    for right, wrong in edits.items():
        assert adapter.count(right) == 1
        adapter = adapter.replace(right, wrong)
    (tmp_path / "test_grid.py").write_text(adapter)
    failed, passed, output = run_pytest(tmp_path, "--tb=line", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert catcher in failed if catcher else not failed, output
    assert passed > 5


SPARSE = """
from scipy import sparse
from anyarray import ArrayInfo, Backend, register_backend
from anyarray.testing import BackendSuite

class SparseBackend(Backend):
    name, array_types = "sparse", (sparse.sparray,)
    def describe(self, x):
        return ArrayInfo(x.shape, x.dtype, device="cpu", backend="sparse")
    def to_host(self, x):
        return x.toarray()
    def from_host(self, values, *, device, like):
        if device not in (None, "cpu"):
            raise ValueError(f"no device {device}")
        return sparse.csr_array(values)
    def own_dtype(self, dtype):
        if dtype == "float16":
            raise TypeError("no dtype float16")
        return dtype.unpacked
    def copy(self, x, *, dtype, device):
        return x.astype(dtype.unpacked)

register_backend(SparseBackend())

class TestSparse(BackendSuite):
    backend = "sparse"
    lacks = {"namespace", "sharing", "float16", "0-d", "3-d"}
"""


@pytest.mark.parametrize(
    ("edits", "failures"),
    [
        ({}, set()),
        ({"def copy": "def unused"}, {"test_copies_stay_compact"}),
        ({"def copy": "def unused", '"0-d"': '"0-d", "copying"'}, set()),
        ({'"0-d"': '"copying"'}, {"test_describe", "test_copies_stay_compact"}),
    ],
    ids=["right", "the default copy", "the default copy, declared", "false declarations"],
)
def test_a_backend_for_scipys_sparse_arrays(edits, failures, tmp_path):
    adapter = SPARSE
    for right, wrong in edits.items():
        adapter = adapter.replace(right, wrong)
    (tmp_path / "test_sparse.py").write_text(adapter)
    failed, _, output = run_pytest(tmp_path, "--tb=line", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert failed == failures, output


def test_the_opencl_example_once_installed(tmp_path):
    """Nothing imports it: it is found through its entry point."""
    source, site = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, source]
    subprocess.run(install, check=True, capture_output=True)
    shutil.copy(EXAMPLE / "test_opencl.py", tmp_path)
    # Optimising its many small kernels would take most of the time.
    variables = {"PYTHONPATH": str(site), "PYOPENCL_BUILD_OPTIONS": "-cl-opt-disable"}
    failed, passed, output = run_pytest(tmp_path, "test_opencl.py", **variables)
    assert not failed, output
    assert passed > 50


def test_the_opencl_example_is_short_and_uses_only_public_names():
    sources = {path.name: path.read_text() for path in EXAMPLE.glob("anyarray_opencl/*.py")}
    assert len(sources["__init__.py"].splitlines()) <= 50
    assert sources["__init__.py"] in (EXAMPLE.parents[1] / "add-a-backend.md").read_text()
    assert not re.search(r"anyarray\.\w", "".join(sources.values()))
