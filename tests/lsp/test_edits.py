"""However a project was edited, the server ends by saying what the command says."""

import json
import random
import subprocess
import sys
from pathlib import Path

from tests.lsp.client import Client
from tests.static.corpus.mutation import planted

PROGRAMS = Path(__file__).parents[1] / "static/corpus/programs"
ROUNDS = 8


def three_files():
    """A model in three modules, each of which imports from the one before."""
    text = (PROGRAMS / "llama.py").read_text()
    second, third = text.index("class Attention"), text.index("def main")
    return {
        "parts.py": text[:second],
        "blocks.py": "from parts import *\n" + text[second:third],
        "train.py": "import torch\nfrom blocks import ModelArgs, TransformerBlock\n" + text[third:],
    }


def by_the_command(folder, texts):
    for name, text in texts.items():
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "anyarray", "check", "--output-format=json"]
    found = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)
    return sorted(
        (x["path"], x["line"] - 1, x["column"] - 1, "\n".join([x["message"], *x["notes"]]))
        for x in found
    )


def by_the_server(client, names):
    return sorted(
        (name, *x["range"]["start"].values(), x["message"])
        for name in names
        for x in client.diagnostics[(client.root / name).as_uri()]
    )


def wait_for_every_file(client, number):
    """`last.py` has gone longest without an edit, so it is the last to be checked again."""
    client.write(client.root / "mark.py", f"import numpy\nx = numpy.ones({number})")
    client.until(
        lambda: f"[{number}]" in str(client.diagnostics[(client.root / "last.py").as_uri()])
    )


def test_random_edits_end_in_the_diagnostics_of_a_fresh_check(tmp_path, tmp_path_factory):
    rng, correct, saved = random.Random(0), three_files(), tmp_path_factory.mktemp("saved")
    lines = (PROGRAMS / "llama.py").read_text().split("\n")
    bugs = [(lines[bug.line - 1], bug.text) for bug in planted(PROGRAMS) if bug.program == "llama"]
    texts, outcomes = {**correct}, set()

    def edited(text):
        old, new = rng.choice([bug for bug in bugs if bug[0] in text])
        return "\n" * rng.randrange(3) + (text if rng.random() < 0.3 else text.replace(old, new))

    with Client(tmp_path) as client:
        client.check(tmp_path / "last.py", "from mark import x\nreveal_type(x)")
        for name, text in texts.items():
            client.check(tmp_path / name, text)
        for number in range(ROUNDS):
            for name in rng.choices([*texts], k=rng.randint(1, 4)):
                text = texts[name] = edited(correct[name])
                cut = rng.randrange(len(text))
                client.write(tmp_path / name, text[:cut] + text[text.index("\n", cut) :])
                if rng.random() < 0.5:  # Otherwise, the next edit interrupts the check.
                    client.until(lambda name=name: client.has_settled(tmp_path / name))
                client.write(tmp_path / name, text)
            expected = by_the_command(saved, texts)
            wait_for_every_file(client, number)
            assert by_the_server(client, texts) == expected
            outcomes.add(tuple(expected))
    assert len(outcomes) > ROUNDS / 2
    assert {message[0] for outcome in outcomes for message in outcome} == {*texts}
