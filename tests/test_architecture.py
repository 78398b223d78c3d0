"""The source keeps to the layout on the architecture page."""

import ast
import functools
import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/anyarray"
FILES = sorted([*SOURCE.rglob("*.py"), *SOURCE.rglob("*.pyi")])
FOLDERS = sorted(path.parent for path in SOURCE.rglob("__init__.py"))
INNER = [folder for folder in FOLDERS if folder != SOURCE]
PAGE = (ROOT / "docs/architecture.md").read_text()
MAY_IMPORT = {
    folder: set(re.findall(r"`(\w+)`", text))
    for folder, text in re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", PAGE, re.MULTILINE)
}
MOST_MEMBERS = 13
NOT_IMPORTS = ("__module__", "ENTRY_POINT_GROUP")  # They hold mere labels.
READ_CODE = ("_cli", "_static", "mypy")  # Their strings name the command, or what it checks.

# Where each library may be named: in the tables that list them all, and in its own files.
SHARED = ("_bundled", "_static/", "_stubs/functions")
HOMES = {
    "cupy": ("_backends/cupy", "_kernels/", "native/", "_cli/info"),
    "dask": ("_backends/dask", "native/_integrations/dask"),
    "jax": ("_backends/jax",),
    "jaxtyping": ("_checks/reading/jaxtyping_annotations", "_contract/pydantic_hook"),
    "native": ("native/", "__init__"),
    "pydantic": ("_checks/integrations/pydantic_", "_contract/pydantic_hook"),
    "torch": (
        *("_backends/torch", "_contract/torch_compile"),
        *("_ops/in_graph", "_ops/converting/torch_compile", "_ops/scanning/torch_compile"),
        *("_checks/calling/torch_compile/", "_checks/integrations/exemptions"),
    ),
    "xarray": ("native/_integrations/xarray",),
}
# Attributes that would tell a library without its name.
TELLTALES = {"requires_grad": "torch", "rechunk": "dask", "_meta": "dask"}


def module_of(path):
    return path.relative_to(SOURCE).with_suffix("").parts


MODULES = {module_of(path) for path in FILES}


def is_dotted_name(node):
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return is_text and re.fullmatch(r"[\w.:]+", node.value)


@functools.cache
def names_in(source, *, strings=True):
    """Every dotted name that some code imports, or spells in a string that is not its own name."""
    return set(_names_in(source, strings))


def _names_in(source, strings):
    nodes = list(ast.walk(ast.parse(source)))
    own_names = {
        node.value
        for node in nodes
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).endswith(NOT_IMPORTS)
    }
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would slip past this test"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and node.attr in TELLTALES:
            yield TELLTALES[node.attr]
        elif strings and is_dotted_name(node) and node not in own_names:
            yield TELLTALES.get(node.value, node.value.partition(":")[0])


def imports_of(source, *, strings=True):
    """The modules of ours that some code needs."""
    found = set()
    for package, *parts in (name.split(".") for name in names_in(source, strings=strings)):
        if package == "anyarray" and all(parts):
            prefixes = (tuple(parts[:length]) for length in range(len(parts), -1, -1))
            candidates = (one for prefix in prefixes for one in (prefix, (*prefix, "__init__")))
            found.add(next(one for one in candidates if one in MODULES))
    return found


@functools.cache
def all_imports():
    return [
        (module_of(path), other)
        for path in FILES
        for other in imports_of(path.read_text(), strings=module_of(path)[0] not in READ_CODE)
    ]


def members_of(folder):
    paths = [path for path in folder.iterdir() if not path.name.startswith(("__", "."))]
    return {path.name.partition(".")[0] for path in paths} - {"py"}


def label(path):
    return path.relative_to(SOURCE.parent).as_posix()


def test_imports_are_found_in_each_spelling():
    source = """
import anyarray._ops.namespace
from anyarray import Array, native
class Public:
    __module__ = "anyarray.testing"
def later():
    from anyarray._spec.dims import Dims
    load("anyarray._backends.jax:JaxBackend")
"""
    assert imports_of(source) == {
        *[("_ops", "namespace"), ("__init__",), ("native", "__init__")],
        *[("_spec", "dims"), ("_backends", "jax")],
    }


def test_only_the_root_and_the_plugin_loader_import_by_a_computed_name():
    """No test could follow such an import."""
    pattern = r"\b(import_module|__import__)\("
    users = {module_of(path) for path in FILES if re.search(pattern, path.read_text())}
    assert users == {("__init__",), ("_contract", "plugins")}


def test_a_top_folder_imports_only_what_the_page_allows():
    assert set(MAY_IMPORT) == {folder.name for folder in FOLDERS if folder.parent == SOURCE}
    for module, other in all_imports():
        if module[0] in MAY_IMPORT:
            assert other[0] in {module[0], *MAY_IMPORT[module[0]]}, (module, other)


@pytest.mark.parametrize("folder", FOLDERS, ids=label)
def test_the_members_of_a_folder_import_each_other_in_no_circle(folder):
    """A subfolder counts as one member, so this holds for files and for folders at every depth."""
    here = folder.relative_to(SOURCE).parts
    needs, depth = defaultdict(set), len(here)
    for module, other in all_imports():
        if module[:depth] == other[:depth] == here and module[depth] != other[depth]:
            needs[module[depth]].add(other[depth])
    graphlib.TopologicalSorter(needs).prepare()


@pytest.mark.parametrize("folder", [*INNER, *SOURCE.glob("_kernels/c/**/")], ids=label)
def test_a_folder_is_small(folder):
    """The top is held to the page's table instead."""
    assert len(members_of(folder)) <= MOST_MEMBERS


@pytest.mark.parametrize("folder", INNER, ids=label)
def test_a_folder_introduces_its_modules(folder):
    """Its docstring is where a newcomer learns its stages."""
    introduction = ast.get_docstring(ast.parse((folder / "__init__.py").read_text()))
    modules = {path.stem for path in folder.glob("*.py")} - {"__init__"}
    modules |= {other.name for other in FOLDERS if other.parent == folder}
    assert modules <= set(re.findall(r"`(\w+)`", introduction))


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_top_folder_has_a_folder_of_tests(folder):
    assert list((ROOT / "tests" / folder.lstrip("_")).rglob("test_*.py"))


@pytest.mark.parametrize("library", HOMES)
def test_a_library_is_named_only_at_home(library):
    naming = {
        "/".join(module_of(path))
        for path in FILES
        if any(name.partition(".")[0] == library for name in names_in(path.read_text()))
    }
    assert not {name for name in naming if not name.startswith((*HOMES[library], *SHARED))}
