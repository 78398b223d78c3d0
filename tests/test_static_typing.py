"""The code in `typecheck/` under four checkers, and the stubs against the code they describe.

A line there that ends in `# error: argument` must draw an error of that kind from every checker.
Where checkers differ it says so: `# error: argument, except in pyright`, or
`# error: argument, only in mypy and ty`. Every other line must be clean.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "typecheck"
TIMEOUT = 300  # seconds; a careless change to the stub can make a checker loop for ever

# Each checker's codes for each kind of error, so that a typo in a case cannot pass for a rejection.
KINDS = {
    "argument": {
        "mypy": {"arg-type", "call-overload", "list-item", "misc", "type-var"},
        "pyright": {"reportArgumentType", "reportCallIssue"},
        "ty": {"invalid-argument-type", "no-matching-overload"},
        "pyrefly": {"bad-argument-type", "bad-specialization", "no-matching-overload"},
    },
    "assert-type": {"ty": {"type-assertion-failure"}},
    "attribute": {
        "mypy": {"attr-defined"},
        "pyright": {"reportAttributeAccessIssue"},
        "ty": {"missing-attribute"},
        "pyrefly": {"missing-attribute"},
    },
    "comparison": {"mypy": {"comparison-overlap"}},
    "read-only": {
        "mypy": {"misc"},
        "pyright": {"reportAttributeAccessIssue"},
        "ty": {"invalid-assignment"},
        "pyrefly": {"read-only"},
    },
    "return": {
        "mypy": {"return-value"},
        "pyright": {"reportReturnType"},
        "ty": {"invalid-explicit-return"},
        "pyrefly": {"bad-return"},
    },
}
MARK = re.compile(r"# error: (?P<kind>[\w-]+)(, (?P<scope>except|only) in (?P<names>.+))?$")

Report = Iterator[tuple[str, int, str, str]]
"""A checker's complaints: path, line, code and message."""


def run(module: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run a tool of this interpreter's in `typecheck/`, as if the CuPy stubs were installed."""
    search_path = [str(ROOT / "stubs"), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {
        # `pyright --verifytypes` ignores `--pythonpath` and asks the first Python on PATH.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
        "PYTHONPATH": os.pathsep.join(search_path),
        "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1",  # or it goes online to look for a newer version
    }
    return subprocess.run(
        [sys.executable, "-m", module, *arguments],
        cwd=CASES,
        env=environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )


def check(module: str, *arguments: str) -> str:
    """Return a checker's report. It has to exit with 1, since some cases are meant to fail."""
    result = run(module, *arguments)
    assert result.returncode == 1, result.stdout + result.stderr
    assert result.stdout, result.stderr
    return result.stdout


def mypy() -> Report:
    for line in check("mypy", "--output=json", ".").splitlines():
        error = json.loads(line)
        if error["severity"] == "error":
            yield error["file"], error["line"], error["code"], error["message"]


def pyright() -> Report:
    report = json.loads(check("pyright", "--outputjson", "--pythonpath", sys.executable))
    for error in report["generalDiagnostics"]:
        line = error["range"]["start"]["line"] + 1
        yield error["file"], line, error.get("rule", ""), error["message"]


def ty() -> Report:
    for error in json.loads(check("ty", "check", "--output-format=gitlab", "--python", sys.prefix)):
        place = error["location"]
        line = place["positions"]["begin"]["line"]
        yield place["path"], line, error["check_name"], error["description"]


def pyrefly() -> Report:
    options = "--output-format=json", "--python-interpreter-path", sys.executable
    for error in json.loads(check("pyrefly", "check", *options))["errors"]:
        yield error["path"], error["line"], error["name"], error["description"]


def expected_errors(checker: str) -> dict[str, str]:
    """Return the kind of error that `checker` owes at each `file:line`."""
    expected = {}
    for path in CASES.glob("*.py"):
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if mark := MARK.search(line):
                named = checker in re.findall(r"\w+", mark["names"] or "")
                if named == (mark["scope"] == "only"):
                    expected[f"{path.name}:{number}"] = mark["kind"]
    return expected


@pytest.mark.parametrize("checker", [mypy, pyright, ty, pyrefly])
def test_checker_rejects_the_marked_lines_and_no_others(checker: Callable[[], Report]) -> None:
    """Each checker reports the marked kind of error on every marked line, and nothing else."""
    name = checker.__name__
    expected = expected_errors(name)
    seen, problems = set(), []
    for path, line, code, message in checker():
        place = f"{Path(path).name}:{line}"
        if place in expected and code in KINDS[expected[place]][name]:
            seen.add(place)
        else:
            problems.append(f"{place}: unexpected [{code}] {message}")
    problems += [f"{place}: no {expected[place]} error" for place in expected if place not in seen]
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.mark.parametrize(
    ("package", "options"),
    [("anyarray", []), ("cupy", ["--ignore-missing-stub"])],
    ids=["anyarray", "cupy"],
)
def test_stubs_match_the_running_code(package: str, options: list[str]) -> None:
    """Stubtest finds no difference but those that the package's allowlist explains."""
    # An unused entry is an error too, which catches a run that found no stubs to compare.
    allowlist = f"--allowlist=stubtest/{package}.txt"
    config = "--mypy-config-file=stubtest/mypy.ini"
    result = run("mypy.stubtest", package, allowlist, config, "--concise", *options)
    assert result.returncode == 0, result.stdout + result.stderr


def test_public_api_is_fully_typed() -> None:
    """Pyright knows the type of every public name."""
    # Without `--ignoreexternal`, gaps in NumPy's own stubs count against us.
    result = run("pyright", "--verifytypes", "anyarray", "--ignoreexternal")
    assert "Type completeness score: 100%" in result.stdout, result.stdout + result.stderr
    assert result.returncode == 0, result.stdout
