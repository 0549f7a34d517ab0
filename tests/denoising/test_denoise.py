"""estimate_sigma and denoise, against scikit-image."""

import itertools

import numpy as np
import pytest
import torch
from skimage import restoration

from ptwt_fast import denoise, estimate_sigma, shrink

from ..support.oracle import assert_close

METHODS = ("BayesShrink", "VisuShrink")


def noisy(*shape):
    """Two instances with different noise. The second has a few zeros, which are no flat region."""
    ramp = torch.linspace(0, 9, shape[-1], dtype=torch.float64).sin().sign()
    instances = torch.stack(
        [ramp + s * torch.randn(shape, dtype=torch.float64) for s in (0.1, 0.4)]
    )
    instances[1, ..., : shape[-1] // 12] = 0
    return instances


@pytest.mark.parametrize("shape", [(301,), (258,), (37, 70), (9, 10, 11)], ids=str)
def test_each_instance_is_treated_as_scikit_image_treats_it(shape):
    instances, axes = noisy(*shape), tuple(range(1, len(shape) + 1))
    expected = np.array([restoration.estimate_sigma(each) for each in instances.numpy()])
    assert_close(estimate_sigma(instances.numpy(), axes=axes), expected)
    assert_close(estimate_sigma(instances.clone().requires_grad_(), axes=axes), expected)

    settings = [("haar", None, None), ("db2", 1, None), ("db2", None, 0.25)]
    for method, kind, (wavelet, level, sigma) in itertools.product(
        METHODS, ("soft", "hard"), settings
    ):
        expected = [
            restoration.denoise_wavelet(each, sigma, wavelet, kind, level, method=method)
            for each in instances.numpy()
        ]
        found = denoise(
            instances, wavelet, level=level, axes=axes, method=method, kind=kind, sigma=sigma
        )
        assert_close(found, np.stack(expected))


@pytest.mark.parametrize("method", METHODS)
def test_channels_with_their_own_sigma(method):
    signal = noisy(120)
    expected = restoration.denoise_wavelet(
        signal.numpy(), [0.1, 0.3], "db2", wavelet_levels=3, method=method, channel_axis=0
    )
    sigma = torch.tensor([0.1, 0.3], dtype=torch.float64)
    found = denoise(signal, "db2", level=3, method=method, sigma=sigma)
    assert_close(found, expected)


def test_haar_leaves_out_a_flat_region():
    image = noisy(30, 40)[0].numpy()
    image[:20] = 0.7
    found = denoise(image, "haar", level=1, axes=(0, 1))
    assert_close(found[:20], image[:20])
    assert_close(found[20:], restoration.denoise_wavelet(image[20:], wavelet_levels=1))


@pytest.mark.parametrize("wavelet", ["bior1.3", "bior2.2", ("db2", "haar")], ids=str)
def test_other_differences_leave_it_out_too(wavelet):
    image = torch.randn(400, 90, dtype=torch.float64)
    image[:, :60] = 0.7
    assert estimate_sigma(image, wavelet, axes=None).item() == pytest.approx(1, rel=0.1)


def test_sigma_of_real_complex_and_half_noise():
    for dtype in torch.float32, torch.complex64, torch.bfloat16:
        found = estimate_sigma(3 * torch.randn(40000, dtype=dtype))
        assert (found.shape, found.dtype) == ((), torch.float32)
        assert found.item() == pytest.approx(3, rel=0.03)
    assert estimate_sigma(torch.zeros(0, 8)).shape == (0,)
    assert estimate_sigma(np.array([[1, 5, np.nan, 2] * 4, [0] * 16])).tolist()[1] == 0
    assert np.isnan(estimate_sigma(np.array([np.nan, 1] * 20)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("wavelet", ["haar", "db2"])
def test_a_constant_signal_comes_back_constant(method, wavelet):
    signal = torch.tensor([[0.0], [0.1], [-7e5]]).repeat(1, 200).requires_grad_()
    found = denoise(signal, wavelet, method=method)
    torch.testing.assert_close(found, signal, rtol=1e-6, atol=0)
    assert torch.autograd.grad(found.sum(), signal)[0].isfinite().all()


@pytest.mark.parametrize("method", METHODS)
def test_the_unit_does_not_matter(method):
    def result_and_gradient(signal):
        result = denoise(signal.requires_grad_(), "db2", method=method)
        return result, torch.autograd.grad(result, signal, probe)[0]

    signal, probe = noisy(400).float(), torch.randn(2, 400)
    expected = result_and_gradient(signal.clone())
    for unit in 2.0**-90, 2.0**-20, 2.0**90:
        result, gradient = result_and_gradient(signal * unit)
        assert_close((result / unit, gradient), expected)


def test_no_noise_keeps_all_details_and_endless_noise_none():
    signal = noisy(100).float()
    assert_close(denoise(signal, "db2", sigma=0), signal)
    for sigma in 1e30, 1e300, torch.tensor(torch.inf):
        assert_close(
            denoise(signal, "db2", level=2, sigma=sigma), shrink(signal, "db2", 99, level=2)
        )


def test_bad_arguments():
    signal = torch.zeros(2, 32)
    with pytest.raises(ValueError, match=r"one of BayesShrink, VisuShrink, .*; got 'sure'"):
        denoise(signal, "db2", method="sure")
    with pytest.raises(ValueError, match="sigma must be at least 0"):
        denoise(signal, "db2", sigma=-1)
    with pytest.raises(ValueError, match=r"sigma must be a number, or broadcast to \(2,\)"):
        denoise(signal, "db2", sigma=[1, 2, 3])


@pytest.mark.parametrize("transform", ["dwt", "modwt"])
def test_bayes_shrink_ignores_the_sign_of_a_learnt_sigma(transform):
    instances = noisy(200)
    instances[1, :120] = 0

    def step(sigma):
        result = denoise(
            instances, "db2", level=2, sigma=sigma.requires_grad_(), transform=transform
        )
        return result, torch.autograd.grad(result.square().sum(), sigma)[0] * sigma.sign()

    for sizes in torch.tensor([[0.1, 0.3], [50, 0.3]], dtype=torch.float64):
        assert_close(step(-sizes), step(sizes.clone()))
