"""Tests of an annotated function, by `exercise` and `arguments`, and of a backend.

`_subject` reads the function. `_sketch` lays out its arguments, with the decisions of `_choices`
and the dtypes of `_arrays`. `_shapes` writes their axes as formulas, `_sizes` solves those, and
`_drawing` runs these stages. `_strategy` lets Hypothesis decide. `_exercise` decides by rule, and
judges the results with `_comparison`.

`_suite` has the tests for a backend, and `_reference` the values that they expect.
"""

import sys
from typing import TYPE_CHECKING

from anyarray.testing._exercise import exercise
from anyarray.testing._strategy import arguments

if sys.modules.get("pytest"):
    sys.modules["pytest"].register_assert_rewrite("anyarray.testing._suite")

if TYPE_CHECKING:
    from anyarray.testing._suite import BackendSuite
else:

    def __getattr__(name: str) -> object:
        if name != "BackendSuite":
            raise AttributeError(f"module 'anyarray.testing' has no attribute {name!r}")
        from anyarray.testing._suite import BackendSuite  # Only this needs pytest.

        return BackendSuite


__all__ = ["BackendSuite", "arguments", "exercise"]
