"""Denoising and features of data as people have it: saturated, with gaps, in tables."""

import numpy as np
import pandas as pd
import pytest
import pywt
import torch
from skimage import restoration

import ptwt_fast
from ptwt_fast import denoise, estimate_sigma, features, shrink
from ptwt_fast._arguments.gains import noise_gains

from ..support.oracle import assert_close, filter_bank

METHODS = ("BayesShrink", "VisuShrink")
DOPPLER = pywt.data.demo_signal("Doppler", 4096)
CALLS = {
    "denoise": lambda data, **options: denoise(data, "sym4", **options),
    "shrink": lambda data, **options: shrink(data, "sym4", 1, **options),
    "features": lambda data, **options: features(data, "sym4", **options),
    "estimate_sigma": estimate_sigma,
}


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def rms(values):
    return float((values**2).mean() ** 0.5)


@pytest.mark.parametrize("share", [0.3, 0.6])
def test_a_saturated_image(share):
    rows = round(512 * share)
    image = (128 + 20 * noise(512, 512)).round().astype(np.uint8)
    image[:rows] = 255
    assert estimate_sigma(image, "sym4", axes=(0, 1)) == pytest.approx(20, rel=0.05)
    assert rms(denoise(image, "sym4", axes=(0, 1))[rows + 16 :] - 128) < 5.5


@pytest.mark.more_variants
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64, torch.complex64])
def test_flat_regions_do_not_count_with_any_wavelet(device, dtype):
    signal = torch.randn(4, 6000, dtype=dtype, device=device)
    signal[:, 2400:] = signal.new_tensor([[0.0], [0.7], [255], [-3333]])
    for name in pywt.wavelist(kind="discrete"):
        assert (estimate_sigma(signal, name) - 1).abs().max() < 0.15, name


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("wavelet", ["db2", "sym4", "bior4.4"])
def test_nor_do_straight_lines_and_stripes(dtype, wavelet):
    signal = noise(4000)
    signal[1500:] = np.linspace(-30, 77, 2500)
    assert estimate_sigma(signal.astype(dtype), wavelet) == pytest.approx(1, rel=0.1)
    image = noise(160, 100)
    image[70:] = 50 * image[0]
    assert estimate_sigma(image.astype(dtype), wavelet, axes=None) == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize(
    ("wavelet", "burst"), [("db2", 8), ("db2", 64), ("sym8", 8), ("sym8", 16), ("sym8", 33)]
)
def test_nor_do_the_borders_of_bursts(wavelet, burst):
    signal = noise(2**16) * (np.arange(2**16) % (4 * burst) < burst)
    assert estimate_sigma(signal, wavelet) == pytest.approx(1, rel=0.08)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("wavelet", ["haar", "sym4"])
def test_flat_regions_do_not_dilute_the_thresholds(dtype, wavelet):
    clean = pywt.data.camera()[256:, :256]
    noisy = (clean + 20 * noise(256, 256)).astype(dtype)
    saturated = np.concatenate([np.full((384, 256), 255, dtype), noisy])
    alone, beside = [denoise(x, wavelet, level=3, axes=None)[-240:] for x in (noisy, saturated)]
    assert rms(beside - clean[16:]) < 1.02 * rms(alone - clean[16:])


def test_whole_numbers_agree_with_scikit_image():
    image = pywt.data.camera()[::2, ::2] + (3 * noise(256, 256)).round()
    expected = restoration.denoise_wavelet(image / 1024, wavelet="haar")
    assert_close(denoise(image / 1024, "haar", axes=None), expected)


def test_faint_noise_on_a_large_offset_counts():
    pressure = (101325 + 0.1 * noise(8000)).astype(np.float32)
    assert estimate_sigma(pressure) == pytest.approx(0.1, rel=0.06)


@pytest.mark.parametrize("wavelet", ["haar", "db2", "sym4"])
def test_edges_are_not_noise(wavelet):
    steps = pywt.data.demo_signal("Blocks", 2048)
    disc = 200.0 * (np.hypot(*np.mgrid[-40:41, -40:41]) < 25)
    grid = 1.0 * (np.mgrid[:96, :96] % 12 == 5).any(0)
    for data in steps, disc, grid, np.eye(64)[20]:
        assert estimate_sigma(data, wavelet, axes=None) == 0
        np.testing.assert_allclose(denoise(data, wavelet, axes=None), data, atol=1e-8)


@pytest.mark.parametrize("wavelet", ["haar", "db2", "sym4"])
def test_nor_are_edges_on_a_slope(wavelet):
    rows, columns = np.mgrid[-60:61, -60:61]
    data = 200.0 * (np.hypot(rows, columns) < 25) + rows / 4 + columns / 8
    assert estimate_sigma(data, wavelet, axes=None) == 0


@pytest.mark.more_variants
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["soft", "hard", "garrote"])
@pytest.mark.parametrize("sigma", [None, 0.1])
def test_a_gap_stays_local(device, method, kind, sigma):
    signal = torch.tensor(DOPPLER + 0.1 * noise(4096), device=device).repeat(3, 1)
    signal[1, 2000], signal[2, 2000] = torch.nan, torch.inf
    found = denoise(signal.requires_grad_(), "db4", level=3, method=method, kind=kind, sigma=sigma)
    is_finite = found.isfinite()
    assert 0 < (~is_finite).sum(-1).max() <= 99
    for row in 1, 2:
        assert rms((found[row] - found[0]).detach()[is_finite[row]]) < 0.005
    assert torch.autograd.grad(found[is_finite].sum(), signal)[0].isfinite().all()


def test_a_long_gap_does_not_dilute_the_thresholds():
    signal = noise(1024).cumsum()
    with_gap = np.concatenate([signal, np.full(3072, np.nan)])
    assert estimate_sigma(with_gap, "haar") == pytest.approx(estimate_sigma(signal, "haar"))
    assert_close(denoise(with_gap, "haar", level=3)[:1024], denoise(signal, "haar", level=3))


@pytest.mark.parametrize("name", ["bior2.2", "rbio3.3", "db3"])
def test_gains_are_the_norms_of_the_rows_of_the_transform(name):
    approximation, *details = pywt.wavedec(np.eye(256), name, "periodization", 4)
    expected = [np.linalg.norm(band[:, 0]) for band in (*details[::-1], approximation)]
    for wavelet in name, filter_bank(name):
        gains = noise_gains(wavelet, 4, torch.zeros(8, dtype=torch.float64), (0,))
        assert [*[float(high) for _, high in gains], float(gains[-1][0])] == pytest.approx(expected)


def test_thresholds_follow_the_noise_in_each_band():
    signal = DOPPLER + 0.1 * noise(4096)
    assert rms(denoise(signal, "bior2.2", level=6) - DOPPLER) < 0.03
    image, wavelets = noise(64, 64), ("bior2.2", "rbio3.5")
    norms = []
    for name in wavelets:
        levels = [pywt.wavedec(np.eye(64), name, "periodization", level) for level in (2, 1)]
        norms.append([{"a": c[0][:, 0], "d": c[1][:, 0]} for c in levels])
    universal = 0.3 * np.sqrt(2 * np.log(image.size))
    thresholds = [
        {k: universal * np.linalg.norm(np.outer(y[k[0]], x[k[1]])) for k in ("ad", "da", "dd")}
        for y, x in zip(*norms, strict=True)
    ]
    found = denoise(image, wavelets, level=2, axes=None, method="VisuShrink", sigma=0.3)
    assert_close(found, shrink(image, wavelets, thresholds, level=2, axes=None))


def test_a_bank_for_each_channel_is_treated_as_its_wavelet():
    names = ("bior2.2", "db3")
    bank = ptwt_fast.FilterBank(*map(torch.stack, zip(*map(filter_bank, names), strict=True)))
    signal = torch.randn(3, 300, 2, dtype=torch.float64).cumsum(1)
    signal[:, 120:] = 0.7
    found = denoise(signal, bank, level=3, axes=1)
    for channel, name in enumerate(names):
        assert_close(found[..., channel], denoise(signal[..., channel], name, level=3))
    bank.dec_lo.requires_grad_()
    loss = denoise(signal, bank, level=3, axes=1).square().sum()
    assert torch.autograd.grad(loss, bank.dec_lo)[0].isfinite().all()


def test_only_bases_that_amplify_are_refused():
    signal = noise(512)
    for name in pywt.wavelist(kind="discrete"):
        if name not in ("bior3.1", "rbio3.1"):
            assert np.isfinite(denoise(signal, name)).all()
            continue
        for wavelet in name, pywt.Wavelet("mine", pywt.Wavelet(name).filter_bank):
            with pytest.raises(ValueError, match="amplifies what thresholds change"):
                denoise(signal, wavelet)
            with pytest.raises(ValueError, match="amplifies what thresholds change"):
                shrink(signal, wavelet, 1)
        assert_close(shrink(signal, name, 0, level=1), signal)
        with pytest.raises(ValueError, match="amplifies what thresholds change, 42 times"):
            denoise(signal, filter_bank(name))
        # Here the host cannot read the taps, as on a GPU.
        batched = torch.vmap(lambda row, name=name: denoise(row, filter_bank(name)))
        assert batched(torch.tensor(signal)[None]).isnan().all()


def test_every_orthogonal_family_agrees_with_scikit_image():
    signal = DOPPLER + 0.1 * noise(4096)
    for name in "haar", "db7", "sym4", "coif2", "dmey":
        expected = restoration.denoise_wavelet(signal, wavelet=name)
        assert_close(denoise(signal, name), expected)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("shape", [(100, 1), (100, 2), (20, 20, 3), (100, 4)], ids=str)
def test_an_axis_of_channels_is_refused(name, shape):
    argument = "axis" if name == "features" else "axes"
    with pytest.raises(ValueError, match=f"say with {argument}= where time or space runs"):
        CALLS[name](noise(*shape))
    assert np.isfinite(CALLS[name](noise(*shape), **{argument: 0})).all()


def test_a_short_axis_is_taken_on_request():
    data = noise(10, 4)
    assert denoise(data, "haar", level=1).shape == data.shape
    assert features(data, "haar", level=2).shape == (10, 3, 3)
    assert estimate_sigma(data, axes=-1).shape == (10,)


def test_the_default_is_at_least_one_level():
    image = noise(28, 28)
    found, table = shrink(image, "sym8", 1, axes=(0, 1)), features(image, "sym8")
    with pytest.warns(UserWarning, match="Level value of 1"):
        expected = shrink(image, "sym8", 1, level=1, axes=(0, 1)), features(image, "sym8", level=1)
    assert_close((found, table), expected)


@pytest.mark.parametrize("name", CALLS)
def test_a_table_runs_down_its_times(name):
    argument, values = "axis" if name == "features" else "axes", noise(64, 16)
    table = pd.DataFrame(values, pd.date_range("2020-01-01", periods=64))
    for given, taken in ({}, {argument: 0}), ({argument: -1}, {}):
        wanted = CALLS[name](values, **taken)
        assert_close(np.array(CALLS[name](table, **given)).reshape(wanted.shape), wanted)
    with pytest.raises(ValueError, match=f"{argument} must be given for a DataFrame"):
        CALLS[name](pd.DataFrame(values))


def test_compiled_code_gives_the_same():
    def function(data):
        restored = denoise(data, ("bior2.2", "sym4"), level=2, axes=(0, 1))
        return restored, shrink(data, "bior2.2", 1), features(data, "db2", transform="modwt")

    data = torch.randn(40, 60, dtype=torch.float64)
    data[:22], data[35, 50] = 255, torch.nan
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="eager")
    torch.testing.assert_close(compiled(data), function(data), equal_nan=True)
