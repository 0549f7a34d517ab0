"""Faults that users of other wavelet libraries report."""

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves

import ptwt_fast

from ..support.oracle import MODES, assert_close, assert_like_pywavelets, pywavelets

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


def test_65536_rows_make_a_round_trip_and_a_backward_pass(device):
    data = torch.randn(65536, 32).to(device).requires_grad_()
    bands = assert_like_pywavelets("wavedec", data, "db4", "reflect", 4)
    restored = ptwt_fast.waverec(bands, "db4", "reflect")
    assert_close(restored, data)
    probe = torch.randn_like(data)
    assert_close(torch.autograd.grad(restored, data, probe)[0], probe)


@pytest.mark.parametrize("mode", MODES)
def test_autograd_equals_the_exact_jacobian(device, mode):
    impulses = np.eye(100).reshape(100, 10, 10)
    responses = tree_leaves(pywavelets("dwt2", impulses, "db3", mode))
    jacobian = np.concatenate([band.reshape(100, -1) for band in responses], axis=1).T

    # Item i of the batch takes the gradient of coefficient i.
    data = torch.randn(len(jacobian), 10, 10, dtype=torch.float64).to(device).requires_grad_()
    bands = tree_leaves(ptwt_fast.dwt2(data, "db3", mode))
    torch.cat([band.flatten(1) for band in bands], dim=1).trace().backward()
    assert_close(data.grad.flatten(1), jacobian)


@pytest.mark.parametrize("asking", range(3))
def test_any_band_alone_gets_its_gradient(device, asking):
    bands = ptwt_fast.wavedec(torch.randn(32, device=device), "db2", "periodization", 2)
    bands[asking].requires_grad_()
    ptwt_fast.waverec(bands, "db2", "periodization").square().sum().backward()
    assert_close(bands[asking].grad, 2 * bands[asking])
    assert sum(band.grad is not None for band in bands) == 1


def test_autograd_keeps_no_tensor(device):
    data, kept = torch.randn(2, 2, 64, 64, device=device, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(kept.append, lambda _: None):
        restored = ptwt_fast.waverec2(ptwt_fast.wavedec2(data, "db4", level=3), "db4")
    assert kept == []
    restored.sum().backward()
    assert_close(data.grad, torch.ones_like(data))


def test_autocast_with_backward_outside_the_block(device):
    data = torch.randn(1, 2, 12, 12, device=device, requires_grad=True)
    with torch.autocast(device, torch.bfloat16):
        bands = assert_like_pywavelets("wavedec2", data, "db2", level=2)
        restored = assert_like_pywavelets("waverec2", bands, "db2")
    restored.sum().backward()
    assert_close(data.grad, torch.ones_like(data))


def test_taps_are_not_rounded_by_earlier_calls(device):
    for dtype in torch.float16, torch.float32, torch.float64:
        assert_like_pywavelets("dwt", torch.randn(30).to(device, dtype), "db2")


def test_integer_input_does_not_truncate_the_taps(device):
    data = torch.arange(16, device=device)
    assert_close(ptwt_fast.dwt(data, "db2"), pywavelets("dwt", data, "db2"))


def test_signals_shorter_than_the_filter(device):
    data = torch.randn(8, 8, dtype=torch.float64).to(device)
    bands = assert_like_pywavelets("dwt2", data, "db6", "periodization")
    assert_close(ptwt_fast.idwt2(bands, "db6", "periodization"), data)
    assert_like_pywavelets("dwt", data[0, :4], "db6", "reflect")


def test_one_sample_and_empty_shapes(device):
    with pytest.raises(ValueError, match="at least 2 samples"):
        ptwt_fast.dwt(torch.ones(1, device=device), "db2", "reflect")
    with pytest.raises(ValueError, match="must not be empty"):
        ptwt_fast.dwt(torch.ones(4, 0, device=device), "db2")
    bands = assert_like_pywavelets("dwt", torch.ones(0, 8, device=device), "db2")
    assert ptwt_fast.idwt(*bands, "db2").shape == (0, 8)


@pytest.mark.parametrize("shape", [(8, 8), (1, 8, 8), (1, 3, 1, 8, 8)])
def test_untouched_axes_stay_as_given(device, shape):
    bands = assert_like_pywavelets("wavedec2", torch.randn(shape, device=device), "haar")
    assert ptwt_fast.waverec2(bands, "haar").shape == shape


def test_odd_sizes_make_a_round_trip(device):
    data = torch.randn(11, 13, device=device)
    bands = ptwt_fast.wavedec2(data, "db2")
    assert ptwt_fast.waverec2(bands, "db2").shape == (12, 14)
    assert_close(ptwt_fast.waverec2(bands, "db2", shape=(11, 13)), data)


def test_a_width_of_zero_leaves_that_side_alone(device):
    assert ptwt_fast.pad([4, 1, 7, 2], (2, 0), "smooth").tolist() == [10, 7, 4, 1, 7, 2]
    data = torch.tensor([4.0, 1, 7, 2], device=device)
    assert ptwt_fast.pad(data, (2, 0), "smooth").tolist() == [10, 7, 4, 1, 7, 2]
    assert ptwt_fast.pad(data, (2, 0), "antisymmetric").tolist() == [-1, -4, 4, 1, 7, 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["soft", "garrote"])
def test_a_threshold_of_zero_keeps_a_flat_lead(device, kind):
    assert ptwt_fast.threshold([3, 0], 0, kind).tolist() == [3, 0]
    data = torch.tensor([3.0, 0.0], device=device, requires_grad=True)
    for value in 0, 0.0, torch.zeros((), device=device, requires_grad=True):
        result = ptwt_fast.threshold(data, value, kind)
        assert result.tolist() == [3, 0]
        assert torch.autograd.grad(result.sum(), data, retain_graph=True)[0].tolist() == [1, 1]
    assert torch.autograd.grad(result.sum(), value)[0] == (-1 if kind == "soft" else 0)


def test_a_band_can_be_edited_in_place_under_autograd(device):
    data = torch.randn(2, 32, device=device, requires_grad=True)
    bands = ptwt_fast.wavedec(data, "db2", "periodization", 2)
    bands[1] *= 0
    restored = ptwt_fast.waverec(bands, "db2", "periodization")
    # The whole is an orthogonal projection, and so its own transpose.
    restored.backward(data.detach())
    assert_close(data.grad, restored)
