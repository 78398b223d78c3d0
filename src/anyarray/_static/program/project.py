"""Finding the source of a module without importing it."""

import contextlib
import functools
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from anyarray._static.libraries import table
from anyarray._static.program.files import Files, Stamp
from anyarray._static.program.sources import Source, Unreadable
from anyarray._static.values.objects import Module

ENTRY_POINT_GROUP = "anyarray.shapes"


class Project:
    """The modules that have been read. Imports are looked for in `roots`, then where installed."""

    def __init__(self, roots: Sequence[str], files: Files) -> None:
        self._roots, self._files = [os.path.abspath(root) for root in roots], files
        self.stamps: dict[str, Stamp] = {}
        """Each file that has been read or looked for, as it was then."""
        self._sources: dict[str, Source] = {}
        self._modules: dict[str, Module | Unreadable] = {}
        self._found: dict[tuple[str, str], Module | None] = {}

    def source(self, path: str) -> Source:
        """The code of a file, as it was when it was first asked for."""
        if path not in self._sources:
            self._stamp(path)
            self._sources[path] = self._files.source(path)
        return self._sources[path]

    def _stamp(self, path: str) -> Stamp:
        if path not in self.stamps:
            self.stamps[path] = self._files.stamp(path)
        return self.stamps[path]

    def module(self, path: str, *, is_rules: bool = False) -> Module:
        """The module in a file, by its absolute path. Raises `Unreadable`."""
        if path not in self._modules:
            root = os.path.dirname(path)
            while os.path.basename(root) and self._stamp(os.path.join(root, "__init__.py")):
                root = os.path.dirname(root)
            try:
                self._modules[path] = Module(path, root, self.source(path).tree, is_rules)
            except Unreadable as error:
                self._modules[path] = error
        if isinstance(module := self._modules[path], Unreadable):
            raise module
        return module

    def find(self, name: str, root: str) -> Module | None:
        """The module that code under `root` imports. A name that starts with a dot is in `root`."""
        if (name, root) not in self._found:
            self._found[name, root] = None
            with contextlib.suppress(Unreadable):
                path = self._locate(name, root)
                self._found[name, root] = self.module(path) if path else None
        return self._found[name, root]

    def rules_for(self, name: str) -> list[Module]:
        """The modules that stand in for one of a library's."""
        if name.startswith("torch.nn.modules"):
            name = "torch.nn"
        paths = [*map(str, table.LAYERS.get(name, ()))]
        if (package := name.partition(".")[0]) and package not in sys.stdlib_module_names:
            for target in _entry_points().get(name, ()):
                paths.append(self._third_party(target, name))
        return [self.module(path, is_rules=True) for path in paths]

    def _third_party(self, target: str, name: str) -> str:
        subject = f"the rules for {name}, in {target},"
        if (path := _installed(target)) is None:
            raise Unreadable(f"{subject} are not installed")
        try:
            return self.module(path, is_rules=True).path
        except Unreadable as error:
            raise Unreadable(f"{subject} cannot be read: {path}:{error.line}: {error}") from None

    def _locate(self, name: str, root: str) -> str | None:
        package = name.partition(".")[0]
        if not package:
            return _file_of([root], name, self._stamp)
        if package in table.PACKAGES or package in sys.stdlib_module_names:
            return None
        if found := _file_of([root, *self._roots], name, self._stamp):
            return found
        # Of what is installed, only annotated code is worth the time that it takes to read.
        path = _installed(name)
        if path is None or os.path.basename(path).startswith("__init__."):
            return path
        is_annotated = any("anyarray" in x or "jaxtyping" in x for x in self.source(path).lines)
        return path if is_annotated else None


def _file_of(roots: Iterable[str], name: str, exists: Callable[[str], object]) -> str | None:
    for root in roots:
        stem = os.path.join(root, *filter(None, name.split(".")))
        stems = [os.path.join(stem, "__init__")] + [stem] * bool(name.strip("."))
        if found := next(filter(exists, (s + end for end in (".py", ".pyi") for s in stems)), None):
            return found
    return None


@functools.cache
def _installed(name: str) -> str | None:
    package, _, rest = name.partition(".")
    try:
        spec = importlib.util.find_spec(package)  # For a name without dots, it imports nothing.
    except (ImportError, ValueError):
        return None
    if spec and spec.submodule_search_locations:
        return _file_of(spec.submodule_search_locations, rest, os.path.isfile)
    is_source = spec and not rest and Path(spec.origin or "").suffix == ".py"
    return spec.origin if spec and is_source else None


@functools.cache
def _entry_points() -> dict[str, list[str]]:
    """For each module that third parties describe, the modules that do so."""
    from importlib.metadata import entry_points  # It is slow to import.

    found: dict[str, list[str]] = {}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        found.setdefault(entry.name, []).append(entry.module)
    return found
