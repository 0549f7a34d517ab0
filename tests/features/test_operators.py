"""That features stays fused in both passes, also under tracers, and checks saved programs."""

import pytest
import torch

import ptwt_fast
from ptwt_fast._transforms.features.jobs import Features

from ..support.conformance import Model, with_gradients
from ..support.oracle import assert_close
from .problems import every_transform

RECIPE = (
    "Tensor[] lengths, Tensor[] tap_tensors, str transform, int mode, float[] taps, float leak, "
    "int levels, str stats, str order, bool omits, SymInt[] windows, str backend"
)
ARGUMENTS = {
    "lengths": [],
    "tap_tensors": [],
    "transform": "dwt",
    "mode": 1,
    "taps": [0.5] * 8,
    "leak": 0.0,
    "levels": 2,
    "stats": "energy,std",
    "order": "natural",
    "omits": False,
    "windows": [],
    "backend": "auto",
}


@pytest.fixture
def only_kernels(monkeypatch):
    monkeypatch.setattr(Features, "compose", lambda *_: pytest.fail("features was composed"))


def test_schemas_stay_as_saved_programs_know_them():
    for name, tensors in ("features", ""), ("features_gradient", "Tensor gradient, "):
        found = getattr(torch.ops.ptwt_fast, name).default._schema
        assert str(found) == f"ptwt_fast::{name}(Tensor signal, {tensors}{RECIPE}) -> Tensor"


@every_transform
@pytest.mark.usefixtures("only_kernels")
def test_a_step_composes_nothing_and_keeps_only_the_signal(device, transform):
    signal, saved = torch.randn(4, 90, dtype=torch.float64, device=device, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        table = ptwt_fast.features(signal, "db2", level=3, transform=transform, window=40, hop=17)
    assert [each.data_ptr() for each in saved] == [signal.data_ptr()]
    assert torch.autograd.grad(table.sum(), signal)[0][:, :74].all()


@pytest.mark.dispatch
@pytest.mark.usefixtures("only_kernels", "fresh_compiler")
def test_compiled_and_exported_steps_compose_nothing(device):
    def function(signal, lengths):
        options = {"transform": "modwt", "nan": "omit", "lengths": lengths}
        return [ptwt_fast.features(signal, "db2", level=2, **options)]

    signal = torch.randn(2, 40, dtype=torch.float64, device=device, requires_grad=True)
    inputs = signal, torch.tensor([40, 25], device=device)
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    exported = torch.export.export(Model(function), inputs).module()
    inputs = signal, torch.tensor([13, 39], device=device)
    for traced in compiled, exported:
        assert_close(with_gradients(traced)(*inputs), with_gradients(function)(*inputs))


def test_the_gradients_operator_composes_what_the_kernels_do_not_take():
    signal = torch.randn(2, 30, dtype=torch.complex128, requires_grad=True)
    table = torch.ops.ptwt_fast.features(signal, **ARGUMENTS)
    found = torch.ops.ptwt_fast.features_gradient(signal.detach(), table.detach(), **ARGUMENTS)
    assert_close(found, torch.autograd.grad(table, signal, table, create_graph=True)[0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lengths": [torch.ones(2, dtype=torch.int32)]}, "lengths must be int64"),
        ({"lengths": [torch.ones(3, dtype=torch.int64)]}, r"sizes \(2,\) or ones"),
        ({"taps": [], "tap_tensors": [torch.ones(3, 2, 4)]}, "a tap tensor must have the shape"),
        ({"taps": [0.5] * 6}, "are not a cascade"),
        ({"levels": -1}, "are not a cascade"),
        ({"mode": 9}, "mode must be"),
        ({"windows": [31, 1]}, "window must be between"),
        ({"windows": [8]}, "do not describe the rows"),
        ({"stats": "energy,energy"}, "each once"),
        ({"stats": "energy"}, "gradient must be like the table"),
    ],
)
def test_the_arguments_of_a_saved_program_are_checked(changes, message):
    with pytest.raises(ValueError, match=message):
        torch.ops.ptwt_fast.features_gradient(
            torch.ones(2, 30), torch.ones(2, 3, 2), **ARGUMENTS | changes
        )
