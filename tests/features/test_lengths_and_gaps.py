"""Padded batches, lists of unequal series and gaps, against each signal alone in PyWavelets."""

import numpy as np
import pandas as pd
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast import feature_names, features

from ..support.oracle import MODES, assert_close, filter_bank
from .definitions import ALL, assert_statistics, statistics_of
from .problems import every_transform

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


def bands_of(row, transform, mode="symmetric", level=2):
    row = row.detach().cpu().numpy()
    if transform == "dwt":
        return pywt.wavedec(row, "db2", mode, level)
    if transform == "packet":
        return [node.data for node in pywt.WaveletPacket(row, "db2", mode, level).get_level(level)]
    extended = pywt.pad(row, (16, 16 + -len(row) % 8), mode.replace("periodization", "periodic"))
    bands = pywt.swt(extended, "db2", level, trim_approx=True, norm=True)
    return [band[16 : 16 + len(row)] for band in bands]


def padded(lengths, width, device):
    """Padding that would spoil any result that read it."""
    signal = torch.randn(len(lengths), width, dtype=torch.float64)
    return signal.masked_fill(torch.arange(width) >= torch.tensor(lengths)[:, None], torch.nan).to(
        device
    )


@every_transform
@pytest.mark.usefixtures("route")
def test_each_row_gets_the_features_of_its_own_samples(device, transform):
    lengths = [61, 60, 13, 34]
    signal, stats = padded(lengths, 61, device), ALL[:-1]
    for mode in MODES:
        found = features(signal, "db2", mode, 2, stats=stats, transform=transform, lengths=lengths)
        for row, length, table in zip(signal, lengths, found, strict=True):
            expected = statistics_of(bands_of(row[:length], transform, mode), stats)
            assert_statistics(table, expected, 1e-11, stats, mode)


@every_transform
@pytest.mark.usefixtures("route")
def test_padding_gets_no_gradient(device, transform):
    lengths = [30, 2, 17]
    signal = padded(lengths, 30, device).requires_grad_()
    options = {"level": 2, "stats": ("energy", "entropy"), "transform": transform}
    table = features(signal, "db2", "antireflect", lengths=lengths, **options)
    (found,) = torch.autograd.grad(table.sum(), signal)
    alone = [
        features(x[:n], "db2", "antireflect", **options)
        for x, n in zip(signal, lengths, strict=True)
    ]
    assert_close(found, torch.autograd.grad(sum(alone).sum(), signal)[0])


def test_windows_beyond_a_rows_length_are_nan(device):
    lengths = [50, 16, 30]
    signal = padded(lengths, 50, device).requires_grad_()
    found = features(signal, "db2", window=16, hop=7, lengths=lengths)
    alone = [features(x[:n], "db2", window=16, hop=7) for x, n in zip(signal, lengths, strict=True)]
    for table, own in zip(found, alone, strict=True):
        assert_close(table[: len(own)], own)
        assert table[len(own) :].isnan().all()
    gradients = [torch.autograd.grad(each.nansum(), signal) for each in (found, torch.cat(alone))]
    assert_close(*gradients)


def test_lengths_along_any_axis_and_of_any_kind():
    signal, lengths = np.random.default_rng(0).normal(size=(3, 40, 2)), np.array([[40], [25], [13]])
    expected = np.stack(
        [features(x[:n], "db2", level=2, axis=0) for x, (n,) in zip(signal, lengths, strict=True)]
    )
    for kind in (
        lengths.tolist(),
        lengths.astype(np.uint8),
        torch.tensor(lengths).int().expand(3, 2),
    ):
        # The default level is that of the shortest signal.
        assert_close(features(signal, "db2", axis=1, lengths=kind), expected)
    assert_close(features(signal[1, :, 0], "db2", level=2, lengths=25), expected[1, 0])
    assert features(signal[:0], "db2", level=2, axis=1, lengths=lengths[:0]).shape == (0, 2, 3, 3)


def test_wrong_lengths_that_the_host_cannot_read_give_nan(cuda):
    signal = torch.randn(4, 40, device=cuda, requires_grad=True)
    lengths = torch.tensor([0, 41, -(2**40), 30], device=cuda)
    found = features(signal, "db2", level=2, lengths=lengths)
    assert found[:3].isnan().all()
    assert_close(found[3], features(signal[3, :30], "db2", level=2))
    assert not torch.autograd.grad(found.sum(), signal)[0][:3].any()
    with pytest.raises(ValueError, match="level must be given with lengths"):
        features(signal, "db2", lengths=lengths)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            {"lengths": [[32], [33]]},
            ValueError,
            r"1 and the length of the data, 32; lengths\[1, 0\] is 33",
        ),
        ({"lengths": torch.tensor([[0], [-1]])}, ValueError, r"\[0, 0\] is 0, and 1 more"),
        ({"lengths": 0}, ValueError, "; lengths is 0$"),
        (
            {"lengths": [[9], [7]], "window": 8},
            ValueError,
            r"between 8, the window, .*\[1, 0\] is 7",
        ),
        ({"lengths": [[1], [7]], "mode": "reflect"}, ValueError, "between 2, which this mode"),
        (
            {"lengths": [8, 9]},
            ValueError,
            r"\(2, 2\), or ones in it; got \(2,\).*lengths\[:, None\]",
        ),
        ({"lengths": [[8]] * 3}, ValueError, r"got \(3, 1\)\.$"),
        ({"lengths": [[8.0], [np.nan]]}, TypeError, "lengths must be integers, got float64"),
        ({"lengths": torch.ones(2, 2, dtype=torch.bool)}, TypeError, "integers, got torch.bool"),
        ({"lengths": "all"}, TypeError, "lengths must hold numbers"),
        ({"nan": "drop"}, ValueError, "nan must be one of propagate, omit; got 'drop'"),
        ({"order": "freq"}, ValueError, "order must be 'natural' unless transform is 'packet'"),
        ({"order": "gray", "transform": "packet"}, ValueError, "one of natural, freq"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        features(torch.zeros(2, 2, 32), "db2", **arguments)


def test_a_list_of_unequal_series(device):
    sizes = 300, 14, 90, 15, 257
    series = [
        torch.randn(size, 2, dtype=torch.float64, device=device).requires_grad_() for size in sizes
    ]
    found = features(series, "db2", axis=1, transform="modwt")
    alone = [features(each, "db2", level=2, axis=0, transform="modwt") for each in series]
    assert_close(found, torch.stack(alone))
    assert_close(*[torch.autograd.grad(each.sum(), series) for each in (found, sum(alone))])

    found = features(series, "db2", axis=1, window=14, hop=40)
    for table, each in zip(found, series, strict=True):
        own = features(each, "db2", axis=0, window=14, hop=40)
        assert_close(table[:, : own.shape[1]], own)
        assert table[:, own.shape[1] :].isnan().all()


def test_lists_give_the_kind_of_their_entries():
    series = [np.arange(size) ** 2 % 11 for size in (20, 33, 12)]
    expected = np.stack([features(each, "db2", level=2) for each in series])
    column = np.empty(3, object)
    column[:] = series
    for data in series, column, [each.tolist() for each in series], tuple(map(pd.Series, series)):
        found = features(data, "db2")
        assert type(found) is np.ndarray
        assert_close(found, expected)
    rows = torch.randn(2, 20)
    assert torch.equal(features(list(rows), "db2"), features(rows, "db2"))


def test_one_long_series_does_not_pad_all_others():
    series = [torch.randn(20)] * 200 + [torch.randn(50_000)]
    with torch.profiler.profile(profile_memory=True) as profile:
        features(series, "db2")
    assert 0 < max(event.self_cpu_memory_usage for event in profile.events()) <= series[-1].nbytes


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        ([np.ones(9), np.ones(0)], {}, r"length of at least 1 but data\[1\] has 0"),
        ([np.ones(9), np.ones(7)], {"window": 8}, r"at least 8, the window, but data\[1\] has 7"),
        (
            [np.ones((9, 8)), np.ones((7, 8))],
            {},
            r"only along axis, which is 2 .*data\[1\] has \(7, 8\)",
        ),
        ([np.ones(9), 3.0], {}, r"data\[1\] has \(\)"),
        ([np.ones(9), np.ones(7)], {"axis": 0}, "axis 0 is the list itself"),
        ([np.ones(9), np.ones(7)], {"lengths": [5, 5]}, "lengths must be None for a list"),
    ],
)
def test_bad_lists(data, arguments, message):
    with pytest.raises(ValueError, match=message):
        features(data, "db2", **arguments)


@every_transform
@pytest.mark.usefixtures("route")
def test_gaps_are_omitted(device, transform):
    signal = torch.randn(3, 150, dtype=torch.float64, device=device) + 3
    signal[0, [0, 70, 71, 72]], signal[1, -1] = torch.nan, torch.inf
    found = features(signal, "db2", level=2, stats=ALL, transform=transform, nan="omit")
    for row, table in zip(signal, found, strict=True):
        bands = [band[np.isfinite(band)] for band in bands_of(row, transform)]
        assert_statistics(table, statistics_of(bands), 1e-11)


@pytest.mark.usefixtures("route")
def test_a_band_without_a_finite_coefficient_is_nan(device):
    signal = torch.randn(2, 60, dtype=torch.float64, device=device)
    signal[0], signal[1, ::8] = torch.nan, torch.nan
    found = features(signal.requires_grad_(), "db2", level=2, stats=ALL, nan="omit")
    assert found.isnan().all(-1).tolist() == [[True] * 3, [True, True, False]]
    assert found[1, 2].isfinite().all()
    (gradient,) = torch.autograd.grad(found.sum(), signal)
    assert gradient.isfinite().all()
    assert not gradient[signal.isnan()].any()


@every_transform
def test_derivatives_by_the_signal_and_the_taps_pass_gaps_and_padding(transform):
    signal = padded([40, 27], 40, "cpu")
    signal[0, 20] = torch.nan
    is_given = signal.isfinite()

    def function(values, low, high):
        bank = ptwt_fast.FilterBank(low, high, low, high)
        data = signal.masked_scatter(is_given, values)
        return features(data, bank, level=2, transform=transform, lengths=[40, 27], nan="omit")

    inputs = [each.requires_grad_() for each in (signal[is_given], *filter_bank("db2")[:2])]
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.usefixtures("route")
def test_packets_in_the_order_of_frequency(device):
    signal = torch.randn(61, dtype=torch.float64, device=device)
    nodes = pywt.WaveletPacket(signal.cpu().numpy(), "db2").get_level(3, "freq")
    options = {"transform": "packet", "order": "freq"}
    for lengths in None, 61:
        found = features(signal, "db2", level=3, stats=ALL, lengths=lengths, **options)
        assert_statistics(found, statistics_of([node.data for node in nodes]), 1e-12)
    assert feature_names(3, stats="std", **options) == [f"{node.path}_std" for node in nodes]
