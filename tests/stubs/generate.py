"""Write the generated ends of the stubs. Run: python -m tests.stubs.generate"""

from pathlib import Path

from tests.stubs import arrays, functions, native, standard

SOURCE = Path(__file__).parents[2] / "src/anyarray"
MARK = "`python -m tests.stubs.generate`.\n"
STUBS = {
    "_contract/array/annotations.pyi": arrays.lines,
    "_stubs/functions.pyi": functions.lines,
    "_stubs/standard.pyi": standard.lines,
    "native/_api/typed.pyi": native.lines,
}


def text_of(name):
    """What a stub should hold: its own text up to the mark, and then the generated lines."""
    start, mark, _ = (SOURCE / name).read_text().partition(MARK)
    return f"{start}{mark}\n" + "\n".join(STUBS[name]()).rstrip() + "\n"


if __name__ == "__main__":
    for name in STUBS:
        (SOURCE / name).write_text(text_of(name))
