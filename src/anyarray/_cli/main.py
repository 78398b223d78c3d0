"""The command's arguments. Each subcommand imports only what it needs, to start quickly."""

import argparse
import atexit
import contextlib
import gc
import importlib.util
import sys
from collections.abc import Sequence
from typing import Any

from anyarray._static.settings import FORMATS

_OBJECTS_PER_COLLECTION = 200_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.command == "run":
        from anyarray._cli.run import run

        command = options.module or options.program[options.program[:1] == ["--"] :]
        if not command:
            parser.error("run needs a script, or -m and a module")
        is_module, report = bool(options.module), options.report
        return run(command, options.check, options.exclude, is_module=is_module, report=report)
    if options.command == "info":
        from anyarray._cli import info

        with contextlib.suppress(BrokenPipeError):  # as under `head`
            info.print_report()
        return 0
    # Syntax trees live to the end, so searching them for garbage is wasted, on exit too.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    if options.command == "lsp":
        return _serve()
    from anyarray._cli import check

    return check.run(options.paths, options.output_format, options.jobs, coverage=options.coverage)


def _serve() -> int:
    if importlib.util.find_spec("pygls") is None:
        advice = "the language server needs pygls: pip install 'anyarray[lsp]'"
        print(f"anyarray: error: {advice}", file=sys.stderr)
        return 2
    from anyarray._lsp.server import serve

    serve()
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="anyarray", description="One array contract for Python.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="report which backends and kernels work on this machine")
    check = commands.add_parser(
        "check",
        help="find shape and dtype bugs without running the code",
        description="Find shape and dtype bugs without running the code. The exit status is 0 if "
        "there are none, 1 if there are some, and 2 if something could not be checked.",
    )
    check.add_argument(
        "paths", nargs="*", help="files, notebooks and folders (default: the project)"
    )
    check.add_argument("--output-format", choices=FORMATS, type=str.lower, help="(default: full)")
    check.add_argument("--coverage", action="store_true", help="list where a known shape was lost")
    check.add_argument("-j", "--jobs", type=int, help="processes to use (default: by the work)")
    run = commands.add_parser(
        "run",
        help="run a script with its array annotations checked",
        description="Run a script, and check the array annotations in it and in the modules that "
        "it imports from its own folder.",
    )
    names: dict[str, Any] = {"action": "append", "default": []}
    run.add_argument("--check", **names, metavar="PACKAGE", help="check an installed package too")
    run.add_argument("--exclude", **names, metavar="MODULE", help="leave a module unchecked")
    run.add_argument("--report", action="store_true", help="list every failure, and raise none")
    run.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module instead")
    run.add_argument("program", nargs=argparse.REMAINDER, help="the script and its arguments")
    lsp = commands.add_parser("lsp", help="run the language server, for an editor")
    lsp.add_argument("--stdio", action="store_true", help="use standard input and output (always)")
    return parser
