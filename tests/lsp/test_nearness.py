"""The order in which functions are checked after an edit."""

import pytest

from anyarray._lsp.nearness import functions_near
from anyarray._static.program.sources import Source

CODE = """\
class Layer:
    def __init__(self): ...
    def reset(self): ...
    def forward(self): ...
def build(): Layer()
def unrelated(): ...
@decorated
def main(): build()
main()
"""


@pytest.mark.parametrize(
    ("line", "suspects", "names"),
    [
        (2, [], "__init__ main forward reset"),
        (2, [5, 6], "__init__ build main forward reset"),
        (7, [], "main"),
        (9, [], ""),
    ],
)
def test_the_edited_function_comes_first_and_then_those_that_use_it(line, suspects, names):
    found = functions_near(line, Source(CODE.split("\n")), suspects)
    assert [node.name for node in found] == names.split()
