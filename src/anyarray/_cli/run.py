"""`anyarray run`, which runs a program with its array annotations checked."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from anyarray._checks.calling.ledger import Ledger
from anyarray._checks.integrations.import_hook import (
    CheckingFinder,
    CheckingLoader,
    module_names,
    print_news,
)


def run(
    command: list[str], packages: list[str], excluded: list[str], *, is_module: bool, report: bool
) -> int:
    """Run a script or a module as Python would, and give its exit status."""
    target, *arguments = command
    folder = Path.cwd().resolve() if is_module else Path(target).resolve().parent
    sys.path[:1] = [str(folder)]
    finder = CheckingFinder(module_names(packages), module_names(excluded), Ledger(report), folder)
    main = ModuleType("__main__")
    try:
        finder.install()
        finder.require_found()
        main.__file__ = _find_module(target, main) if is_module else _find_script(target)
    except (ImportError, OSError) as error:
        print(f"anyarray: error: {error}", file=sys.stderr)
        return 2
    sys.argv, sys.modules["__main__"] = [main.__file__ if is_module else target, *arguments], main
    main.__loader__ = loader = CheckingLoader("__main__", main.__file__, finder.ledger)
    try:
        loader.exec_module(main)
    except Exception as error:
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_globals is not vars(main):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    finally:
        print_news(finder.ledger)
    return 0


def _find_script(path: str) -> str:
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no file {path!r}; for a module, pass -m")
    return str(Path(path).absolute())


def _find_module(name: str, main: ModuleType) -> str:
    spec = importlib.util.find_spec(name)
    if spec is not None and spec.submodule_search_locations is not None:
        spec = importlib.util.find_spec(name := f"{name}.__main__")
    if spec is None or not str(spec.origin).endswith(".py"):
        raise ModuleNotFoundError(f"there is no module {name!r} with source to run")
    main.__spec__, main.__package__ = spec, spec.parent
    return str(spec.origin)
