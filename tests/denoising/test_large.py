"""shrink of tensors beyond 32-bit indices."""

import pytest
import torch

import ptwt_fast

from ..support.oracle import assert_close
from .definitions import shrunk


@pytest.mark.parametrize("length", [1024, 2**16], ids=["whole rows", "segments"])
def test_a_batch_of_more_than_2_to_the_31_elements(spacious_cuda, length):
    middle = 2**31 // length
    data = torch.randn(middle + 77, length, dtype=torch.float16, device=spacious_cuda)
    thresholds = torch.rand(len(data), device=spacious_cuda)

    def chosen(tensor):
        items = (0, middle // 2 - 1, middle // 2, middle - 1, middle, -1)
        return torch.stack([tensor[item] for item in items]).cpu()

    values = chosen(thresholds).numpy()[:, None]
    expected = shrunk(chosen(data), "db4", lambda *_: values, "symmetric", 4, [-1])
    assert_close(chosen(ptwt_fast.shrink(data, "db4", thresholds, level=4)), expected)
