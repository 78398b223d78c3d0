"""How soon the language server answers an edit. Run: python -m tests.benchmarks.lsp"""

import re
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from anyarray._static.checker import Checker
from tests.benchmarks.timing import print_table
from tests.lsp.client import Client
from tests.static.corpus.mutation import planted, with_line

PROGRAMS = Path(__file__).parents[1] / "static/corpus/programs"
MODELS = ["gpt", "llama", "unet", "vit", "vae"]
PAUSE = 0.1  # seconds before each edit


def renamed(code, model):
    """Code from one program, with its own names for what another defines too."""
    return re.sub(r'\b(main|Attention)\b(?!")', rf"\1_{model}", code)


def model_and_bugs():
    """The programs as one file, and that file with each of their planted bugs."""
    text, starts = "", {}
    for model in MODELS:
        starts[model] = text.count("\n")
        text += renamed((PROGRAMS / f"{model}.py").read_text().partition("if __name__")[0], model)
    bugs = [bug for bug in planted(PROGRAMS) if bug.program in MODELS]
    return text, [
        with_line(text, starts[bug.program] + bug.line, renamed(bug.text, bug.program))
        for bug in bugs
    ]


def main(folder):
    path, times = folder / "model.py", defaultdict(list)
    text, variants = model_and_bugs()
    assert not Checker(texts={path: text}).check(path).messages
    line = text.split("\n").index("        y = att @ v")
    half_typed = with_line(text, line + 1, "        y = att @ v.transpose(")

    def timed(label, start, condition):
        client.until(condition)
        times[label].append(time.perf_counter() - start)

    def edit(new_text):
        time.sleep(PAUSE)
        start = time.perf_counter()
        client.write(path, new_text)
        return start

    start = time.perf_counter()
    with Client(folder) as client:
        client.check(path, text)
        seconds = time.perf_counter() - start
        print(f"Starting and checking {len(text.splitlines())} lines takes {seconds:.2f} s")
        for variant in variants:
            start = edit(variant)
            client.until(lambda: client.lines(path) or client.has_settled(path))
            if not client.lines(path):  # `anyarray check` misses this bug too.
                client.check(path, text)
                continue
            timed("a new bug is shown", start, lambda: True)
            timed("the whole file is checked", start, lambda: client.has_settled(path))
            timed("a fixed bug is cleared", edit(text), lambda: not client.lines(path))
            start = time.perf_counter()
            assert client.hover(path, line, 8)
            timed("hover, during a check", start, lambda: True)
            start = time.perf_counter()
            assert client.hints(path, line, line + 60)
            timed("hints for 60 lines, during a check", start, lambda: True)
            client.until(lambda: client.has_settled(path))
        client.check(path, half_typed)
        for variant in variants[40::8]:
            start = edit(with_line(variant, line + 1, half_typed.split("\n")[line]))
            client.until(lambda: client.lines(path) or client.has_settled(path))
            if client.lines(path):
                timed("a new bug is shown, past a syntax error", start, lambda: True)
            client.check(path, half_typed)
    print(f"{len(times['a new bug is shown'])} of {len(variants)} bugs are found\n")
    print_table(
        ["Until", "Median", "95th percentile", "Worst", "Under 100 ms"], map(row, times.items())
    )


def row(item):
    label, seconds = item
    figures = statistics.median(seconds), sorted(seconds)[len(seconds) * 95 // 100], max(seconds)
    quick = sum(x < 0.1 for x in seconds)
    return label, *(f"{1000 * x:.0f} ms" for x in figures), f"{quick} of {len(seconds)}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
