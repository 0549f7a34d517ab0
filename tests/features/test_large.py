"""features of tensors beyond 32-bit indices."""

import pytest
import torch

import ptwt_fast

from ..support.oracle import pywavelets
from .definitions import assert_statistics, statistics_of

STATS = ("energy", "std", "entropy", "max_abs")


@pytest.mark.parametrize("length", [1024, 2**16], ids=["whole rows", "segments"])
def test_a_batch_of_more_than_2_to_the_31_elements(spacious_cuda, length):
    middle = 2**31 // length
    data = torch.randn(middle + 77, length, dtype=torch.float16, device=spacious_cuda)

    def chosen(tensor):
        items = (0, middle // 2 - 1, middle // 2, middle - 1, middle, -1)
        return torch.stack([tensor[item] for item in items]).cpu()

    table = ptwt_fast.features(data, "db4", level=4, stats=STATS)
    bands = pywavelets("wavedec", chosen(data), "db4", level=4)
    assert_statistics(chosen(table), statistics_of(bands, STATS), 2e-5, STATS)
