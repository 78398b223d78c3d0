"""jaxtyping's annotations as the fields of pydantic's models."""

import subprocess
import sys

import numpy as np
import pydantic
import pytest
import torch
from jaxtyping import Float

from tests.checks.build import ones, shaped

MODEL = """
class Model(pydantic.BaseModel, arbitrary_types_allowed={}):
    x: jaxtyping.Float[numpy.ndarray, "n"]
    y: jaxtyping.Float[numpy.ndarray, "n"]
"""
USE = "Model(x=numpy.ones(2), y=numpy.ones(3))"


def errors_of(*lines):
    command = [sys.executable, "-c", "\n".join(lines)]
    return subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.parametrize("arbitrary", [False, True])
def test_they_share_axes_with_ours(arbitrary):
    """The class and the dtype are checked too."""
    model = pydantic.create_model(
        "Model",
        __config__={"arbitrary_types_allowed": arbitrary},
        x=Float[np.ndarray, "n"],
        y=list[Float[torch.Tensor, "n 2"]],  # noqa: F722
        z=shaped("n"),
    )
    good = {"x": ones(3), "y": [torch.ones(3, 2)], "z": ones(3)}
    assert model(**good).x is good["x"]
    for bad, wording in [
        ({"y": [torch.ones(4, 2)]}, "`y` item 0 axis 0 .* but `x`"),
        ({"z": ones(4)}, "`z` axis 0 .* but `x`"),
        ({"x": ones(3, dtype=int)}, "must be Float"),
        ({"x": torch.ones(3)}, "must be a numpy.ndarray"),
    ]:
        with pytest.raises(pydantic.ValidationError, match=wording):
            model(**good | bad)


@pytest.mark.parametrize(
    "order", ["anyarray, jaxtyping, pydantic", "pydantic, jaxtyping, anyarray"]
)
def test_the_order_of_imports_does_not_matter(order):
    """The first model of a program is checked like any other."""
    assert "set n = 2" in errors_of(f"import numpy, {order}", MODEL.format(False), USE)


def test_a_model_defined_before_the_import_is_warned_of():
    """Until then, pydantic behaves as it does without anyarray."""
    errors = errors_of(
        "import numpy, jaxtyping, pydantic", MODEL.format(True), USE, "import anyarray"
    )
    assert errors.startswith("<string>:")
    assert "imported: Model. Write `import anyarray` above them." in errors


def test_the_hook_imports_nothing():
    """It waits for the program to do so."""
    loaded = "{'pydantic', 'jaxtyping', 'numpy'} & set(sys.modules)"
    assert errors_of("import sys, anyarray", f"assert not {loaded}") == ""
