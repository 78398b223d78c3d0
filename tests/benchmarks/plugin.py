"""mypy's time with the plugin and without. Run: python -m tests.benchmarks.plugin"""

import compileall
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import anyarray
from tests.benchmarks.timing import print_table
from tests.static.generated import CASES

CONFIG = "[mypy]\ncache_dir = {name}.cache\ncheck_untyped_defs = True\nplugins = {plugins}\n"


def mypy(folder, name):
    """The seconds that a run takes, and what it prints."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "mypy", f"--config-file={name}.ini", "."]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode in (0, 1), result.stdout + result.stderr
    return time.perf_counter() - start, result.stdout


def compare(folder, prepare, rounds):
    """The best time without the plugin and with it, and whether they printed the same."""
    runs = {"without": [], "with": []}
    for _ in range(rounds):
        for name, results in runs.items():
            prepare(name)
            results.append(mypy(folder, name))
    (plain, expected), (ours, printed) = map(min, runs.values())
    return f"{plain:.2f} s", f"{ours / plain:.2f}", "yes" if printed == expected else "NO"


def measure(label, folder, edited):
    (folder / "without.ini").write_text(CONFIG.format(name="without", plugins=""))
    (folder / "with.ini").write_text(CONFIG.format(name="with", plugins="anyarray.mypy"))

    def drop_cache(name):
        shutil.rmtree(folder / f"{name}.cache", ignore_errors=True)

    def edit(_):
        edited.write_text(edited.read_text() + "\n")

    yield label, "cold", *compare(folder, drop_cache, rounds=2)
    yield label, "one file edited", *compare(folder, edit, rounds=7)
    yield label, "nothing edited", *compare(folder, lambda _: None, rounds=15)


def main(root):
    compileall.compile_dir(Path(anyarray.__file__).parent, quiet=1)  # as pip does
    rows = []
    for package, edited in ("xarray", "computation/nanops.py"), ("array_api_extra", "_at.py"):
        source = Path(find_spec(package).origin).parent
        copy = shutil.copytree(source, root / package / package)
        rows += measure(package, copy.parent, copy / edited)
    annotated = root / "annotated"
    annotated.mkdir()
    for number in range(200):
        shutil.copy(CASES / "attention.py", annotated / f"attention_{number}.py")
    rows += measure("200 attention modules", annotated, annotated / "attention_0.py")
    print_table(["Code", "Cache", "mypy alone", "With the plugin ÷ that", "Same output"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
