"""swt beside PyWavelets, and modwt beside its definition."""

import copy
import pickle
import warnings

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._pytree import tree_leaves

import ptwt_fast

from ..support.oracle import (
    assert_close,
    assert_like_pywavelets,
    filter_bank,
    inner_product,
    random_like,
)

pytestmark = pytest.mark.filterwarnings("ignore:norm=True", "ignore:Level value")

# One length, so that the emulation builds few kernels.
WAVELETS = st.sampled_from(["db3", "coif1", "bior2.2", "rbio1.3"])


@pytest.mark.parametrize("suffix", ["", "2", "n"])
@given(data=st.data())
def test_each_band_and_each_inverse_is_pywavelets(device, suffix, data):
    count = {"": 1, "2": 2, "n": data.draw(st.integers(1, 3))}[suffix]
    level, start = data.draw(st.integers(1, 3 if count < 3 else 1)), data.draw(st.integers(0, 1))
    shape = [data.draw(st.integers(1, 2)) for _ in range(count + data.draw(st.integers(0, 1)))]
    axes = data.draw(st.permutations(range(len(shape))))[:count]
    for axis in axes:
        shape[axis] <<= level + start
    wavelet = tuple(data.draw(WAVELETS) for _ in axes) if suffix else data.draw(WAVELETS)
    options = {"axes": axes} if suffix else {"axis": axes[0]}
    options["norm"] = data.draw(st.booleans())
    signal = torch.randn(shape, dtype=data.draw(st.sampled_from([torch.float32, torch.complex64])))

    trim = data.draw(st.booleans())
    coeffs = assert_like_pywavelets(
        f"swt{suffix}", signal.to(device), wavelet, level, start, trim_approx=trim, **options
    )
    assert_like_pywavelets(f"iswt{suffix}", random_like(coeffs), wavelet, **options)


def test_every_wavelet_on_numpy_arrays():
    signal = np.random.default_rng(0).normal(size=(2, 48))[:, ::-1]
    for name in pywt.wavelist(kind="discrete"):
        coeffs = ptwt_fast.swt(signal, name)
        assert_close(coeffs, pywt.swt(signal, name))
        assert_close(ptwt_fast.iswt(coeffs, name), pywt.iswt(coeffs, name))


def test_nan_does_not_spread_through_the_gaps_between_taps(device):
    signal = torch.randn(64, device=device)
    signal[30] = torch.nan
    assert_like_pywavelets("swt", signal, "db3", 1, start_level=2)
    # Where its window wraps, PyWavelets spoils the coefficients in between too.
    ((_, details),) = ptwt_fast.swt(signal.roll(-27), "db3", 1, start_level=2)
    assert details.isnan().nonzero().flatten().tolist() == [3, 7, 11, 55, 59, 63]


def test_absent_and_stacked_bands():
    coeffs = ptwt_fast.swt(torch.randn(16), "db2", 2, trim_approx=True)
    assert_close(ptwt_fast.iswt(torch.stack(coeffs), "db2"), ptwt_fast.iswt(coeffs, "db2"))
    zeroed = [coeffs[0], torch.zeros(16), coeffs[2]]
    assert_close(ptwt_fast.iswt([coeffs[0], None, coeffs[2]], "db2"), ptwt_fast.iswt(zeroed, "db2"))


def test_stacked_modwt_bands_and_bands_of_mixed_dtypes():
    signal = np.arange(24.0).reshape(2, 12) ** 2
    bands = ptwt_fast.modwt(signal, "db3", 1)
    assert_close(ptwt_fast.imodwt(np.stack(bands), "db3"), signal)
    mixed = [signal, 1j * signal, signal]
    assert_close(ptwt_fast.iswt(mixed, "db3"), pywt.iswt([band + 0j for band in mixed], "db3"))


def test_no_levels():
    image = np.ones((4, 6))
    assert ptwt_fast.swt2(image, "haar", 0) == []
    assert_close(ptwt_fast.swtn(image, "haar", 0, trim_approx=True), [image])


def test_warnings():
    with pytest.warns(UserWarning, match="the wavelet is not orthogonal") as caught:
        ptwt_fast.swt(np.ones(8), "bior2.2", norm=True)
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="No levels .* also 11"):
        assert ptwt_fast.swt_max_level(11) == 0
    with pytest.warns(UserWarning, match="Level value of 4"):
        ptwt_fast.modwt(np.ones(9), "db2", 4)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ptwt_fast.modwt(np.ones(9), "db2", 4, causal=True)


@pytest.mark.parametrize("length", [30, 31])
def test_swt_points_to_modwt_which_inverts(device, length):
    signal = torch.randn(length, device=device)
    with pytest.raises(ValueError, match=rf"multiple of .* 8 samples .* got {length}\. modwt"):
        ptwt_fast.swt(signal, "db3", 3)
    assert_close(ptwt_fast.imodwt(ptwt_fast.modwt(signal, "db3", 3), "db3"), signal)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ptwt_fast.swt(x, "db2", 0), "at least 1"),
        (lambda x: ptwt_fast.swt(x, "db2", -1), "between 0 and 64"),
        (lambda x: ptwt_fast.swt(x, "db2", 1, -1), "start_level must be"),
        (lambda x: ptwt_fast.swt(x, "db2", start_level=1), "multiple of"),
        (lambda x: ptwt_fast.swt(x[:, :0], "db2"), "must not be empty"),
        (lambda x: ptwt_fast.swt2(x, "db2", 1, axes=(1, -1)), "distinct"),
        (lambda x: ptwt_fast.iswt([x, x[:, :4]], "db2"), r"signal's shape, got \(4, 8\) and"),
        (lambda x: ptwt_fast.iswt([(x, x), x], "db2"), "must be a pair"),
        (lambda x: ptwt_fast.iswt([None, None], "db2"), "at least one band"),
        (lambda x: ptwt_fast.iswtn([x, {"d": x}], "db2"), "one letter"),
        (lambda x: ptwt_fast.modwt(x, "db2", 49), "level 48 or before"),
        (lambda x: ptwt_fast.modwt(x, "db2", 1, (0, 1), causal=True), "one axis"),
        (lambda x: ptwt_fast.imodwt([x, {"ad": x}], "db2"), "pass the axes"),
        (lambda x: ptwt_fast.imodwt([x, x, x], "db2", causal=True), "more than 9"),
        (lambda x: ptwt_fast.StreamingMODWT("db2", 0), "between 1 and 48"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(torch.ones(4, 8))


def test_the_operators_check_what_saved_programs_pass():
    arguments = [torch.ones(8), [], [0], [5], [2], [0.5] * 4, 1]
    assert len(torch.ops.ptwt_fast.swt_down(*arguments, 47, "auto")) == 2
    for start_level in -1, 48:
        with pytest.raises(ValueError, match="not a stationary cascade"):
            torch.ops.ptwt_fast.swt_down(*arguments, start_level, "auto")


def test_modwt_is_the_normalised_swt_and_shares_out_the_energy(device):
    image = torch.randn(2, 8, 12, device=device)
    expected = pywt.swtn(image.cpu().double().numpy(), "db3", 2, 0, (1, 2), True, True)
    assert_close(ptwt_fast.modwt(image, "db3", 2, (1, 2)), expected)

    volume = torch.randn(5, 7, 3, device=device)
    coeffs = ptwt_fast.modwt(volume, "db3", 2, None)
    assert inner_product(coeffs, coeffs) == pytest.approx(inner_product(volume, volume), rel=1e-5)
    assert_close(ptwt_fast.imodwt(coeffs, "db3", None), volume)


def test_causal_bands_are_convolutions_with_the_past(device):
    signal, wavelet = torch.randn(50, device=device), pywt.Wavelet("bior2.2")
    low, expected = signal.cpu().double().numpy(), []
    for level in range(3):
        spread = [np.kron(taps, np.eye(2**level)[0]) / 2**0.5 for taps in wavelet.filter_bank[:2]]
        low, high = (np.convolve(low, taps)[:50] for taps in spread)
        expected.insert(0, high)
    coeffs = ptwt_fast.modwt(signal, wavelet, 3, causal=True)
    assert_close(coeffs, [low, *expected])
    assert_close(ptwt_fast.imodwt(coeffs, wavelet, causal=True), signal[: 50 - 7 * 5])

    signal[30:] = torch.nan
    for spoilt, band in zip(ptwt_fast.modwt(signal, wavelet, 3, causal=True), coeffs, strict=True):
        assert torch.equal(spoilt[:30], band[:30])


def test_causal_bands_of_a_random_walk_do_not_forecast_it():
    walk = np.random.default_rng(0).normal(size=20000).cumsum()

    def explained(causal):
        details = np.stack(ptwt_fast.modwt(walk, "db2", 3, causal=causal)[1:], 1)[50:-50]
        steps = np.diff(walk)[50:-49]
        return 1 - np.linalg.lstsq(details, steps, rcond=None)[1][0] / (steps**2).sum()

    assert explained(causal=False) > 0.3
    assert explained(causal=True) < 0.002


def test_a_filter_bank_gives_the_values_of_its_wavelet(device):
    signal = torch.randn(3, 16, device=device)
    bank = filter_bank("db5", device, requires_grad=True)
    coeffs = ptwt_fast.swt(signal, bank, 2)
    assert_close(coeffs, pywt.swt(signal.cpu().double().numpy(), "db5", 2))
    assert_close(ptwt_fast.iswt(coeffs, bank), signal)


@pytest.mark.parametrize("sizes", [[0, 1, 1, 5, 0, 40, 2, 11], [60], [1] * 20 + [40]])
def test_streaming_gives_the_values_and_gradients_of_the_whole(sizes):
    signal = torch.randn(2, 60, 3, dtype=torch.float64, requires_grad=True)
    stream = ptwt_fast.StreamingMODWT("db2", 2, axis=1)
    pieces = [stream(chunk) for chunk in signal.split(sizes, 1)]
    found = [torch.cat(bands, 1) for bands in zip(*pieces, strict=True)]
    whole = ptwt_fast.modwt(signal, "db2", 2, 1, causal=True)
    assert_close(found, whole)
    probes = random_like(whole)
    assert_close(*(torch.autograd.grad(each, signal, probes) for each in (found, whole)))


@pytest.mark.parametrize("requires_grad", [False, True])
def test_streaming_keeps_bounded_state_of_its_own(requires_grad):
    stream, buffer = ptwt_fast.StreamingMODWT("db2", 2), torch.empty(4)
    signal = torch.randn(400)
    for chunk in signal.split(4):
        last = stream(buffer.copy_(chunk) * torch.ones((), requires_grad=requires_grad))
    assert_close(last, [band[-4:] for band in ptwt_fast.modwt(signal, "db2", 2, causal=True)])
    assert sum(piece.untyped_storage().nbytes() for piece in stream._history) <= 2 * 9 * 4
    stream.detach()
    assert not any(band.requires_grad for band in stream(signal[:1]))


def test_streaming_numpy_chunks_pickles_and_reset():
    signal, stream = np.random.default_rng(0).normal(size=30), ptwt_fast.StreamingMODWT("db2", 2)
    whole = ptwt_fast.modwt(signal, "db2", 2, causal=True)
    stream(signal[:20])
    assert b"ptwt_fast._" not in pickle.dumps(stream)
    assert set(vars(stream)) == {"_wavelet", "_level", "_axis", "_reach", "_history"}
    for twin in pickle.loads(pickle.dumps(stream)), copy.deepcopy(stream):
        rest = twin(signal[20:])
        assert all(type(band) is np.ndarray for band in tree_leaves(rest))
        assert_close(rest, [band[20:] for band in whole])
    with pytest.raises(ValueError, match="must continue the signal"):
        stream(np.ones((2, 5)))
    stream.reset()
    assert_close(stream(signal), whole)
