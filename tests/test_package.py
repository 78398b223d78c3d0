import subprocess
import sys
from pathlib import Path

import anyarray

ROOT = Path(__file__).parent.parent


def test_all_lists_every_public_name():
    """Nothing is exported by accident, and nothing listed is missing."""
    public = {name for name in dir(anyarray) if not name.startswith("_")}
    assert public - {"TYPE_CHECKING", "mypy", "native", "testing"} == set(anyarray.__all__)
    assert all(hasattr(anyarray, name) for name in anyarray.__all__)


def test_the_tour_runs_with_no_optional_library():
    """It is the README's first command."""
    blocked = "import sys, runpy; sys.modules.update(torch=None, jax=None, dask=None, cupy=None)"
    tour = f"{blocked}; runpy.run_path('docs/examples/tour.py', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", tour], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "ShapeError: bandpass(): `gain` axis 0 (Channel) is 64" in done.stdout
