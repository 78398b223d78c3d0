"""The server under a real editor. It needs `nvim`, so only `.ci/editors` runs it."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

SCRIPT = Path(__file__).with_name("neovim.lua")
PAGE = Path(__file__).parents[2] / "docs/editors.md"
CODE = """\
import numpy as np
from jaxtyping import Float


def centre(x: Float[np.ndarray, "n d"]):
    tag, mean = "😀", x.mean(axis=0)
    return "é😀", x - mean
"""


def test_neovim_shows_errors_hints_and_hover_with_the_manuals_lines(tmp_path):
    (set_up,) = re.findall(r"```lua\n(.*?)```", PAGE.read_text(), re.DOTALL)
    (tmp_path / "init.lua").write_text(set_up)
    (file := tmp_path / "my model.py").write_text(CODE, "utf-8", newline="\r\n")
    before = file.read_bytes()
    environment = os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        **{f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CACHE", "CONFIG", "DATA", "STATE")},
    }
    command = ["nvim", "--headless", "-u", "init.lua", file, "-S", SCRIPT]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == "a change on the disk"
    assert file.read_bytes() == before
