"""The pieces of a stub, as lines of text."""


def axis(name):
    return {"1": "Literal[1]", "Any": "Any", "*": "*_Axes"}.get(name, f"_{name}")


def axes(names):
    """A tuple type. An entry that is a list is a union."""
    entries = (" | ".join(map(axis, x if isinstance(x, list) else [x])) for x in names)
    return f"tuple[{', '.join(entries)}]"


def result(dtype, names):
    """The type of an array. One with no axes has to pass for a Python number too."""
    open_dtype = dtype if dtype == "Any" else f"{dtype} | Any"
    return f"Array[{', '.join([open_dtype, *map(axis, names)])}]" if names else "Any"


def subscripted(name, arguments):
    return f"{name}[{', '.join(arguments)}]" if arguments else name


def indented(lines):
    return [f"    {line}" if line else "" for line in lines]


def overloads(name, signatures):
    return [
        line for signature in signatures for line in ("@overload", f"def {name}{signature}: ...")
    ]


def stub_class(header, body):
    return ["@type_check_only", f"class {header}:", *indented(body), ""]


def callable_class(name, parameters, signatures):
    """A class whose instances have these overloads."""
    header = f"{name}({subscripted('Generic', parameters)})" if parameters else name
    return stub_class(header, overloads("__call__", signatures))
