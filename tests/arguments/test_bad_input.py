"""Bad input raises before any back end is reached, and says what is wrong with which value."""

import numpy as np
import pytest
import pywt
import torch
from numpy.exceptions import AxisError

import ptwt_fast as pw
from ptwt_fast import _runtime

from ..support.oracle import filter_bank

X = torch.ones(4, 16)
A = torch.ones(4, 9)
BANK = filter_bank("db2")
LEARNABLE = pw.nn.LearnableWavelet("db2")
LONG = pywt.Wavelet("long", filter_bank=[[1.0] * 4098] * 4)


def bank(*shape, **options):
    return pw.FilterBank(*torch.ones(4, *shape, **options))


CASES = [
    # Wavelets
    (lambda: pw.dwt(X, "db99"), ValueError, "wavelet.*'db99'.*unknown"),
    (lambda: pw.dwt(X, "morl"), ValueError, "wavelet.*'morl'.*continuous"),
    (lambda: pw.dwt(X, pywt.ContinuousWavelet("mexh")), ValueError, "wavelet.*discrete.*mexh"),
    (lambda: pw.dwt(X, None), TypeError, "wavelet.*NoneType"),
    (lambda: pw.dwt(X, 4), TypeError, "wavelet.*int"),
    (lambda: pw.wavedec(X, LEARNABLE), TypeError, r"LearnableWavelet.*call it, wavelet\(\)"),
    (lambda: pw.dwt(X, LONG), ValueError, "wavelet.*4096.*4098"),
    (lambda: pw.dwt2(X, ["haar"] * 3), ValueError, "wavelet.* 2 transformed.*3"),
    (lambda: pw.dwt(X, tuple(BANK)), ValueError, "wavelet.* 1 transformed.*4"),
    (lambda: pw.dwt(X, BANK._replace(rec_hi=[1.0] * 4)), TypeError, "rec_hi.*list"),
    (lambda: pw.dwt(X, BANK._replace(dec_hi=torch.ones(6))), ValueError, r"one length.*\(6,\)"),
    (lambda: pw.dwt(X, bank(4, dtype=torch.complex64)), TypeError, "dec_lo.*real.*complex64"),
    (lambda: pw.dwt(X, bank(0)), ValueError, "wavelet.*1 to 4096.*0"),
    (lambda: pw.dwt(X, bank(4097)), ValueError, "wavelet.*1 to 4096"),
    (lambda: pw.dwt(X, bank(3, 4)), ValueError, r"dec_lo.*broadcast.*\(4,\).*\(3, 4\)"),
    (lambda: pw.dwt(X, bank(2, 4, 4)), ValueError, "dec_lo.*broadcast"),
    (lambda: pw.idwt(A, A, bank(4, device="meta")), ValueError, "rec_lo.*cpu.*meta"),
    # Modes
    (lambda: pw.dwt(X, "db2", "Zero"), ValueError, "mode.*antireflect.*'Zero'"),
    (lambda: pw.idwt(A, A, "db2", "mirror"), ValueError, "mode.*'mirror'"),
    (lambda: pw.wavedec(X, "db2", "mirror", 0), ValueError, "mode.*'mirror'"),
    (lambda: pw.dwt(X, "db2", 9), ValueError, "mode.*9"),
    (lambda: pw.dwt(X, "db2", -1), ValueError, "mode.*-1"),
    (lambda: pw.dwt(X, "db2", None), TypeError, "mode.*None"),
    (lambda: pw.dwt2(X, "db2", ["zero"] * 3), ValueError, "mode.* 2 transformed.*3"),
    (lambda: pw.dwt(X[:, :1], "db2", "antireflect"), ValueError, "2 samples.*axis 1 at level 1"),
    (lambda: pw.wavedec(X, "haar", "reflect", 5), ValueError, "2 samples.*axis 1 at level 5"),
    (lambda: pw.dwt(X, "CDF 9/7"), ValueError, "wavelet.*called 'bior4.4'"),
    (lambda: pw.dwt(X, "symlet4"), ValueError, "wavelet.*nearest.*sym4"),
    # Axes
    (lambda: pw.dwt(X, "db2", axis=2), AxisError, r"axis 2 .*\(4, 16\)"),
    (lambda: pw.waverec([A, A], "db2", axis=-3), AxisError, "axis -3"),
    (lambda: pw.dwt(torch.tensor(1.0), "db2"), AxisError, r"axis -1 .*\(\)"),
    (lambda: pw.dwt2(X[0], "db2"), AxisError, "axis -2"),
    (lambda: pw.wavedec3(X, "db2"), AxisError, "axis -3"),
    (lambda: pw.dwt(X, "db2", axis=1.0), TypeError, r"axis.*integer.*1\.0"),
    (lambda: pw.wavedec(X, "db2", axis=(0, 1)), TypeError, r"axis.*\(0, 1\)"),
    (lambda: pw.dwt2(X, "db2", axes=(1, 1)), ValueError, r"axes.*distinct.*\(1, 1\)"),
    (lambda: pw.wavedecn(X, "db2", axes=(1, -1)), ValueError, r"axes.*distinct.*\(1, -1\)"),
    (lambda: pw.wavedec2(X, "db2", axes=(1,)), ValueError, r"axes.*2 entries.*\(1,\)"),
    (lambda: pw.dwtn(X, "db2", axes=()), ValueError, r"axes.*\(\)"),
    (lambda: pw.dwtn(torch.ones([1] * 40), "haar"), ValueError, "axes.*1 to 16"),
    (lambda: pw.idwtn({"a" * 40: X}, "haar"), ValueError, "coeffs.*1 to 16.*40"),
    # Levels
    (lambda: pw.wavedec(X, "db2", level=-1), ValueError, "level.*0 and 64.*-1"),
    (lambda: pw.wavedec2(X, "db2", level=65), ValueError, "level.*0 and 64.*65"),
    (lambda: pw.wavedec(X, "db2", level=2.0), TypeError, r"level.*integer.*2\.0"),
    (lambda: pw.waverec([A] + [None] * 65, "db2"), ValueError, "coeffs.*64 levels.*65"),
    # Data
    (lambda: pw.wavedec(X[:, :0], "db2"), ValueError, r"data.*empty.*\(4, 0\)"),
    (lambda: pw.dwt(None, "db2"), TypeError, "data.*numbers.*NoneType"),
    (lambda: pw.dwt(["a", "b"], "db2"), TypeError, "data.*numbers"),
    (lambda: pw.dwt(np.ma.masked_equal([1, 2], 2), "db2"), ValueError, "data.*masked"),
    (lambda: pw.dwt(X.to_sparse(), "db2"), TypeError, "data.*dense.*sparse"),
    (lambda: pw.dwt(X.to(torch.float8_e5m2), "db2"), TypeError, "data.*float8"),
    (lambda: pw.swt(iter(range(8)), "db2"), TypeError, "data.*range_iterator.*pass a list"),
    (lambda: pw.modwt(iter(range(8)), "db2"), TypeError, "data.*pass a list"),
    (lambda: pw.WaveletPacket(iter(range(8)), "db2"), TypeError, "data.*pass a list"),
    (lambda: pw.dwt([[1, 2], [3]], "db2"), ValueError, "data.*unequal lengths: pad"),
    (lambda: pw.swt([[1, 2], [3]], "db2"), ValueError, "data.*rectangular"),
    (lambda: pw.dwt(np.array([[1, 2], [3]], object), "db2"), ValueError, "data.*unequal"),
    (lambda: pw.dwt([1.0, None], "db2"), TypeError, "data.*NoneType.*write NaN"),
    (lambda: pw.dwt(np.array([1.0, "2"], object), "db2"), TypeError, "data.*type str"),
    (lambda: pw.pad(X, 10**12, "zero"), ValueError, "pad_widths.*memory"),
    # Bands
    (lambda: pw.waverec([A] + [None] * 60, "db2"), ValueError, "coeffs.*None.*60 levels.*memory"),
    (lambda: pw.waverec([A.numpy()] + [None] * 40, "db2"), ValueError, "coeffs.*40 levels"),
    (lambda: pw.idwt(None, None, "db2"), ValueError, "cA and cD.*not None"),
    (lambda: pw.idwt(A, A[:, :8], "db2"), ValueError, r"cA and cD.*\(4, 8\).*\(4, 9\)"),
    (lambda: pw.idwt(A, A[0], "db2"), ValueError, r"cA and cD.*\(9,\).*\(4, 9\)"),
    (lambda: pw.idwt(A, A.to("meta"), "db2"), ValueError, "one device.*cpu and meta"),
    (lambda: pw.idwt(A, A.numpy(), "db2"), TypeError, "Tensor and ndarray"),
    (lambda: pw.idwt(A, A, "db10"), ValueError, "at least 10 coefficients.*got 9"),
    (lambda: pw.idwt(A[:, :0], None, "db2", "periodization"), ValueError, "at least 1 .*got 0"),
    (lambda: pw.waverec([A, A[:3]], "db2"), ValueError, r"coeffs.*\(3, 9\).*\(4, 9\)"),
    (lambda: pw.waverec([None, A, A], "db2"), ValueError, r"level 2.*\(4, 6\).*\(4, 9\)"),
    (lambda: pw.waverec([], "db2"), ValueError, "coeffs.*list of 0"),
    (lambda: pw.waverec(X, "db2"), ValueError, "coeffs.*Tensor"),
    (lambda: pw.waverec([A, (A, A, A)], "db2"), ValueError, "coeffs.*arrays.*tuple of 3"),
    (lambda: pw.idwt2((A, A, A), "db2"), ValueError, "coeffs.*pair.*tuple of 3"),
    (lambda: pw.waverec2([A, A], "db2"), ValueError, "coeffs.*triples.*Tensor"),
    (lambda: pw.waverec2([A, (A, A, X)], "db2"), ValueError, r"coeffs.*\(4, 16\)"),
    (lambda: pw.waverecn([A, (A, A, A)], "db2"), ValueError, "coeffs.*dicts.*tuple of 3"),
    (lambda: pw.waverecn([A, {"da": None}], "db2"), ValueError, "coeffs.*None.*'da'"),
    (lambda: pw.waverecn([A, {"aa": A}], "db2"), ValueError, "keys.*got 'aa'"),
    (lambda: pw.waverecn([None, {}], "db2"), ValueError, "coeffs.*not None"),
    (lambda: pw.idwtn({"aa": A, "ax": A}, "db2"), ValueError, "keys.*got 'ax'"),
    (lambda: pw.idwtn({"aa": A}, "db2", axes=(0,)), ValueError, "keys.*got 'aa'"),
    (lambda: pw.idwtn([A, A], "db2"), ValueError, "coeffs.*dict.*list of 2"),
    # Sizes
    (lambda: pw.idwt(A, A, "db2", length=14), ValueError, r"length.*\(16,\).*\(14,\)"),
    (lambda: pw.waverec([A, A], "db2", length=17), ValueError, r"length.*\(16,\).*\(17,\)"),
    (lambda: pw.waverec([A, None], "db2", length=14), ValueError, r"length.*\(16,\).*\(14,\)"),
    (lambda: pw.waverec([A], "db2", length=8), ValueError, r"length.*\(9,\).*\(8,\)"),
    (lambda: pw.idwt(A, A, "db2", length=16.0), TypeError, r"length.*integer.*16\.0"),
    (lambda: pw.idwtn({"aa": A}, "db2", shape=(16,)), ValueError, r"shape.*per.*\(16,\)"),
    (lambda: pw.idwtn({"aa": A}, "db2", shape=16), TypeError, "shape.*sequence.*16"),
    (lambda: pw.dwt_max_level(16, 1), ValueError, "filter_len.*at least 2.*1"),
    (lambda: pw.dwt_max_level(16, 2.5), ValueError, r"filter_len.*whole.*2\.5"),
    (lambda: pw.dwt_coeff_len(0, 2, "zero"), ValueError, "data_len.*at least 1.*0"),
    (lambda: pw.backend("cuda").__enter__(), ValueError, "backend.*'native'.*'cuda'"),
]


@pytest.fixture(autouse=True)
def _no_back_end(monkeypatch):
    # Asking this back end anything raises an AttributeError.
    monkeypatch.setitem(_runtime.NATIVE, "cpu", object())


@pytest.mark.parametrize(("call", "error", "message"), CASES, ids=[case[2] for case in CASES])
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


DOWN = {
    "signal": X,
    "tap_tensors": [],
    "axes": [1],
    "modes": [0],
    "filter_lengths": [2],
    "taps": [1.0] * 4,
    "levels": 1,
    "backend": "auto",
}
FROM_TENSOR = {"filter_lengths": [0], "taps": []}


@pytest.mark.parametrize(
    "change",
    [
        {"axes": [2]},
        {"axes": [-1]},
        {"axes": [0, 1]},
        {"modes": [10]},
        {"levels": 0},
        {"levels": 65},
        {"taps": [1.0] * 3},
        {"filter_lengths": [3], "taps": [1.0] * 6},
        {"signal": X[:, :0]},
        {"signal": X[:, :1], "modes": [pywt.Modes.reflect]},
        {"signal": X.long()},
        {"backend": "fast"},
        FROM_TENSOR,
        FROM_TENSOR | {"tap_tensors": [torch.ones(3, 2, 2)]},
        FROM_TENSOR | {"tap_tensors": [torch.ones(2, 2)]},
        FROM_TENSOR | {"tap_tensors": [torch.ones(4, 2, 2).double()]},
    ],
    ids=lambda change: "-".join(change),
)
def test_operators_check_what_a_saved_program_passes(change):
    with pytest.raises((ValueError, TypeError)):
        torch.ops.ptwt_fast.dwt_down(**DOWN | change)


@pytest.mark.parametrize("bands", [[], [X], [X, A], [X, X.double()]])
def test_operators_check_their_bands(bands):
    cascade = list(DOWN.values())[1:]
    with pytest.raises(ValueError, match="bands"):
        torch.ops.ptwt_fast.dwt_up(bands, [32], *cascade)
    with pytest.raises(ValueError, match="bands"):
        torch.ops.ptwt_fast.dwt_correlate(torch.ones(4, 32), bands, [1, 2, 2], 1, 0, "auto")
