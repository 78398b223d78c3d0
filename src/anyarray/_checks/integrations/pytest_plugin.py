"""`pytest --anyarray-check=my_package`, which checks a package that has no decorators."""

import sys

import pytest

from anyarray._checks.integrations.import_hook import CheckingFinder

_FINDER = pytest.StashKey[CheckingFinder]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--anyarray-check",
        action="append",
        default=[],
        metavar="PACKAGE[,PACKAGE...]",
        help="apply anyarray's @checked to every annotated function and dataclass of a package",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    given = ",".join(early_config.known_args_namespace.anyarray_check)
    if not (packages := [name.strip() for name in given.split(",") if name.strip()]):
        return
    for name in packages:
        if name in sys.modules:
            raise pytest.UsageError(
                f"--anyarray-check: {name} was imported before pytest read its options, so it "
                "cannot be checked. If it is a pytest plugin, name its subpackages instead."
            )
    finder = early_config.stash[_FINDER] = CheckingFinder(packages)
    sys.meta_path.insert(0, finder)
    early_config.add_cleanup(lambda: sys.meta_path.remove(finder))


def pytest_collection_finish(session: pytest.Session) -> None:
    finder = session.config.stash.get(_FINDER, None)
    if finder is not None and (missing := finder.missing()):
        raise pytest.UsageError(f"--anyarray-check: there is no package named {missing[0]!r}")
