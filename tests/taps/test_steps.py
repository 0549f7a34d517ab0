"""Training steps through taps, by the public functions."""

import pytest
import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

import ptwt_fast

from ..support.conformance import Model, assert_conforms, expected, with_gradients
from ..support.oracle import assert_close


def decimated(data, filters):
    bank = ptwt_fast.FilterBank(*filters)
    bands = ptwt_fast.wavedec2(data, bank, level=2)
    return [*tree_leaves(bands), ptwt_fast.waverec2(bands, bank)]


def stationary(data, filters):
    bank = ptwt_fast.FilterBank(*filters[..., :2])
    bands = ptwt_fast.swt(data, bank, 3, trim_approx=True)
    return [*bands, ptwt_fast.iswt(bands, bank)]


def inputs(device, channels=()):
    shapes = (3, 16, 16), (4, *channels, 4)
    return [torch.randn(each, dtype=torch.float64).to(device).requires_grad_() for each in shapes]


@pytest.mark.parametrize("function", [decimated, stationary])
@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize("with_data", [True, False])
def test_gradients(device, function, is_shared, with_data):
    data, filters = inputs(device, () if is_shared else (3,) if function is decimated else (16,))
    assert_conforms(with_gradients(function), [data.requires_grad_(with_data), filters])


@pytest.mark.dispatch
def test_autograd_keeps_only_the_input_and_the_taps(device):
    (data, filters), kept = inputs(device), []
    with torch.autograd.graph.saved_tensors_hooks(kept.append, lambda _: None):
        ptwt_fast.wavedec2(data, ptwt_fast.FilterBank(*filters), level=2)
    assert sorted(tensor.numel() for tensor in kept) == [8, 8, data.numel()]


def our_operators(graph):
    names = [str(node.target).split(".") for node in graph.nodes]
    return [name[1] for name in names if name[0] == "ptwt_fast"]


@pytest.mark.dispatch
@pytest.mark.usefixtures("fresh_compiler")
@pytest.mark.parametrize(
    "function", [decimated, pytest.param(stationary, marks=pytest.mark.thorough)]
)
def test_compiled_and_exported_steps_stay_fused(device, function):
    graphs, leaves = [], inputs(device)
    wanted = expected(with_gradients(function), leaves)
    maps = ["dwt_down", "dwt_up"] if function is decimated else ["swt_down", "swt_up"]

    def note(module, _):
        graphs.append(our_operators(module.graph))
        return make_boxed_func(module)

    compiled = torch.compile(function, fullgraph=True, backend=aot_autograd(fw_compiler=note))
    assert_close(with_gradients(compiled)(*leaves), wanted)
    assert graphs == [maps, ["tap_gradients"] * 2]

    program = torch.export.export(Model(function), tuple(leaves))
    assert our_operators(program.graph) == maps
    step = make_fx(lambda *leaves: with_gradients(program.module())(*leaves))(*leaves)
    assert our_operators(step.graph) == [*maps, "tap_gradients", "tap_gradients"]
    assert_close(step(*leaves), wanted)


def test_the_schema_stays_as_saved_programs_know_it():
    assert str(torch.ops.ptwt_fast.tap_gradients.default._schema) == (
        "ptwt_fast::tap_gradients(Tensor signal, Tensor[] bands, Tensor[] tap_tensors, int[] axes, "
        "int[] modes, int[] filter_lengths, float[] taps, int levels, int start_level, int wanted, "
        "str backend) -> Tensor[]"
    )
