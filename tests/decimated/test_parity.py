"""Each function against PyWavelets: values, containers, defaults and warnings."""

import collections
import itertools

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast

from ..support.marks import more_variants
from ..support.oracle import (
    MODES,
    assert_close,
    assert_like_pywavelets,
    filter_bank,
    pywavelets,
    random_like,
)

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


def signal(*shape, device):
    return torch.randn(shape, dtype=torch.float64).to(device)


@pytest.mark.slow
@pytest.mark.parametrize("wavelet", pywt.wavelist(kind="discrete"))
def test_every_wavelet_in_every_mode(device, wavelet):
    filter_length = pywt.Wavelet(wavelet).dec_len
    for mode, length in itertools.product(MODES, (3, 2 * filter_length + 2)):
        bands = assert_like_pywavelets("dwt", signal(2, length, device=device), wavelet, mode)
        assert_like_pywavelets("idwt", *random_like(bands), wavelet, mode)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("wavelet", ["haar", "db2", more_variants("db6")])
def test_every_short_length(device, wavelet, mode):
    for length in range(3 if "reflect" in mode else 1, 28):
        data = signal(2, length, device=device)
        bands = assert_like_pywavelets("wavedec", data, wavelet, mode, 2)
        assert_like_pywavelets("waverec", random_like(bands), wavelet, mode)


@pytest.mark.parametrize(
    ("forward", "inverse", "shape", "keywords"),
    [
        ("wavedec", "waverec", (3, 61), {}),
        ("wavedec", "waverec", (61, 3), {"axis": 0}),
        ("wavedec", "waverec", (61,), {"mode": pywt.Modes.smooth}),
        ("dwt2", "idwt2", (2, 13, 18), {}),
        ("dwt2", "idwt2", (13, 2, 18), {"axes": (2, 0), "mode": ["zero", "periodization"]}),
        ("wavedec2", "waverec2", (2, 29, 26), {}),
        ("wavedec2", "waverec2", (29, 26), {"axes": [-1, -2], "mode": ("reflect",)}),
        ("dwtn", "idwtn", (5, 6, 7), {}),
        ("dwtn", "idwtn", (5, 6, 7), {"axes": (2, 1)}),
        ("wavedecn", "waverecn", (13, 14, 15), {}),
        ("wavedecn", "waverecn", (3, 27), {"axes": 1}),
        ("wavedecn", "waverecn", (3, 27), {"axes": np.array([1])}),
    ],
)
def test_containers_and_defaults(device, forward, inverse, shape, keywords):
    bands = assert_like_pywavelets(forward, signal(*shape, device=device), "db2", **keywords)
    assert_like_pywavelets(inverse, random_like(bands), "db2", **keywords)


def test_the_3d_functions_take_the_last_three_axes(device):
    data, axes = signal(2, 12, 13, 14, device=device), (1, 2, 3)
    bands = ptwt_fast.wavedec3(data, "db2")
    assert_close(bands, pywavelets("wavedecn", data, "db2", axes=axes))
    assert_close(ptwt_fast.waverec3(bands, "db2"), pywavelets("waverecn", bands, "db2", axes=axes))
    assert_close(ptwt_fast.waverec3(bands, "db2", shape=(12, 13, 14)), data)


def test_idwtn_defaults_to_the_first_axes(device):
    bands = ptwt_fast.dwtn(signal(9, 3, device=device), "db2", axes=0)
    assert_like_pywavelets("idwtn", bands, "db2")


@pytest.mark.parametrize("taps", [1, 3, 4])
@pytest.mark.parametrize("mode", ["symmetric", "periodization"])
def test_custom_filter_banks(device, taps, mode):
    wavelet = pywt.Wavelet("db2", filter_bank=torch.randn(4, taps).tolist())
    bands = assert_like_pywavelets("wavedec", signal(2, 23, device=device), wavelet, mode, 2)
    assert_like_pywavelets("waverec", bands, wavelet, mode)


@pytest.mark.slow
def test_the_longest_filter(device):
    wavelet = pywt.Wavelet("long", filter_bank=(torch.randn(4, 4096) / 64).tolist())
    bands = assert_like_pywavelets("dwt", signal(2, 301, device=device), wavelet)
    assert_like_pywavelets("idwt", *bands, wavelet)


def test_the_deepest_level(device):
    bands = assert_like_pywavelets("wavedec", signal(2, 9, device=device), "db2", "zero", 64)
    assert_like_pywavelets("waverec", bands, "db2", "zero")


def test_wavelet_names_ignore_case(device):
    assert_like_pywavelets("dwt", signal(9, device=device), "DB2")


@pytest.mark.parametrize("alias", ["zpd", "cpd", "sym", "ppd", "sp1", "per"])
def test_mode_aliases_warn_every_time(device, alias):
    for _ in range(2):
        with pytest.warns(DeprecationWarning, match=alias):
            assert_like_pywavelets("dwt", signal(9, device=device), "db2", alias)


def test_too_high_a_level_warns_the_caller_every_time(device):
    for _ in range(2):
        with pytest.warns(UserWarning, match="Level value of 3 is too high") as caught:
            ptwt_fast.wavedec(signal(23, device=device), "db2", level=3)
        assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_no_warning_at_the_maximum_level_or_for_one_level(device):
    assert len(ptwt_fast.wavedec(signal(24, device=device), "db2", level=3)) == 4
    assert len(ptwt_fast.dwt(signal(2, device=device), "db2")) == 2


@pytest.mark.parametrize("mode", ["symmetric", "periodization"])
def test_every_choice_of_none_bands(device, mode):
    bands = ptwt_fast.wavedec(signal(2, 37, device=device), "db2", mode, 3)
    for kept in list(itertools.product([False, True], repeat=4))[1:]:
        sparse = [band if keep else None for band, keep in zip(bands, kept, strict=True)]
        zeroed = [band * keep for band, keep in zip(bands, kept, strict=True)]
        expected = pywavelets("waverec", zeroed, "db2", mode)[:, :37]
        assert_close(ptwt_fast.waverec(sparse, "db2", mode, length=37), expected)
        try:
            pywavelets("waverec", sparse, "db2", mode)
        except ValueError:
            continue
        assert_like_pywavelets("waverec", sparse, "db2", mode)


def test_none_bands_along_two_axes(device):
    data = signal(2, 17, 22, device=device)
    a, (h, v, d), fine = ptwt_fast.wavedec2(data, "db2", level=2)
    assert_like_pywavelets("idwt2", (None, (h, None, d)), "db2")
    assert_like_pywavelets("idwtn", {"ad": v, "aa": None}, "db2", axes=(1, 2))
    assert_like_pywavelets("waverec2", [None, (None, v, None), fine], "db2")
    assert_like_pywavelets("waverec2", [a, (h, v, d), (None, None, None)], "db2")
    assert_like_pywavelets("waverecn", [None, {}, {"da": fine[0]}], "db2", axes=(1, 2))
    assert_like_pywavelets("waverecn", [a, {"dd": d}, {}], "db2", axes=(1, 2))


def test_an_approximation_one_too_long_is_trimmed(device):
    a, d = signal(2, 8, 9, device=device), signal(2, 8, 8, device=device)
    assert_like_pywavelets("waverec", [a, d], "db2")
    assert_like_pywavelets("waverec2", [a, (d, d, d)], "db2")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("length", [20, 21])
def test_inverses_return_the_size_asked_for(device, mode, length):
    data = signal(11, length, device=device)
    low, high = ptwt_fast.dwt(data, "db2", mode)
    assert_close(ptwt_fast.idwt(low, high, "db2", mode, length=length), data)
    for forward, inverse in [("dwt2", "idwt2"), ("dwtn", "idwtn"), ("wavedec2", "waverec2")]:
        bands = getattr(ptwt_fast, forward)(data, "db2", mode)
        assert_close(getattr(ptwt_fast, inverse)(bands, "db2", mode, shape=data.shape), data)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("wavelet", ["db2", "bior1.3"])
def test_nan_spreads_as_in_pywavelets(device, wavelet, mode):
    for length in (2, 3, 16, 17):
        # Row i has its NaN at sample i. The zero taps of bior1.3 pass it on too.
        data = signal(length, length, device=device).fill_diagonal_(float("nan"))
        low, _ = assert_like_pywavelets("dwt", data, wavelet, mode)
        spoilt = signal(low.shape[1], low.shape[1], device=device).fill_diagonal_(float("nan"))
        assert_like_pywavelets("idwt", None, spoilt, wavelet, mode)


@pytest.mark.parametrize("mode", ["smooth", "antireflect"])
def test_extrapolation_invents_no_slope(device, mode):
    assert_like_pywavelets("wavedec", torch.full((2, 3), 1.541, device=device), "db20", mode, 4)


def test_level_and_length_functions():
    for length, taps in itertools.product(range(1, 70), (2, 3, 8, 8.0, pywt.Wavelet("db3"))):
        assert ptwt_fast.dwt_max_level(length, taps) == pywt.dwt_max_level(length, taps)
    for length, taps, mode in itertools.product(range(1, 9), (1, 5, pywt.Wavelet("db3")), MODES):
        assert ptwt_fast.dwt_coeff_len(length, taps, mode) == pywt.dwt_coeff_len(length, taps, mode)
    for arguments in [((64, 300), "db2"), ((64, 300), "db2", 1), ((64, 300), ["haar", "sym8"])]:
        assert ptwt_fast.dwtn_max_level(*arguments) == pywt.dwtn_max_level(*arguments)
    assert ptwt_fast.dwt_max_level(2**40, "db4") == pywt.dwt_max_level(2**40, "db4")
    assert ptwt_fast.dwt_max_level(0, 2) == 0
    assert ptwt_fast.dwt_max_level(np.float32(100), 4) == pywt.dwt_max_level(np.float32(100), 4)


def test_idwt2_takes_stacked_details(device):
    low, details = pywt.dwt2(np.sin(np.arange(240.0)).reshape(2, 10, 12), "db2")
    stacked = pywt.threshold(details, 0.3)
    expected = pywt.idwt2((low, stacked), "db2")
    assert_close(ptwt_fast.idwt2((low, stacked), "db2"), expected)
    tensors = [torch.from_numpy(each).to(device) for each in (low, stacked)]
    assert_close(ptwt_fast.idwt2(tensors, "db2"), expected)


def test_named_tuples_give_a_wavelet_and_a_mode_per_axis():
    pair = collections.namedtuple("Pair", "rows columns")
    data, modes = np.sin(np.arange(120.0)).reshape(10, 12), pair("zero", "smooth")
    expected = pywt.dwt2(data, pair("db2", "haar"), modes)
    for rows in "db2", filter_bank("db2"):
        assert_close(ptwt_fast.dwt2(data, pair(rows, "haar"), modes), expected)


@pytest.mark.parametrize("axis", [np.array(1), torch.tensor(1)], ids=["array", "tensor"])
def test_an_axis_may_be_an_array_without_axes(axis):
    data = np.sin(np.arange(120.0)).reshape(10, 12)
    assert_close(ptwt_fast.dwtn(data, "db2", axes=axis), pywt.dwtn(data, "db2", axes=(1,)))
