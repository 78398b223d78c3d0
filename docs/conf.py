"""Build with: sphinx-build -W docs build/html"""

import sys
from importlib import metadata
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "_extensions"))

project = "anyarray"
release = metadata.version(project)
html_title = project

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "plots"]
exclude_patterns = ["examples"]
myst_heading_anchors = 3

default_role = "literal"  # Docstrings quote code with single backticks.
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # They are long, and mostly private aliases. The stubs have them.
autodoc_preserve_defaults = True
python_maximum_signature_line_length = 100

html_theme = "furo"
html_show_copyright = False
