"""Making mypy check a module again when a body that its findings rest on has changed.

By itself mypy tracks only interfaces, in its cache and in its daemon.
"""

import contextlib
import json
import os
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path

from mypy.nodes import GDEF, MypyFile, SymbolTableNode, Var
from mypy.options import Options
from mypy.semanal import SemanticAnalyzer
from mypy.types import LiteralType

from anyarray._static.settings import Settings

_SOURCE = "__anyarray_source__"


class Dependencies:
    """The files that each module's findings rest on. They are kept beside mypy's cache."""

    def __init__(self, options: Options, settings: Settings) -> None:
        self._is_daemon, self._settings = options.fine_grained_incremental, settings
        self._folder = Path(options.cache_dir, "anyarray")
        self._checksums: dict[str, int | None] = {}

    def record(
        self, module: MypyFile, paths: Collection[str], modules: Mapping[str, MypyFile]
    ) -> None:
        """Note the files that a module has just been found to rest on."""
        if self._is_daemon:
            for name, other in modules.items():
                if not other.is_stub and os.path.abspath(other.path) in paths:
                    module.plugin_deps.setdefault(f"<{name}.{_SOURCE}>", set()).add(module.fullname)
        with contextlib.suppress(OSError):  # There may be no cache.
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / f"{module.fullname}.json").write_text(json.dumps(sorted(paths)))

    def fingerprint(self, name: str, path: str) -> object:
        """What mypy stores with a module. It checks the module again if this differs."""
        if path.endswith(".pyi"):
            return None
        try:
            paths = json.loads((self._folder / f"{name}.json").read_text())
        except (OSError, ValueError):
            return self._settings.excludes(path)
        for new in set(paths) - self._checksums.keys():
            self._checksums[new] = _checksum(new)
        return [repr(self._settings), *map(self._checksums.get, paths)]

    def publish(self, module: MypyFile, analyzer: SemanticAnalyzer) -> None:
        """For the daemon, make a module's source a hidden part of its interface."""
        if self._is_daemon and (integer := analyzer.named_type_or_none("builtins.int")):
            variable = Var(_SOURCE, LiteralType(_checksum(module.path) or 0, integer))
            variable._fullname = f"{module.fullname}.{_SOURCE}"
            module.names[_SOURCE] = SymbolTableNode(GDEF, variable, module_public=False)


def _checksum(path: str) -> int | None:
    try:
        return zlib.crc32(Path(path).read_bytes())
    except OSError:
        return None
