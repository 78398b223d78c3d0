"""The code in `typecheck/` under four checkers, and the stubs against the code they describe.

A line there that ends in `# error: argument` must draw an error of that kind from every checker.
Where checkers differ it says so: `# error: argument, except in pyright`, or
`# error: argument, only in mypy and ty`. Every other line must be clean.
"""

from pathlib import Path

import pytest

from tests.stubs.checkers import expected_errors, mypy, pyrefly, pyright, run, ty

# Each checker's codes for each kind of error, so that a typo in a case cannot pass for a rejection.
KINDS = {
    "argument": {
        "mypy": {"arg-type", "call-overload", "list-item", "misc", "type-var"},
        "pyright": {"reportArgumentType", "reportCallIssue"},
        "ty": {"invalid-argument-type", "no-matching-overload"},
        "pyrefly": {"bad-argument-type", "bad-specialization", "no-matching-overload"},
    },
    "any": {"mypy": {"no-any-return"}},
    "assert-type": {
        "mypy": {"assert-type"},
        "ty": {"type-assertion-failure"},
        "pyrefly": {"assert-type"},
    },
    "attribute": {
        "mypy": {"attr-defined", "union-attr"},
        "pyright": {"reportAttributeAccessIssue"},
        "ty": {"missing-attribute"},
        "pyrefly": {"missing-attribute"},
    },
    "comparison": {"mypy": {"comparison-overlap"}},
    "index": {"pyright": {"reportArgumentType", "reportCallIssue"}},
    "keyword": {
        "mypy": {"call-arg", "call-overload"},
        "pyright": {"reportCallIssue"},
        "ty": {"missing-argument", "no-matching-overload"},
        "pyrefly": {"missing-argument", "no-matching-overload"},
    },
    "operator": {"pyright": {"reportOperatorIssue"}},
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
    "subscript": {"pyrefly": {"unsupported-operation"}},
    "unpacking": {"pyright": {"reportAssignmentType"}},
}


@pytest.mark.parametrize("checker", [mypy, pyright, ty, pyrefly])
def test_checker_rejects_the_marked_lines_and_no_others(checker):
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
