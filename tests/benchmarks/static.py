"""`anyarray check` beside mypy, pyrefly and torchtyc. Run: python -m tests.benchmarks.static

It downloads the peers' extra packages and the checked sources into a temporary folder.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyarray
from anyarray._static.checker import Checker
from tests.benchmarks.timing import print_table
from tests.static.corpus.mutation import planted

CORPUS = Path(__file__).parents[1] / "static/corpus"
PEERS = ["torchtyc==0.5.0", "pyrefly-torch-stubs==1.4.0", "pyrefly-shape-extensions==1.4.0"]
SOURCES = [
    "transformer-lens==2.15.4",
    "linear-operator==0.6",
    "torchvision==0.29.1",
    "xarray==2026.9.0",
]
PACKAGES = ["transformer_lens", "linear_operator", "torchvision/models", "xarray"]
MODEL = ["gpt", "llama", "unet", "vit"]


def download(folder, requirements):
    command = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder]
    subprocess.run([*command, *requirements], check=True, capture_output=True)


def tools(peers):
    """Each checker's command, which checks the working directory with no cache."""
    python = [sys.executable, "-m"]
    pyrefly = ["--search-path", peers, "--python-interpreter-path", sys.executable]
    return {
        "anyarray": [*python, "anyarray", "check", "--output-format=concise", "."],
        "mypy": [*python, "mypy", "--cache-dir", os.devnull, "--check-untyped-defs", "."],
        "pyrefly": [*python, "pyrefly", "check", *pyrefly, "--output-format=min-text", "."],
        "torchtyc": [
            "env",
            f"PYTHONPATH={peers}",
            sys.executable,
            peers / "bin/torchtyc",
            "check",
            ".",
        ],
    }


def run(command, folder):
    """The seconds that a checker takes."""
    (folder / "pyrefly.toml").touch()
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return time.perf_counter() - start


def timed(label, folder, commands, rounds):
    lines = sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.py"))
    times = {
        name: min(run(command, folder) for _ in range(1 if name == "mypy" else rounds))
        for name, command in commands.items()
    }
    ours = times.pop("anyarray")
    ratios = (
        f"{ours / times[name]:.2f}" if name in times else ""
        for name in ("mypy", "pyrefly", "torchtyc")
    )
    return label, f"{lines:,}", f"{ours:.2f} s", *ratios


def speed(root, commands):
    (model := root / "model").mkdir()
    for name in MODEL:
        shutil.copy(CORPUS / f"programs/{name}.py", model)
    yield timed("four PyTorch models", model, commands, rounds=7)
    download(root / "sources", SOURCES)
    commands = {name: commands[name] for name in ("anyarray", "mypy", "pyrefly")}
    for package in PACKAGES:
        copy = root / "packages" / package.replace("/", "_")
        shutil.copytree(root / "sources" / package, copy, ignore=shutil.ignore_patterns("tests"))
    yield timed("four packages", root / "packages", commands, rounds=3)


def found_by_us():
    for folder in sorted(path.parent for path in CORPUS.glob("*/bugs.jsonl")):
        bugs = [(str(folder / f"{bug.program}.py"), bug.source()) for bug in planted(folder)]
        found = sum(bool(Checker(texts={path: text}).check(path).messages) for path, text in bugs)
        yield f"`{folder.name}`", len(bugs), found, f"{found / len(bugs):.1%}"


def main(root):
    compileall.compile_dir(Path(anyarray.__file__).parent, quiet=1)  # as pip does
    download(root / "peers", PEERS)
    commands = tools(root / "peers")
    header = ["Code", "Lines", "`anyarray check`", "÷ mypy", "÷ pyrefly", "÷ torchtyc"]
    print_table(header, speed(root, commands))
    print_table(["Programs", "Bugs", "Found", "Share"], found_by_us())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
