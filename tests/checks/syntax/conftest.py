"""Tests in syntax that older Pythons cannot parse. `.ci/packages` runs them on each Python."""

import sys

_OLDEST_PYTHON = {"test_type_parameters.py": (3, 12), "test_deferred_annotations.py": (3, 14)}

collect_ignore = [name for name, oldest in _OLDEST_PYTHON.items() if sys.version_info < oldest]
