"""The public functions under torch.compile: their arguments must trace too."""

import subprocess
import sys

import pytest
import pywt
import torch
from torch.utils._pytree import tree_leaves

import ptwt_fast

from ..support.conformance import expected, with_dynamic_wavelet_object, with_gradients
from ..support.oracle import assert_close, filter_bank, pywavelets

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("fresh_compiler"),
    pytest.mark.filterwarnings("ignore:Level value"),
]


def traced(function, **options):
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def signal(*shape, device):
    return torch.randn(shape, dtype=torch.float64).to(device)


@pytest.mark.parametrize("dynamic", [False, True])
def test_every_function_traces(device, dynamic):
    def everything(x):
        results = [ptwt_fast.idwt(ptwt_fast.dwt(x, "DB2")[0], None, "db2", length=x.shape[-1])]
        for forward, inverse, shape in [
            (ptwt_fast.dwt2, ptwt_fast.idwt2, x.shape[1:]),
            (ptwt_fast.dwtn, ptwt_fast.idwtn, x.shape),
            (ptwt_fast.wavedec2, ptwt_fast.waverec2, None),
            (ptwt_fast.wavedecn, ptwt_fast.waverecn, None),
            (ptwt_fast.wavedec3, ptwt_fast.waverec3, x.shape),
        ]:
            bands = forward(x, ["db2"], "reflect")
            results += [bands, inverse(bands, "db2", "reflect", shape=shape)]
        level = ptwt_fast.dwt_max_level(x.shape[0], "db2") + ptwt_fast.dwtn_max_level(
            x.shape, "db2"
        )
        bands = ptwt_fast.wavedec(x, "db2", 1, level, axis=0)
        return [*results, ptwt_fast.waverec(bands, "db2", 1, axis=0)]

    data = signal(7, 10, 13, device=device)
    assert_close(traced(everything, dynamic=dynamic)(data), expected(everything, [data]))


@pytest.mark.parametrize("dynamic", [False, pytest.param(True, marks=with_dynamic_wavelet_object)])
def test_wavelet_objects_and_a_change_of_them(device, dynamic):
    def round_trip(x, wavelet, mode, level):
        bands = ptwt_fast.wavedec(x, wavelet, mode, level)
        return bands, ptwt_fast.waverec(bands, wavelet, mode)

    compiled, data = traced(round_trip, dynamic=dynamic), signal(3, 40, device=device)
    custom = [pywt.Wavelet("db2", filter_bank=torch.randn(4, 4).tolist()) for _ in range(2)]
    for wavelet, level in zip([pywt.Wavelet("db2"), *custom, "haar"], [2, 2, 2, 3], strict=True):
        bands, restored = compiled(data, wavelet, pywt.Modes.smooth, level)
        assert_close(bands, pywavelets("wavedec", data, wavelet, "smooth", level))
        assert_close(restored, pywavelets("waverec", bands, wavelet, "smooth"))


@pytest.mark.parametrize(
    "wavelet",
    ["db2", pytest.param(pywt.Wavelet("db2"), marks=with_dynamic_wavelet_object)],
    ids=["name", "object"],
)
@pytest.mark.parametrize("mode", ["reflect", "periodization"])
def test_odd_and_even_sizes_share_one_round_trip(device, mode, wavelet):
    def smoothed(x):
        bands = ptwt_fast.wavedec(x, wavelet, mode)
        return [ptwt_fast.waverec([*bands[:-1], None], wavelet, mode, length=x.shape[-1])]

    compiled = traced(smoothed, dynamic=True)
    compiled(signal(9, 50, device=device).requires_grad_())
    with torch.compiler.set_stance("fail_on_recompile"):
        # All have the same default level.
        for length in (49, 51, 52, 63, 64, 77, 95):
            data = signal(length // 10, length, device=device).requires_grad_()
            assert_close(with_gradients(compiled)(data), expected(with_gradients(smoothed), [data]))


def test_inductor_keeps_the_layouts_that_the_operators_promise(device):
    def block(x):
        low, (horizontal, _, _) = ptwt_fast.dwt2(x, "db2")
        return [ptwt_fast.idwt2((low, (horizontal, None, None)), "db2"), horizontal]

    data = signal(2, 3, 9, 12, device=device).contiguous(memory_format=torch.channels_last)
    found = with_gradients(torch.compile(block, fullgraph=True))(data.requires_grad_())
    assert_close(found, expected(with_gradients(block), [data]))
    assert found[0][0].is_contiguous(memory_format=torch.channels_last)


def test_a_module_with_learnable_filters(device):
    class Layer(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.filters = torch.nn.ParameterList(filter_bank("db2", device))

        def forward(self, x):
            return tree_leaves(ptwt_fast.wavedec2(x, ptwt_fast.FilterBank(*self.filters), level=2))

    layer, data = Layer(), signal(3, 14, 17, device=device)

    def gradients(module):
        return torch.autograd.grad(sum(b.sin().sum() for b in module(data)), [*layer.filters][:2])

    assert_close(gradients(traced(layer, dynamic=True)), gradients(layer))


def test_learnable_wavelets_are_traced_without_a_flip():
    """See ``interface.flipped``. The wrong values themselves show only on a GPU."""
    wavelet, graphs = ptwt_fast.nn.LearnableWavelet("db3", channels=2, dtype=torch.float64), []

    def transform(data):
        return ptwt_fast.dwt(data, wavelet())

    def keep(graph, inputs):
        graphs.append(graph.code)
        return graph

    data = signal(3, 2, 11, device="cpu")
    assert_close(torch.compile(transform, fullgraph=True, backend=keep)(data), transform(data))
    assert "flip" not in graphs[0]


def test_compiled_code_follows_the_backend_block():
    graphs = []

    def record(graph, _):
        graphs.append("ptwt_fast.dwt_down" in graph.code)
        return graph

    compiled = torch.compile(lambda x: ptwt_fast.dwt(x, "haar"), fullgraph=True, backend=record)
    data = torch.randn(8)
    compiled(data)
    with ptwt_fast.backend("reference"):
        assert_close(compiled(data), pywavelets("dwt", data, "haar"))
    assert graphs == [True, False]


def test_bad_input_raises_the_same_error_when_compiled():
    with pytest.raises(ValueError, match="db99"):
        torch.compile(lambda x: ptwt_fast.dwt(x, "db99"), backend="eager")(torch.ones(8))


def test_compiled_autograd(device):
    def loss(x):
        return sum(band.sin().sum() for band in ptwt_fast.wavedec(x, "db2", "smooth", 2)[1:])

    data = signal(3, 20, device=device).requires_grad_()
    value = loss(data)
    with torch._dynamo.compiled_autograd._enable(traced):
        value.backward()
    assert_close(data.grad, expected(torch.func.grad(loss), [data]))


@pytest.mark.parametrize(
    "first_call",
    [
        "torch.compile(Model(), fullgraph=True)(x)",
        "torch.export.export(Model(), (x,)).module()(x)",
    ],
    ids=["compile", "export"],
)
def test_tracing_as_the_first_call_of_a_process(device, first_call):
    script = f"""
import numpy, pywt, torch, ptwt_fast

class Model(torch.nn.Module):
    def forward(self, x):
        return ptwt_fast.wavedec(x, "db2")

x = torch.randn(3, 40, dtype=torch.float64, device="{device}")
for bands in {first_call}, Model()(x):
    for band, expected in zip(bands, pywt.wavedec(x.cpu().numpy(), "db2"), strict=True):
        assert type(band) is torch.Tensor
        numpy.testing.assert_allclose(band.cpu(), expected, rtol=0, atol=1e-12)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
