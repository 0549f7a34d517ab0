"""CUDA's "illegal memory access" in backward: kernels that trust a gradient's layout or values."""

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map

from ..support.conformance import assert_conforms, every_subject, expected
from ..support.layouts import LAYOUTS
from ..support.oracle import assert_close, random_like

pytestmark = every_subject

# Rows of 64 float32 allow the widest loads, so only the layout can forbid them.
SIZES = {"length": 64, "dtype": torch.float32}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_illegal_memory_access_for_any_layout(device, subject, layout):
    inputs = [LAYOUTS[layout](t).requires_grad_() for t in subject.inputs(device, **SIZES)]
    probes = random_like(subject.function(*inputs))

    def gradients(*inputs):
        results = subject.function(*inputs)
        laid_out = [LAYOUTS[layout](probe.to(inputs[0].device)) for probe in probes]
        return results, torch.autograd.grad(results, inputs, laid_out)

    assert_conforms(gradients, inputs)


def test_no_illegal_memory_access_for_expanded_or_missing_gradients(device, subject):
    inputs = subject.leaves(device, **SIZES)

    def gradients(*inputs):
        # The gradient of a sum is one number, expanded. The other results get none.
        return [
            torch.autograd.grad(result.sum(), inputs, retain_graph=True, materialize_grads=True)
            for result in subject.function(*inputs)
        ]

    assert_conforms(gradients, inputs)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -float("inf")])
def test_no_illegal_memory_access_for_values_that_are_not_finite(device, subject, value):
    inputs = subject.inputs(device, **SIZES)
    probes = random_like(subject.function(*inputs))
    # The gradient of a correlation is a filter, and how far NaN spreads from a tap is left open.
    for tensor in [inputs[0]] if subject.name.endswith("correlate") else [inputs[0], probes[-1]]:
        tensor.view(-1)[[0, tensor.numel() // 2, -1]] = value

    def results_and_gradient(first, *others):
        results = subject.function(first.requires_grad_(), *others)
        return results, torch.autograd.grad(results, first, [p.to(first.device) for p in probes])

    # Whether infinities cancel to NaN depends on how a sum is grouped.
    def without_infinities(tree):
        return tree_map(lambda t: t.where(t.isfinite(), float("nan")), tree)

    found = without_infinities(results_and_gradient(*inputs))
    assert any(tensor.isnan().any() for tensor in tree_leaves(found))
    assert_close(found, without_infinities(expected(results_and_gradient, inputs)))
