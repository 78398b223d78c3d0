"""Shared libraries from C++, cached by content."""

import ctypes
import functools
import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("ANYARRAY_STANDIN_CACHE", HERE.parents[2] / ".standin_cache"))


class BuildError(Exception):
    """No `RuntimeError`, which callers take for CuPy declining, and answer on the host."""


def compiled(source, options, *, suffix=".so", depends=""):
    """The file that g++ makes of `source`. `depends` is the text of whatever else it reads."""
    key = hashlib.sha1(repr((source, options, depends)).encode()).hexdigest()
    target = CACHE / (key + suffix)
    if not target.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:  # Others may be building it too.
            Path(folder, "source").write_text(source)
            command = ["g++", *options, "source", "-o", "built"]
            result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if result.returncode:
                raise BuildError(f"g++ cannot build for the stand-in:\n{result.stderr[:4000]}")
            Path(folder, "built").replace(target)
    return target


@functools.cache
def support():
    """The stand-in's own C++. Kernels link against its global symbols."""
    source = "".join((HERE / name).read_text() for name in ("fibres.h", "fibres.cpp", "hooks.cpp"))
    # Fortified longjmp refuses to change stacks.
    options = ("-std=c++17", "-O1", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-xc++")
    return ctypes.PyDLL(compiled(source, options), ctypes.RTLD_GLOBAL)
