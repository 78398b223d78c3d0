"""Running the four type checkers, and reading the marks that say what each should report."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "typecheck"
TIMEOUT = 300  # seconds; a careless change to the stub can make a checker loop for ever
MARK = re.compile(r"# error: (?P<kind>[\w-]+)(, (?P<scope>except|only) in (?P<names>.+))?$")


def run(module, *arguments, folder=CASES):
    """Run a tool of this interpreter's in a folder, as if the CuPy stubs were installed."""
    search_path = [str(ROOT / "stubs"), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {
        # `pyright --verifytypes` ignores `--pythonpath` and asks the first Python on PATH.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
        "PYTHONPATH": os.pathsep.join(search_path),
        "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1",  # or it goes online to look for a newer version
    }
    return subprocess.run(
        [sys.executable, "-m", module, *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )


def check(module, *arguments, folder=CASES):
    """Return a checker's report. It has to exit with 1, since some cases are meant to fail."""
    result = run(module, *arguments, folder=folder)
    assert result.returncode == 1, result.stdout + result.stderr
    assert result.stdout, result.stderr
    return result.stdout


# Each of these yields its complaints: path, line, code and message.


def mypy():
    for line in check("mypy", "--output=json", ".").splitlines():
        error = json.loads(line)
        if error["severity"] == "error":
            yield error["file"], error["line"], error["code"], error["message"]


def pyright(folder=CASES):
    report = json.loads(
        check("pyright", "--outputjson", "--pythonpath", sys.executable, folder=folder)
    )
    for error in report["generalDiagnostics"]:
        line = error["range"]["start"]["line"] + 1
        yield error["file"], line, error.get("rule", ""), error["message"]


def ty():
    for error in json.loads(check("ty", "check", "--output-format=gitlab", "--python", sys.prefix)):
        place = error["location"]
        line = place["positions"]["begin"]["line"]
        yield place["path"], line, error["check_name"], error["description"]


def pyrefly():
    options = "--output-format=json", "--python-interpreter-path", sys.executable
    for error in json.loads(check("pyrefly", "check", *options))["errors"]:
        yield error["path"], error["line"], error["name"], error["description"]


def expected_errors(checker):
    """Return the kind of error that `checker` owes at each `file:line`."""
    expected = {}
    for path in CASES.glob("*.py"):
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if mark := MARK.search(line):
                named = checker in re.findall(r"\w+", mark["names"] or "")
                if named == (mark["scope"] == "only"):
                    expected[f"{path.name}:{number}"] = mark["kind"]
    return expected
