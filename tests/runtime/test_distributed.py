"""Two gloo processes on loopback: DistributedDataParallel and DTensor."""

import copy
import datetime
import os
import sys

import pytest
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode
from torch.utils._pytree import tree_leaves, tree_map

import ptwt_fast

from ..support.oracle import assert_close, filter_bank, pywavelets

pytestmark = pytest.mark.slow

PROCESSES = 2


def _join(rank, store, checks, device):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    torch.set_num_threads(1)
    dist.init_process_group(
        "gloo", store, datetime.timedelta(seconds=120), world_size=PROCESSES, rank=rank
    )
    try:
        with ptwt_fast.backend("native" if device == "cuda" else "auto"):
            for check in checks:
                torch.manual_seed(0)
                check(device)
        dist.barrier()
    finally:
        dist.destroy_process_group()


def run_in_processes(checks, device, directory):
    """A failed assertion in either process is raised here."""
    arguments = (f"file://{directory}/store", checks, device)
    torch.multiprocessing.spawn(_join, arguments, nprocs=PROCESSES)


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution = torch.nn.Conv2d(2, 3, 3, dtype=torch.float64)
        self.filters = torch.nn.ParameterList(filter_bank("db2"))

    def forward(self, x):
        bank = ptwt_fast.FilterBank(*self.filters)
        low, *details = ptwt_fast.wavedec2(self.convolution(x), bank, level=2)
        return ptwt_fast.dwt2(ptwt_fast.waverec2([low.tanh(), *details], bank), "haar")[0]


def ddp_gives_the_gradients_of_one_process(device):
    alone = Network().to(device)
    together = torch.nn.parallel.DistributedDataParallel(copy.deepcopy(alone))
    for _ in range(2):
        data = torch.randn(4, 2, 17, 20, dtype=torch.float64).to(device)
        alone(data).square().mean().backward()
        together(data.chunk(PROCESSES)[dist.get_rank()]).square().mean().backward()
        assert_close([p.grad for p in together.parameters()], [p.grad for p in alone.parameters()])


def gathered(tree):
    return tree_map(lambda t: t.full_tensor() if isinstance(t, DTensor) else t, tree)


def batch_shards_stay_where_they_are(device):
    mesh = init_device_mesh(device, (PROCESSES,))
    # The shards are uneven along the first axis, and one is empty along the second.
    data = torch.randn(5, 1, 13, 18, dtype=torch.float64)
    for placement in Shard(0), Shard(1), Replicate():
        shards = distribute_tensor(data, mesh, [placement])
        with CommDebugMode() as communication:
            bands = ptwt_fast.wavedec2(shards, "db2", level=2)
            restored = ptwt_fast.waverec2(bands, "db2", shape=(13, 18))
            details = ptwt_fast.waverec2([None, *bands[1:]], "db2")
        assert communication.get_total_counts() == 0
        assert {t.placements for t in tree_leaves([bands, restored, details])} == {(placement,)}
        expected = pywavelets("wavedec2", data, "db2", level=2)
        assert_close(gathered(bands), expected)
        assert_close(gathered(restored), data)
        assert_close(gathered(details), pywavelets("waverec2", [None, *expected[1:]], "db2"))


def other_placements_are_replicated(device):
    mesh = init_device_mesh(device, (PROCESSES,))
    data = torch.randn(3, 21, dtype=torch.float64)
    halves = DTensor.from_local(data / PROCESSES, mesh, [Partial()])
    for tensor in distribute_tensor(data, mesh, [Shard(1)]), halves:
        assert_close(gathered(ptwt_fast.wavedec(tensor, "db2")), pywavelets("wavedec", data, "db2"))
    with pytest.raises(TypeError, match="DTensor"):
        ptwt_fast.idwt(halves, data, "db2")


def gradients_are_those_of_one_process(device):
    mesh = init_device_mesh(device, (PROCESSES,))

    def gradients(data, filters, transform=ptwt_fast.wavedec):
        bands = gathered(transform(data, ptwt_fast.FilterBank(*filters), level=2, axis=1))
        return torch.autograd.grad(sum(band.sin().sum() for band in bands), [data, *filters[:2]])

    compiled = torch.compile(ptwt_fast.wavedec, fullgraph=True, backend="aot_eager")
    data = torch.randn(4, 21, 3, dtype=torch.float64, requires_grad=True)
    for leading in (), (3,), (4, 3):
        filters = [torch.randn(*leading, 4).double().requires_grad_() for _ in range(4)]
        replicas = [distribute_tensor(taps.detach(), mesh).requires_grad_() for taps in filters]
        expected = gradients(data, filters)
        for axis in 0, 2:
            shards = distribute_tensor(data.detach(), mesh, [Shard(axis)]).requires_grad_()
            assert_close(gathered(gradients(shards, filters)), expected)
            assert_close(gathered(gradients(shards, replicas)), expected)
    shards = distribute_tensor(data.detach(), mesh, [Shard(0)]).requires_grad_()
    assert_close(gathered(gradients(shards, replicas, compiled)), expected)


def test_distributed_data_parallel(device, tmp_path):
    run_in_processes([ddp_gives_the_gradients_of_one_process], device, tmp_path)


def test_dtensor(tmp_path):
    checks = [
        batch_shards_stay_where_they_are,
        other_placements_are_replicated,
        gradients_are_those_of_one_process,
    ]
    run_in_processes(checks, "cpu", tmp_path)
