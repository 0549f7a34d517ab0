"""The stationary kernels on tensors beyond 32-bit indices."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

import ptwt_fast

from ..support.oracle import assert_close, pywavelets


def check_repeats(pattern, count, axes):
    """Repeats of a periodic signal give repeats of its bands, and so do those of a batch."""

    def assert_repeats(tensor, wanted):
        repeats = tensor.view(count, *pattern.shape)
        assert_close([repeats.amin(0), repeats.amax(0)], [wanted, wanted])

    data = pattern.expand(count, *pattern.shape).flatten(0, 1)
    bands = ptwt_fast.swtn(data, "db2", 1, axes=axes, trim_approx=True)
    del data
    expected = pywavelets("swtn", pattern, "db2", 1, 0, axes, True)
    for band, wanted in zip(tree_leaves(bands), tree_leaves(expected), strict=True):
        assert_repeats(band, wanted)
    assert_repeats(ptwt_fast.iswtn(bands, "db2", axes), pattern)


# No pattern divides a power of two, so an index that wraps around meets other values.
@pytest.mark.parametrize(
    ("shape", "axes"),
    [((7, 1000), (1,)), ((6002,), (0,)), ((14, 36), (0,)), ((14, 4100), (0, 1))],
    ids=["rows", "one-row", "columns", "one-image"],
)
def test_more_than_2_to_the_31_elements(spacious_cuda, shape, axes):
    pattern = torch.randn(shape, dtype=torch.float16, device=spacious_cuda)
    check_repeats(pattern, 2**31 // pattern.numel() + 77, axes)
