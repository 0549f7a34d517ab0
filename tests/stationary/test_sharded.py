"""DTensors keep their shards through modes, stacks and statistics."""

import torch
from torch.distributed.tensor import Shard, distribute_tensor

import ptwt_fast

from ..packets.test_sharded import mesh  # noqa: F401  (a fixture)
from ..runtime.test_distributed import gathered
from ..support.oracle import assert_close


def test_shards_follow_their_axes(mesh):  # noqa: F811
    def results(signal):
        options = {"mode": "symmetric", "align": True, "band_axis": 0}
        stack = ptwt_fast.modwt(signal, "haar", 2, **options)
        variance = ptwt_fast.wavelet_variance(signal, "haar", 2)
        low = ptwt_fast.lowpass(signal, "haar", 2)
        return [stack, low, ptwt_fast.imodwt(stack, "haar", **options), variance.upper]

    signal = torch.randn(4, 2, 20).double()
    found = results(distribute_tensor(signal, mesh, [Shard(1)]))
    assert [each.placements for each in found] == [(Shard(2),), *[(Shard(1),)] * 3]
    assert_close(gathered(found), results(signal))
