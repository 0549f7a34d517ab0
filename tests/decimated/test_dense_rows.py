"""The variant of rows for large batches of half types, against the float64 reference."""

import itertools
import logging
import random

import pytest
import torch

from ptwt_fast._arguments.modes import SYMMETRIC

from ..support.kernel_checks import MODES, check, dense, random_cascade, with_a_nan
from ..support.marks import more_variants, thorough

# About so many samples fill a block.
BLOCK = 4096


def batch_for(device, length, rng):
    """Enough rows that all blocks but the last are full."""
    on_gpu = torch.device(device).type == "cuda"
    multiprocessors = torch.cuda.get_device_properties(0).multi_processor_count if on_gpu else 1
    return (2 * multiprocessors + 3) * (BLOCK // length + 1) + rng.randint(0, 4)


def with_nans(rng, shape, dtype, device):
    """The first and the last element of a row lie beside those of other rows and blocks."""
    tensor = with_a_nan(rng, shape, dtype, device)
    tensor[rng.randrange(shape[0]) :: 3, rng.choice([0, -1])] = torch.nan
    return tensor


@pytest.mark.parametrize(
    ("filter_length", "levels", "dtype"),
    [
        (8, 4, torch.bfloat16),
        (2, 2, torch.float16),
        more_variants(6, 1, torch.bfloat16),
        thorough(4, 7, torch.float16),
        thorough(16, 3, torch.bfloat16),
    ],
    ids=str,
)
def test_lengths_and_modes(backend_for, device, caplog, filter_length, levels, dtype):
    backend, rng = backend_for(), random.Random(27)
    # The longest rows have as many chunks as a block has threads, or a few more.
    ranges = [(65, 130), (250, 700), (1020, 1090), (1400, 2200), (4300, 4360)]
    with caplog.at_level(logging.DEBUG, "ptwt_fast"):
        for mode, (shortest, longest) in itertools.product(MODES, ranges):
            length = rng.randint(shortest, longest) // (unit := rng.choice([1, 4])) * unit
            shape = batch_for(device, length, rng), length
            cascade = random_cascade(rng, [1], [mode], [filter_length], levels)
            check([backend], device, rng, shape, cascade, dtype, rng.choice([dense, with_nans]))
    for kernel in "dense_rows_down", "dense_rows_up":
        assert caplog.text.count(kernel) >= 2 * len(MODES)


@pytest.mark.parametrize("step", [0, 2])
def test_rows_that_fill_a_block_but_do_not_follow_each_other(backend_for, device, step):
    def apart(rng, shape, dtype, device):
        rows = dense(rng, (1 + step * shape[0], shape[1]), dtype, device)
        return rows.as_strided(shape, (step * shape[1], 1))

    backend, rng = backend_for(), random.Random(30)
    cascade = random_cascade(rng, [1], [SYMMETRIC], [8], 4)
    shape = batch_for(device, BLOCK, rng), BLOCK
    check([backend], device, rng, shape, cascade, torch.bfloat16, apart)


def test_a_set_of_taps_in_memory(backend_for, device, caplog):
    backend, rng = backend_for(), random.Random(28)
    cascade = random_cascade(rng, [1], [SYMMETRIC], [4], 2)
    taps = torch.tensor(cascade.taps[0], device=device).view(1, 2, 4)
    shape, cascade = (batch_for(device, 1001, rng), 1001), cascade._replace(taps=((),))
    with caplog.at_level(logging.DEBUG, "ptwt_fast"):
        check([backend], device, rng, shape, cascade, torch.bfloat16, tap_tensors=[taps])
    assert caplog.text.count("dense_rows_") == 2
