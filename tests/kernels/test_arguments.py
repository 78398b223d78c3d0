import numpy as np
import pytest

from anyarray._kernels import cpu
from anyarray._kernels.interface import Operand
from tests.kernels.memory import operand_of

NOWHERE = Operand(0, 0, (8,), 8, False, "u")
FLOATS = NOWHERE._replace(width=32, kind="f")
WORDS = np.zeros(4, np.uint64)


def test_an_empty_job_touches_no_memory():
    """So its addresses may be null."""
    nowhere = NOWHERE._replace(strides=(8, 8))
    assert cpu.convert((5, 0), nowhere, nowhere) is None


def test_a_job_may_have_66_axes():
    """That is NumPy's 64, and two that a caller adds."""
    src, dst = np.arange(6, dtype=np.int8), np.zeros(6, np.float32)
    cpu.convert(
        (3, *[1] * 64, 2),
        operand_of(dst)._replace(strides=(32, *[7] * 64, 96)),
        operand_of(src)._replace(strides=(16, *[7] * 64, 8)),
    )
    assert dst.tolist() == [0, 2, 4, 1, 3, 5]


@pytest.mark.parametrize(
    ("kernel", "arguments", "message"),
    [
        (cpu.convert, ((1,) * 67, NOWHERE, NOWHERE), "at most 66 axes"),
        (cpu.convert, ((1, 1), NOWHERE, NOWHERE), "a stride for each axis"),
        (cpu.convert, ((1,), NOWHERE._replace(width=65), NOWHERE), "1 to 64 bits"),
        (cpu.convert, ((1,), NOWHERE._replace(kind="c"), NOWHERE), "a kind of"),
        (cpu.convert, ((1,), NOWHERE._replace(kind="f"), NOWHERE), "a float of 32 or 64"),
        (cpu.translate, ((1,), NOWHERE, NOWHERE, WORDS), "256 aligned 64-bit entries"),
        (cpu.translate, ((1,), NOWHERE, NOWHERE._replace(width=9), WORDS), "at most 8 bits"),
        (cpu.quantize, ((1,), NOWHERE, NOWHERE, 1.0), "floats into integers"),
        (cpu.encode, ((1,), NOWHERE, NOWHERE, 1.0, WORDS), "expected floats, and codes"),
        (cpu.encode, ((1,), NOWHERE, FLOATS, 1.0, WORDS), "512 aligned 64-bit entries"),
        (cpu.shorten, ((1,), NOWHERE, FLOATS, 1.0), "codes of 16 bits"),
        (cpu.gather, ((5,), NOWHERE, NOWHERE, WORDS), "5 aligned 64-bit entries"),
        (cpu.scatter, ((1,), NOWHERE, NOWHERE._replace(width=4), WORDS), "equal widths"),
        (cpu.reduce, ((1,), NOWHERE, NOWHERE, "mean"), "got 'mean'"),
        (cpu.reduce, ((1,), NOWHERE, NOWHERE, "sum"), "and int64"),
        (cpu.use_path, ("sse9",), "no CPU path named 'sse9'"),
    ],
)
def test_a_malformed_call_is_an_error(kernel, arguments, message):
    """It is found before any memory is touched."""
    with pytest.raises(ValueError, match=message):
        kernel(*arguments)
