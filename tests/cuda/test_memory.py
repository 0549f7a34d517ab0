"""Running out of memory, and not causing it."""

import ctypes
import gc
import sys

import pytest
import torch

import ptwt_fast
from ptwt_fast._runtime import NATIVE

from .. import emulation
from .machines import check_kernels, connect
from .processes import in_fresh_process


@pytest.mark.parametrize("direction", ["down", "up"])
def test_out_of_memory_is_torchs_error_and_the_next_call_works(machine, direction):
    device = connect(machine)
    # Petabytes of results: no allocator can oblige, and no other process is starved meanwhile.
    huge = torch.zeros((), device=device).expand(2**30, 2**20)
    error = torch.OutOfMemoryError if machine == "gpu" else RuntimeError
    with ptwt_fast.backend("native"), pytest.raises(error, match="memory"):
        ptwt_fast.dwt(huge, "db2") if direction == "down" else ptwt_fast.idwt(huge, huge, "db2")
    check_kernels(device)


def with_room_for_some_bands():
    """The bytes in use before, after and at most during a call of which only some bands fit."""
    data = torch.zeros((), device=connect("gpu")).expand(2**16, 2**10)
    torch.cuda.set_per_process_memory_fraction(200e6 / torch.cuda.mem_get_info()[1])
    before = torch.cuda.memory_allocated()
    with ptwt_fast.backend("native"), pytest.raises(torch.OutOfMemoryError):
        ptwt_fast.wavedec(data, "db2", level=2)
    gc.collect()
    after = torch.cuda.memory_allocated()
    check_kernels("cuda")
    return before, after, torch.cuda.max_memory_allocated()


def test_out_of_memory_halfway_keeps_nothing(cuda):
    before, after, peak = in_fresh_process(with_room_for_some_bands)
    assert before == after
    assert peak > 100e6


@pytest.mark.parametrize("machine", ["stub"], indirect=True)
def test_out_of_memory_for_the_code_of_a_kernel(machine, monkeypatch):
    device, state, emptied = connect(machine), emulation.stub_state(), []
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: emptied.append(True))
    modules = state.modules

    monkeypatch.setattr(state, "failing_loads", 2)
    with pytest.raises(torch.OutOfMemoryError):
        check_kernels(device)
    assert (state.modules, len(emptied)) == (modules, 1)

    # This time what torch gives back is enough.
    state.failing_loads = 1
    check_kernels(device)
    assert len(emptied) == 2


def malloc_bytes():
    """What the C library has handed out. Unlike the resident size, it shows no fragmentation."""

    class Statistics(ctypes.Structure):
        _fields_ = (("counters", ctypes.c_size_t * 10),)

    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Statistics
    counters = mallinfo2().counters
    return counters[4] + counters[7]  # hblkhd and uordblks: mapped blocks, and those of the heap


def growth_over_100000_calls(machine):
    device = connect(machine, emulation.IDLE)
    storage = torch.randn(100 * 200).to(device)

    def make_calls(first, count):
        """Ten calls, backward ones included, for each of 10,000 shapes in a scattered order."""
        for index in range(first // 10, (first + count) // 10):
            rows, length = divmod(index * 7919 % 10000, 100)
            data = storage[: (rows + 1) * (length + 100)].view(rows + 1, -1)
            for _ in range(3):
                ptwt_fast.waverec(ptwt_fast.wavedec(data, "db2", level=2), "db2")
            leaf = data.detach().requires_grad_()
            restored = ptwt_fast.waverec(ptwt_fast.wavedec(leaf, "db2", level=2), "db2")
            torch.autograd.grad(restored, leaf, restored)

    def usage():
        gc.collect()
        if device == "cuda":
            torch.cuda.synchronize()
        return {
            "Python blocks": sys.getallocatedblocks(),
            "malloc bytes": malloc_bytes(),
            "kernels": len(NATIVE[device].gpu(0).functions),
            "device bytes": torch.cuda.memory_allocated() if device == "cuda" else 0,
            "reserved bytes": torch.cuda.memory_reserved() if device == "cuda" else 0,
        }

    with ptwt_fast.backend("native"):
        # This fills the caches of descriptions and plans, which are bounded.
        make_calls(0, 20_000)
        before = usage()
        make_calls(20_000, 80_000)
        after = usage()
    check_kernels(connect(machine))
    return {name: after[name] - before[name] for name in before}


def test_100000_calls_over_changing_shapes_leak_nothing(machine):
    growth = in_fresh_process(growth_over_100000_calls, machine)
    # One object for each new shape would be 8,000 blocks; the least malloc for each call, 2.5 MB.
    assert growth.pop("Python blocks") < 2000
    assert growth.pop("malloc bytes") < 1_000_000
    assert growth == {"kernels": 0, "device bytes": 0, "reserved bytes": 0}
