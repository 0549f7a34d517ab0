"""The wavelet loss."""

import numpy as np
import pytest
import torch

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
        ({"p": 0.5}, ValueError, "at least 1"),
        ({"reduction": "max"}, ValueError, "'mean', 'sum', 'none'"),
    ]:
        with pytest.raises(error, match=message):
            nn.WaveletLoss("haar", **options)
    with pytest.raises(ValueError, match=r"one shape, got \(2, 8\) and \(8,\)"):
        nn.WaveletLoss("haar")(torch.ones(2, 8), torch.ones(8))
