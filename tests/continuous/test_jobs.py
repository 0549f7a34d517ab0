"""Magnitudes, powers and learnt scales: the fused passes against their composition."""

import itertools
from unittest import mock

import pytest
import torch
from torch._dynamo.backends.common import aot_autograd

import ptwt_fast
from ptwt_fast._transforms.continuous import jobs

from ..support.oracle import assert_close, random_like
from .test_cwt import on_route

pytestmark = pytest.mark.slow

SCALES = [1.37, 6.21, 3.0]


def step(signal, scales, wavelet, output, gradient=None):
    result, _ = ptwt_fast.cwt(signal, scales, wavelet, method="exact", hop=2, output=output)
    gradient = random_like(result) if gradient is None else gradient
    leaves = [each for each in (signal, scales) if getattr(each, "requires_grad", False)]
    return result, gradient, *torch.autograd.grad(result, leaves, gradient)


@pytest.mark.parametrize("route", ["native", "scales_on_device"])
@pytest.mark.parametrize("wavelet", ["morl", "mexh", "gaus3", "cgau2", "cmor1.5-1", "fbsp2-1.5-1"])
def test_the_fused_gradients_are_those_of_the_composition(device, route, wavelet):
    scales = torch.tensor(SCALES, dtype=torch.float64, device=device, requires_grad=True)
    for output, dtype in itertools.product(jobs.OUTPUTS, [torch.float64, torch.complex128]):
        signal = torch.randn(2, 3, 150, dtype=dtype).to(device).requires_grad_()
        # Small enough to cut this batch into chunks.
        sizes = {"_CHUNK_BYTES_PER_THREAD": 15_000, "_CHUNK_BYTES_OFF_CPU": 15_000}
        with on_route(route), mock.patch.multiple(jobs, **sizes):
            found = step(signal, scales, wavelet, output)
        with ptwt_fast.backend("reference"):
            wanted = step(signal, scales, wavelet, output, found[1])
        assert_close(found, wanted)


@pytest.mark.parametrize("output", ["abs", "power"])
def test_autograd_keeps_only_the_signal(device, output):
    signal, saved = torch.randn(3, 200).to(device).requires_grad_(), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        result, _ = ptwt_fast.cwt(signal, SCALES, "cmor1.5-1.0", output=output)
    assert [tensor.data_ptr() for tensor in saved] == [signal.data_ptr()]
    (found,) = torch.autograd.grad(result.sum(), signal)
    magnitudes = ptwt_fast.cwt(signal, SCALES, "cmor1.5-1.0")[0].abs()
    total = (magnitudes if output == "abs" else magnitudes**2).sum()
    assert_close(found, torch.autograd.grad(total, signal)[0])


@pytest.mark.usefixtures("fresh_compiler")
def test_compiled_code_runs_both_passes_fused(device):
    graphs = []

    def note(graph, inputs):
        graphs.append(graph.code)
        return graph

    def function(signal):
        return ptwt_fast.cwt(signal, SCALES, "cgau2", output="power")[0]

    backend = aot_autograd(fw_compiler=note, bw_compiler=note)
    signal = torch.randn(3, 200).to(device).requires_grad_()
    results = [each(signal) for each in (torch.compile(function, backend=backend), function)]
    assert_close(*[(result, torch.autograd.grad(result, signal, result)) for result in results])
    assert ["cwt_output" in graphs[0], "cwt_gradient" in graphs[1]] == [True, True]
    assert not any("cwt_down" in graph for graph in graphs)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_the_gradients_of_half_types(device, dtype):
    for wavelet, output in itertools.product(["mexh", "cgau2"], ["coef", "power"]):
        signal = torch.randn(2, 150).to(device, dtype).requires_grad_()
        _, gradient, found = step(signal, SCALES, wavelet, output)
        wide = gradient if gradient.is_complex() else gradient.float()
        wanted = step(signal.detach().float().requires_grad_(), SCALES, wavelet, output, wide)[2]
        assert found.dtype == dtype
        assert_close(found, wanted)
