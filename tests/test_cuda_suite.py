"""The CUDA suite gets a process of its own: without a GPU, it replaces what CuPy stands on."""

import subprocess
import sys
from pathlib import Path


def test_the_cuda_suite_passes():
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", Path(__file__).with_name("cuda")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
