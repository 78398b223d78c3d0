"""How soon the language server answers an edit. Run: python -m tests.benchmarks.lsp"""

import re
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.timing import print_table
from tests.lsp.client import Client
from tests.static.corpus.mutation import planted, with_line

PROGRAMS = Path(__file__).parents[1] / "static/corpus/programs"
MODELS = ["gpt", "llama", "unet", "vit", "vae"]
PAUSE = 0.1  # seconds before each edit
TARGET = 0.1
ROUNDS = 3


def renamed(code, model):
    """Code from one program, with its own names for what another defines too."""
    return re.sub(r'\b(main|Attention)\b(?!")', rf"\1_{model}", code)


def model_and_bugs():
    """The programs as one file, and the line and the text of every eighth planted bug."""
    text, starts = "", {}
    for model in MODELS:
        starts[model] = text.count("\n")
        text += renamed((PROGRAMS / f"{model}.py").read_text().partition("if __name__")[0], model)
    bugs = [bug for bug in planted(PROGRAMS) if bug.program in MODELS][::8]
    return text, [(starts[x.program] + x.line, renamed(x.text, x.program)) for x in bugs]


class Stopwatch:
    """Edits one file, and keeps the times from each edit to what follows it."""

    def __init__(self, client, path):
        self.client, self.path, self.times = client, path, defaultdict(list)

    def edit(self, text):
        self.settle()
        time.sleep(PAUSE)
        self.start = time.perf_counter()
        self.client.write(self.path, text)

    def lap(self, label):
        self.times[label].append(time.perf_counter() - self.start)

    def settle(self):
        self.client.until(lambda: self.client.has_settled(self.path))

    def wait_for(self, *, errors):
        """Whether the file comes to have errors, or none. It may settle without doing so."""

        def is_so():
            return bool(self.client.lines(self.path)) == errors

        self.client.until(lambda: is_so() or self.client.has_settled(self.path))
        return is_so()


def plant_and_fix(watch, text, bugs, suffix=""):
    for bug in bugs:
        watch.edit(with_line(text, *bug))
        is_found = watch.wait_for(errors=True)
        if is_found:
            watch.lap(f"a new bug is shown{suffix}")
        watch.edit(text)
        assert watch.wait_for(errors=False)
        if is_found and not suffix:
            watch.lap("a fixed bug is cleared")
            watch.settle()
            watch.lap("the whole file is checked")


def ask_while_checking(watch, text, line):
    for number in range(5):
        watch.edit(text.replace("att @ v", f"att @ v  # {number}"))
        assert watch.client.hover(watch.path, line + 1, 8)
        watch.lap("a hover is answered")
        assert watch.client.hints(watch.path)
        watch.lap("the file's hints are sent")


def row(label, seconds):
    """Each edit counts with its best round, except in the last two columns."""
    edits = len(seconds) // ROUNDS
    best = [min(seconds[edit::edits]) for edit in range(edits)]
    figures = statistics.median(best), max(best), max(seconds)
    quick = sum(x < TARGET for x in seconds)
    return label, *(f"{1000 * x:.0f} ms" for x in figures), f"{quick} of {len(seconds)}"


def main(folder):
    (text, bugs), path = model_and_bugs(), folder / "model.py"
    line = text.split("\n").index("        y = att @ v")
    half_typed = with_line(text, line + 1, "        y = att @ v.transpose(")
    start = time.perf_counter()
    with Client(folder) as client:
        assert client.check(path, text) == []
        seconds = time.perf_counter() - start
        watch = Stopwatch(client, path)
        for _ in range(ROUNDS):
            watch.edit(text)
            plant_and_fix(watch, text, bugs)
            ask_while_checking(watch, text, line)
            watch.edit(half_typed)
            plant_and_fix(watch, half_typed, bugs[::5], ", beside a half-typed line")
    header = ["From an edit until", "Median", "Worst edit", "Worst try", "Tries under 100 ms"]
    print_table(header, (row(*item) for item in watch.times.items()))
    print(f"{len(text.splitlines())} lines, {len(bugs)} bugs, {seconds:.1f} s to start and check")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
