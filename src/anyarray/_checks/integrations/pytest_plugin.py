"""`pytest --anyarray-check=my_package`, which checks a package that has no decorators."""

import sys
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from anyarray._checks.integrations.import_hook import CheckingFinder

_FINDER: "pytest.StashKey[CheckingFinder]" = pytest.StashKey()
_OUTPUT = "anyarray entries"  # the key under which a pytest-xdist worker hands over its entries


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("array checks")
    group.addoption(
        "--anyarray-check",
        action="append",
        default=[],
        metavar="PACKAGE[,PACKAGE...]",
        help="check the array annotations of a package's functions, classes and variables",
    )
    group.addoption(
        "--anyarray-exclude",
        action="append",
        default=[],
        metavar="MODULE[,MODULE...]",
        help="leave these modules or subpackages unchecked",
    )
    group.addoption(
        "--anyarray-report", action="store_true", help="list every failed check, and raise none"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = early_config.known_args_namespace
    if not options.anyarray_check:
        return
    # Every pytest run loads this plugin, and few need these.
    from anyarray._checks.calling.ledger import Ledger
    from anyarray._checks.integrations.import_hook import CheckingFinder, module_names

    packages, excluded = map(module_names, (options.anyarray_check, options.anyarray_exclude))
    finder = CheckingFinder(packages, excluded, Ledger(options.anyarray_report))
    try:
        finder.install()
    except ImportError as error:
        raise pytest.UsageError(
            f"--anyarray-check: {error}. If it is a pytest plugin, name its subpackages instead."
        ) from None
    early_config.stash[_FINDER] = finder
    early_config.add_cleanup(lambda: sys.meta_path.remove(finder))


def pytest_collection_finish(session: pytest.Session) -> None:
    try:
        if finder := session.config.stash.get(_FINDER, None):
            finder.require_found()
    except ImportError as error:
        raise pytest.UsageError(f"--anyarray-check: {error}") from None


def pytest_sessionfinish(session: pytest.Session) -> None:
    finder = session.config.stash.get(_FINDER, None)
    if finder and (output := getattr(session.config, "workeroutput", None)) is not None:
        output[_OUTPUT] = finder.ledger.export()


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    if entries := getattr(node, "workeroutput", {}).get(_OUTPUT):
        node.config.stash[_FINDER].ledger.absorb(entries)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if (finder := config.stash.get(_FINDER, None)) and (news := finder.ledger.news()):
        terminalreporter.write_line(news)
