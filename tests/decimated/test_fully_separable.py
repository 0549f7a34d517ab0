"""fswavedecn, fswaverecn and their result."""

import copy
import pickle

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st

import ptwt_fast

from ..support.oracle import MODES, assert_close, filter_bank, magnitude, pywavelets

# These functions have no kernels of their own, so emulation would only repeat other tests.
pytestmark = [pytest.mark.dispatch, pytest.mark.filterwarnings("ignore:Level value")]

PROPERTIES = ["coeff_slices", "ndim", "ndim_transform", "axes", "levels", "wavelet_names", "modes"]


@st.composite
def calls(draw):
    shape = draw(st.lists(st.integers(2, 14), min_size=1, max_size=3))
    axes = tuple(draw(st.permutations(range(-len(shape), 0)))[: draw(st.integers(1, len(shape)))])

    def per_axis(*choices):
        each = st.sampled_from(choices)
        return draw(each | st.tuples(*[each] * len(axes)))

    return shape, per_axis("db2", "bior2.2"), per_axis(*MODES[:6]), per_axis(2, 1, 0, None), axes


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@given(call=calls())
def test_tensors_equal_pywavelets(device, dtype, call):
    shape, *arguments = call
    data = torch.randn(shape, dtype=dtype).to(device)
    ours = ptwt_fast.fswavedecn(data, *arguments)
    theirs = pywavelets("fswavedecn", data, *arguments)
    for name in PROPERTIES:
        assert getattr(ours, name) == getattr(theirs, name), name
    assert ours.detail_keys() == theirs.detail_keys()
    bands = [[each.approx, *[each[key] for key in each.detail_keys()]] for each in (ours, theirs)]
    assert_close(*bands)

    scale = magnitude(ours.coeffs)
    assert_close(ptwt_fast.fswaverecn(ours), pywt.fswaverecn(theirs), scale=scale)
    assert_close(ptwt_fast.fswaverecn(theirs), pywt.fswaverecn(theirs), scale=scale)
    sizes = [shape[axis] for axis in ours.axes]
    assert_close(ptwt_fast.fswaverecn(ours, shape=sizes), data, scale=scale)


def test_bands_can_be_edited_under_autograd(device):
    data = torch.randn(8, 16, device=device, requires_grad=True)
    result = ptwt_fast.fswavedecn(data, "db2", "periodization", (1, 2))
    result[1, 2] *= 0
    result.approx = torch.zeros_like(result.approx)
    restored = ptwt_fast.fswaverecn(result)
    assert not torch.allclose(restored, data)
    # The whole is an orthogonal projection, and so its own transpose.
    restored.backward(data.detach())
    assert_close(data.grad, restored)


def test_filters_per_channel_broadcast_against_the_untransformed_axes(device):
    names, data = ["db3", "coif1", "bior2.2"], torch.randn(3, 3, 3, dtype=torch.float64).to(device)
    banks = [filter_bank(name, device) for name in names]
    bank = ptwt_fast.FilterBank(*map(torch.stack, zip(*banks, strict=True)))
    for channel_axis in range(3):
        axes = [axis for axis in (2, 0, 1) if axis != channel_axis]
        result = ptwt_fast.fswavedecn(data, bank, levels=1, axes=axes)
        channels = zip(data.unbind(channel_axis), names, strict=True)
        wanted = [pywavelets("fswavedecn", *pair, levels=1).coeffs for pair in channels]
        assert_close(result.coeffs, np.stack(wanted, channel_axis))
        assert_close(ptwt_fast.fswaverecn(result, shape=(3, 3)), data)


def test_a_result_can_be_pickled_and_copied():
    result = ptwt_fast.fswavedecn(torch.randn(8, 8), "db2")
    assert b"ptwt_fast._" not in pickle.dumps(result)
    for twin in pickle.loads(pickle.dumps(result)), copy.deepcopy(result):
        assert_close(ptwt_fast.fswaverecn(twin), ptwt_fast.fswaverecn(result))


def test_bad_arguments():
    data = torch.ones(8, 8)
    result = ptwt_fast.fswavedecn(data, "haar", levels=1)
    for error, words, function, *arguments in [
        (ValueError, "levels must have an entry", ptwt_fast.fswavedecn, data, "haar", 0, [1]),
        (np.exceptions.AxisError, "distinct", ptwt_fast.fswavedecn, data, "haar", 0, 1, (0, 0)),
        (ValueError, "distinct", ptwt_fast.fswavedecn, data, "haar", 0, 1, (1, -1)),
        (TypeError, "must come from fswavedecn", ptwt_fast.fswaverecn, [data]),
        (ValueError, "index must have", result.__getitem__, (0, 2)),
        (ValueError, "index must have", result.__getitem__, (0, -1)),
        (ValueError, "index must have", result.__getitem__, (0.5, 0)),
        (ValueError, "index must have", result.__getitem__, 0),
        (ValueError, "must keep the shape", result.__setitem__, (0, 1), data),
        (ValueError, "must keep the shape", setattr, result, "coeffs", data[1:]),
        (TypeError, "all tensors", result.__setitem__, (0, 1), np.ones((4, 4))),
    ]:
        with pytest.raises(error, match=words):
            function(*arguments)
