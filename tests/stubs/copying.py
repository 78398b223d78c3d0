"""Signatures and docstrings for the stubs, copied from the code."""

import ast
import inspect
import textwrap


def signature(function, returns, **retyped):
    """A function's `def` line with another result. Each retyped parameter is required too, unless
    its new type is `None`."""
    given = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0].args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    for parameters, values in (positional, defaults), (given.kwonlyargs, given.kw_defaults):
        for place, parameter in enumerate(parameters):
            if parameter.arg in retyped:
                parameter.annotation = ast.Name(retyped[parameter.arg])
                values[place] = values[place] if retyped[parameter.arg] == "None" else None
    given.defaults = [value for value in defaults if value]
    return f"def {function.__name__}({ast.unparse(given)}) -> {returns}:"


def overload(function, returns, **retyped):
    return ["@overload", f"{signature(function, returns, **retyped)} ..."]


def last_overload(function, returns, **retyped):
    """An editor shows this one's docstring for them all."""
    text = inspect.getdoc(function).partition("\n\nExamples\n")[0]
    body = f'"""{text}\n"""' if "\n" in text else f'"""{text}"""'
    return ["@overload", signature(function, returns, **retyped), textwrap.indent(body, "    "), ""]
