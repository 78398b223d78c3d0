"""Type checkers with these stubs and with 0.1.0's. Run: python -m tests.benchmarks.stubs

Both check the release's own `typecheck/` and examples, with no cache.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.timing import print_table

ROOT = Path(__file__).parents[2]
RELEASE = "fd89b8b"
COMMANDS = {
    "mypy": ["--cache-dir", os.devnull],
    "pyright": ["--pythonpath", sys.executable],
    "ty": ["check", "--python", sys.prefix],
    "pyrefly": ["check", "--python-interpreter-path", sys.executable],
}


def seconds(checker, folder, source):
    settings = {"PYTHONPATH": f"{source}{os.pathsep}{ROOT / 'stubs'}"}
    settings["PYRIGHT_PYTHON_IGNORE_WARNINGS"] = "1"
    files = sorted(path.name for path in folder.glob("*.py"))
    command = [sys.executable, "-m", checker, *COMMANDS[checker], *files]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return time.perf_counter() - start


def compare(checker, folder, sources):
    rounds = {"mypy": 2, "pyright": 3}.get(checker, 9)
    times = [[seconds(checker, folder, source) for source in sources] for _ in range(rounds)]
    old, new = map(min, zip(*times, strict=True))
    return f"{new:.2f} s", f"{new / old:.2f}"


def main(root):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", root], input=archive.stdout, check=True)
    # Away from the release's project, or a checker would find its source by itself.
    (root / "pyproject.toml").unlink()
    sources = (root / "src").rename(root / "released"), ROOT / "src"
    (root / "docs/examples/pyrefly.toml").write_text('preset = "default"')
    rows = [
        (f"{checker}, on `{name}`", *compare(checker, root / name, sources))
        for name in ("typecheck", "docs/examples")
        for checker in COMMANDS
    ]
    print_table(["Checker", "Time", "÷ with 0.1.0"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
