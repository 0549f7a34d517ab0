"""What holds for every wavelet, mode, shape, axis, stride and dtype."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._pytree import tree_leaves, tree_map

import ptwt_fast

from ..support.oracle import (
    MODES,
    TOLERANCE,
    assert_close,
    assert_like_pywavelets,
    inner_product,
    magnitude,
    pywavelets,
    random_like,
)
from ..support.problems import EXACT_WAVELETS, problems

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


def random_bands(problem, device):
    bands = pywavelets("wavedecn", problem.signal("cpu"), *problem.analysis)
    return tree_map(
        lambda band: problem.laid_out(torch.randn(band.shape, dtype=problem.dtype).to(device)),
        bands,
    )


@given(data=st.data())
def test_every_band_equals_pywavelets(device, variant, data):
    problem = data.draw(problems(variant))
    assert_like_pywavelets("wavedecn", problem.signal(device), *problem.analysis)


@given(data=st.data())
def test_synthesis_of_any_bands_equals_pywavelets(device, variant, data):
    problem = data.draw(problems(variant))
    assert_like_pywavelets("waverecn", random_bands(problem, device), *problem.synthesis)


@given(data=st.data())
def test_perfect_reconstruction(device, variant, data):
    problem = data.draw(problems(variant, EXACT_WAVELETS))
    signal = problem.signal(device)
    bands = ptwt_fast.wavedecn(signal, *problem.analysis)
    restored = ptwt_fast.waverecn(bands, *problem.synthesis, shape=problem.sizes)
    assert_close(restored, signal, scale=magnitude(bands))


@given(data=st.data())
def test_linearity(device, variant, data):
    problem = data.draw(problems(variant))
    x = problem.signal(device)
    y = random_like(x)
    of_x, of_y, of_sum = (ptwt_fast.wavedecn(s, *problem.analysis) for s in (x, y, x - 2 * y))
    expected = tree_map(lambda a, b: a - 2 * b, of_x, of_y)
    assert_close(of_sum, expected, scale=magnitude([x, y, of_x, of_y]))


@pytest.mark.parametrize("mode", MODES)
def test_the_reference_is_right_and_repeatable_on_every_device(device, mode):
    signal = torch.randn(2, 3, 300, 21).to(device).requires_grad_()
    with ptwt_fast.backend("reference"):
        bands = assert_like_pywavelets("wavedec2", signal, "db6", mode, 1, (1, 3))
        assert_like_pywavelets("waverec2", bands, "db6", mode, (1, 3))
        first, second = (
            torch.autograd.grad(tree_leaves(bands), signal, tree_leaves(bands), retain_graph=True)[
                0
            ]
            for _ in range(2)
        )
    assert torch.equal(first, second)
    assert inner_product(signal, first) == pytest.approx(
        inner_product(bands, bands), rel=TOLERANCE[signal.dtype]
    )


def assert_gradient_is_transpose(function, inputs, problem):
    """The inner-product test, and each entry against the reference in double precision."""
    inputs = tree_map(lambda tensor: tensor.detach().requires_grad_(), inputs)
    outputs = tree_leaves(function(inputs))
    probes = [problem.laid_out(probe) for probe in random_like(outputs)]
    gradients = torch.autograd.grad(outputs, tree_leaves(inputs), probes)

    def norm(tree):
        return np.sqrt(inner_product(tree, tree).real)

    error = abs(inner_product(outputs, probes) - inner_product(inputs, gradients))
    scale = norm(outputs) * norm(probes) + norm(inputs) * (norm(gradients) + norm(probes))
    assert error <= TOLERANCE[problem.dtype] * scale

    # One number says little about a few wrong entries of a large or coarse gradient.
    dtype = torch.promote_types(problem.dtype, torch.float64)
    wide = tree_map(lambda tensor: tensor.detach().to("cpu", dtype).requires_grad_(), inputs)
    with ptwt_fast.backend("reference"):
        expected = torch.autograd.grad(
            tree_leaves(function(wide)), tree_leaves(wide), [p.to("cpu", dtype) for p in probes]
        )
    assert_close(gradients, expected, scale=magnitude(probes))


@given(data=st.data())
def test_gradient_of_analysis_is_its_transpose(device, variant, data):
    problem = data.draw(problems(variant))
    assert_gradient_is_transpose(
        lambda signal: ptwt_fast.wavedecn(signal, *problem.analysis),
        problem.signal(device),
        problem,
    )


@given(data=st.data())
def test_gradient_of_synthesis_is_its_transpose(device, variant, data):
    problem = data.draw(problems(variant))
    shape = data.draw(st.sampled_from([None, problem.sizes]))
    assert_gradient_is_transpose(
        lambda bands: ptwt_fast.waverecn(bands, *problem.synthesis, shape=shape),
        random_bands(problem, device),
        problem,
    )
