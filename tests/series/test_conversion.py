"""Integers and mapped files are converted piece by piece."""

import tracemalloc

import numpy as np
import pytest
import torch

import ptwt_fast as pw
from ptwt_fast._series import conversion

from ..support.oracle import assert_close
from .problems import bank_for_each, generated, seeds

NOISE = np.random.default_rng(0).integers(-500, 500, (4, 900)).astype(np.int16)


@pytest.fixture
def pieces(monkeypatch):
    """Makes pieces tiny, and lists the shapes of those that are converted."""
    shapes, gathered = [], conversion.gathered

    def noted(*arguments):
        piece = gathered(*arguments)
        shapes.append(tuple(piece.shape))
        return piece

    monkeypatch.setattr(conversion, "PIECE_ON_CPU", 300)
    monkeypatch.setattr(conversion, "PIECE_OFF_CPU", 300)
    monkeypatch.setattr(conversion, "_LEAST_HALOS", 1)
    monkeypatch.setattr(conversion, "gathered", noted)
    return shapes


@seeds([seed for seed in range(250) if seed % 6 != 5], quick=40)
def test_pieces_give_the_result_of_the_whole(seed, pieces):
    data, _, call = generated(seed)
    assert_close(call(data), call(data.astype(float)), scale=500)
    assert len(pieces) > 1


@pytest.mark.parametrize("mode", pw.Modes.modes)
def test_gaps_reach_as_far_as_in_the_whole(mode, pieces):
    data = NOISE[:2, :777].astype(">f8")
    data[0, [0, 299, 600]], data[1, -1] = np.nan, np.inf
    found, wanted = [pw.shrink(x, "db2", 99, mode, 3) for x in (data, data.astype(float))]
    assert_close(found, wanted)
    assert max(shape[1] for shape in pieces) < 500


def test_images_are_cut_along_both_axes(pieces):
    image = NOISE.reshape(60, 60)[:59]
    call = lambda x: pw.shrink(x, ("haar", "db2"), 99, "periodization", 1, (0, 1))  # noqa: E731
    assert_close(call(image), call(image.astype(float)))
    assert np.max(pieces) < 50


@pytest.mark.parametrize(
    "call",
    [
        lambda x: pw.denoise(x, "db2"),
        lambda x: pw.denoise(x, "db2", sigma=[100, 200, 300, 400]),
        lambda x: pw.denoise(x, "db2", method="SURE", noise="level", transform="modwt"),
        lambda x: pw.shrink(x, "db2", np.abs(NOISE[::-1]), level=2, transform="modwt"),
        lambda x: pw.estimate_sigma(x),
        lambda x: pw.features(x, "db2", lengths=[900, 100, 512, 77]),
        lambda x: pw.features(x, "db2"),
        lambda x: pw.wavelet_variance(x, "db2").upper,
        lambda x: pw.features(x, bank_for_each(["db4", "sym4"] * 2), level=2),
    ],
)
@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_batches_are_divided(call, kind, pieces):
    wanted = call(NOISE.astype(np.float64 if kind is np.asarray else np.float32))
    found = call(kind(NOISE))
    assert found.dtype == kind(wanted).dtype
    assert_close(found, kind(wanted))
    assert pieces


@pytest.mark.dispatch
@pytest.mark.parametrize(
    "call",
    [
        lambda x: pw.shrink(x, "db2", x[:, 0].abs().float(), "periodization", 2),
        lambda x: pw.denoise(x, "db2"),
        lambda x: pw.features(x, "db2", level=2, window=64, hop=50),
        lambda x: pw.features(x, "db2", level=2, lengths=500 + x[:, 0].long() // 2),
        lambda x: pw.cwt(x, [2.0, 3.5], "morl", hop=7)[0],
    ],
)
def test_integer_tensors_stay_on_their_device(device, call, pieces):
    data = torch.from_numpy(NOISE).to(device)
    found = call(data)
    assert (found.device, len(pieces) > 1) == (data.device, True)
    assert_close(found, call(data.float()))


def test_a_threshold_that_is_learnt_keeps_its_gradient(pieces):
    gradients = []
    for data in torch.from_numpy(NOISE), torch.from_numpy(NOISE).float():
        threshold = torch.full((4,), 100.0, requires_grad=True)
        pw.shrink(data, "db2", threshold).square().sum().backward()
        gradients.append(threshold.grad)
    assert_close(*gradients)


def test_wrong_arguments_are_refused_before_any_piece(pieces):
    with pytest.raises(ValueError, match=r"threshold must broadcast to \(4,\).* \(5,\)"):
        pw.shrink(NOISE, "db2", np.ones(5))
    with pytest.raises(ValueError, match="has a length of only 4"):
        pw.features(NOISE.T, "db2")
    with pytest.raises(
        ValueError, match="window must be between 1 and the length of the data, 900"
    ):
        pw.features(NOISE[0], "db2", window=901)
    assert not pieces


def test_a_refusal_that_names_a_shape_gives_that_of_the_data(pieces):
    with pytest.raises(ValueError, match=r"(?s)length of only 4.*data has the shape \(900, 4\)"):
        pw.denoise(NOISE.T, "db2")
    with pytest.raises(ValueError, match="db99") as refusal:
        pw.denoise(NOISE, "db99")
    assert not hasattr(refusal.value, "__notes__")


def test_pieces_warn_as_the_whole_does(pieces):
    data, messages = NOISE.reshape(-1, 60), []
    for each in (data, data.astype(float)):
        with pytest.warns(UserWarning, match="Level value of 5 .* the data is 60") as caught:
            pw.shrink(each, "db2", 1, level=5)
        messages.append({str(warning.message) for warning in caught})
    assert len(pieces) > 1
    assert messages[0] == messages[1]


@pytest.mark.parametrize("dtype", ["int16", "float32"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: pw.features(x, "haar", axis=0, level=2, window=512),
        lambda x: pw.features(x, "haar", axis=0),
        lambda x: pw.cwt(x, [2.0], "mexh", axis=0, hop=64)[0],
        lambda x: pw.denoise(x.reshape(-1, 1024), "haar"),
        lambda x: pw.denoise(x, "haar", axis=0),
    ],
)
def test_a_mapped_file_is_never_copied_whole(call, dtype, tmp_path, monkeypatch):
    monkeypatch.setattr(conversion, "PIECE_ON_CPU", 2**14)
    monkeypatch.setattr("ptwt_fast._series.long_signals.census._BITS", 12)
    np.save(tmp_path / "recording.npy", np.resize(NOISE, (2**18, 2)).astype(dtype))
    recording = np.load(tmp_path / "recording.npy", mmap_mode="r")
    call(recording[: 2**14])
    # It is NumPy that converts, and tracemalloc sees its arrays.
    tracemalloc.start()
    try:
        result = call(recording)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak - result.nbytes < recording.size
