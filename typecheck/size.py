"""A `Size` stays a `Size` under slicing, `+` and `*`."""

from typing import assert_type

import numpy as np
import torch

from anyarray import DimSize, Size


def items(symbolic: torch.SymInt) -> None:
    Size([2, np.int64(3), None, symbolic])
    Size(range(3))
    Size(3)  # error: argument
    Size(["2"])  # error: argument


def operators(size: Size) -> None:
    assert_type(size[0], DimSize)
    assert_type(size[1:], Size)  # error: assert-type, only in ty
    assert_type(size + size, Size)
    assert_type(size * 2, Size)
    assert_type(2 * size, Size)


def unknown_sizes_must_be_handled(size: Size) -> int:
    assert_type(size.concrete(), tuple[int, ...])
    return size.numel()  # error: return
