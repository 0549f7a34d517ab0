"""shrink, against the three steps done with PyWavelets."""

import numpy as np
import pytest
import torch

from ptwt_fast import shrink

from ..support.oracle import MODES, assert_close, filter_bank, widened
from .definitions import shrunk

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


@pytest.mark.parametrize("kind", ["soft", "hard", "garrote"])
def test_every_kind_in_every_mode(device, kind):
    for length in 45, 48:
        signal = torch.randn(3, length, dtype=torch.float64, device=device)
        for mode in MODES:
            expected = shrunk(signal, "db2", lambda *_: 0.7, mode, 3, [-1], kind)
            assert_close(shrink(signal, "db2", 0.7, mode, 3, kind=kind), expected)


def test_thresholds_per_instance_and_level(device):
    signal = torch.randn(3, 3, 40, dtype=torch.float64, device=device)
    values = torch.rand(3, 3, dtype=torch.float64, device=device)
    full = widened(values)[..., None]
    for threshold, per_level in [
        (values, [full] * 2),
        (values[..., None], [full] * 2),
        (values[0], [full[0]] * 2),
        (values[:, :1], [full[:, :1]] * 2),
        (values.cpu().numpy(), [full] * 2),
        (values[0, 0].cpu(), [full[0, 0]] * 2),
        ([0.2, values], [0.2, full]),
        ((values[1], np.float32(0.5)), [full[1], 0.5]),
        (torch.nn.ParameterList([values, 2 * values]), [full, 2 * full]),
        ([{"d": 0}, float("inf")], [0, np.inf]),
    ]:
        expected = shrunk(signal, "db2", lambda i, _, t=per_level: t[i], "symmetric", 2, [-1])
        assert_close(shrink(signal, "db2", threshold, level=2), expected)


def test_thresholds_per_band_along_any_axes():
    image = torch.randn(13, 2, 18, dtype=torch.float64)
    values = {"da": 0.3, "ad": np.array([0.5, 1.0]), "dd": 0.9}
    options = (("db2", "bior2.2"), ("periodization", "smooth"), 2, (2, 0))
    expected = shrunk(image, options[0], lambda _, k: np.reshape(values[k], (-1, 1)), *options[1:])
    triple = tuple(values.values())
    for threshold in values, [triple, values]:
        assert_close(shrink(image, options[0], threshold, *options[1:]), expected)
    expected = shrunk(image, "haar", lambda *_: 0.4, "symmetric", None, None)
    assert_close(shrink(image, "haar", 0.4, level=1, axes=None), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.complex64])
def test_dtypes_are_kept(dtype):
    signal = torch.randn(2, 33, dtype=dtype)
    found = shrink(signal, "haar", torch.tensor(0.5, dtype=torch.float64), level=2)
    assert found.dtype == dtype
    assert_close(found, shrunk(signal, "haar", lambda *_: 0.5, "symmetric", 2, [-1]))


def test_numpy_banks_layouts_and_level_0():
    values = np.arange(24).reshape(2, 12) ** 2 % 7
    expected = shrunk(values, "db2", lambda *_: 1, "symmetric", None, [-1])
    for wavelet in "db2", filter_bank("db2"):
        found = shrink(values, wavelet, 1)
        assert isinstance(found, np.ndarray)
        assert_close(found, expected)
    images = torch.randn(2, 3, 8, 8).contiguous(memory_format=torch.channels_last)
    assert shrink(images, "haar", 1, level=1, axes=(2, 3)).stride() == images.stride()
    same = shrink(images, "haar", 1, level=0)
    assert torch.equal(same, images)
    assert same.data_ptr() != images.data_ptr()


@pytest.mark.parametrize("kind", ["soft", "hard", "garrote"])
def test_a_constant_signal_stays_constant(device, kind):
    signal = torch.tensor([[0.0], [3.0]], dtype=torch.float64, device=device).repeat(1, 20)
    threshold = signal.new_zeros(2).requires_grad_()
    found = shrink(signal.requires_grad_(), "db2", threshold, kind=kind)
    assert_close(found, signal)
    gradients = torch.autograd.grad(found.sum(), (signal, threshold), materialize_grads=True)
    assert all(gradient.isfinite().all() for gradient in gradients)


@pytest.mark.parametrize("kind", ["soft", "hard", "garrote"])
def test_thresholds_beyond_the_dtype(kind):
    signal = torch.randn(2, 20)
    expected = shrunk(signal, "db2", lambda *_: 100, "symmetric", 2, [-1])
    for threshold in 1e300, np.inf:
        assert_close(shrink(signal, "db2", threshold, level=2, kind=kind), expected)


@pytest.mark.parametrize("kind", ["soft", "hard", "garrote"])
def test_a_threshold_of_nan_marks_its_instance(device, kind):
    signal = torch.randn(2, 20, dtype=torch.float64, device=device)
    for data in signal, 0 * signal, 0j * signal:
        found = shrink(data, "db2", signal.new_tensor([torch.nan, 1]), kind=kind)
        assert found[0].isnan().all()
        assert found[1].isfinite().all()


def test_a_threshold_that_depends_on_the_data_is_counted_once(device):
    def function(signal):
        return shrink(signal, "db2", signal.std(-1) / 2, level=2)

    signal = torch.randn(2, 15, dtype=torch.float64, device=device, requires_grad=True)
    assert torch.autograd.gradcheck(function, signal, fast_mode=True)


@pytest.mark.parametrize(
    ("threshold", "error", "message"),
    [
        (-1, ValueError, "threshold must be at least 0, got -1"),
        (float("nan"), ValueError, "threshold must be at least 0, got nan"),
        (np.array([1, -2, 1]), ValueError, "threshold must be at least 0, got -2"),
        (torch.ones(2), ValueError, r"broadcast to \(2, 3\), .* \(2, 3, 1\); got shape \(2,\)"),
        (torch.ones(2, 3, 32), ValueError, "must broadcast to its band"),
        (torch.ones(1, 2, 3, 1), ValueError, "must be a number, or broadcast to"),
        (torch.ones(3, device="meta"), ValueError, "on the data's device, cpu, got meta"),
        (1j, TypeError, "threshold must be real"),
        (None, TypeError, "threshold must hold numbers"),
        ([1, 2, 3], ValueError, "one entry for each of the 2 levels"),
        ([(1, 2, 3), 1], ValueError, "for two axes, a triple"),
        ({"dd": 1}, ValueError, r"must have the keys \['d'\], got \['dd'\]"),
    ],
)
def test_bad_thresholds(threshold, error, message):
    with pytest.raises(error, match=message):
        shrink(torch.zeros(2, 3, 32), "db2", threshold, level=2)


def test_an_unknown_kind():
    with pytest.raises(ValueError, match="kind must be one of soft, hard, garrote; got 'less'"):
        shrink(torch.zeros(32), "db2", 1, kind="less")


def test_a_repeat_has_its_own_values_and_warns_again():
    for signal in torch.randn(3, 2, 20, dtype=torch.float64):
        for threshold, axes in (0.5, -1), (0.7, (1,)), (0.7, [1]):
            expected = shrunk(signal, "db2", lambda *_, t=threshold: t, "symmetric", 2, [-1])
            assert_close(shrink(signal, "db2", threshold, level=2, axes=axes), expected)
        with pytest.warns(UserWarning, match="Level value of 4"):
            shrink(signal, "db2", 0.5, level=4)


def test_a_tensor_is_no_repeat_of_the_number_1():
    signal = torch.randn(2, 20, dtype=torch.float64)
    for threshold in 1.0, torch.tensor(0.25), 1.0:
        expected = shrunk(signal, "db2", lambda *_, t=threshold: float(t), "symmetric", 2, [-1])
        assert_close(shrink(signal, "db2", threshold, level=2), expected)
