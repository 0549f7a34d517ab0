"""DTensors keep their shards when the band axis comes and goes."""

import sys

import pytest
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor

import ptwt_fast

from ..runtime.test_distributed import gathered
from ..support.oracle import assert_close, filter_bank


@pytest.fixture
def mesh(monkeypatch):
    """Of this process alone. test_distributed.py has several, for the code that they share."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    yield init_device_mesh("cpu", (1,))
    dist.destroy_process_group()


def test_shards_follow_their_axes(mesh):
    images = torch.randn(4, 2, 9, 10).double()
    filters = [torch.stack([f, f.cos()]).requires_grad_() for f in filter_bank("db2")]
    bank, options = (
        ptwt_fast.FilterBank(*filters),
        {"axes": (2, 3), "order": "freq", "band_axis": 1},
    )

    def results(signal):
        bands = ptwt_fast.wpdec(signal.requires_grad_(), bank, level=2, **options)
        restored = ptwt_fast.wprec(bands, bank, shape=(9, 10), **options)
        loss = gathered(restored).square().sum()
        return [bands, restored, *torch.autograd.grad(loss, [signal, *filters])]

    expected = results(images.clone())
    for axis, of_bands, of_signal in (
        (0, Shard(0), Shard(0)),
        (1, Shard(2), Shard(1)),
        (3, Replicate(), Replicate()),
    ):
        found = results(distribute_tensor(images, mesh, [Shard(axis)]))
        assert (found[0].placements, found[1].placements) == ((of_bands,), (of_signal,))
        assert_close(gathered(found), expected)
