"""The wavelet loss."""

from functools import partial

import numpy as np
import pytest
import pywt
import torch
from torch.nn import functional

import ptwt_fast
from ptwt_fast import nn

from ..support.oracle import assert_close, pywavelets


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("p", [1, 1.5, 2])
def test_it_equals_its_formula(dtype, p):
    first, second = torch.randn(2, 3, 13, 2, 14, dtype=dtype)
    for axes, weights in [((1,), None), ((-1, 1), [0.5, 0, 3]), ((1, 3), [2])]:
        level = weights and len(weights) - 1
        low, *levels = pywavelets("wavedecn", first - second, "db2", "reflect", level, axes)
        groups = [[low], *[list(details.values()) for details in levels]]
        terms = [(np.abs(group) ** p).mean(0).mean(axes) for group in groups]
        expected = np.tensordot(weights or np.ones(len(terms)), terms, 1)

        for reduction, reduce in [("none", np.asarray), ("mean", np.mean), ("sum", np.sum)]:
            options = {"weights": weights, "p": p, "reduction": reduction}
            criterion = nn.WaveletLoss("db2", "reflect", axes=axes, **options)
            assert_close(criterion(first, second), reduce(expected))
            assert_close(criterion(first.numpy(), second.numpy()), reduce(expected))


def test_a_weight_for_each_band():
    first, second = torch.randn(2, 3, 13, 14, dtype=torch.float64)
    low, coarse, fine = pywavelets("wavedec2", first - second, "db2", "symmetric", 2)
    pairs = zip([0.5, 1, 2, 3, 4, 5, 6], [low, *coarse, *fine], strict=True)
    expected = sum(weight * np.abs(band).mean() for weight, band in pairs)
    weights = [0.5, (1, 2, 3), {"da": 4, "ad": 5, "dd": 6}]
    assert_close(nn.WaveletLoss("db2", axes=(1, 2), weights=weights)(first, second), expected)


@pytest.mark.parametrize(
    ("options", "function"),
    [
        ({"loss": "l1"}, functional.l1_loss),
        ({"loss": "mse"}, functional.mse_loss),
        ({"loss": "huber"}, functional.huber_loss),
        ({"loss": "huber", "delta": 0.3}, partial(functional.huber_loss, delta=0.3)),
        ({"loss": "smooth_l1", "delta": 0.3}, partial(functional.smooth_l1_loss, beta=0.3)),
        ({"loss": "charbonnier"}, lambda a, b: ((a - b).square() + 1e-6).sqrt().mean()),
    ],
)
def test_the_elementwise_losses_are_torchs(options, function):
    first, second = torch.randn(2, 3, 30, dtype=torch.float64)
    first.requires_grad_()
    sides = [ptwt_fast.wavedec(each, "db2", level=2) for each in (first, second)]
    losses = nn.WaveletLoss("db2", level=2, **options)(first, second), sum(map(function, *sides))
    assert_close(*[(loss, torch.autograd.grad(loss, first)) for loss in losses])


@pytest.mark.parametrize("norm", [False, True])
def test_the_stationary_loss_is_that_of_swt(norm):
    first, second = torch.randn(2, 3, 12, 8, dtype=torch.float64)
    low, *levels = pywt.swt2((first - second).numpy(), "db2", 2, trim_approx=True, norm=norm)
    expected = np.abs(low).mean() + sum(np.abs(level).mean() for level in levels)
    for wavelet in "db2", nn.LearnableWavelet("db2").double():
        criterion = nn.WaveletLoss(wavelet, level=2, axes=(1, 2), transform="swt", norm=norm)
        assert criterion(first, second).item() == pytest.approx(expected)


@pytest.mark.parametrize("mode", [None, "symmetric"])
def test_and_at_any_size_and_in_any_mode_that_of_modwt(mode):
    first, second = torch.randn(2, 3, 37, dtype=torch.float64)
    bands = ptwt_fast.modwt(first - second, "db2", 3, mode=mode or "periodic")
    criterion = nn.WaveletLoss("db2", mode, 3, transform="swt", norm=True)
    assert_close(criterion(first, second), sum(band.abs().mean() for band in bands))


@pytest.mark.parametrize("transform", ["dwt", "swt"])
def test_with_norm_the_size_does_not_matter(transform):
    for wavelet in "haar", nn.LearnableWavelet("haar"):
        criterion = nn.WaveletLoss(wavelet, axes=(-2, -1), transform=transform, norm=True)
        losses = []
        for size in 32, 128:
            zeros = torch.zeros(4, size, size)
            assert criterion(zeros + 0.25, zeros).item() == pytest.approx(0.25, rel=1e-4)
            losses.append(criterion(torch.randn_like(zeros), zeros).item())
        assert losses[0] == pytest.approx(losses[1], rel=0.05)


def test_gradients_reach_both_sides_and_are_finite_at_a_perfect_fit():
    first, second = (torch.randn(2, 9, dtype=torch.float64, requires_grad=True) for _ in "12")
    for p in (1, 1.5, 2):
        criterion = nn.WaveletLoss("db2", p=p)
        assert torch.autograd.gradcheck(criterion, (first, second))
        (gradient,) = torch.autograd.grad(criterion(first, first.detach()), first)
        assert not gradient.any()
    assert torch.autograd.gradgradcheck(criterion, (first, first.detach().clone()))


def test_narrow_types_neither_wrap_nor_overflow():
    criterion = nn.WaveletLoss("haar", level=2, p=2).half()
    for dtype in (torch.uint8, torch.float16):
        loss = criterion(torch.zeros(8, dtype=dtype), torch.full((8,), 200, dtype=dtype))
        assert (loss.dtype, loss.item()) == (torch.float32, pytest.approx(400**2))


def test_meta_tensors_and_compilation(fresh_compiler):
    criterion = nn.WaveletLoss(nn.LearnableWavelet("db2"), axes=(-2, -1), weights=[1, 2])
    first, second = torch.randn(2, 2, 7, 8)
    compiled = torch.compile(criterion, fullgraph=True, backend="eager")
    assert_close(compiled(first, second), criterion(first, second))
    assert criterion.to("meta")(first.to("meta"), second.to("meta")).is_meta


def test_bad_arguments():
    for options, error, message in [
        ({"level": 2, "weights": [1, 1]}, ValueError, "level \\+ 1 = 3 entries"),
        ({"weights": []}, ValueError, "one or more"),
        ({"weights": [1, -1]}, ValueError, "at least 0"),
        ({"weights": 1.0}, TypeError, "a sequence of numbers"),
        ({"weights": {0: 0.5, 1: 2.0}}, TypeError, "a sequence of numbers"),
        ({"weights": {2.0, 1.0}}, TypeError, "a sequence of numbers"),
        ({"weights": torch.ones(2, requires_grad=True)}, TypeError, "fixed numbers"),
        ({"weights": [1, (1, 2, 3)]}, ValueError, "for two axes, a triple"),
        ({"weights": [1, {"dd": 1}]}, ValueError, r"the keys \['d'\], got \['dd'\]"),
        ({"weights": [{"d": 1}, 1]}, TypeError, "a sequence of numbers"),
        ({"transform": "cwt"}, ValueError, "one of dwt, swt"),
        ({"loss": "l2"}, ValueError, "one of lp, l1, mse, huber"),
        ({"loss": "huber", "p": 2}, ValueError, "p is the exponent of the loss 'lp'"),
        ({"delta": 1}, ValueError, "delta belongs to the losses"),
        ({"loss": "huber", "delta": 0}, ValueError, "above 0"),
        ({"p": 0.5}, ValueError, "at least 1"),
        ({"reduction": "max"}, ValueError, "'mean', 'sum', 'none'"),
    ]:
        with pytest.raises(error, match=message):
            nn.WaveletLoss("haar", **options)
    with pytest.raises(ValueError, match=r"one shape, got \(2, 8\) and \(8,\)"):
        nn.WaveletLoss("haar")(torch.ones(2, 8), torch.ones(8))


def test_a_repeated_call_follows_the_attributes_and_still_warns():
    layer, (x, y) = ptwt_fast.nn.WaveletLoss("db2", level=2), torch.randn(2, 1, 16, 16)
    for weights in None, [1.0, 2.0, 3.0], [1.0, 2.0, 5.0]:
        layer.weights = weights
        wanted = ptwt_fast.nn.WaveletLoss("db2", level=2, weights=weights)(x, y)
        assert all([layer(x, y) == wanted for _ in range(3)])
    layer.weights, layer.level = None, 2.0
    with pytest.raises(TypeError, match="level"):
        layer(x, y)
    layer.level = 4
    for _ in range(3):
        with pytest.warns(UserWarning, match="Level value"):
            layer(x, y)
