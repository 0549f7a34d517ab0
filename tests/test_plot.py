"""The pictures put each coefficient at its time and frequency."""

import dataclasses
import importlib
import sys
from unittest import mock

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast import timefreq
from ptwt_fast.compat import ptwt

pytest.importorskip("matplotlib").use("agg")
plot = importlib.import_module("ptwt_fast.plot")
pyplot = importlib.import_module("matplotlib.pyplot")

PERIOD = 0.01
TIMES = torch.arange(1024) * PERIOD
# 11 Hz, at 3 s.
BURST = torch.sin(2 * np.pi * 11 * TIMES) * torch.exp(-4 * (TIMES - 3) ** 2)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def brightest(ax):
    """The time and frequency at the middle of the brightest cell."""
    mesh = ax.collections[0]
    row, column = np.unravel_index(mesh.get_array().argmax(), mesh.get_array().shape)
    return tuple(mesh.get_coordinates()[row : row + 2, column : column + 2].mean((0, 1)))


def test_scalogram(device):
    signal, wavelet = BURST[None].to(device).requires_grad_(), "cmor1.5-1.0"
    result = ptwt_fast.cwt(signal, np.geomspace(2, 100, 60), wavelet, PERIOD, hop=4)
    given = pyplot.subplots()[1]
    ax = plot.scalogram(*result, PERIOD, wavelet=wavelet, hop=4, start=100, ax=given, cmap="magma")
    assert ax is given
    assert brightest(ax) == pytest.approx((103, 11), abs=0.4)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Time (s)", "Frequency (Hz)")
    cone = ptwt_fast.cone_of_influence(1021, wavelet, PERIOD, hop=4)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), cone)
    ax.figure.canvas.draw()


def test_a_long_scalogram_keeps_its_peaks_and_gaps():
    coefs = np.zeros((1, 100_000))
    coefs[0, 77_777], coefs[0, :1000] = 5, np.nan
    ax = plot.scalogram(coefs, [0.1], colorbar=None)
    shown = ax.collections[0].get_array()
    assert (shown.shape, shown.max(), shown.mask.sum()) == ((1, 4000), 5, 40)
    assert brightest(ax)[0] == pytest.approx(77_777, abs=25)
    assert (ax.get_xlabel(), len(ax.figure.axes)) == ("Time (samples)", 1)


def test_real_values_keep_their_sign():
    ax = plot.scalogram(np.array([[-4.0, 1], [2, 0]]), [0.1, 0.2])
    mesh = ax.collections[0]
    assert (mesh.get_array()[0, 0], mesh.get_clim()) == (-4, (-4, 4))
    assert ax.figure.axes[1].get_ylabel() == "Value"
    long = np.ones((1, 10_000))
    long[0, 777] = -5
    assert plot.scalogram(long, [0.1]).collections[0].get_array().min() == -5


@pytest.mark.parametrize("period", [False, True])
def test_time_frequency(device, period):
    data = torch.stack([BURST.flip(0), BURST]).to(device) + 1e-3
    result = timefreq.transform(data, 1 / PERIOD, np.geomspace(44, 1.375, 51), hop=2)
    local, overall = [timefreq.red_noise_level(result, data, over=each) for each in (None, "time")]
    options = {"significance": local, "spectrum": overall, "period": period, "start": 100}
    ax = plot.time_frequency(result, index=1, decibels=True, **options)
    assert brightest(ax) == pytest.approx((103, 1 / 11 if period else 11), rel=1e-3)
    assert ax.collections[0].get_clim() == pytest.approx((-60.4, -0.4), abs=0.1)
    assert ax.get_ylabel() == ("Period (s)" if period else "Frequency (Hz)")
    assert ax.yaxis_inverted() == period
    cone = result.coi.cpu().numpy()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), 1 / cone if period else cone)
    (contour,) = ax.collections[-1].get_paths()
    assert contour.get_extents().contains(*brightest(ax))
    mean, level = ax.child_axes[0].lines
    assert mean.get_ydata()[mean.get_xdata().argmax()] == pytest.approx(1 / 11 if period else 11)
    assert mean.get_xdata().max() > level.get_xdata()[mean.get_xdata().argmax()]
    ax.figure.canvas.draw()


def test_edited_values_are_drawn_with_their_sign():
    result = timefreq.transform(BURST, 1 / PERIOD, [5, 11], output="abs")
    edited = dataclasses.replace(result, values=result.values - 4)
    assert plot.time_frequency(edited).collections[0].get_array().min() == pytest.approx(-4)
    with pytest.raises(ValueError, match="index one of the batch"):
        plot.time_frequency(timefreq.transform(torch.ones(2, 50)))
    with pytest.raises(ValueError, match="decibels need magnitudes"):
        plot.time_frequency(timefreq.transform(BURST, output="phase"), decibels=True)


@pytest.mark.parametrize("period", [False, True])
def test_arrows_point_up_where_x_leads(period):
    x, y = torch.cos(2 * np.pi * 11 * TIMES), torch.sin(2 * np.pi * 11 * TIMES)
    result = timefreq.coherence(x, y, 1 / PERIOD, [10, 11, 12], surrogates=2)
    arrows = plot.time_frequency(result, period=period).collections[-1]
    np.testing.assert_allclose(arrows.V, 1, atol=0.02)
    assert arrows.angles == "uv"


@pytest.mark.parametrize("order", ["natural", "freq"])
def test_packets(device, order):
    bands = ptwt_fast.wpdec(BURST.to(device), "sym10", level=4, order=order)
    time, frequency = brightest(plot.packets(bands, PERIOD, order=order, length=1024))
    assert (time, frequency) == (pytest.approx(3, abs=0.35), pytest.approx(3.5 * 50 / 16))


@pytest.mark.parametrize("transform", ["wavedec", "swt", "modwt"])
def test_bands(device, transform):
    pulse = torch.exp(-4 * (TIMES - 3) ** 2).to(device, torch.bfloat16)
    ax = plot.bands(getattr(ptwt_fast, transform)(pulse, "coif2", level=3), PERIOD, lw=2)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["cA3", "cD3", "cD2", "cD1"]
    times, heights = ax.lines[0].get_data()
    assert times[heights.argmax()] == pytest.approx(3, abs=0.2)
    for index, line in enumerate(ax.lines):
        assert abs(line.get_ydata() + index).max() < 0.5


@pytest.mark.parametrize("mode", ["symmetric", "periodization"])
@pytest.mark.parametrize("length", [200, 202])
def test_the_sizes_of_the_bands_tell_the_length(mode, length):
    coeffs = ptwt_fast.wavedec(BURST[:length], "sym10", mode, level=2)
    found, wanted = plot.bands(coeffs), plot.bands(coeffs, length=length)
    assert found.get_xlim() == wanted.get_xlim()
    for line, other in zip(found.lines, wanted.lines, strict=True):
        np.testing.assert_array_equal(line.get_xydata(), other.get_xydata())


def test_what_length_cuts_off_sets_no_scale():
    # Eight coefficients, four samples apart, of which the middle four cover 16 samples.
    row = np.array([-900, 500, 1, 2, 3, 4, 700, 800])
    mesh = plot.packets(np.tile(row, (4, 1)), length=16).collections[0]
    assert mesh.get_clim() == (1, 4)
    assert mesh.get_coordinates()[0, :, 0].tolist() == [-0.5, 3.5, 7.5, 11.5, 15.5]
    ax = plot.bands([row, row, np.arange(12)], length=16)
    labels = [label.get_text() for label in ax.child_axes[0].get_yticklabels()]
    assert labels == ["1 to 4", "1 to 4", "2 to 9"]
    assert ax.lines[0].get_xdata().tolist() == [1.5, 5.5, 9.5, 13.5]


def test_a_packet_tree_is_pointed_to_wpdec():
    tree = ptwt_fast.WaveletPacket(BURST, "db2")
    for wrong in tree, tree.get_level(2), ptwt.WaveletPacket(BURST, "db2"):
        with pytest.raises(TypeError, match="array from wpdec"):
            plot.packets(wrong)


@pytest.mark.parametrize("transform", ["wavedec2", "wavedecn"])
def test_mosaic_is_laid_out_as_coeffs_to_array(device, transform):
    image = torch.zeros(16, 32)
    image[5, :21] = 1
    ax = plot.mosaic(getattr(ptwt_fast, transform)(image.to(device), "haar", level=2))
    lit = np.zeros(image.shape, bool)
    for tile in ax.images:
        left, right, bottom, top = tile.get_extent()
        place = slice(int(32 * top), int(32 * bottom)), slice(int(64 * left), int(64 * right))
        lit[place] = tile.get_array() > 1e-3
    wanted = pywt.coeffs_to_array(pywt.wavedec2(image.numpy(), "haar", level=2))[0]
    np.testing.assert_array_equal(lit, wanted != 0)


def test_a_forgotten_period_gives_a_warning():
    result = ptwt_fast.cwt(BURST, [2, 8, 32], "morl", PERIOD)
    with pytest.warns(UserWarning, match="above the sampling rate, 1: sampling_period"):
        plot.scalogram(*result)


def test_the_range_of_a_band_tells_its_ends_apart():
    ax = plot.bands([np.array([1000.25, 1000.5]), np.array([-1234.5, 0.12345])], length=4)
    labels = [label.get_text() for label in ax.child_axes[0].get_yticklabels()]
    assert labels == ["1000.2 to 1000.5", "-1230 to 0.123"]


@pytest.mark.parametrize("shape", [(24, 400), (400, 24)])
def test_a_flat_thin_mosaic_shows_no_rounding_errors_and_keeps_its_labels_apart(shape):
    ax = plot.mosaic(ptwt_fast.wavedec2(np.full(shape, 0.7), "db2", level=3))
    assert max(tile.get_array().max() for tile in ax.images) < 0.1
    ax.figure.canvas.draw()
    for labels in ax.texts, ax.get_xticklabels(), ax.get_yticklabels():
        boxes = [label.get_window_extent() for label in labels]
        assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)


def test_bad_input_draws_nothing():
    for message, call in {
        r"\(scales, time\), got \(3, 2, 9\)": lambda: plot.scalogram(np.ones((3, 2, 9)), [1, 2, 3]),
        "must be given with wavelet": lambda: plot.scalogram(np.ones((1, 9)), [1], wavelet="morl"),
        "3 positive numbers": lambda: plot.scalogram(np.ones((3, 9)), [1, 2]),
        r"2\^level rows": lambda: plot.packets(np.ones((3, 9))),
        "between 1 and 36 .* got 37": lambda: plot.packets(np.ones((4, 9)), length=37),
        "length is needed: the bands": lambda: plot.packets(np.ones((4, 9))),
        "length is needed for two": lambda: plot.bands([np.ones(9), np.ones(9)]),
        "order must be": lambda: plot.packets(np.ones((4, 9)), order="gray"),
        "list from wavedec, swt": lambda: plot.bands(np.ones((4, 9))),
        r"\(time,\)": lambda: plot.bands(ptwt_fast.wavedec2(np.ones((8, 8)), "haar", level=1)),
        "as wavedec2 returns it": lambda: plot.mosaic(ptwt_fast.wavedec(np.ones(8), "haar")),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    assert not pyplot.get_fignums()


def test_without_matplotlib_the_error_says_what_to_install():
    with mock.patch.dict(sys.modules, {"matplotlib": None}):
        del sys.modules["ptwt_fast.plot"]
        with pytest.raises(ImportError, match="pip install matplotlib"):
            importlib.import_module("ptwt_fast.plot")
