"""torch.fx.symbolic_trace takes the public functions and modules as leaves."""

import copy
import inspect
import pickle

import numpy as np
import pytest
import torch
from torch import fx

import ptwt_fast
from ptwt_fast import nn
from ptwt_fast.compat import ptwt, pytorch_wavelets

from ..support.oracle import assert_close

NAMESPACES = ptwt_fast, nn, ptwt_fast.timefreq, ptwt, pytorch_wavelets
PUBLIC = [getattr(namespace, name) for namespace in NAMESPACES for name in namespace.__all__]


def calls_of(traced):
    return [node.target for node in traced.graph.nodes if node.op.startswith("call")]


def test_every_function_is_one_node():
    functions = [f for f in PUBLIC if inspect.isfunction(f) and "ptwt_fast" in f.__module__]
    assert {ptwt_fast.wavedec, ptwt_fast.timefreq.transform, ptwt.wavedec} <= set(functions)
    traced = fx.symbolic_trace(lambda x: [function(x) for function in functions])
    assert calls_of(traced) == functions
    assert pickle.loads(pickle.dumps(functions)) == functions
    assert ptwt.wavedec is ptwt.conv_transform.wavedec


def test_every_module_is_one_node():
    kinds = [each for each in PUBLIC if inspect.isclass(each) and issubclass(each, torch.nn.Module)]
    assert {nn.DWT, pytorch_wavelets.DWTForward} <= set(kinds)
    for kind in kinds:
        # A leaf is not run, so it need not be set up.
        torch.nn.Module.__init__(layer := object.__new__(kind))
        assert calls_of(fx.symbolic_trace(torch.nn.Sequential(layer))) == ["0"], kind


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.wavelet = nn.LearnableWavelet("db2", channels=3)
        self.analysis = nn.DWT(self.wavelet, axes=(-2, -1))
        self.filters = torch.nn.Parameter(torch.randn(4, 4))

    def forward(self, x):
        low, (horizontal, vertical, _) = self.analysis(x)
        coeffs = low.relu(), (horizontal, vertical, None)
        x = ptwt_fast.idwt2(coeffs, self.wavelet(), shape=x.shape[-2:])
        x, _ = ptwt_fast.dwt(x, ptwt_fast.FilterBank(*[self.filters[i] for i in range(4)]))
        x = ptwt_fast.wavedecn(data=x, wavelet=ptwt_fast.Wavelet("sym4"), level=1, axes=-1)[1]["d"]
        return ptwt_fast.cwt(x, np.arange(1, 3), "mexh")[0]


def test_a_traced_network_takes_new_sizes_trains_and_is_stored():
    def step(model):
        result = model(data)
        gradients = torch.autograd.grad(
            result.square().sum(), [model.wavelet.angles, model.filters]
        )
        return result, gradients

    network, data = Network(), torch.randn(2, 3, 15, 33)
    traced = fx.symbolic_trace(network)
    for model in traced, copy.deepcopy(traced), pickle.loads(pickle.dumps(traced)):
        assert_close(step(model), step(network))


def test_a_layer_by_itself_is_traced_and_left_as_it_was():
    layer, data = nn.DWT(nn.LearnableWavelet("db2"), level=2), torch.randn(2, 21)
    before = set(vars(layer)), list(layer.state_dict())
    traced = fx.symbolic_trace(layer)
    assert_close(traced(data), layer(data))
    assert list(traced.parameters()) == list(layer.parameters())
    assert (set(vars(layer)), list(layer.state_dict())) == before


def test_a_subclass_keeps_its_own_forward():
    class Doubled(nn.WPT):
        def forward(self, data):
            return 2 * super().forward(data)

    model, data = torch.nn.Sequential(Doubled("haar")), torch.randn(2, 8)
    assert_close(fx.symbolic_trace(model)(data), model(data))


def test_the_hooks_of_a_layer_run_once():
    model, data = torch.nn.Sequential(nn.WPT("haar")), torch.randn(2, 8)
    model[0].register_forward_hook(lambda _, __, result: result + 1)
    assert_close(fx.symbolic_trace(model)(data), model(data))


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
def test_leaves_do_not_share_the_compilers_limit_of_graphs():
    data = torch.randn(8, 8)
    with torch._dynamo.config.patch(recompile_limit=1):
        for function in ptwt_fast.dwt, ptwt_fast.dwt2:
            compiled = torch.compile(function, fullgraph=True, backend="eager")
            assert_close(compiled(data, "haar"), function(data, "haar"))
        for layer in nn.DWT("haar"), nn.WPT("haar"):
            assert_close(torch.compile(layer, fullgraph=True, backend="eager")(data), layer(data))
