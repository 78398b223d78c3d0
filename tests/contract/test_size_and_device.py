import pickle

import cupy
import jax
import numpy as np
import pytest
import torch

from anyarray import Device, Size


def test_size_stays_a_size():
    """Slicing, `+` and `*` on either side all keep the class."""
    size, four = Size([2, 3]), (4,)
    results = [
        size[:1],
        size + four,
        four + size,
        size * 2,
        2 * size,
        pickle.loads(pickle.dumps(size)),
    ]
    assert results == [(2,), (2, 3, 4), (4, 2, 3), (2, 3, 2, 3), (2, 3, 2, 3), (2, 3)]
    assert {type(result) for result in results} == {Size}
    assert repr(size) == "Size([2, 3])"
    assert hash(size) == hash((2, 3))


def test_numpy_integers_become_ints():
    """So that products cannot overflow."""
    size = Size(np.array([2**40, 2**40]))
    assert [type(item) for item in size] == [int, int]
    assert size.numel() == 2**80


def test_unknown_and_symbolic_sizes():
    """They pass through, until something needs a number."""
    (batch,) = jax.export.symbolic_shape("batch")
    assert [Size(s).numel() for s in [(), (None, 3), (None, 0)]] == [1, None, 0]
    assert Size([batch, 3]).numel() == 3 * batch
    assert type(Size([2]).concrete()) is tuple
    with pytest.raises(ValueError, match=r"axis 1 of Size\(\[2, None\]\) is unknown"):
        Size([2, None]).concrete()
    with pytest.raises(ValueError, match=r"axis 0 .* is symbolic"):
        Size([batch]).concrete()


@pytest.mark.parametrize(
    ("items", "error", "wording"),
    [
        ([2, 1.5], TypeError, r"item 1 .* got 1.5 \(float\)"),
        ([True], TypeError, r"item 0 .*\(bool\)"),
        ([2, "n"], TypeError, r"item 1 .*\(str\)"),
        ([np.ones(2, int)], TypeError, r"item 0 .*\(ndarray\)"),
        ([-1], ValueError, "item 0 .* write None"),
        (3, TypeError, "sequence of sizes"),
        (b"ab", TypeError, "sequence of sizes"),
    ],
)
def test_bad_sizes(items, error, wording):
    """The error names the position and the type."""
    with pytest.raises(error, match=wording):
        Size(items)


@pytest.mark.parametrize(
    ("given", "canonical", "space", "index"),
    [
        ("cuda:1", "cuda:1", "cuda", 1),
        ("cuda", "cuda", "cuda", None),
        ("system", "cpu", "cpu", None),
        ("cpu:0", "cpu", "cpu", None),
        ("cuda_managed:2", "cuda_managed:2", "cuda_managed", 2),
        (torch.device("cuda", 3), "cuda:3", "cuda", 3),
        (jax.devices()[0], "cpu", "cpu", None),
        (cupy.cuda.Device(1), "cuda:1", "cuda", 1),
    ],
)
def test_devices(given, canonical, space, index):
    """A device equals and hashes as its canonical string."""
    device = Device(given)
    assert (device, device.space, device.index) == (canonical, space, index)
    assert {canonical: 1}[device] == 1
    assert pickle.loads(pickle.dumps(device)) == Device(device) == device


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ("cuda:x", ValueError),
        ("cuda:-1", ValueError),
        ("", ValueError),
        (0, TypeError),
        (None, TypeError),
    ],
)
def test_bad_devices(given, error):
    """The error shows the value, and a good one."""
    with pytest.raises(error, match=r"'cuda:\d'") as caught:
        Device(given)
    assert repr(given) in str(caught.value)


def test_a_device_in_any_case_and_with_spaces():
    assert [Device(text) for text in ("CPU", "CUDA:0", " cuda : 1 ")] == ["cpu", "cuda:0", "cuda:1"]
