"""Checking a package's functions, classes and annotated variables as its modules are imported."""

import ast
import atexit
import contextlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from anyarray._checks.calling.ledger import Ledger
from anyarray._checks.integrations.instrumenting import HOOKS, Hooks
from anyarray._contract.imports import spec_after

PACKAGE = __name__.partition(".")[0]


@contextlib.contextmanager
def check_imports(
    *packages: str | Iterable[str], exclude: str | Iterable[str] = (), report: bool = False
) -> Iterator[Ledger]:
    """Check the modules of some packages that are imported within a `with` block, for good.

    Annotations that cannot be read are skipped. They are listed on standard error when the block
    ends, and any later ones when the program does.

    Parameters
    ----------
    exclude
        Modules or subpackages to leave unchecked.
    report
        List every failed check in the same way, and raise none.

    Yields
    ------
    An object whose `skipped` and `failures` hold those entries, each a file, a line and a message.
    """
    finder = CheckingFinder(module_names(packages), module_names([exclude]), Ledger(report))
    if not finder.packages:
        raise TypeError("check_imports() needs the name of a package")
    finder.install()
    atexit.register(print_news, finder.ledger)
    try:
        yield finder.ledger
        finder.require_found()
    finally:
        sys.meta_path.remove(finder)
        print_news(finder.ledger)


def print_news(ledger: Ledger) -> None:
    if news := ledger.news():
        print(news, file=sys.stderr)


def module_names(groups: Iterable[str | Iterable[str]]) -> list[str]:
    """The names in some strings and lists of strings. A string may hold several, with commas."""
    names = []
    for group in groups:
        for text in (
            group if isinstance(group, Iterable) and not isinstance(group, str) else [group]
        ):
            if not isinstance(text, str):
                raise TypeError(f"expected the name of a package, as a string; got {text!r}")
            names += re.findall(r"[^,\s]+", text)
    return names


class CheckingFinder:
    """Finds modules as Python would, and has those of some packages, or of a folder, checked."""

    def __init__(
        self, packages: list[str], excluded: list[str], ledger: Ledger, folder: Path | None = None
    ) -> None:
        self.packages, self.ledger = packages, ledger
        self._excluded, self._folder = excluded, folder

    def install(self) -> None:
        """Go first among Python's finders. Raises `ImportError` if that comes too late."""
        for name in self.packages:
            if name in sys.modules and HOOKS not in vars(sys.modules[name]):
                raise ImportError(f"{name} was imported before, so it cannot be checked", name=name)
        sys.meta_path.insert(0, self)

    def require_found(self) -> None:
        """Raise `ModuleNotFoundError` for a package that does not exist, such as a misspelt one."""
        for name in self.packages:
            with contextlib.suppress(ImportError):
                if name in sys.modules or importlib.util.find_spec(name) is not None:
                    continue
            raise ModuleNotFoundError(f"there is no package named {name!r}", name=name)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_named = _is_within(name, self.packages)
        if not (is_named or self._folder) or _is_within(name, [*self._excluded, PACKAGE]):
            return None
        spec: ModuleSpec | None = spec_after(self, name, path, target)
        if spec is None or type(spec.loader) is not SourceFileLoader:
            return spec
        if is_named or self._is_in_folder(name, Path(spec.loader.path)):
            spec.loader = CheckingLoader(name, spec.loader.path, self.ledger)
        return spec

    def _is_in_folder(self, name: str, file: Path) -> bool:
        """Whether a module was found through the folder, and not in an environment below it."""
        steps = name.count(".") + (file.stem == "__init__")
        return steps < len(file.parents) and file.parents[steps].resolve() == self._folder


def _is_within(name: str, packages: list[str]) -> bool:
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


class CheckingLoader(SourceFileLoader):
    """Compiles a module with checks added. No `.pyc` is written for other runs to find."""

    def __init__(self, name: str, path: str, ledger: Ledger) -> None:
        super().__init__(name, path)
        self.hooks = Hooks(ledger)

    def get_code(self, fullname: str) -> CodeType:
        tree = ast.parse(self.get_data(self.path), self.path)
        if os.environ.get("ANYARRAY_CHECKS") != "0":
            self.hooks.instrument(tree, self.path)
        return compile(tree, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)[HOOKS] = self.hooks
        super().exec_module(module)
