"""The kernels that select the median and judge the data, against the composition that sorts."""

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast import denoise, estimate_sigma


def kinds_of_data(shape):
    """One instance for each way through the estimate. Flat parts are exactly 0 in every band."""
    random = np.random.default_rng(0)
    noise, place = random.normal(size=shape), np.indices(shape)[0] / shape[0]
    last = np.indices(shape)[-1]
    instances = [
        noise,
        noise * 10.0 ** random.uniform(-12, 12, shape),  # the first guess of the median is far off
        noise * 1e-30,
        np.where(place < 0.1, 0, noise),
        np.where(place < 0.6, 0, noise),
        np.where(place < 0.6, np.nan, noise),
        np.where(place < 0.3, np.inf, noise * (place < 0.7)),
        noise * (last % 16 < 2),
        random.poisson(0.2, shape),
        random.poisson(0.2, shape) * (place < 0.5),
        1.0 * (last % 40 < 20) * (place < 0.5),
        np.zeros(shape),
        np.full(shape, np.nan),
    ]
    return torch.tensor(np.stack(instances))


def assert_as_composed(function, instances, *arguments, **options):
    axes = tuple(range(1, instances.ndim))
    with ptwt_fast.backend("reference"):
        expected = function(instances.cpu(), *arguments, axes=axes, **options)
    found = function(instances, *arguments, axes=axes, **options).cpu()
    # The share of a coarse instance that is not flat is a float32.
    tolerance = 1e-7 if instances.dtype.to_real() == torch.float64 else 1e-4
    for index, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        scale = theirs.abs().nan_to_num(0, 0).max()
        torch.testing.assert_close(
            ours,
            theirs,
            rtol=0,
            atol=tolerance * scale,
            equal_nan=True,
            msg=lambda text, i=index: f"{i}: {text}",
        )


@pytest.mark.parametrize(
    "shape",
    [
        (700,),
        pytest.param((2500,), marks=pytest.mark.more_variants),
        pytest.param((45, 70), marks=pytest.mark.more_variants),
        pytest.param((20, 13, 35), marks=pytest.mark.more_variants),
    ],
    ids=str,
)
def test_every_kind_of_data(device, shape):
    instances = kinds_of_data(shape).to(device)
    assert_as_composed(estimate_sigma, instances, "db2")
    assert_as_composed(denoise, instances, "db2", level=2)
    assert_as_composed(denoise, instances, "db2", level=2, sigma=0.4)


@pytest.mark.more_variants
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64], ids=str)
def test_other_types(device, dtype):
    instances = kinds_of_data((45, 70)).to(device, dtype)
    assert_as_composed(
        denoise, instances * (0.6 + 0.8j if dtype.is_complex else 1), "haar", level=2
    )


def test_the_median_is_exact(device):
    """The details are known to the bit, as this high-pass filter takes every second value."""
    lazy = pywt.Wavelet("lazy", [[1, 0], [0, 1], [0, 1], [1, 0]])
    for length in 2, 4, 6, 998, 1000:
        signal = torch.randn(6, length, dtype=torch.float64, device=device)
        signal[1] = 1 + 2.0**-52 * torch.randperm(length)
        signal[2] = 1 + torch.arange(length) % 7
        signal[3, 1::2] = 0
        signal[4, : length // 2] *= 1e-9
        signal[:, 1::2] *= 1e-30
        expected = np.median(signal[:, ::2].abs().cpu().numpy(), -1) / 0.6744897501960817
        assert estimate_sigma(signal, lazy, axes=-1).tolist() == expected.tolist()


@pytest.mark.thorough
@pytest.mark.parametrize("chosen", [[0, 4], [1, 9]], ids=str)
def test_blocks_that_share_a_large_instance(device, chosen):
    instances = kinds_of_data((725, 724))[chosen].to(device, torch.float32)
    assert_as_composed(denoise, instances, "db2", level=2)
