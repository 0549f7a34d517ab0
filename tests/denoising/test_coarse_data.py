"""Low counts, whole numbers with faint noise, and salt and pepper."""

import numpy as np
import pytest
import pywt
import torch
from skimage import restoration

from ptwt_fast import denoise, estimate_sigma

from ..support.oracle import assert_close

WAVELETS = ("haar", "db2", "sym4")
SHAPES = [(2**14,), (128, 128), (24, 26, 28)]


def coarse_instances(shape):
    random = np.random.default_rng(0)
    counts = [random.poisson(mean, shape) for mean in (0.05, 0.2, 0.5, 1, 2, 2.5)]
    rounded = [random.normal(100, sigma, shape).round() for sigma in (0.3, 0.5, 0.7, 1)]
    salted = random.choice([0, 128, 255], shape, p=[0.03, 0.94, 0.03])
    return torch.tensor(np.stack([*counts, *rounded, salted]), dtype=torch.float32)


@pytest.mark.more_variants
@pytest.mark.parametrize("wavelet", WAVELETS)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_sigma_is_the_standard_deviation_and_the_noise_goes(device, wavelet, shape):
    instances, axes = coarse_instances(shape).to(device), tuple(range(1, len(shape) + 1))
    expected = instances.std(axes)
    found = estimate_sigma(instances, wavelet, axes=axes)
    torch.testing.assert_close(found, expected, rtol=0.1, atol=0)
    level = 4 - len(shape)
    for sigma in None, expected:
        restored = denoise(instances, wavelet, "periodization", level, axes, sigma=sigma)
        assert (restored.std(axes) < 0.45 * expected).all()


def test_higher_counts_take_the_median_as_in_scikit_image():
    counts = np.random.default_rng(0).poisson(5, (128, 128)) / 64
    assert_close(denoise(counts, "haar", axes=None), restoration.denoise_wavelet(counts))
    for wavelet in WAVELETS:
        assert 64 * estimate_sigma(counts, wavelet, axes=None) == pytest.approx(5**0.5, rel=0.1)


@pytest.mark.parametrize("wavelet", WAVELETS)
@pytest.mark.parametrize("mean", [0.05, 0.2, 1, 3])
def test_a_photograph_of_few_photons(wavelet, mean):
    clean = pywt.data.camera()[::2, ::2] / 129 * mean
    counts = np.random.default_rng(0).poisson(clean)
    assert estimate_sigma(counts, wavelet, axes=None) == pytest.approx(mean**0.5, rel=0.05)
    assert (denoise(counts, wavelet, axes=None) - clean).std() < 0.35 * mean**0.5


@pytest.mark.parametrize("sigma", [0.3, 0.5, 1])
def test_edges_do_not_add_to_faint_noise(sigma):
    noise = np.random.default_rng(0).normal(0, sigma, (129, 129)).round()
    image = 200 * (np.hypot(*np.mgrid[-64:65, -64:65]) < 40) + noise
    assert estimate_sigma(image, "haar", axes=None) == pytest.approx(noise.std(), rel=0.15)


@pytest.mark.parametrize("fill", [0, np.nan, np.inf])
def test_masks_and_gaps_do_not_count(fill):
    counts = np.random.default_rng(0).poisson(0.2, (384, 128)).astype(float)
    counts[160:] = fill
    assert estimate_sigma(counts, "haar", axes=None) == pytest.approx(0.2**0.5, rel=0.06)
    assert denoise(counts, "haar", level=3, axes=None)[:160].std() < 0.1


def test_the_unit_the_dtype_and_the_layout_do_not_matter():
    instances = coarse_instances((2000,))[:2]
    expected = estimate_sigma(instances)
    for unit in 2.0**-90, 2.0**90:
        assert_close(estimate_sigma(instances * unit) / unit, expected)
    assert_close(estimate_sigma(instances.half()), expected)
    assert_close(estimate_sigma(instances * (0.6 + 0.8j)), expected)
    assert_close(estimate_sigma(instances.T.contiguous(), axes=0), expected)


def test_traced_code_and_autograd_give_the_same():
    instances = torch.cat([coarse_instances((600,))[1:3], torch.randn(1, 600), torch.zeros(1, 600)])
    expected = denoise(instances, "haar")
    assert_close(torch.vmap(lambda row: denoise(row, "haar"))(instances), expected)
    found = denoise(instances.requires_grad_(), "haar")
    assert_close(found, expected)
    assert torch.autograd.grad(found.square().sum(), instances)[0].isfinite().all()


@pytest.mark.parametrize("name", ["camera", "ascent", "aero", "ecg"])
def test_recordings_in_whole_numbers_agree_with_scikit_image(name):
    data = getattr(pywt.data, name)() / 1024
    expected = restoration.denoise_wavelet(data, wavelet="haar", method="VisuShrink")
    assert_close(denoise(data, "haar", axes=None, method="VisuShrink"), expected)


def test_short_axes():
    for shape in (40, 1), (40, 2), (2, 40), (1, 1), (3, 3):
        assert estimate_sigma(torch.ones(shape).tril(), "haar", axes=(0, 1)).isfinite()
