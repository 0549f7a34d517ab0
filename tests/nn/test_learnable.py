"""The learnable orthogonal wavelet."""

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast import nn
from ptwt_fast.nn import _lattice

from ..support.oracle import assert_close, filter_bank

ORTHOGONAL = [name for name in pywt.wavelist(kind="discrete") if pywt.Wavelet(name).orthogonal]


def taps_of(wavelet):
    return torch.stack(wavelet()).detach().numpy()


def assert_is_an_orthogonal_wavelet(wavelet):
    dec_lo, dec_hi, rec_lo, rec_hi = taps_of(wavelet)
    length = len(dec_lo)
    rows = [np.roll(np.pad(f, (0, length)), 2 * k) for f in (dec_lo, dec_hi) for k in range(length)]
    np.testing.assert_allclose(np.inner(rows, rows), np.eye(2 * length), rtol=0, atol=1e-14)
    np.testing.assert_array_equal([rec_lo, rec_hi], [dec_lo[::-1], dec_hi[::-1]])
    np.testing.assert_allclose([dec_lo.sum(), dec_hi.sum()], [2**0.5, 0], rtol=0, atol=1e-14)


def test_it_starts_as_any_orthogonal_named_wavelet():
    assert len(ORTHOGONAL) == 76
    for name in [*ORTHOGONAL, "bior1.1"]:
        # The tables themselves are orthogonal only this far.
        tolerance = 2e-3 if name == "dmey" else 2e-11 if name.startswith("sym") else 1e-14
        wavelet = nn.LearnableWavelet(name, dtype=torch.float64)
        expected = pywt.Wavelet(name).filter_bank
        np.testing.assert_allclose(taps_of(wavelet), expected, 0, tolerance, err_msg=name)
        assert_is_an_orthogonal_wavelet(wavelet)


def test_a_learnt_wavelet_can_be_the_start_of_another():
    first = nn.LearnableWavelet("sym10", dtype=torch.float64)
    first.angles.data += 0.3 * torch.randn(9)
    second = nn.LearnableWavelet(pywt.Wavelet("learnt", taps_of(first)), dtype=torch.float64)
    np.testing.assert_allclose(taps_of(second), taps_of(first), rtol=0, atol=1e-10)


@pytest.mark.parametrize("name", ["haar", "db2", "coif2"])
@pytest.mark.parametrize("padding", [1, 2, 5])
def test_a_longer_filter_starts_with_the_same_coefficients(name, padding):
    length = pywt.Wavelet(name).dec_len + 2 * padding
    wavelet = nn.LearnableWavelet(name, filter_length=length, dtype=torch.float64)
    assert wavelet.angles.shape == (length // 2 - 1,)
    data = torch.randn(32, dtype=torch.float64)
    low, high = pywt.dwt(data.numpy(), name, "periodization")
    assert_close(ptwt_fast.dwt(data, wavelet(), "periodization"), (low, (-1) ** padding * high))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_it_reconstructs_after_reckless_steps(dtype):
    wavelet = nn.LearnableWavelet("db6").to(dtype)
    optimiser = torch.optim.SGD(wavelet.parameters(), lr=30.0)
    data = torch.randn(3, 51, dtype=torch.float64)
    for _ in range(3):
        before = wavelet.angles.detach().clone()
        optimiser.zero_grad()
        nn.DWT(wavelet, level=2)(data)[1].abs().mean().backward()
        optimiser.step()
        assert (wavelet.angles - before).abs().max() > 0.1
        assert_is_an_orthogonal_wavelet(wavelet)
        assert_close(nn.IDWT(wavelet)(nn.DWT(wavelet, level=2)(data), [51]), data)


def test_training_finds_the_wavelet_in_which_the_data_is_sparse():
    coeffs = torch.randn(2, 64, 32) * (torch.rand(2, 64, 32) < 0.1)
    data = ptwt_fast.idwt(*coeffs, "db2", "periodization")
    wavelet = nn.LearnableWavelet("haar", filter_length=4)
    optimiser = torch.optim.Rprop(wavelet.parameters())
    for _ in range(60):
        optimiser.zero_grad()
        torch.cat(ptwt_fast.dwt(data, wavelet(), "periodization")).abs().mean().backward()
        optimiser.step()
    np.testing.assert_allclose(taps_of(wavelet), pywt.Wavelet("db2").filter_bank, atol=1e-3)


def test_channels_are_independent_and_gradients_exact():
    layer = nn.DWT(nn.LearnableWavelet("db3", channels=2, dtype=torch.float64), "zero")
    data = torch.randn(3, 2, 12, dtype=torch.float64)

    def bands(angles):
        return tuple(torch.func.functional_call(layer, {"wavelet.angles": angles}, data))

    angles = layer.wavelet.angles.detach().clone().requires_grad_()
    assert torch.autograd.gradcheck(bands, angles, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(bands, angles, fast_mode=True)
    (gradient,) = torch.autograd.grad(bands(angles)[1][:, 1].square().sum(), angles)
    assert (gradient != 0).tolist() == [[False, False], [True, True]]


def test_haar_has_nothing_to_learn_but_can_be_trained():
    layer = nn.DWT(nn.LearnableWavelet("haar", channels=2))
    layer(torch.randn(2, 8))[0].sum().backward()
    assert layer.wavelet.angles.grad.shape == (2, 0)


def test_autocast_leaves_the_filters_alone():
    wavelet = nn.LearnableWavelet("db4")
    with torch.autocast("cpu", torch.bfloat16):
        found = taps_of(wavelet)
    np.testing.assert_array_equal(found, taps_of(wavelet))


def test_deferred_initialisation():
    with torch.device("meta"):
        wavelet = nn.LearnableWavelet("db4", channels=2)
    assert wavelet().dec_hi.is_meta
    wavelet.to_empty(device="cpu").reset_parameters()
    assert torch.equal(wavelet.angles, nn.LearnableWavelet("db4", channels=2).angles)


def test_what_is_not_an_orthogonal_wavelet_is_refused():
    others = set(pywt.wavelist(kind="discrete")) - {*ORTHOGONAL, "bior1.1", "rbio1.1"}
    db2 = np.array(pywt.Wavelet("db2").filter_bank)
    factors = [2, np.nan, np.array([[1], [-1], [1], [-1]])]
    for wavelet in [*others, *[pywt.Wavelet("custom", db2 * factor) for factor in factors]]:
        with pytest.raises(ValueError, match="wavelet must be orthogonal"):
            nn.LearnableWavelet(wavelet)
    for wavelet, options, error, message in [
        ("morl", {}, ValueError, "continuous"),
        (filter_bank("db2"), {}, TypeError, "a name or a Wavelet"),
        ("db2", {"filter_length": 2}, ValueError, "from the wavelet's 4"),
        ("db2", {"filter_length": 7}, ValueError, "must be even"),
        ("db2", {"channels": 0}, ValueError, "channels must be positive"),
        ("db2", {"dtype": torch.int32}, TypeError, "dtype must be"),
    ]:
        with pytest.raises(error, match=message):
            nn.LearnableWavelet(wavelet, **options)


@pytest.mark.parametrize(
    "dtype", [torch.float64, pytest.param(torch.float32, marks=pytest.mark.more_variants)]
)
def test_the_kernels_agree_with_the_composition(device, dtype):
    def with_gradient(angles, gradients):
        bank = _lattice.filter_bank(angles)
        return bank, torch.autograd.grad(bank, angles, gradients)[0]

    for shape in [(1,), (3,), (1, 2), (37, 5), (2, 63)]:
        angles = (4 * torch.randn(shape[::-1], dtype=dtype)).to(device).t().requires_grad_()
        taps = (*shape[:-1], 2 * shape[-1] + 2)
        dense, transposed, one = [
            torch.randn(each, dtype=torch.float64).to(device) for each in (taps, taps[::-1], ())
        ]
        gradients = dense, transposed.t(), one.expand(taps), dense.cos()
        bank, gradient = with_gradient(angles, gradients)
        with ptwt_fast.backend("reference"):
            wanted = with_gradient(angles, gradients)
        torch.testing.assert_close(bank, wanted[0], rtol=0, atol=1e-13)
        assert_close(gradient, wanted[1])
        assert any(
            getattr(node, "variable", None) is angles
            for node, _ in bank.dec_hi.grad_fn.next_functions
        )


def sharing_model(**options):
    wavelet = nn.LearnableWavelet("db3", channels=2, **options)
    wavelet.angles.data += torch.rand(2, 2)
    return torch.nn.Sequential(nn.DWT(wavelet), nn.IDWT([wavelet]), torch.nn.Linear(12, 12))


def test_a_shared_wavelet_saves_with_safetensors(tmp_path):
    safetensors = pytest.importorskip("safetensors.torch")
    model, path = sharing_model(), tmp_path / "model.safetensors"
    for save in safetensors.save_model, lambda m, path: safetensors.save_file(m.state_dict(), path):
        save(model, path)
        first, second = sharing_model(), sharing_model()
        first.load_state_dict(safetensors.load_file(path))
        safetensors.load_model(second, path)
        torch.testing.assert_close(first.state_dict(), model.state_dict(), rtol=0, atol=0)
        torch.testing.assert_close(second.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_one_entry_of_a_shared_wavelet_is_enough():
    """That is what safetensors' save_model kept while the entries shared their memory."""
    state, model = sharing_model().state_dict(), sharing_model()
    keys = [key for key in state if key.endswith("angles")]
    assert keys == ["0.wavelet.angles", "1.wavelet.0.angles"]
    for dropped in keys:
        model[0].wavelet.reset_parameters()
        model.load_state_dict({key: each for key, each in state.items() if key != dropped})
        assert torch.equal(model[0].wavelet.angles, state[dropped])
    without = {key: each for key, each in state.items() if key not in keys}
    assert model.load_state_dict(without, strict=False).missing_keys == keys


def test_a_state_dict_follows_a_shared_wavelet_and_edits_it():
    model, other = sharing_model(), sharing_model()
    angles, state = model[0].wavelet.angles, model.state_dict()
    before = angles.detach().clone()
    for each in state.values():
        each.mul_(0.5)
    assert torch.equal(angles, before / 2)
    angles.data += 1
    for each in other, model:
        each.load_state_dict(state)
        assert torch.equal(each[0].wavelet.angles, before / 2 + 1)
    assert model.state_dict(keep_vars=True)["1.wavelet.0.angles"] is angles


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_small_steps_count_in_a_model_of_a_half_type(device, dtype):
    model = sharing_model()
    before = model[0].wavelet.angles.detach().clone()
    angles = model.to(device, dtype)[0].wavelet.angles
    assert model[2].weight.dtype == dtype
    torch.testing.assert_close(angles, before.to(device), rtol=0, atol=0)
    optimiser = torch.optim.Adam([angles], lr=1e-4)
    low, high = model[0](torch.randn(3, 2, 12, dtype=dtype).to(device))
    model[1:]([low, high / 2]).square().sum().backward()
    optimiser.step()
    steps = (angles.detach().cpu() - before).abs()
    torch.testing.assert_close(steps, torch.full((2, 2), 1e-4), rtol=0.01, atol=0)


def test_only_the_argument_gives_angles_of_a_half_type():
    assert sharing_model(dtype=torch.bfloat16).bfloat16()[0].wavelet.angles.dtype == torch.bfloat16
    assert sharing_model().double()[0].wavelet.angles.dtype == torch.float64
    model = sharing_model()
    halved = {key: each.bfloat16() for key, each in model.state_dict().items()}
    model.load_state_dict(halved, assign=True)
    assert model[0].wavelet.angles.dtype == torch.float32
    torch.set_default_dtype(torch.bfloat16)
    try:
        assert nn.LearnableWavelet("db2").angles.dtype == torch.float32
    finally:
        torch.set_default_dtype(torch.float32)
