"""The operators of shrinkage and of the loss, as saved programs call them."""

import pytest
import torch

import ptwt_fast
from ptwt_fast._cascade.chains.job import InstanceJob

from ..support.conformance import assert_conforms, with_gradients

TENSORS = "Tensor signal, Tensor[] tables, Tensor[] gradients, bool of_table"
CASCADE = "int[] axes, int[] modes, int[] filter_lengths, float[] taps, int levels"
HAAR = [0.5**0.5] * 3 + [-(0.5**0.5)]


def test_schemas_stay_as_saved_programs_know_them():
    schemas = {
        "shrink": f"({TENSORS}, {CASCADE}, float[] synthesis_taps, str method, str kind, "
        "float[] numbers, float[] finest, str backend) -> Tensor[]",
        "noise_sigma": f"({TENSORS}, {CASCADE}, float[] finest, str backend) -> Tensor[]",
        "band_loss": f"({TENSORS}, {CASCADE}, bool is_stationary, float[] weights, str penalty, "
        "float option, str backend) -> Tensor[]",
    }
    for name, schema in schemas.items():
        found = getattr(torch.ops.ptwt_fast, name).default._schema
        assert str(found) == f"ptwt_fast::{name}{schema}"


def shrink(tables=(), gradients=(), numbers=(1.0, 1.0), finest=(), backend="auto", signal=None):
    signal = torch.ones(3, 8) if signal is None else signal
    tensors = signal, list(tables), list(gradients), bool(tables and gradients)
    rule = "threshold", "soft", list(numbers), list(finest)
    return torch.ops.ptwt_fast.shrink(*tensors, [1], [0], [2], HAAR, 2, HAAR, *rule, backend)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tables": [torch.ones(2, 1)]}, "tables must be one"),
        ({"tables": [torch.ones(3, 3)]}, "tables must be one"),
        ({"tables": [torch.ones(3, 1).double()]}, "tables must be one"),
        ({"tables": [torch.ones(3, 1)], "finest": [1.0, 0.0]}, "tables must be one"),
        ({"gradients": [torch.ones(3, 7)]}, "gradients must be one"),
        ({"numbers": [1.0]}, "numbers must have"),
        ({"finest": [1.0]}, "finest must have"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        shrink(**options)


def test_the_gradient_needs_no_kernels():
    signal, gradient = torch.randn(2, 3, 8)
    found = [
        shrink([torch.full((1, 2), 0.4)], [gradient], backend=backend, signal=signal)
        for backend in ("native", "reference")
    ]
    torch.testing.assert_close(*found)


@pytest.mark.slow
def test_compiled_code_stays_fused_in_both_passes(fresh_compiler, monkeypatch):
    criterion = ptwt_fast.nn.WaveletLoss("db2", axes=(1, 2), transform="swt", loss="mse")

    def function(images):
        return [criterion(ptwt_fast.denoise(images, "db2", axes=(1, 2)), images)]

    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    images = torch.randn(2, 13, 14, dtype=torch.float64, requires_grad=True)
    assert_conforms(with_gradients(function), [images])
    for job in InstanceJob.__subclasses__():
        monkeypatch.setattr(job, "compose", None)
    torch.testing.assert_close(with_gradients(compiled)(images), with_gradients(function)(images))
