"""DTensors keep their shards when the band axis comes and goes."""

import pytest
import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor

import ptwt_fast

from ..oracle import assert_close, filter_bank
from ..test_distributed import PROCESSES, gathered, run_in_processes

pytestmark = pytest.mark.slow


def shards_follow_their_axes(device):
    mesh, images = init_device_mesh(device, (PROCESSES,)), torch.randn(4, 2, 9, 10).double()
    filters = [torch.stack([f, f.cos()]).requires_grad_() for f in filter_bank("db2", device)]
    bank, options = (
        ptwt_fast.FilterBank(*filters),
        {"axes": (2, 3), "order": "freq", "band_axis": 1},
    )

    def results(signal):
        bands = ptwt_fast.wpdec(signal.requires_grad_(), bank, level=2, **options)
        restored = ptwt_fast.wprec(bands, bank, shape=(9, 10), **options)
        loss = gathered(restored).square().sum()
        return [bands, restored, *torch.autograd.grad(loss, [signal, *filters])]

    expected = results(images.to(device, copy=True))
    for axis, of_bands, of_signal in (
        (0, Shard(0), Shard(0)),
        (1, Shard(2), Shard(1)),
        (3, Replicate(), Replicate()),
    ):
        found = results(distribute_tensor(images, mesh, [Shard(axis)]))
        assert (found[0].placements, found[1].placements) == ((of_bands,), (of_signal,))
        assert_close(gathered(found), expected)


def test_dtensors(tmp_path):
    run_in_processes([shards_follow_their_axes], "cpu", tmp_path)
