"""The kernels that move values between rows against their reference, on seeded random problems."""

import math
import random

import pytest
import torch

from ptwt_fast._transforms.timefreq.squeeze import Squeeze

from ..support import kernel_checks
from ..support.oracle import assert_close


# The sums of the last shape do not fit the shared memory of a GPU.
@pytest.mark.parametrize("shape", [(2, 130), (3, 7, 1), (2, 1, 41, 70), (269, 33), (2, 1001, 17)])
@pytest.mark.parametrize(("dtype", "direction"), [(torch.complex64, 1), (torch.complex128, -1)])
def test_values_go_to_the_row_of_their_turn(device, backends_for, shape, dtype, direction):
    rng, rows = random.Random(0), shape[-2]
    values, guide = (kernel_checks.strided(rng, shape, dtype, device) for _ in range(2))
    guide = guide.clone()
    guide[..., 0, 0], guide[..., -1, -1] = 0, math.nan
    values = values.where(~guide.isnan(), math.nan)
    # The edges are the whole numbers, and no turn is near one. Some lie beyond the ends.
    turns = torch.randint(-rows - 2, rows + 2, shape, device=device) + 0.5
    edges = (torch.arange(1.0, rows + 1) - (rows if direction < 0 else 0)).to(device)
    table = torch.stack([edges, torch.rand_like(edges)], -1).to(guide.real.dtype)
    extras = guide, guide * (3 + 1j * turns), table.expand(*shape[:-1], 2)

    squeeze = Squeeze(shape, "native")
    for map_ in squeeze, squeeze.data_gradient([values], extras)[0]:
        (wanted,) = map_.reference([values], extras)
        for backend in backends_for():
            (found,) = map_.native(backend, [values], extras)([values], extras)
            assert torch.equal(found.isnan(), wanted.isnan())
            assert_close(found.nan_to_num(), wanted.nan_to_num())
