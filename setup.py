"""Declares the C extension. The rest of the build is in pyproject.toml."""

import sys
from pathlib import Path

from setuptools import Extension, setup

FOLDER = Path("src/anyarray/_kernels/c")

# No -march: the instruction set is chosen at run time. A fused multiply-add would round differently.
UNIX_FLAGS = ["-std=c11", "-O3", "-ffp-contract=off", "-fvisibility=hidden", "-pthread"]

loops = Extension(
    "anyarray._kernels._loops",
    sources=sorted(path.as_posix() for path in FOLDER.glob("*.c")),
    depends=sorted(path.as_posix() for path in FOLDER.glob("*.h")),
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    extra_compile_args=["/std:c11"] if sys.platform == "win32" else UNIX_FLAGS,
    extra_link_args=[] if sys.platform == "win32" else ["-pthread"],
    py_limited_api=True,
    optional=True,  # The contract and its checks need no compiler.
)

setup(ext_modules=[loops], options={"bdist_wheel": {"py_limited_api": "cp311"}})
