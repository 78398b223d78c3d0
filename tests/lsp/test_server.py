"""The real server process, as an editor sees it."""

import shutil
import subprocess
import sys

import pytest

from tests.lsp.client import Client

CODE = """\
import numpy as np
from jaxtyping import Float


def centre(x: Float[np.ndarray, "n d"], axis: int):
    mean = x.mean(axis=1)
    return x - mean


def split(x: Float[np.ndarray, "n d"], unknown):
    left, (right, count) = x.T, (x[0], 3)
    kept: Float[np.ndarray, "n d"] = x
    lost = unknown(x)
    return left + left.T
"""
BUGS = [6, 13]
HINTS = [(5, 8, ": Floating[n]"), (10, 8, ": Floating[d, n]"), (10, 16, ": Floating[d]")]
LIBRARY = "import numpy as np\n\ndef table():\n    return np.ones((2, {}))\n"
USER = "import numpy as np\nfrom library import table\n\ntable() @ np.ones(3)\n"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Client(tmp_path_factory.mktemp("root")) as client:
        yield client


@pytest.fixture
def client(shared):
    yield shared
    for uri in [*shared.versions]:
        shared.close(uri)
    assert not shared.shown


@pytest.fixture
def file(tmp_path):
    (folder := tmp_path / "a földer #1").mkdir()
    (folder / "pyproject.toml").touch()
    return folder / "my model.py"


def span(first, start, last, end):
    return {"start": {"line": first, "character": start}, "end": {"line": last, "character": end}}


def test_a_diagnostic_has_its_place_its_code_and_its_notes(client, file):
    header = CODE.split("\n")[4]
    assert client.check(file, CODE)[0] == {
        "range": span(6, 11, 6, 19),
        "severity": 1,
        "code": "array-shape",
        "source": "anyarray",
        "message": "cannot broadcast [n, d] with [n]: d need not be n\n"
        f"d comes from line 5: {header}\nn comes from line 5: {header}",
    }
    assert not file.exists()


def test_it_offers_nothing_that_a_general_server_does(client):
    offers = {name for name in client.capabilities if name.endswith("Provider")}
    assert client.capabilities["textDocumentSync"]["change"] == 1  # whole texts
    assert offers - {"executeCommandProvider"} == {"hoverProvider", "inlayHintProvider"}


def test_an_edit_a_comment_and_closing_each_clear_a_diagnostic(client, file):
    client.check(file, CODE)
    assert client.lines(file) == BUGS
    client.check(file, CODE.replace("axis=1", "axis=0"))
    assert client.lines(file) == [13]
    client.check(file, CODE.replace("left.T", "left.T  # anyarray: ignore"))
    assert client.lines(file) == [6]
    client.close(file)
    client.until(lambda: not client.lines(file))


def test_reveal_type_gives_information(client, file):
    (found,) = client.check(file, "import numpy as np\nreveal_type(np.ones(3))")
    assert (found["message"], found["severity"]) == ('Revealed array is "Float64[3]"', 3)


def test_hints_follow_targets_that_have_a_shape_and_no_annotation(client, file):
    refreshes = client.refreshes
    client.check(file, CODE)
    assert client.hints(file) == HINTS
    assert client.hints(file, 6, 11) == HINTS[1:]
    client.until(lambda: client.refreshes > refreshes)


def test_loops_and_walruses_have_hints_and_augmented_assignments_do_not(client, file):
    client.check(file, "import numpy as np\nfor r in (w := np.ones((2, 3))):\n    r += 1")
    assert client.hints(file) == [(1, 5, ": Float64[3]"), (1, 11, ": Float64[2, 3]")]


def test_a_change_to_a_file_that_was_never_opened_opens_it(client, file):
    client.versions[file.as_uri()] = 0
    client.check(file, CODE)
    assert client.lines(file) == BUGS


@pytest.mark.parametrize(
    ("text", "words"),
    [("#" * 5_000_001, "over 5,000,000 characters"), ("x" + ".x" * 100_000, "cannot parse")],
    ids=["large", "deep"],
)
def test_a_file_that_is_too_much_for_the_engine_says_so(client, file, text, words):
    assert words in client.check(file, text)[0]["message"]


def test_hover_answers_on_arrays_only(client, file):
    line = "y = np.ones((2, 3)).T[0] > len(y)"
    client.check(file, f"import numpy as np\ny = np.eye(4)\n{line}\n")
    found = {}
    for column, character in enumerate(line):
        if array := client.hover(file, 2, column):
            found[array] = found.get(array, "") + character
    assert found == {
        "Bool[2]": "y > ",
        "Float64[2, 3]": "ones)",
        "Float64[3, 2]": "T",
        "Float64[2]": "]",
        "Float64[4, 4]": "y",
    }
    assert client.hover(file, 2, 500) is client.hover(file, 99, 0) is None
    client.check(file, CODE)
    assert [client.hover(file, 4, column) for column in (11, 14)] == ["Floating[n, d]", None]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_positions_count_utf16_units_and_only_real_line_ends(client, file, newline):
    lines = ["import numpy as np  # \f\u2028", "'😀é'; é = np.ones(2); é + np.ones(3)", ""]
    (found,) = client.check(file, newline.join(lines))
    assert found["range"] == span(1, 23, 1, 37)
    assert client.hints(file) == [(1, 8, ": Float64[2]")]
    assert [client.hover(file, 1, column) for column in (6, 7, 8)] == [None, "Float64[2]", None]


def test_a_byte_order_mark_is_no_part_of_the_code(client, file):
    client.check(file, "\ufeff" + CODE)
    assert client.lines(file) == BUGS


@pytest.mark.parametrize(
    "typed",
    ["y = x.", "y = np.stack([x,", "def helper(a):", "for row in", "assert x.", "  y = 1", '"""'],
)
def test_a_half_typed_line_only_moves_what_follows_it(client, file, typed):
    client.check(file, CODE)
    client.check(file, CODE.replace("    return x -", f"    {typed}\n    return x -"))
    assert client.lines(file) == [7, 14]
    assert client.hints(file) == [HINTS[0], *((line + 1, *rest) for line, *rest in HINTS[1:])]
    assert client.hover(file, 7, 15) == "Floating[n]"
    assert "comes from line 11: def split" in client.diagnostics[file.as_uri()][1]["message"]


def test_a_half_typed_file_is_checked_and_what_it_rebinds_is_unknown(client, file):
    client.check(file, CODE.replace("    return x -", "    mean = mean[:,\n    return x -"))
    assert client.lines(file) == [14]


def test_the_edited_function_is_published_first_and_the_others_keep_their_diagnostics(client, file):
    code = CODE + "\ndef other():\n    return np.ones(2) + np.ones(1)\n"
    client.check(file, code)
    # Only `centre` counts as edited, since it holds the first change.
    client.write(file, code.replace("axis=1)", "\n0)").replace("ones(1)", "ones(3)"))
    client.until(lambda: client.lines(file) != BUGS)
    assert client.lines(file) == [14]
    client.until(lambda: client.has_settled(file))
    assert client.lines(file) == [14, 17]


def test_requests_and_edits_do_not_wait_for_a_long_check(client, file):
    slow = (
        "def slow{}():\n    for a in range(60):\n        for b in range(60): centre(np.eye(a), b)\n"
    )
    client.check(file, CODE)
    client.write(file, "\n" + CODE + "".join(map(slow.format, range(5000))))
    version = client.versions[file.as_uri()]
    assert client.hover(file, 6, 4) == "Floating[n]"
    assert len(client.hints(file)) == len(HINTS)
    assert client.check(file, "") == []
    assert not client.has_settled(file, version)


def test_an_importer_sees_unsaved_edits_until_they_are_discarded(client, file):
    (library := file.with_name("library.py")).write_text(LIBRARY.format(3))
    assert client.check(file, USER) == []
    client.write(library, LIBRARY.format(4))
    client.until(lambda: client.lines(file) == [3])
    client.check(library, LIBRARY.format(5) + "if broken.:\n    pass")
    assert "4 is not 3" in client.check(file, USER)[0]["message"]
    client.close(library)
    client.until(lambda: client.lines(file) == [])


@pytest.mark.parametrize("edited", ["link/library.py", "real/library.py", "real/alias.py"])
def test_unsaved_edits_are_seen_through_symlinks(client, tmp_path, edited):
    (real := tmp_path / "real").mkdir()
    (real / "library.py").write_text(LIBRARY.format(3))
    (real / "alias.py").symlink_to("library.py")
    (tmp_path / "link").symlink_to(real)
    client.check(tmp_path / edited, LIBRARY.format(4))
    for folder in "link", "real":
        for name in "library", "alias":
            assert client.check(tmp_path / folder / "user.py", USER.replace("library", name))


def test_the_server_outlives_its_working_directory(file):
    file.with_name("library.py").write_text(LIBRARY.format(4))
    (root := file.with_name("root")).mkdir()
    with Client(root) as client:
        shutil.rmtree(root)
        assert "library.py:4" in client.check(file, USER)[0]["message"]


def test_files_that_are_made_or_changed_on_the_disk_are_noticed(client, file):
    assert client.check(file, USER) == []
    (library := file.with_name("library.py")).write_text(LIBRARY.format(4))
    client.until(lambda: client.lines(file) == [3])
    library.write_text(LIBRARY.format("1 + 2"))
    client.until(lambda: client.lines(file) == [])


def test_a_buffer_with_no_file_imports_from_the_root(client):
    (client.root / "library.py").write_text(LIBRARY.format(4))
    client.check("untitled:Untitled-1", USER)
    assert client.lines("untitled:Untitled-1") == [3]


def test_a_notebook_is_checked_as_its_cells_in_order(client, file):
    texts = ["%matplotlib inline\nimport numpy as np\nx = np.ones(2)", "# Prose"]
    texts += ["y = x  # \f\u2028\r\ny + x"]
    notebook = {"uri": file.with_suffix(".ipynb").as_uri(), "version": 0}
    uris = [f"vscode-notebook-cell:/model.ipynb#{number}" for number in range(3)]
    cells = [{"kind": kind, "document": uri} for kind, uri in zip((2, 1, 2), uris, strict=True)]
    client.notify(
        "notebookDocument/didOpen",
        notebookDocument={**notebook, "notebookType": "jupyter-notebook", "cells": cells},
        cellTextDocuments=[
            {"uri": uri, "languageId": language, "version": 1, "text": text}
            for uri, language, text in zip(
                uris, ("python", "markdown", "python"), texts, strict=True
            )
        ],
    )
    edit = {"range": span(1, 4, 1, 5), "text": "np.ones(3)"}
    change = {"textContent": [{"document": {"uri": uris[2], "version": 2}, "changes": [edit]}]}
    client.notify("notebookDocument/didChange", notebookDocument=notebook, change={"cells": change})
    client.until(lambda: client.has_settled(uris[2], 2))
    (found,) = client.diagnostics[uris[2]]
    assert found["range"] == span(1, 0, 1, 14)
    assert "2 comes from cell 1, line 3" in found["message"]
    assert client.hints(uris[2]) == [(0, 1, ": Float64[2]")]
    assert client.hover(uris[2], 1, 0) == client.hover(uris[0], 2, 0) == "Float64[2]"
    client.notify("notebookDocument/didClose", notebookDocument=notebook, cellTextDocuments=[])
    client.until(lambda: not client.lines(uris[2]))


def test_each_file_has_the_settings_of_its_own_project(client, file):
    (vendor := file.with_name("vendor")).mkdir()
    (vendor / "library.py").write_text(LIBRARY.format(4))
    settings = file.with_name("pyproject.toml")
    settings.write_text("[tool.anyarray]\nimport-paths = 'vendor'\nexclude = 'old_*'")
    assert client.check(file, USER)
    assert not client.check(file.with_name("old_model.py"), CODE)
    assert client.check(file.parent.with_name("old_model.py"), CODE)
    settings.write_text("[tool.anyarray]\nimport-paths = 'vendor'\nignore = 'array-shape'")
    client.until(lambda: client.lines(file) == [])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("[tool.anyarray]\nexclud = []", "has no setting 'exclud'"),
        ("tool = 3", "tool must be a table"),
        ("[tool]\nanyarray = [1]", "anyarray must be a table"),
    ],
)
def test_bad_settings_are_shown_once_and_the_projects_defaults_apply(client, file, settings, words):
    file.with_name("pyproject.toml").write_text(settings)
    (src := file.with_name("src")).mkdir()
    (src / "own.py").write_text(LIBRARY.format(4))
    found = [client.check(file, USER.replace("library", "own") + end) for end in ("", "\n")]
    assert words in client.shown.pop()
    assert all(found)


def test_making_a_missing_import_folder_is_noticed(client, file):
    file.with_name("pyproject.toml").write_text("[tool.anyarray]\nimport-paths = 'vendor'")
    assert client.check(file, USER) == []
    complaint = client.shown.pop()
    (vendor := file.with_name("vendor")).mkdir()
    (vendor / "library.py").write_text(LIBRARY.format(4))
    client.until(lambda: client.lines(file) == [3])
    assert complaint.endswith("which is no folder")


def test_a_client_that_cannot_refresh_hints_gets_the_settled_ones(file):
    with Client(file.parent, capabilities={}) as client:
        client.write(file, CODE)
        assert client.hints(file) == HINTS
    assert client.refreshes == 0
    assert client.process.returncode == 0


def test_without_pygls_the_command_says_what_to_install():
    code = "import sys, anyarray._cli.main as m; sys.modules['pygls'] = None; exit(m.main(['lsp']))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "pip install 'anyarray[lsp]'" in done.stderr
