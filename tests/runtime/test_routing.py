"""Which back end a call reaches, and with what."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.utils._pytree import tree_leaves

import ptwt_fast
from ptwt_fast import _runtime
from ptwt_fast._cascade.native import prepare_cascade
from ptwt_fast._runtime import routing, torch_private
from ptwt_fast._runtime.cpu import CpuBackend

from ..support.oracle import assert_close, assert_like_pywavelets, filter_bank


class Spy(CpuBackend):
    """A native back end that records its calls, and holds them to the interface."""

    def __init__(self):
        super().__init__()
        self.calls = []
        self.arguments = None
        self.reason = None

    def obstacle(self, device):
        return self.reason

    def prepare(self, preparation, description, *tensors):
        compute = super().prepare(preparation, description, *tensors)
        is_cascade = preparation is prepare_cascade
        name = ("down" if description[0] else "up") if is_cascade else preparation.__name__

        def call(*arguments):
            for tensor in tree_leaves(arguments):
                assert tensor.data_ptr() != 0
                assert not tensor.is_neg()
                assert not tensor.is_conj()
            self.calls.append(name)
            self.arguments = arguments
            return compute(*arguments)

        return call


@pytest.fixture
def spy(monkeypatch):
    spy = Spy()
    monkeypatch.setitem(_runtime.NATIVE, "cpu", spy)
    monkeypatch.setattr(routing, "_reported", {})
    return spy


def energy(data, wavelet="db2"):
    return sum(band.square().sum() for band in ptwt_fast.wavedec(data, wavelet, level=2))


@pytest.mark.parametrize("wavelet", ["db2", filter_bank("db2")], ids=["name", "bank"])
def test_a_whole_transform_is_one_call(spy, wavelet):
    data = torch.randn(2, 25, 30, requires_grad=True)
    restored = ptwt_fast.waverec2(ptwt_fast.wavedec2(data, wavelet), wavelet, shape=(25, 30))
    restored.sum().backward()
    assert spy.calls == ["down", "up", "down", "up"]


def test_absent_bands_and_gradients_are_not_materialised(spy):
    bands = ptwt_fast.wavedec(torch.randn(2, 30, requires_grad=True), "db2", level=2)
    bands[1].square().sum().backward()
    assert [any(band.stride()) for band in spy.arguments[0]] == [False, True, False]
    ptwt_fast.waverec([None, bands[1], None], "db2")
    assert [any(band.stride()) for band in spy.arguments[0]] == [False, True, False]


@pytest.mark.parametrize(
    ("transform", "calls"),
    [
        (torch.func.grad(energy), ["down", "up"]),
        (lambda x: torch.vmap(energy)(x), ["down"]),
        (lambda x: torch.func.jvp(energy, (x,), (x,)), ["down", "down"]),
        (lambda x: torch.func.functionalize(energy)(x), ["down"]),
        (torch.func.hessian(energy), ["down", "down", "up", "up"]),
        (lambda x: torch.autograd.functional.jacobian(energy, x, vectorize=True), ["down", "up"]),
        (lambda x: energy(x._neg_view()), ["down"]),
        (lambda x: energy(torch._efficientzerotensor(x.shape)), ["down"]),
    ],
    ids=["grad", "vmap", "jvp", "functionalize", "hessian", "vectorize", "negative", "zero"],
)
def test_transforms_of_functions_reach_the_kernels(spy, transform, calls):
    transform(torch.randn(2, 16))
    assert spy.calls == calls


def test_tap_gradients_reach_the_kernels(spy):
    energy(torch.randn(2, 16), filter_bank("db2", requires_grad=True)).backward()
    assert spy.calls == ["down", "prepare_gradients"]


def test_backend_blocks_nest_and_unwind(spy):
    data = torch.randn(16)
    with ptwt_fast.backend("reference"):
        with pytest.raises(ZeroDivisionError), ptwt_fast.backend("native"):
            _ = energy(data).item() / 0
        energy(data)
    assert spy.calls == ["down"]
    energy(data)
    assert spy.calls == ["down", "down"]


@pytest.mark.parametrize(
    ("forward", "backward", "calls"),
    [("reference", "native", []), ("native", "reference", ["down", "up"])],
)
def test_backward_keeps_the_choice_of_forward(spy, forward, backward, calls):
    with ptwt_fast.backend(forward):
        loss = energy(torch.randn(16, requires_grad=True))
    with ptwt_fast.backend(backward):
        loss.backward()
    assert spy.calls == calls


def test_each_thread_has_its_own_choice(spy):
    barrier = threading.Barrier(2, timeout=30)

    def work(choice):
        with ptwt_fast.backend(choice):
            barrier.wait()
            energy(torch.randn(16))
            barrier.wait()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, ["reference", "native"]))
    assert spy.calls == ["down"]


def test_an_obstacle_warns_once_and_falls_back(spy):
    spy.reason = "NVRTC is missing. Install it."
    with pytest.warns(RuntimeWarning, match=spy.reason) as caught:
        bands = [assert_like_pywavelets("dwt", torch.randn(16), "db2") for _ in range(3)]
    assert (len(bands), len(caught), spy.calls) == (3, 1, [])


def test_native_raises_rather_than_fall_back(spy, monkeypatch):
    spy.reason = "NVRTC is missing. Install it."
    with ptwt_fast.backend("native"):
        with pytest.raises(RuntimeError, match=spy.reason):
            energy(torch.randn(16))
        monkeypatch.delitem(_runtime.NATIVE, "cpu")
        with pytest.raises(RuntimeError, match="no kernels for cpu"):
            energy(torch.randn(16))


def test_a_torch_without_a_private_name_gets_the_reference(spy, monkeypatch):
    assert torch_private.MISSING == []
    data = torch.randn(2, 16)
    expected = torch.func.hessian(energy)(data)
    spy.calls.clear()
    monkeypatch.setattr(torch_private, "MISSING", [])
    monkeypatch.setattr(torch_private, "func_is_active", torch_private._find("_C._renamed"))
    with pytest.warns(RuntimeWarning, match="torch._C._renamed"):
        assert_close(torch.func.hessian(energy)(data), expected)
    assert spy.calls == []


def test_import_and_eager_calls_leave_cuda_and_dynamo_alone():
    script = """
import sys, torch, ptwt_fast
ptwt_fast.wavedec(torch.ones(16), "db2")
assert not torch.cuda.is_initialized()
assert "torch._dynamo" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
