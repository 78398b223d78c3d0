"""The public names and signatures, as text.

After an addition, run: python -m tests.compatibility.snapshot
"""

import importlib
import inspect
from pathlib import Path

SNAPSHOT = Path(__file__).with_name("public_api.txt")
IN_C = ("__array__", "__getitem__", "__setitem__")  # methods of the native array
MODULES = ["", ".mypy", ".native", ".native.fft", ".native.linalg", ".testing"]


def _signature(function):
    """Without annotations, which are the type checkers' to hold."""
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(signature.replace(parameters=parameters, return_annotation=signature.empty))


def _is_ours(owner):
    return owner.__module__.startswith("anyarray")


def _class_lines(name, cls):
    public_bases = [base for base in cls.__mro__[1:] if base.__module__ in ("builtins", "anyarray")]
    markers = [base for base in cls.__bases__ if base.__module__.endswith(".markers")]
    yield f"class {name}({', '.join(base.__name__ for base in [*markers, *public_bases[:-1]])})"
    members = {}
    for base in filter(_is_ours, reversed(cls.__mro__)):
        members |= dict.fromkeys(inspect.get_annotations(base)) | vars(base)
    for member, value in members.items():
        function = getattr(value, "__func__", value)
        is_method = inspect.isfunction(function) and _is_ours(function)
        is_special = member.startswith("__") and is_method and member != "__annotate_func__"
        is_special |= member in IN_C and hasattr(value, "__objclass__")
        if is_special or not member.startswith(("_", "test_")):
            yield f"{name}.{member}{_signature(function) if is_method else ''}"


def lines():
    found = []
    for module in (importlib.import_module(f"anyarray{suffix}") for suffix in MODULES):
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            if type(value) is not type(list[int]) and inspect.isclass(value):
                found += _class_lines(name, value)
            else:
                found.append(name + (_signature(value) if inspect.isfunction(value) else ""))
    return sorted(found, key=lambda line: line.removeprefix("class "))


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(lines()) + "\n")
