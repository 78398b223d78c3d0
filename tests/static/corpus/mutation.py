"""Plant one-line bugs in correct programs, and keep those that raise a shape error when run.

`python -m tests.static.corpus.mutation FOLDER` mutates each program in FOLDER, calls its `main()`,
and writes FOLDER/bugs.jsonl. Run it again after any edit to a program, since bugs are stored by
line number. `planted(FOLDER)` reads the bugs back, and imports no array library.
"""

import ast
import contextlib
import io
import json
import os
import random
import re
import sys
import tempfile
import types
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

BUGS_PER_PROGRAM = 40
BUGS_PER_LINE = 2
SECONDS_PER_RUN = 60
MEMORY_BYTES = 6 << 30

SHAPE_ERROR = re.compile(
    r"shape|size|dim|\d-?d\b|rank|\bax[ei]s|broadcast|channels|elements|subscript|einstein|permut"
    r"|too many indices|values to unpack|equal division|divisible|square|length|matmul arguments",
    re.IGNORECASE,
)
# These mention sizes, but come from an array's values, a wrong signature or an invalid setting.
OTHER_ERROR = re.compile(
    r"index -?\d+ is out of bounds|index out of range|singular|class values|target \d+|allocate"
    r"|(positional|keyword) argument|values for argument|combination of arguments|must be tuple"
    r"|\(position \d|unsupported operand|dtype|is not compatible with input tensor's size and"
    r"|concrete|output padding|pad should be|has no len|object is not|not implemented for"
    r"|each subscript must|key array",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Bug:
    """The file `program`.py in `folder` raises `error` once its line `line` reads `text`."""

    folder: Path
    program: str
    line: int
    text: str
    error: str

    def source(self) -> str:
        """Return the text of the mutated file."""
        return with_line((self.folder / f"{self.program}.py").read_text(), self.line, self.text)


def planted(folder: str | Path) -> Iterator[Bug]:
    """Yield the bugs recorded for the programs in `folder`."""
    for record in Path(folder, "bugs.jsonl").read_text().splitlines():
        yield Bug(Path(folder), **json.loads(record))


def with_line(source, line, text):
    lines = source.split("\n")
    lines[line - 1] = text
    return "\n".join(lines)


# A mutator takes a node and the names in scope by kind, and yields (node, replacement) pairs.

REDUCTIONS = {"sum", "mean", "std", "var", "max", "min", "amax", "any", "all", "argmax", "argmin"}
REDUCTIONS |= {"norm", "prod", "logsumexp"}
SQUEEZES = {"squeeze", "unsqueeze", "expand_dims"}
TRANSPOSES = {"transpose", "swapaxes", "moveaxis", "permute", "permute_dims", "matrix_transpose"}
TAKES_AXES = REDUCTIONS | SQUEEZES | TRANSPOSES | {"size", "flatten", "softmax", "gather"}
TAKES_SIZES = re.compile(
    r"zeros|ones|empty|eye|randn?|arange|view|reshape|expand|Linear|Conv.*|.*Norm.*|Embed.*"
)
TAKES_PATTERN = {"einsum", "rearrange", "Rearrange", "reduce", "repeat"}
MODULES = {"np", "jnp", "xp", "torch"}
JOINS = {"cat": "stack", "concat": "stack", "concatenate": "stack", "hstack": "vstack"}


def callee(node):
    if not isinstance(node, ast.Call):
        return ""
    return getattr(node.func, "attr", None) or getattr(node.func, "id", "")


def integer(node):
    text = ast.unparse(node)
    return int(text) if re.fullmatch(r"-?\d+", text) else None


def entries(node):
    return node.elts if isinstance(node, ast.Tuple | ast.List) else [node]


def is_variable(node):
    name = node.value if isinstance(node, ast.Attribute) else node
    return isinstance(name, ast.Name) and isinstance(node.ctx, ast.Load)


def edited(node, **fields):
    return type(node)(**{**dict(ast.iter_fields(node)), **fields})


def expression(template, *nodes):
    return ast.parse(template.format(*(f"({ast.unparse(n)})" for n in nodes)), mode="eval").body


def axes(node):
    """List the expressions that `node` uses as axis numbers."""
    if isinstance(node, ast.Subscript) and getattr(node.value, "attr", "") == "shape":
        return [node.slice]
    found = [k.value for k in getattr(node, "keywords", []) if k.arg in {"axis", "dim", "in_axes"}]
    found += node.args if callee(node) in TAKES_AXES else []
    return [entry for value in found for entry in entries(value)]


def sizes(node):
    """List the expressions that `node` uses as sizes, kernels, strides or paddings."""
    named = r".*(size|stride|pad|shape|dim.|_dim|features|heads).*"
    found = [k.value for k in getattr(node, "keywords", []) if re.fullmatch(named, k.arg or "")]
    found += node.args if TAKES_SIZES.fullmatch(callee(node)) else []
    return [e for value in found for e in entries(value) if not isinstance(e, ast.Starred)]


def change_axis(node, scope):
    for axis in axes(node):
        if (n := integer(axis)) is not None:
            yield from ((axis, expression(str(m))) for m in sorted({n - 1, n + 1, 0, -1} - {n}))


def toggle_keepdims(node, scope):
    if callee(node) in REDUCTIONS:
        rest = [k for k in node.keywords if k.arg not in {"keepdim", "keepdims"}]
        if rest != node.keywords:
            yield node, edited(node, keywords=rest)
        elif axes(node):
            word = "keepdim" if any(k.arg == "dim" for k in rest) else "keepdims"
            yield node, edited(node, keywords=[*rest, ast.keyword(word, ast.Constant(True))])


def drop_axis_operation(node, scope):
    if isinstance(node, ast.Attribute) and node.attr in {"T", "mT"}:
        yield node, node.value
    elif callee(node) in SQUEEZES | TRANSPOSES and isinstance(node.func, ast.Attribute):
        yield node, node.args[0] if ast.unparse(node.func.value) in MODULES else node.func.value
    elif isinstance(node, ast.Subscript):
        index = entries(node.slice)
        for entry in index:
            if ast.unparse(entry) in {"None", "np.newaxis"}:
                rest = [other for other in index if other is not entry]
                yield node, edited(node, slice=ast.Tuple(rest)) if rest else node.value


def add_axis_operation(node, scope):
    forms = ["{}.T", "{}[None]", "{}[:, None]", "{}[..., None]"]
    forms += ["{}.transpose(1, 2)", "{}.unsqueeze(1)", "{}.squeeze(0)"]
    operands = [node.left, node.right] if isinstance(node, ast.BinOp) else []
    for operand in operands + (node.args[:1] if callee(node) else []):
        is_array = isinstance(operand, ast.Call) or ast.unparse(operand) in scope["other"]
        if is_array:
            yield from ((operand, expression(form, operand)) for form in forms)


def swap_entries(node, scope):
    field = {ast.Call: "args", ast.Tuple: "elts"}.get(type(node))
    items = getattr(node, field) if field else []
    for i, j in combinations(range(len(items)), 2):
        swapped = list(items)
        swapped[i], swapped[j] = items[j], items[i]
        yield node, edited(node, **{field: swapped})


def change_product(node, scope):
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
        yield node, edited(node, left=node.right, right=node.left)
        yield node, edited(node, op=ast.Mult())
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        # Python numbers have no `@`, and that error is not about shapes.
        operands = [node.left, node.right]
        if all(integer(n) is None and ast.unparse(n) not in scope["size"] for n in operands):
            yield node, edited(node, op=ast.MatMult())


def replace_variable(node, scope):
    if is_variable(node):
        for names in scope.values():
            if ast.unparse(node) in names:
                yield from ((node, expression(name)) for name in sorted(names))


def change_size(node, scope):
    for size in sizes(node):
        if (n := integer(size)) is not None and n >= 0:
            yield from ((size, ast.Constant(m)) for m in (n + 1, n - 1, n * 2, n // 2) if m > 0)
        elif isinstance(size, ast.BinOp) or ast.unparse(size) in scope["size"]:
            for form in ["{} + 1", "{} - 1", "2 * {}", "{} // 2"]:
                yield size, expression(form, size)
        if isinstance(size, ast.BinOp):
            yield from [(size, size.left), (size, size.right)]


def change_join(node, scope):
    for old, new in [*JOINS.items(), *map(reversed, JOINS.items())]:
        if callee(node) == old and isinstance(node.func, ast.Attribute):
            yield node.func, edited(node.func, attr=new)


def change_pattern(node, scope):
    for arg in node.args if callee(node) in TAKES_PATTERN else []:
        if isinstance(arg, ast.Constant) and "->" in str(arg.value):
            spaced = " " in arg.value.replace(", ", ",").replace(" -> ", "->")
            parts = re.split(r"(\w+)" if spaced else r"(\w)", arg.value)
            for i in range(1, len(parts), 2):
                for name in sorted(set(parts[1::2])):
                    yield arg, ast.Constant("".join([*parts[:i], name, *parts[i + 1 :]]))
                if i + 2 < len(parts) and not parts[i + 1].strip():
                    swapped = [*parts[:i], *reversed(parts[i : i + 3]), *parts[i + 3 :]]
                    yield arg, ast.Constant("".join(swapped))


def change_slice(node, scope):
    for field in ["lower", "upper"] if isinstance(node, ast.Slice) else []:
        if (bound := getattr(node, field)) is None:
            bounds = [expression("1" if field == "lower" else "-1")]
        elif (n := integer(bound)) is not None:
            bounds = [None, expression(str(n + 1)), expression(str(n - 1))]
        else:
            bounds = [None, expression("{} + 1", bound), expression("{} - 1", bound)]
        yield from ((node, edited(node, **{field: new})) for new in bounds)


MUTATORS = [
    change_axis,
    toggle_keepdims,
    drop_axis_operation,
    add_axis_operation,
    swap_entries,
    change_product,
    replace_variable,
    change_size,
    change_join,
    change_pattern,
    change_slice,
]


def names_by_kind(function):
    """Sort a function's variables into those that it uses as sizes and the others."""
    nodes = list(ast.walk(function))
    local = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    local |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    used = [part for n in nodes for size in sizes(n) for part in ast.walk(size)]
    used = {ast.unparse(n) for n in used if is_variable(n)}
    owners = {name.split(".")[0] for name in used if "." in name}
    size = {name for name in used - owners if name.split(".")[0] in local and ".shape" not in name}
    return {"size": size, "other": local - size - {"self", "_"} - MODULES}


def mutants(source, mutator):
    """Return the (line number, new text) pairs that `mutator` makes of a program's functions."""
    tree, lines, found = ast.parse(source), source.split("\n"), set()
    unchanged = ast.dump(tree)
    members = [m for n in tree.body for m in (n.body if isinstance(n, ast.ClassDef) else [n])]
    for function in (m for m in members if isinstance(m, ast.FunctionDef)):
        scope = names_by_kind(function)
        for node in (n for statement in function.body for n in ast.walk(statement)):
            for old, new in mutator(node, scope):
                if old.lineno == old.end_lineno and ast.unparse(old) != ast.unparse(new):
                    found.add((old.lineno, spliced(lines[old.lineno - 1], old, new)))
    return [m for m in sorted(found) if is_new_program(with_line(source, *m), unchanged)]


def spliced(line, old, new):
    before, after = line.encode()[: old.col_offset], line.encode()[old.end_col_offset :]
    text = ast.unparse(new)
    if isinstance(new, ast.Tuple) and line.encode()[old.col_offset :][:1] != b"(":
        text = text[1:-1]
    return before.decode() + text + after.decode()


def is_new_program(source, unchanged):
    try:
        return ast.dump(ast.parse(source)) != unchanged
    except SyntaxError:
        return False


def run(source):
    """Call a program's `main()`, and return the exception that it raises, if any."""
    import signal  # Only POSIX has alarms, and `planted` must work anywhere.

    def give_up(*_):
        raise TimeoutError

    # Dataclasses look their module up by name.
    module = sys.modules["mutant"] = types.ModuleType("mutant")
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(SECONDS_PER_RUN)
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            exec(compile(source, "mutant", "exec"), vars(module))
            module.main()
    except Exception as error:
        return error
    finally:
        signal.alarm(0)
    return None


def is_shape_error(error):
    return (
        isinstance(error, ValueError | TypeError | IndexError | RuntimeError | AssertionError)
        and SHAPE_ERROR.search(str(error))
        and not OTHER_ERROR.search(str(error))
    )


def failing(source, candidates, per_line):
    """Yield the candidates that raise a shape error, skipping the lines that have their share."""
    for line, text in candidates:
        if len(per_line[line]) < BUGS_PER_LINE and text not in per_line[line]:
            error = run(with_line(source, line, text))
            if is_shape_error(error):
                per_line[line].add(text)
                yield line, text, " ".join(f"{type(error).__name__}: {error}".split())[:80]


def plant(path):
    """Draw bugs for one program, taking one from each mutator in turn."""
    source, rng, per_line = path.read_text(), random.Random(path.stem), defaultdict(set)
    if error := run(source):
        raise error
    pools = [mutants(source, mutator) for mutator in MUTATORS]
    streams = [failing(source, rng.sample(pool, len(pool)), per_line) for pool in pools]
    bugs = []
    while streams and len(bugs) < BUGS_PER_PROGRAM:
        stream = streams.pop(0)
        if bug := next(stream, None):
            bugs.append(bug)
            streams.append(stream)
    return sorted(bugs)


def main(folder):
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    records = []
    with tempfile.TemporaryDirectory() as cache:
        # JAX's programs spend nearly all their time compiling.
        os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
        os.environ["JAX_COMPILATION_CACHE_DIR"] = cache
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
        for path in sorted(folder.glob("*.py")):
            bugs = plant(path)
            print(f"{path.stem}: {len(bugs)} bugs", flush=True)
            for line, text, error in bugs:
                records.append({"program": path.stem, "line": line, "text": text, "error": error})
    (folder / "bugs.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
