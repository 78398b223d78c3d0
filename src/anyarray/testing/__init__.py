"""Tests for a backend: subclass `BackendSuite`, and run pytest.

`_suite` has the tests, and `_reference` the values that they expect.
"""

import pytest

pytest.register_assert_rewrite("anyarray.testing._suite")

from anyarray.testing._suite import BackendSuite  # noqa: E402

__all__ = ["BackendSuite"]
