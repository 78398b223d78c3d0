"""A case's line that ends in `# code: text` must draw just that message, and others none."""

import re
import shutil

from tests.static import generated

MARK = re.compile(r"  # (array-shape|array-dtype|arg-type|note): (.*)$")
MARKED = [
    *sorted(path.name for path in generated.CASES.glob("*.py")),
    *(name for name in generated.files() if name.startswith("twelve")),
]


def copy_cases(folder):
    """Put every case in a new folder."""
    shutil.copytree(generated.CASES, folder)
    for name, text in generated.files().items():
        (folder / name).write_text(text)
    (folder / "incomplete.py").write_text((generated.CASES / "incomplete.txt").read_text())
    return folder


def mismatches(path, messages, codes):
    """The lines whose `messages`, a list of codes and texts for each, are not as marked."""
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        got = [message for message in messages.get(number, []) if message[0] in codes]
        wanted = [mark.groups() for mark in MARK.finditer(line) if mark[1] in codes]
        if len(got) != len(wanted) or any(
            code != want_code or want_text not in text
            for (code, text), (want_code, want_text) in zip(got, wanted, strict=True)
        ):
            yield f"{path.name}:{number}: expected {wanted}; got {got}"
