"""Tests for a backend: subclass `BackendSuite`, and run pytest."""

import pytest

pytest.register_assert_rewrite("anyarray.testing._suite")

from anyarray.testing._suite import BackendSuite  # noqa: E402

__all__ = ["BackendSuite"]
