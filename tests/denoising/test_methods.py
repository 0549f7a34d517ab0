"""The methods of denoise beyond BayesShrink and VisuShrink, and its noise for each level."""

import numpy as np
import pytest
import pywt
import torch
from scipy import signal, stats

import ptwt_fast as pw
from ptwt_fast._transforms.denoising import methods

from ..support.oracle import assert_close, filter_bank, widened

pytestmark = pytest.mark.dispatch

METHODS = "BayesShrink", "VisuShrink", "Minimax", "SURE", "FDR"
UNIT_MEDIAN = stats.norm.ppf(0.75)
WAYS = [
    {"method": "SURE"},
    {"method": "FDR"},
    {"method": "Minimax"},
    {"noise": "level"},
    {"transform": "modwt"},
    {"transform": "modwt", "method": "SURE", "noise": "level"},
]
every_way = pytest.mark.parametrize("way", WAYS, ids=lambda way: "-".join(way.values()))


def clean(length=512):
    values = pywt.data.demo_signal("Doppler", length)
    return 4 * values / values.std()


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def error(found, wanted):
    return np.sqrt(np.nanmean(np.abs(found - wanted) ** 2))


def stein(ratios, is_complex):
    """Tries every candidate, with the estimate as its definition has it."""
    candidates = np.append(ratios, 0)[:, None]
    divergence = 2 - candidates / ratios if is_complex else 2
    risks = np.minimum(ratios, candidates) ** 2 + divergence * (ratios > candidates)
    return candidates[risks.sum(1).argmin(), 0]


def threshold_of(method, band, sigma, count):
    ratios, is_complex = np.abs(band).ravel() / sigma, np.iscomplexobj(band)
    if method == "FDR":
        chances = stats.expon.sf(ratios**2) if is_complex else 2 * stats.norm.sf(ratios)
        kept = np.abs(band).ravel()[stats.false_discovery_control(chances) <= 0.05]
        return kept.min(initial=np.inf)
    return (
        sigma
        * {
            "SURE": stein(ratios, is_complex),
            "Minimax": 0.3936 + 0.1829 * np.log2(count),
            "VisuShrink": np.sqrt(2 * np.log(count)),
            "BayesShrink": max(np.mean(ratios**2) - 1, 1e-16) ** -0.5,
        }[method]
    )


def defined(data, wavelet, level, method, noise, transform):
    """One signal or image, in a mode that wraps, with PyWavelets' transforms."""
    if transform == "dwt":
        low, *levels = pywt.wavedecn(data, wavelet, "periodization", level)
    else:
        low, *levels = pywt.swtn(data, wavelet, level, trim_approx=True)
    unit = np.sqrt(np.log(2)) if np.iscomplexobj(data) else UNIT_MEDIAN
    finest = levels[-1]["d" * data.ndim]
    for details in levels:
        for key, band in details.items():
            sigma = np.median(np.abs(band if noise == "level" else finest)) / unit
            threshold = threshold_of(method, band, sigma, data.size)
            details[key] = pywt.threshold(band, threshold, "hard" if method == "FDR" else "soft")
    if transform == "dwt":
        return pywt.waverecn([low, *levels], wavelet, "periodization")
    return pywt.iswtn([low, *levels], wavelet)


@pytest.mark.parametrize("transform", ["dwt", "modwt"])
@pytest.mark.parametrize("noise_of", ["global", "level"])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_follows_its_definition(device, method, noise_of, transform):
    rows = clean(256) + noise(2, 256) * [[1], [0.3]]
    image = np.outer(clean(16), clean(32)) + noise(2, 16, 32)
    for data in rows, rows + 1j * (clean(256)[::-1] + noise(2, 256, seed=1)), image:
        # The batch is the last axis.
        tensor, axes = torch.tensor(np.moveaxis(data, 0, -1), device=device), range(data.ndim - 1)
        options = {"method": method, "noise": noise_of, "transform": transform}
        found = pw.denoise(tensor, "db2", "periodization", 2, tuple(axes), **options)
        wanted = [defined(each, "db2", 2, **options) for each in data]
        assert_close(found, np.stack(wanted, -1))


@every_way
def test_single_precision_in_any_unit_and_in_chunks(device, way, monkeypatch):
    monkeypatch.setattr("ptwt_fast._ops.job.CHUNK_BYTES_PER_THREAD", 1)
    monkeypatch.setattr("ptwt_fast._ops.job.CHUNK_BYTES_OFF_CPU", 1)
    data = clean(301) + noise(301)
    units = torch.tensor([[2.0**-80], [1], [2.0**80]], device=device)
    found = pw.denoise(torch.tensor(data, device=device).float() * units, "sym4", **way) / units
    assert_close(found, np.tile(pw.denoise(data, "sym4", **way), (3, 1)))


@every_way
@pytest.mark.parametrize("fill", [np.nan, np.inf, 7.0])
def test_gaps_and_flat_regions_leave_the_rest_as_good(way, fill):
    truth = clean(2048)
    data = truth + noise(2048)
    alone = error(pw.denoise(data, "db2", level=3, **way)[:-40], truth[:-40])
    found = pw.denoise(np.append(data, np.full(3000, fill)), "db2", level=3, **way)[:2008]
    assert np.isfinite(found).all()
    assert error(found, truth[:-40]) == pytest.approx(alone, rel=0.03)


@every_way
def test_data_without_noise_comes_back(way):
    steps = np.repeat([3.0, -1, 4, 4, 0], 53)
    for data in steps, np.zeros(100), np.full(100, 5.0):
        for wavelet in "haar", "db4":
            assert_close(pw.denoise(data, wavelet, level=3, **way), data)
    assert np.isnan(pw.denoise(np.full(64, np.nan), "haar", **way)).all()


@every_way
def test_low_counts_are_smoothed(way):
    counts = np.random.default_rng(0).poisson(0.5, 4096)
    assert error(pw.denoise(counts, "haar", level=5, **way), 0.5) < 0.6 * counts.std()


@pytest.mark.parametrize("transform", ["dwt", "modwt"])
@pytest.mark.parametrize("wavelet", ["sym4", "bior2.2"])
def test_coloured_noise_needs_a_sigma_for_each_level(wavelet, transform):
    truth = 3 * clean(4096)
    data = truth + signal.lfilter([0.6], [1, -0.8], noise(4096))
    white, coloured = [
        error(pw.denoise(data, wavelet, level=5, noise=each, transform=transform), truth)
        for each in ("global", "level")
    ]
    assert coloured < 0.8 * white


def test_sure_keeps_a_band_that_is_all_signal():
    data = 100 * (-1.0) ** np.arange(64) + noise(64)
    assert_close(pw.denoise(data, "haar", level=1, method="SURE", sigma=1), data)


def test_fdr_removes_pure_noise_and_takes_any_kind():
    data = noise(1024)
    wanted = pw.shrink(data, "db2", np.inf, level=3)
    assert_close(pw.denoise(data, "db2", level=3, method="FDR", sigma=1.2), wanted)
    data += clean(1024)
    hard, soft = [pw.denoise(data, "db2", method="FDR", kind=kind) for kind in ("hard", "soft")]
    assert_close(pw.denoise(data, "db2", method="FDR"), hard)
    assert soft.std() < hard.std()


@pytest.mark.parametrize("unit", [1, 1 + 1j])
@pytest.mark.parametrize("transform", ["dwt", "modwt", "dtcwt"])
@pytest.mark.parametrize("method", ["BayesShrink", "SURE", "FDR"])
def test_the_length_of_a_gap_does_not_change_the_rest(device, method, transform, unit):
    wavelet = "near_sym_a" if transform == "dtcwt" else "db2"
    signal = (clean(256) + noise(256)) * (1 if transform == "dtcwt" else unit)
    short, long = [
        pw.denoise(
            torch.tensor(np.r_[signal, np.full(gap, np.nan)], device=device),
            wavelet,
            level=2,
            method=method,
            transform=transform,
        )[:200]
        for gap in (256, 2**14)
    ]
    assert short.isfinite().all()
    assert_close(long, short)


@pytest.mark.parametrize("transform", ["dwt", "modwt", "dtcwt"])
def test_a_flat_region_is_not_among_the_tests_of_fdr(device, transform):
    # The details are only a few times as large as the noise, so they show any change of threshold.
    signal = 2 * noise(1024)
    options = {"level": 2, "method": "FDR", "sigma": 1, "transform": transform}
    wavelet = "near_sym_a" if transform == "dtcwt" else "db2"
    alone, padded = [
        widened(pw.denoise(torch.tensor(each, device=device), wavelet, **options))[:1000]
        for each in (signal, np.r_[signal, np.zeros(15 * 1024)])
    ]
    assert error(padded, alone) < 0.15


def test_the_thresholds_of_fdr_are_the_same_in_an_export_to_onnx(monkeypatch):
    sizes = torch.tensor(abs(noise(5, 4000)) * [[0.5], [1], [1.2], [3], [1e4]])
    arguments = sizes, torch.tensor([4000]), torch.ones(1)
    wanted = methods.fdr_threshold(*arguments, is_complex=False)
    monkeypatch.setattr(methods, "is_exporting_onnx", lambda: True)
    np.testing.assert_allclose(methods.fdr_threshold(*arguments, is_complex=False), wanted, 1e-8)


def test_minimax_leaves_short_signals():
    assert_close(pw.denoise(noise(32), "haar", method="Minimax"), noise(32))


@every_way
def test_a_bank_gives_the_result_of_its_wavelet_and_a_gradient(device, way):
    data = torch.tensor(clean(200) + noise(2, 200), device=device)
    bank = filter_bank("bior2.2", device, requires_grad=True)
    found = pw.denoise(data, bank, level=2, **way)
    assert_close(found, widened(pw.denoise(data, "bior2.2", level=2, **way)))
    assert torch.autograd.grad(found.square().sum(), bank[1])[0].isfinite().all()


@pytest.mark.parametrize("method", METHODS)
def test_a_given_sigma(device, method, monkeypatch):
    monkeypatch.setattr("ptwt_fast._ops.job.CHUNK_BYTES_PER_THREAD", 1)
    data = torch.tensor(clean(40) + noise(2, 40), device=device, requires_grad=True)
    sigma = torch.tensor([0.9, 1.1], dtype=data.dtype, device=device, requires_grad=True)

    def call(data, sigma):
        return pw.denoise(data, "db2", level=2, method=method, sigma=sigma, transform="modwt")

    assert_close(call(data, sigma)[1], call(data[1], 1.1))
    assert torch.autograd.gradcheck(call, (data, sigma), fast_mode=True)
    assert call(data, sigma * torch.nan).isnan().all()


def test_wrong_options_are_named():
    for options, message in [
        ({"method": "sure"}, "method must be .*SURE.*FDR"),
        ({"noise": "pink"}, "noise must be .*level"),
        ({"transform": "swt"}, "transform must be .*modwt"),
        ({"noise": "level", "sigma": 1}, "sigma must be None"),
    ]:
        with pytest.raises(ValueError, match=message):
            pw.denoise(noise(64), "haar", **options)


@pytest.mark.thorough
@every_way
def test_tracers_give_the_same(device, way, fresh_compiler):
    def call(data):
        return pw.denoise(data, "db2", level=2, **way)

    data = torch.tensor(clean(64) + noise(2, 64), device=device)
    compiled = torch.compile(call, fullgraph=True, backend="eager")
    assert_close([compiled(data), torch.vmap(call)(data)], [call(data)] * 2)
