"""features and feature_names, against NumPy and SciPy on the bands of PyWavelets."""

import numpy as np
import pytest
import pywt
import torch
from numpy.lib.stride_tricks import sliding_window_view

import ptwt_fast
from ptwt_fast import feature_names, features
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._transforms.features.recipe import TRANSFORMS

from ..support.kernel_checks import cpu_backends
from ..support.marks import more_variants
from ..support.oracle import MODES, TOLERANCE, assert_close, filter_bank, pywavelets
from .definitions import ALL, assert_statistics, statistics_of
from .problems import every_transform, fused_table, recipe_of

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


def test_every_statistic_in_every_mode(device, route):
    signal = torch.randn(2, 3, 77, dtype=torch.float64, device=device)
    # In the other modes some details are 0 but for rounding, which decides their sign.
    for mode in MODES:
        stats = ALL if mode not in ("constant", "smooth") else ALL[:-1]
        expected = statistics_of(pywavelets("wavedec", signal, "db2", mode, 3), stats)
        assert_statistics(features(signal, "db2", mode, 3, stats=stats), expected, 1e-12, stats)


def test_statistics_alone_and_in_any_order(device, route):
    signal = torch.randn(3, 50, dtype=torch.float64, device=device)
    bands = pywavelets("wavedec", signal, "db2")
    for stats in [(name,) for name in ALL] + [ALL[::-1]]:
        expected = statistics_of(bands, stats)
        assert_statistics(features(signal, "db2", stats=stats), expected, 1e-12, stats)
    assert torch.equal(features(signal, "db2", stats="rms"), features(signal, "db2", stats=["rms"]))
    default = ("energy", "std", "entropy")
    assert_statistics(features(signal, "db2"), statistics_of(bands, default), 1e-12, default)


def test_packets_are_labelled_by_their_paths():
    signal = np.random.default_rng(0).normal(size=(2, 61))
    nodes = pywt.WaveletPacket(signal, "db2", "reflect").get_level(3)
    found = features(signal, "db2", "reflect", 3, stats=ALL, transform="packet")
    assert_statistics(found, statistics_of([node.data for node in nodes]), 1e-12)
    names = feature_names(3, stats="std", transform="packet")
    assert names == [f"{node.path}_std" for node in nodes]


def test_the_table_of_packets_can_be_edited_in_place():
    signal = torch.randn(2, 12, dtype=torch.float64, requires_grad=True)
    table = features(signal, "db2", "periodization", 1, stats="energy", transform="packet")
    assert_close(torch.autograd.grad(table.div_(2).sum(), signal)[0], signal)


def test_modwt_bands():
    signal = np.random.default_rng(0).normal(size=(2, 61))
    found = features(signal, "db2", "periodic", 3, stats=ALL, transform="modwt")
    assert_statistics(found, statistics_of(ptwt_fast.modwt(signal, "db2", 3)), 1e-12)
    np.testing.assert_allclose(found[..., 0].sum(-1), (signal**2).sum(-1))
    with pytest.warns(UserWarning, match="not orthogonal"):
        features(signal, "bior3.1", transform="modwt")


@pytest.mark.parametrize("mode", [mode for mode in MODES if mode != "periodization"])
@pytest.mark.parametrize(
    ("wavelet", "level"),
    [more_variants("haar", 1), ("db2", 2), ("db2", 6), more_variants("db3", 5)],
)
def test_modwt_extends_by_the_mode(device, route, mode, wavelet, level):
    signal = torch.randn(2, 23, dtype=torch.float64, device=device)
    extended = np.stack([pywt.pad(row, (200, 217), mode) for row in signal.cpu().numpy()])
    with ptwt_fast.backend("reference"):
        bands = [band[:, 200:223] for band in ptwt_fast.modwt(extended, wavelet, level)]
    found = features(signal, wavelet, mode, level, stats=ALL[:-1], transform="modwt")
    assert_statistics(found, statistics_of(bands, ALL[:-1]), 1e-10, ALL[:-1])


def test_modwt_of_a_ramp_has_no_jump_at_its_ends():
    table = features(np.arange(100.0), "haar", level=1, stats="energy", transform="modwt")
    assert table[1, 0] == pytest.approx(99 / 4)
    assert features(np.arange(9.0), "db2", level=40, transform="modwt").shape == (41, 3)


@pytest.mark.parametrize(("length", "level"), [(64, 2), (20000, 2), (1500, 12)])
def test_the_bands_of_a_row_are_compared_across_launches(device, route, length, level):
    signal = torch.tensor([[3.3], [1e-25], [0], [5], [1e25]], device=device).repeat(1, length)
    signal[3:] *= torch.randn(2, length, device=device)
    stats = ("entropy", "relative_energy")
    found = features(signal, "db4", level=level, stats=stats)
    assert not found[:3, 1:, 0].any()
    assert found[:3, 0, 1].tolist() == [1, 1, 0]
    expected = statistics_of(pywavelets("wavedec", signal[3:], "db4", level=level), stats)
    assert_statistics(found[3:], expected, 1e-4, stats)


@every_transform
@pytest.mark.parametrize("dtype", [torch.float32, more_variants(torch.float64)])
@pytest.mark.parametrize("wavelet", [*map(more_variants, ["haar", "coif3"]), "db4", "sym4"])
def test_a_dead_channel_has_no_entropy(device, route, transform, dtype, wavelet):
    stats = ("entropy", "skew", "kurtosis", "zero_crossings")
    signal = torch.tensor([[3.3], [-7e5], [0.1], [101325]], dtype=dtype).repeat(1, 150)
    signal[3] += 0.2 * torch.randn(150)
    found = features(signal.to(device), wavelet, level=3, stats=stats, transform=transform)
    assert not found[:3, 1:].any()
    assert (found[3, :, 0] > 1).all()


def test_a_huge_hop_gives_the_first_window():
    signal = torch.randn(32, 9).T
    expected = features(signal[:, :8], "haar", window=8)
    assert_close(features(signal, "haar", window=8, hop=2**62), expected)


def test_names():
    assert feature_names(2, stats=("std", "rms")) == [
        f"{band}_{name}" for band in ("cA2", "cD2", "cD1") for name in ("std", "rms")
    ]
    for transform in TRANSFORMS:
        for level in range(3):
            table = features(np.arange(20.0), "haar", level=level, transform=transform)
            assert len(set(feature_names(level, transform=transform))) == table.size


@pytest.mark.parametrize(("window", "hop"), [(16, None), (16, 5), (9, 20), (50, 1), (1, 7)])
def test_windows_along_any_axis(device, window, hop):
    signal = torch.randn(2, 50, 3, dtype=torch.float64, device=device)
    rows = sliding_window_view(signal.cpu().numpy().swapaxes(1, 2), window, -1)
    stats = ("energy", "mean", "max_abs")
    level = max(pywt.dwt_max_level(window, "db2"), 1)
    expected = statistics_of(pywt.wavedec(rows[:, :, :: hop or window], "db2", level=level), stats)
    found = features(signal, "db2", axis=1, stats=stats, window=window, hop=hop)
    assert_statistics(found, expected, 1e-12, stats)
    assert found.is_contiguous()


def test_a_large_offset_costs_no_accuracy(device, route):
    # These taps and values leave the coefficients exact, so every error is the statistics'.
    bank = [[0.5, 0.5], [-0.5, 0.5], [1, 1], [1, -1]]
    signal = (torch.randn(3, 2000).exp() * 8).round().to(device) + 2**20
    signal[1, :2] += 4096
    signal[2, -2:] -= 4096
    wavelet = pywt.Wavelet("exact", filter_bank=bank)
    expected = statistics_of(pywavelets("wavedec", signal, wavelet, level=2))
    found = features(signal, wavelet, level=2, stats=ALL).cpu()
    np.testing.assert_allclose(found, expected, rtol=2e-5, atol=2e-6)


@pytest.mark.parametrize("length", [300, 20000])
@pytest.mark.parametrize(
    ("dtype", "exponents"),
    [(torch.float32, [-100, -70, -36, -34, 44, 46, 60, 110]), (torch.float64, [-900, -260, 900])],
)
def test_the_unit_does_not_matter(device, route, length, dtype, exponents):
    signal = torch.randn(length, dtype=dtype, device=device)
    # With these, a band has stretches that are measured in different units.
    signal[: length // 4] *= 2**-8
    signal[-length // 4 :] = 0
    units = signal.new_tensor([2.0**exponent for exponent in exponents])[:, None]
    stats = ALL[1:]
    found = features(signal * units, "haar", level=2, stats=stats)
    for name in "mean", "mean_abs", "std", "rms", "max_abs":
        found[..., stats.index(name)] /= units
    expected = statistics_of(pywavelets("wavedec", signal, "haar", level=2), stats)
    assert_statistics(found, np.broadcast_to(expected, found.shape), 1e-5, stats)


def test_only_the_energy_overflows(device, route):
    signal = torch.randn(2, 300, device=device) * torch.tensor([[1e15], [1e25]], device=device)
    found = features(signal, "haar", level=1, stats=("energy", "rms")).double()
    assert_close(found[0, :, 0].float(), (150 * found[0, :, 1] ** 2).float())
    assert found[1, :, 0].isinf().all()


def test_derivatives_are_finite_while_a_signal_dies_away():
    pulse = (-torch.linspace(5, 11, 300).square()).exp().requires_grad_()
    table = features(pulse, "db2", level=2, stats=ALL, window=16, hop=1)
    assert torch.autograd.grad(table, pulse, 1000 * torch.randn_like(table))[0].isfinite().all()


@pytest.mark.parametrize("value", [0.0, 0.1, -1e6])
def test_constant_bands_have_no_spread(device, route, value):
    table = features(torch.full((2, 602), value, device=device), "haar", level=2, stats=ALL)
    assert table.isfinite().all()
    for name in ("std", "skew", "kurtosis", "zero_crossings") if value else ALL:
        assert not table[..., ALL.index(name)].any(), name


def test_constant_bands_have_finite_derivatives():
    signal = torch.tensor([[0.0], [0.1], [-1e6]]).repeat(1, 64).requires_grad_()
    table = features(signal, "haar", level=2, stats=ALL)
    (gradient,) = torch.autograd.grad(table.sum(), signal, create_graph=True)
    (second,) = torch.autograd.grad(gradient.sum(), signal)
    assert gradient.isfinite().all()
    assert second.isfinite().all()


@pytest.mark.sanitized
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_cpus_passes_at_every_short_length(dtype):
    recipe = recipe_of(Cascade((1,), (0,), (2,), ((1.0,) * 4,), 0))
    for length in *range(2, 35), 255, 256, 257, 1031:
        band = torch.randn(2, length, dtype=dtype) ** 3
        expected = statistics_of([band])
        for backend in cpu_backends():
            assert_statistics(fused_table(backend, recipe, band), expected, TOLERANCE[dtype] / 5)


def test_nan_marks_every_statistic_of_its_own_sample(device, route):
    signal = torch.randn(3, 200, device=device)
    clean = features(signal, "haar", level=2, stats=ALL)
    signal[1, 150] = torch.nan
    found = features(signal, "haar", level=2, stats=ALL)
    assert found[1].isnan().all()
    assert torch.equal(found[::2], clean[::2])


def test_kinds_of_data(device):
    values = torch.randn(2, 40, device=device) * 200
    for data, wavelet, dtype in [
        (values.half(), "haar", torch.float32),
        (values.long(), "haar", torch.float32),
        (values.cpu().numpy(), "haar", np.float32),
        (values.tolist(), "db2", np.float64),
        (values[0], "haar", torch.float32),
    ]:
        found = features(data, wavelet, level=2, stats=ALL[:-1])
        assert found.dtype == dtype
        expected = statistics_of(pywavelets("wavedec", data, wavelet, level=2), ALL[:-1])
        assert_statistics(found, expected, 1e-5, ALL[:-1])
    for transform in TRANSFORMS:
        empty = features(values[:0], "haar", level=1, transform=transform, window=8)
        assert empty.shape == (0, 5, 2, 3)


def test_complex_data_goes_by_magnitude():
    signal = torch.randn(2, 40, dtype=torch.complex128)
    stats = ("energy", "relative_energy", "mean_abs", "std", "rms", "max_abs", "entropy")
    expected = statistics_of(pywavelets("wavedec", signal, "db2"), stats)
    assert_statistics(features(signal, "db2", stats=stats), expected, 1e-12, stats)
    with pytest.raises(ValueError, match=r"for complex data.*one of energy.*got 'skew'"):
        features(signal, "db2", stats="skew")


@every_transform
def test_a_bank_per_channel_gets_gradients_through_windows(transform):
    signal = torch.randn(3, 2, 40, dtype=torch.float64)
    names = ("db2", "rbio1.1")
    padded = [torch.nn.functional.pad(f, (1, 1)) for f in filter_bank(names[1])]
    pairs = zip(filter_bank(names[0]), padded, strict=True)
    bank = ptwt_fast.FilterBank(*[torch.stack(pair).requires_grad_() for pair in pairs])
    options = {"level": 2, "transform": transform, "window": 16, "hop": 8}
    found = features(signal, bank, **options)
    for channel in range(2):
        own = ptwt_fast.FilterBank(*[taps[channel] for taps in bank])
        assert_close(found[:, channel], features(signal[:, channel], own, **options))
    assert_close(found[:, 0], features(signal[:, 0], "db2", **options))
    assert torch.autograd.grad(found.sum(), bank.dec_hi)[0].all()


def test_every_statistic_has_its_derivatives():
    signal = torch.randn(2, 19, dtype=torch.float64, requires_grad=True)
    for stats in ALL, "zero_crossings":

        def function(signal, stats=stats):
            return features(signal, "db2", "periodic", 1, stats=stats, window=12, hop=3)

        assert torch.autograd.gradcheck(function, signal, fast_mode=True)
        assert torch.autograd.gradgradcheck(function, signal, fast_mode=True)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"stats": ("energy", "median")}, ValueError, "one of energy, .*zero_crossings; got 'med"),
        ({"stats": ()}, ValueError, "one or more of energy"),
        ({"stats": ("std", "std")}, ValueError, "each once"),
        ({"stats": {"std", "rms"}}, TypeError, "stats must be a name or a sequence"),
        ({"stats": None}, TypeError, "stats must be a name or a sequence"),
        ({"transform": "cwt"}, ValueError, "one of dwt, packet, modwt; got 'cwt'"),
        ({"window": 33}, ValueError, "between 1 and the length of the data, 32, got 33"),
        ({"window": 0}, ValueError, "between 1 and"),
        ({"window": 8.0}, TypeError, "window must be an integer"),
        ({"window": 8, "hop": 0}, ValueError, "hop must be at least 1, got 0"),
        ({"window": 8, "hop": 10**19}, ValueError, r"hop must be .* below 2\^63.* a hop of 32"),
        ({"level": 40, "transform": "modwt", "mode": "zero"}, ValueError, "level 40 extends"),
        ({"hop": 4}, ValueError, "hop must be None if window is"),
        ({"axis": 2}, np.exceptions.AxisError, "axis 2 is out of range"),
        ({"level": -1}, ValueError, "level must be between"),
        ({"level": 40, "transform": "packet"}, ValueError, "level 40 asks for"),
        ({"mode": "mirror"}, ValueError, "mode must be one of"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        features(torch.zeros(2, 32), "db2", **arguments)


def test_too_deep_a_level_warns_at_the_callers_line():
    with pytest.warns(UserWarning, match="Level value of 4 is too high") as caught:
        features(np.ones(100), "db2", level=4, window=16)
    assert [each.filename for each in caught] == [__file__]
