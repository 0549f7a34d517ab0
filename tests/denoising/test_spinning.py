"""Shrinkage in the MODWT, and thresholds for single coefficients."""

import itertools

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast as pw

from ..support.oracle import MODES, assert_close, widened
from .definitions import shrunk

pytestmark = pytest.mark.dispatch


def noise(*shape):
    return torch.randn(shape, dtype=torch.float64)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("length", "wavelet"), [(61, "db2"), (44, "bior2.2"), (7, "db2")])
@pytest.mark.filterwarnings("ignore:Level value")
def test_it_is_the_mean_over_all_shifts_of_the_extended_signal(device, mode, length, wavelet):
    data = noise(length)
    thresholds = [0.8 * 2 ** (-level / 2) for level in (3, 2, 1)]
    found = pw.shrink(data.to(device), wavelet, thresholds, mode, 3, transform="modwt")
    shifted = []
    for margin in range(50, 58):
        wide = pywt.pad(data.numpy(), margin, "periodic" if mode == "periodization" else mode)
        shifted.append(shrunk(wide, wavelet, lambda *_: 0.8, "zero", 3, (0,))[margin:-margin])
    assert_close(found, np.mean(shifted, 0), scale=100)


@pytest.mark.parametrize("kind", ["soft", "hard", "garrote"])
def test_the_thresholds_meet_the_bands_of_modwt(device, kind):
    data, axes = noise(13, 2, 18).to(device), (2, 0)
    each = torch.rand_like(data) / 4
    thresholds = [each, {"ad": 0.1, "da": each[:, :1], "dd": each[:1, :, :1]}]
    low, coarse, fine = pw.modwt(data, "db2", 2, axes)
    coarse = {key: pw.threshold(band, each, kind) for key, band in coarse.items()}
    fine = {key: pw.threshold(band, thresholds[1][key], kind) for key, band in fine.items()}
    found = pw.shrink(data, "db2", thresholds, "periodic", 2, axes, kind=kind, transform="modwt")
    assert_close(found, pw.imodwt([low, coarse, fine], "db2", axes))


@pytest.mark.parametrize("mode", ["symmetric", "zero", "smooth"])
def test_thresholds_stay_at_their_samples_in_any_mode(device, mode):
    data = noise(2, 100).to(device)
    each = (torch.arange(100, device=device) >= 50).double()[None]
    found = pw.shrink(data, "db2", each, mode, 2, transform="modwt")
    assert_close(found[:, :40], data[:, :40])
    assert_close(found[:, 60:], pw.shrink(data, "db2", 1, mode, 2, transform="modwt")[:, 60:])


def test_denoise_shifts_with_the_data(device):
    data = (noise(2, 101).cumsum(-1) + noise(2, 101)).to(device)
    for method, noise_of in itertools.product(["BayesShrink", "SURE"], ["global", "level"]):
        options = {"method": method, "noise": noise_of, "transform": "modwt"}
        found, wanted = [
            pw.denoise(x, "db2", "periodic", 3, **options) for x in (data.roll(5, 1), data)
        ]
        assert_close(found, wanted.roll(5, 1))


@pytest.mark.parametrize("name", ["Blocks", "Bumps", "HeaviSine", "Doppler"])
def test_cycle_spinning_leaves_less_error(name):
    clean = pywt.data.demo_signal(name, 1024)
    clean *= 4 / clean.std()
    noisy = clean + noise(8, 1024).numpy()
    spun = pw.denoise(noisy, "sym4", level=6, method="VisuShrink", kind="hard", transform="modwt")
    assert (spun - clean).std() < 0.9 * (pw.denoise(noisy, "sym4", level=6) - clean).std()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.complex64])
def test_dtype_and_memory_format_stay(device, dtype):
    data = torch.randn(2, 3, 12, 12, dtype=dtype).to(device, memory_format=torch.channels_last)
    found = pw.shrink(data, "haar", 0.3, level=2, axes=(2, 3), transform="modwt")
    assert found.dtype == dtype
    assert found.is_contiguous(memory_format=torch.channels_last)
    assert_close(
        found, pw.shrink(widened(data), "haar", 0.3, level=2, axes=(2, 3), transform="modwt")
    )


def test_thresholds_for_single_decimated_coefficients(device, monkeypatch):
    monkeypatch.setattr("ptwt_fast._ops.job.CHUNK_BYTES_PER_THREAD", 1)
    data = noise(3, 37).to(device)
    low, *details = pw.wavedec(data, "db2", level=2)
    thresholds = [torch.rand_like(details[0]), torch.rand_like(details[1][:1])]
    bands = [pw.threshold(*pair) for pair in zip(details, thresholds, strict=True)]
    wanted = pw.waverec([low, *bands], "db2", length=37)
    assert_close(pw.shrink(data, "db2", thresholds, level=2), wanted)
    assert_close(pw.shrink(widened(data), "db2", [*map(widened, thresholds)], level=2), wanted)

    leaves = [each.requires_grad_() for each in (data, *thresholds)]
    call = lambda data, *each: pw.shrink(data, "db2", each, level=2)  # noqa: E731
    assert torch.autograd.gradcheck(call, leaves, fast_mode=True)


def test_wrong_thresholds_are_named():
    data = np.ones((3, 37))
    with pytest.raises(ValueError, match=r"level 2 has the shape \(3, 11\); got shape \(3, 20\)"):
        pw.shrink(data, "db2", np.ones((3, 20)), level=2)
    with pytest.raises(ValueError, match="at least 0"):
        pw.shrink(data, "db2", -data, transform="modwt")
    with pytest.raises(ValueError, match=r"transform must be .*modwt"):
        pw.shrink(data, "db2", 1, transform="swt")
