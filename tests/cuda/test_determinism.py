"""A race or an atomic sum shows as a last bit that changes from run to run."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

import ptwt_fast

from ..support.oracle import filter_bank, random_like


@pytest.mark.parametrize("learnt", [False, True], ids=["named", "learnt"])
@pytest.mark.parametrize(
    ("shape", "axes", "wavelet", "mode", "level"),
    [
        ((700, 1001), (1,), "db4", "symmetric", 4),
        ((3, 300_001), (1,), "sym8", "smooth", 5),
        ((40, 1001, 19), (1,), "db2", "periodization", 3),
        ((9, 301, 517), (1, 2), "db4", "antireflect", 2),
        ((90, 64, 64), (1, 2), "haar", "zero", 2),
        ((3, 41, 52, 131), (1, 2, 3), "db2", "periodic", 2),
    ],
    ids=str,
)
def test_every_run_gives_the_same_bits(cuda, shape, axes, wavelet, mode, level, learnt):
    data = torch.randn(shape, device=cuda, requires_grad=True)
    leaves = [data]
    if learnt:
        wavelet = filter_bank(wavelet, cuda, torch.float32, requires_grad=True)
        leaves += tree_leaves(wavelet)

    def results():
        bands = ptwt_fast.wavedecn(data, wavelet, mode, level, axes)
        return [*tree_leaves(bands), ptwt_fast.waverecn(bands, wavelet, mode, axes)]

    probes = random_like(results())

    def bits():
        values = results()
        values += torch.autograd.grad(values, leaves, probes)
        return torch.cat([each.detach().flatten().view(torch.int32) for each in values])

    first = bits()
    assert first.view(torch.float32).isfinite().all()
    for _ in range(20):
        assert torch.equal(bits(), first)
