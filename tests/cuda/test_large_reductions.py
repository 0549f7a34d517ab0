"""features and shrink of tensors beyond 32-bit indices."""

import pytest
import torch

import ptwt_fast
from tests.oracle import assert_close, pywavelets
from tests.reductions.definitions import assert_statistics, shrunk, statistics_of

from .test_large import spacious_cuda  # noqa: F401

STATS = ("energy", "std", "entropy", "max_abs")


@pytest.mark.parametrize("length", [1024, 2**16], ids=["whole rows", "segments"])
def test_a_batch_of_more_than_2_to_the_31_elements(spacious_cuda, length):  # noqa: F811
    middle = 2**31 // length
    data = torch.randn(middle + 77, length, dtype=torch.float16, device=spacious_cuda)
    thresholds = torch.rand(len(data), device=spacious_cuda)

    def chosen(tensor):
        items = (0, middle // 2 - 1, middle // 2, middle - 1, middle, -1)
        return torch.stack([tensor[item] for item in items]).cpu()

    table = ptwt_fast.features(data, "db4", level=4, stats=STATS)
    bands = pywavelets("wavedec", chosen(data), "db4", level=4)
    assert_statistics(chosen(table), statistics_of(bands, STATS), 2e-5, STATS)

    values = chosen(thresholds).numpy()[:, None]
    expected = shrunk(chosen(data), "db4", lambda *_: values, "symmetric", 4, [-1])
    assert_close(chosen(ptwt_fast.shrink(data, "db4", thresholds, level=4)), expected)
