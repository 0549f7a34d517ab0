"""The transforms as modules."""

import copy
import pickle
import warnings

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast import nn

from ..support.oracle import assert_close, filter_bank, pywavelets

pytestmark = pytest.mark.filterwarnings("ignore:Level value")

AXES = [(1, ""), ((-1, 1), "2"), ((-3, -2, -1), "n")]


@pytest.mark.parametrize(("axes", "suffix"), AXES)
def test_each_layer_is_its_function_and_is_inverted(axes, suffix):
    odd, even = (torch.randn(2, *sizes, dtype=torch.float64) for sizes in [(5, 6, 7), (4, 8, 4)])
    shape = [odd.shape[axis] for axis in np.atleast_1d(axes)]

    coeffs = nn.DWT("db2", "smooth", 2, axes)(odd)
    assert_close(coeffs, pywavelets(f"wavedec{suffix}", odd, "db2", "smooth", 2, axes))
    assert_close(nn.IDWT("db2", "smooth", axes)(coeffs, shape), odd, scale=100)
    expected = pywavelets(f"waverec{suffix}", coeffs, "db2", "smooth", axes)
    assert_close(nn.IDWT("db2", "smooth", axes)(coeffs), expected, scale=100)

    options = {"order": "freq", "band_axis": 0}
    bands = nn.WPT("db2", "periodization", 2, axes, **options)(odd)
    assert torch.equal(bands, ptwt_fast.wpdec(odd, "db2", "periodization", 2, axes, **options))
    assert_close(nn.IWPT("db2", "periodization", axes, **options)(bands, shape), odd)

    for flag in (False, True):
        coeffs = nn.SWT("db2", 2, axes, trim_approx=flag, norm=flag)(even)
        assert_close(coeffs, pywavelets(f"swt{suffix}", even, "db2", 2, 0, axes, flag, flag))
        assert_close(nn.ISWT("db2", axes, norm=flag)(coeffs), even)


def round_trips(wavelet, axes=-1):
    return [
        torch.nn.Sequential(
            analysis(wavelet, axes=axes, **norm), inverse(wavelet, axes=axes, **norm)
        )
        for analysis, inverse, norm in [
            (nn.DWT, nn.IDWT, {}),
            (nn.WPT, nn.IWPT, {}),
            (nn.SWT, nn.ISWT, {"norm": True}),
        ]
    ]


def test_fixed_filters_are_no_state_and_survive_casts_and_copies():
    data = torch.randn(2, 8, dtype=torch.float64)
    for model in round_trips(pywt.Wavelet("db3")):
        assert not model.state_dict()
        assert not list(model.buffers())
        model = model.half().to(torch.bfloat16).double()
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*orthogonal")
            for twin in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
                assert_close(twin(data), data)
        assert model(data.half()).dtype == torch.float16
        assert_close(model(data.numpy()), data)


def test_a_custom_wavelet_is_not_taken_for_its_namesake():
    impostor = pywt.Wavelet("db2", pywt.Wavelet("haar").filter_bank)
    data = torch.randn(8, dtype=torch.float64)
    assert_close(nn.DWT(impostor)(data), pywavelets("wavedec", data, "haar", level=1))


@pytest.mark.filterwarnings("error:.*orthogonal")
def test_wavelet_modules_are_registered_moved_and_compiled(fresh_compiler):
    data = torch.randn(2, 3, 4, 6)
    learnable = nn.LearnableWavelet("db2", channels=3)
    for wavelet, key in [(learnable, "wavelet.angles"), (["haar", learnable], "wavelet.1.angles")]:
        models = round_trips(wavelet, (-2, -1))
        for model in models:
            assert list(model.state_dict()) == [f"0.{key}", f"1.{key}"]
            assert_close(model(data), data)
            twin = copy.deepcopy(model).to("meta")
            assert len(list(twin.parameters())) == 1
            assert twin(data.to("meta")).is_meta
    layers = torch.nn.Sequential(*models)
    assert_close(torch.compile(layers, fullgraph=True, backend="eager")(data), data)


def test_repr():
    assert repr(nn.DWT(pywt.Wavelet("db2"), pywt.Modes.zero, 3, [1, 2])) == (
        "DWT(wavelet='db2', axes=(1, 2), mode='zero', level=3)"
    )
    assert "LearnableWavelet(filter_length=4)" in repr(nn.ISWT(nn.LearnableWavelet("db2")))


def test_bad_arguments_are_refused_at_construction():
    for call, error, message in [
        (lambda: nn.DWT("db99"), ValueError, "wavelet must be a name"),
        (lambda: nn.DWT(filter_bank("db2")), TypeError, "Pass a module that returns it"),
        (lambda: nn.DWT(["db2", "db3"]), ValueError, "one for each of the 1 transformed axes"),
        (lambda: nn.IDWT("db2", "mirror"), ValueError, "mode must be one of"),
        (lambda: nn.WPT("db2", level=-1), ValueError, "level must be between"),
        (lambda: nn.IWPT("db2", order="gray"), ValueError, "order must be one of"),
        (lambda: nn.SWT("db2", None), TypeError, "level must be an integer"),
        (lambda: nn.ISWT("db2", None), ValueError, "axes must be one axis or several"),
        (lambda: nn.DWT("db2", axes=(1, 1)), ValueError, "distinct"),
        (lambda: nn.IDWT("haar")([torch.ones(2, 2)] * 2, (2, 4)), ValueError, "one size"),
    ]:
        with pytest.raises(error, match=message):
            call()
