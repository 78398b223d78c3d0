"""Run mypy and its daemon on a folder."""

import re
import subprocess
import sys
from collections import defaultdict

TIMEOUT = 400  # seconds
MESSAGE = re.compile(r"(\S+):(\d+): (error|note): (.*?)(?:  \[([\w-]+)\])?")


def run(folder, *command):
    """What a mypy tool printed, as `{(file, line): [(code, text), ...]}`."""
    result = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert result.returncode in (0, 1), result.stdout + result.stderr
    assert not result.stderr, result.stderr
    messages = defaultdict(list)
    for line in result.stdout.splitlines():
        if found := MESSAGE.fullmatch(line):
            file, number, severity, text, code = found.groups()
            if severity == "error" or text.startswith("Revealed array"):
                messages[file, int(number)].append((code or "note", text))
    return {place: sorted(found) for place, found in messages.items()}
