"""Calls inside CuPy's ``stream.begin_capture()``."""

import contextlib
import sys

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_map

import ptwt_fast
from ptwt_fast._arguments import cupy_arrays

from ..support.oracle import assert_close
from . import stand_in_cupy

CALLS = {
    "dwt": lambda x: ptwt_fast.dwt(x, "db2"),
    "with scratch": lambda x: ptwt_fast.wavedec2(x, "db8", level=3),
    "reversed": lambda x: ptwt_fast.dwt(x[::-1], "db2"),
    "round trip": lambda x: ptwt_fast.waverec(ptwt_fast.wavedec(x, "db2", level=2), "db2"),
    "cwt": lambda x: ptwt_fast.cwt(x, [2, 30], "morl"),
}


@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_a_captured_call_is_replayed(cuda, name, non_blocking):
    cupy, generator = pytest.importorskip("cupy"), np.random.default_rng(0)
    with cupy.cuda.Stream(non_blocking=non_blocking) as stream:
        data = cupy.zeros((256, 256))
        CALLS[name](data)
        stream.synchronize()
        stream.begin_capture()
        results = CALLS[name](data)
        graph = stream.end_capture()
        assert torch.cuda.current_stream() == torch.cuda.default_stream()

        # If the graph's scratch had gone back to torch, these would take its place.
        torch.cuda.empty_cache()
        bystanders = [torch.ones(2**size, device=cuda) for size in range(10, 20)]
        torch.cuda.synchronize()
        for _ in range(2):
            values = generator.normal(size=data.shape)
            data.set(values)
            graph.launch(stream)
            stream.synchronize()
            assert_close(tree_map(lambda array: array.get(), results), CALLS[name](values))
    assert all(bool((tensor == 1).all()) for tensor in bystanders)


def test_torch_leaves_the_capture_when_the_call_returns_or_raises(monkeypatch):
    cupy, events = stand_in_cupy.install(monkeypatch), []
    cupy.streams["cupy"] = 64

    @contextlib.contextmanager
    def on_stream(stream):
        cupy.streams["torch"] = stream.ptr
        events.append("joined")
        yield
        cupy.streams["torch"] = 0
        events.append("left")

    monkeypatch.setattr(torch.cuda.ExternalStream, "is_capturing", lambda self: True)
    monkeypatch.setattr(torch.cuda, "stream", on_stream)
    monkeypatch.setattr(torch.cuda, "MemPool", object)
    monkeypatch.setattr(torch.cuda, "use_mem_pool", lambda *_: contextlib.nullcontext())
    monkeypatch.setattr(cupy_arrays, "_graph_pools", [])
    data, tracer = cupy.asarray(np.ones(8)), sys.gettrace()

    ptwt_fast.idwt(data, data, "db2")
    assert events == ["joined", "left"]
    with pytest.raises(ValueError, match="wavelet"):
        ptwt_fast.dwt(data, "no such")
    assert events == ["joined", "left"] * 2
    assert cupy.waits == []
    assert sys.gettrace() is tracer
