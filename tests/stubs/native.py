"""The native array's methods and constructors, for the end of `typed.pyi`."""

import inspect
import operator

from anyarray import native
from anyarray._contract.markers import MEMBERS
from tests.stubs.copying import last_overload, overload, signature
from tests.stubs.spelling import stub_class

CONSTRUCTORS = """asarray empty empty_like from_address frombuffer full full_like memmap ones
ones_like quantize zeros zeros_like"""
KEEPING_THE_DTYPE = """T __copy__ __deepcopy__ __getitem__ __iter__ __reversed__ at compress copy
diagonal flatten mT ravel repeat reshape squeeze swapaxes take to_device transpose"""
IN_PLACE = {f"__i{name[2:]}" for name in dir(operator) if name.startswith("__")}


def lines():
    yield from stub_class("_Computing(NativeArray)", methods())
    for name in CONSTRUCTORS.split():
        yield from constructor(getattr(native, name))


def methods():
    """Those that give `Self` but may change the dtype, made to give a plain `NativeArray`."""
    for name in dir(native.NativeArray):
        member = inspect.getattr_static(native.NativeArray, name)
        function = member.fget if isinstance(member, property) else member
        is_private = name.startswith("_") and not name.endswith("__")
        if is_private or name in (*KEEPING_THE_DTYPE.split(), *IN_PLACE):
            continue
        returns = inspect.formatannotation(getattr(function, "__annotations__", {}).get("return"))
        if "Self" in returns:
            plain = returns.replace("typing.", "").replace("Self", "NativeArray")
            line = signature(function, plain).replace(f"def {function.__name__}(", f"def {name}(")
            yield from [*["@property"] * isinstance(member, property), f"{line} ..."]
            if getattr(member, "fset", None):
                yield from (f"@{name}.setter", f"{signature(member.fset, 'None')} ...")


def constructor(function):
    new = {"out": "None"} if function is native.quantize else {}
    named = {f'Literal["{name}"]': f"markers.{x.__name__}" for name, x in MEMBERS.items()}
    # Only `Any` fits this. Without it, pyright's strict mode would call the result unknown.
    yield from overload(function, "Any", dtype="Never", **new)
    for dtype, marker in (named | {"type[_Marker]": "_Marker"}).items():
        yield from overload(function, f"NativeArrayOf[{marker}] | OrAny", dtype=dtype, **new)
    if new:
        yield from overload(function, "_Out", out="_Out")
    yield from last_overload(function, "NativeArray", **new)
