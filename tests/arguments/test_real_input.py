"""Input as people have it gives the result of clean input, or an error with both readings."""

import io
import pickle
import re
import warnings
from decimal import Decimal

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast

from ..support.oracle import assert_close, filter_bank

SIGNAL = np.random.default_rng(0).normal(size=16)


def warnings_of(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return [(each.category, str(each.message)) for each in caught]


@pytest.mark.parametrize("as_kind", [np.array, torch.tensor])
@pytest.mark.parametrize("level", [1, 2, 3])
def test_stacked_pairs_could_be_a_batch_of_two(as_kind, level):
    stacked = as_kind(np.array(ptwt_fast.swt(SIGNAL, "db2", level)))
    with pytest.raises(ValueError, match=r"ambiguous.*tuple\(pair\).*list\(coeffs\)"):
        ptwt_fast.iswt(stacked, "db2")
    assert_close(ptwt_fast.iswt([tuple(pair) for pair in stacked], "db2"), as_kind(SIGNAL))

    batch = SIGNAL.reshape(2, 8)
    stacked = as_kind(np.array(ptwt_fast.swt(batch, "db2", level, trim_approx=True)))
    assert_close(ptwt_fast.iswt(list(stacked), "db2"), as_kind(batch))
    # A pair would have no axis 1.
    assert_close(ptwt_fast.iswt(stacked, "db2", axis=1), as_kind(batch))


@pytest.mark.parametrize(
    "inverse",
    [
        lambda coeffs: ptwt_fast.idwt2(coeffs, "haar"),
        lambda coeffs: ptwt_fast.iswt2([coeffs], "haar"),
        ptwt_fast.imra2,
    ],
)
def test_stacked_details(inverse):
    low, *details = torch.randn(4, 4, 3, 2, 2)
    assert_close(inverse((low, torch.stack(details))), inverse((low, details)))
    with pytest.raises(ValueError, match=r"three bands .* along their first axis.*unbind\(2\)"):
        inverse((low, torch.stack(details, 2)))
    with pytest.raises(ValueError, match=r"ambiguous.*unbind\(0\).*unbind\(2\)"):
        inverse((low[:3], torch.stack(details, 2)[:3]))


@pytest.mark.parametrize("values", [[1.5, np.float32(2), True, Decimal("0.5")], [1j, 2, 3.0, 4]])
def test_numbers_held_as_objects(values):
    objects = np.array(values, object).reshape(2, 2)
    clean = objects.astype(complex if values[0] == 1j else float)
    assert_close(ptwt_fast.dwt(objects, "haar"), pywt.dwt(clean, "haar"))


def test_the_values_of_a_nullable_table():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"a": [0.5, np.nan, 1, 2], "b": [1, 2, 3, 4]})
    objects = table.convert_dtypes().to_numpy()
    assert objects.dtype == object
    assert_close(ptwt_fast.dwt(objects, "haar"), pywt.dwt(table.to_numpy(), "haar"))


@pytest.mark.parametrize("channels", [1, 2, 4])
def test_a_default_axis_of_channels_is_refused(channels):
    data = np.ones((16, channels))
    for call in (
        lambda **axes: ptwt_fast.wpdec(data, "haar", **axes),
        lambda **axes: ptwt_fast.modwt(data, "haar", **axes),
        lambda **axes: ptwt_fast.imodwt([data, data], "haar", **axes),
    ):
        with pytest.raises(ValueError, match=r"say with axes= where time .* pass axes=-1"):
            call()
        assert np.isfinite(call(axes=-1)).all()


def test_modwt_takes_at_least_one_level():
    bands = ptwt_fast.modwt(SIGNAL, "sym8")
    assert len(bands) == 2
    assert_close(ptwt_fast.imodwt(bands, "sym8"), SIGNAL, scale=100)


def test_a_table_without_times_needs_its_axis():
    pandas = pytest.importorskip("pandas")
    unlabelled = pandas.DataFrame(SIGNAL.reshape(8, 2))
    stream = ptwt_fast.StreamingMODWT("haar", 1)
    for call in (
        lambda: ptwt_fast.wpdec(unlabelled, "haar"),
        lambda: ptwt_fast.modwt(unlabelled, "haar"),
        lambda: ptwt_fast.imodwt([unlabelled] * 2, "haar"),
        lambda: stream(unlabelled),
    ):
        with pytest.raises(ValueError, match="must be given for a DataFrame"):
            call()


@pytest.mark.parametrize(
    "call",
    [
        lambda library: library.wavedec(SIGNAL, "db4", level=3),
        lambda library: library.swt_max_level(7),
        lambda library: library.swt(SIGNAL, "bior2.2", 1, norm=True),
        lambda library: library.swt2(SIGNAL.reshape(4, 4), "bior2.2", 1, norm=True),
        lambda library: library.swtn(SIGNAL, "bior2.2", 1, norm=True),
        lambda library: library.mran(SIGNAL, "bior2.2", 1),
        lambda library: library.fswavedecn(SIGNAL, "haar").__setitem__((0,), np.ones(1, "f4")),
    ],
)
def test_warnings_begin_with_pywavelets_text(call):
    ((category, text),) = warnings_of(lambda: call(ptwt_fast))
    wanted_category, wanted = warnings_of(lambda: call(pywt))[0]
    assert (category, text[: len(wanted)]) == (wanted_category, wanted)


def test_an_old_name_of_a_mode_warns_with_pywavelets_text():
    text = "per has been renamed to periodization and will be unavailable in a future version"
    with pytest.warns(DeprecationWarning, match=text):
        ptwt_fast.dwt(SIGNAL, "haar", "per")


def test_the_taps_tell_whether_a_wavelet_is_orthogonal():
    for name in pywt.wavelist(kind="discrete"):
        expected = int(bool(re.fullmatch(r"(bior|rbio)(?!1\.1).*", name)))
        for wavelet in name, pickle.loads(pickle.dumps(pywt.Wavelet(name))), filter_bank(name):
            found = warnings_of(lambda w=wavelet: ptwt_fast.swt(SIGNAL, w, 1, norm=True))
            assert len(found) == expected, name


def test_modwt_warns_as_swt_does():
    wanted = warnings_of(lambda: pywt.swt(SIGNAL, "bior3.1", 1, norm=True))
    assert warnings_of(lambda: ptwt_fast.modwt(SIGNAL, "bior3.1", 1)) == wanted
    assert warnings_of(lambda: ptwt_fast.StreamingMODWT("bior3.1", 1)) == wanted


def test_containers_load_with_weights_only():
    image = torch.randn(8, 8, dtype=torch.float64)
    stream = ptwt_fast.StreamingMODWT("db2", 1)
    stream(image)
    uses = [
        (filter_bank("db2"), lambda bank: ptwt_fast.dwt(image, bank)),
        (ptwt_fast.Wavelet("db2"), lambda wavelet: ptwt_fast.dwt(image, wavelet)),
        (ptwt_fast.fswavedecn(image, "db2"), ptwt_fast.fswaverecn),
        (ptwt_fast.WaveletOperator((8, 8), "db2"), lambda operator: operator(image)),
        (stream, lambda stream: stream(image)),
    ]
    for kind in ptwt_fast.WaveletPacket, ptwt_fast.WaveletPacket2D, ptwt_fast.WaveletPacketND:
        tree = kind(image, "db2")
        tree.get_level(1)[0].data *= 2
        uses.append((tree, kind.reconstruct))
    for container, use in uses:
        file = io.BytesIO()
        torch.save(container, file)
        file.seek(0)
        assert_close(use(torch.load(file, weights_only=True)), use(container))
