"""The values of transform, its axes, its gradients and its refusals."""

import math
import pickle
from unittest import mock

import numpy as np
import pytest
import torch

import ptwt_fast
from ptwt_fast import timefreq
from ptwt_fast._transforms.timefreq import analysis, operations
from ptwt_fast._transforms.timefreq.filters import Bank
from ptwt_fast.timefreq import DOG, Morlet, Morse, Paul, transform

from ..support.marks import thorough
from ..support.oracle import assert_close

WAVELETS = [Morse(), Morse(2, 9), Morlet(), Paul(), DOG(), DOG(6)]
MODES = ["reflect", "zero", "periodic"]
every_wavelet = pytest.mark.parametrize("wavelet", WAVELETS, ids=repr)
every_mode = pytest.mark.parametrize("mode", MODES)


def tone(freq, phase=0.0):
    """Two seconds at 200 Hz, as a complex number."""
    return np.exp(1j * (2 * np.pi * freq * np.arange(400) / 200 + phase))


@every_wavelet
@pytest.mark.parametrize("freq", [3, 40, 94])
def test_a_cosine_gives_its_amplitude_and_phase_whatever_its_offset(wavelet, freq):
    wanted = 3 * tone(freq, 0.7)
    values = transform(wanted.real + 1e6, 200, [freq], wavelet, mode="periodic").values[0]
    np.testing.assert_allclose(values, wanted.real if type(wavelet) is DOG else wanted, atol=1e-5)


def test_an_odd_derivative_leads_by_a_quarter_cycle():
    values = transform(tone(10).real, 200, [10], DOG(1), mode="periodic").values[0]
    np.testing.assert_allclose(values, tone(10, np.pi / 2).real, atol=1e-6)


@pytest.mark.parametrize("wavelet", [*WAVELETS, Morlet(2)], ids=repr)
@pytest.mark.parametrize("norm", ["amplitude", "energy"])
def test_a_tone_responds_most_in_its_own_row(wavelet, norm):
    power = transform(tone(10), 200, [9.99, 10, 10.01], wavelet, norm=norm, mode="periodic").values
    assert abs(power[:, 0]).argmax() == 1


@pytest.mark.parametrize("wavelet", [*WAVELETS, Morlet(1)], ids=repr)
def test_the_energy_norm_has_filters_of_unit_energy(wavelet):
    spike = np.eye(1, 2001, 1000)[0]
    power = transform(spike, 1, [0.02, 0.04], wavelet, norm="energy", output="power").values
    np.testing.assert_allclose(power.sum(-1), 1, rtol=1e-6)


def test_nothing_aliases():
    # A wavelet that is sampled in time would show the tone's mirror image, as a beat.
    values = transform(tone(80).real, 200, [100, 90], Paul(), mode="periodic", output="abs").values
    assert np.ptp(values, axis=-1).max() < 1e-6


@pytest.mark.parametrize("length", [2, 7, 300])
@pytest.mark.parametrize(
    ("mode", "padding"), [("reflect", "reflect"), ("zero", "constant"), ("periodic", "wrap")]
)
def test_modes_extend_as_numpy_does(device, mode, padding, length):
    data = torch.randn(2, length, dtype=torch.float64)
    padded = np.pad(data.numpy(), [(0, 0), (600, 600)], padding)
    wanted = transform(padded, 1, [0.4, 0.02], mode="zero").values[..., 600:-600:3]
    assert_close(
        transform(data.to(device), 1, [0.4, 0.02], axis=1, mode=mode, hop=3).values, wanted, scale=1
    )


@every_mode
@pytest.mark.parametrize("wavelet", [Morlet(), DOG()], ids=repr)
@pytest.mark.parametrize("output", ["coef", "abs", "power"])
@pytest.mark.more_variants
def test_kernels_and_their_gradients_equal_the_reference(device, mode, wavelet, output):
    data = torch.randn(3, 200, dtype=torch.float64, device=device, requires_grad=True)

    def step():
        values = transform(
            data, 1, [0.3, 0.1, 0.01], wavelet, mode=mode, hop=2, output=output
        ).values
        return values, torch.autograd.grad(values.real.sin().sum(), data)

    with mock.patch.object(operations, "items_per_chunk", return_value=2):
        found = step()
    with ptwt_fast.backend("reference"):
        assert_close(found, step())


def test_outputs_axes_and_dtypes(device):
    data = torch.randn(2, 50, 3, device=device)
    result = transform(data, 10, [1, 2], axis=1, hop=4)
    assert (result.values.shape, result.values.dtype) == ((2, 3, 2, 13), torch.complex64)
    assert_close(result.values, transform(data.mT, 10, [1, 2]).values[..., ::4])
    assert_close([result.freqs, result.times], [np.array([1.0, 2]), np.arange(13) * 0.4])
    assert_close(
        transform(data, 10, [1, 2], axis=1, hop=4, output="phase").values, result.values.angle()
    )
    half = transform(data.bfloat16(), 10, [1, 2], axis=1, hop=4, output="abs").values
    assert half.dtype == torch.bfloat16
    assert_close(half, result.values.abs())


@pytest.mark.parametrize("output", ["coef", "abs", "power", "phase"])
@pytest.mark.parametrize("step", [1, 2, 5])
@pytest.mark.more_variants
def test_averages_keep_only_the_data_for_their_gradients(device, output, step):
    data = torch.randn(2, 60, 5, dtype=torch.float64, device=device, requires_grad=True)
    values, saved = transform(data, 1, [0.1, 0.2], axis=1).values, []
    wanted = values.sgn().mean(1).abs() if output == "phase" else values.abs()
    wanted = wanted if output == "phase" else (wanted ** (1 if output == "abs" else 2)).mean(1)
    with (
        mock.patch.dict(transform.__globals__, items_per_chunk=lambda *_: step),
        torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t),
    ):
        found = transform(data, 1, [0.1, 0.2], axis=1, output=output, average=-1).values
    numbers, masks = (
        sum(each.numel() for each in saved if (each.dtype == torch.bool) == is_mask)
        for is_mask in (False, True)
    )
    assert numbers <= data.numel() + 2 * found.numel()
    assert masks <= 2 * found.numel()
    assert_close(*[(each, torch.autograd.grad(each.sum(), data)) for each in (found, wanted)])


@every_wavelet
def test_default_freqs_end_at_the_tip_of_the_cone(wavelet):
    result = transform(np.zeros(1000), 50, wavelet=wavelet, voices=4)
    np.testing.assert_allclose(result.freqs[:-1] / result.freqs[1:], 2**0.25)
    assert 12 < result.freqs[0] < 25
    assert 0.999 <= result.freqs[-1] / result.coi.min() < 2**0.25


@pytest.mark.parametrize("wavelet", [Morse(), Morlet(), Paul()], ids=repr)
def test_the_power_of_a_spike_has_fallen_by_e_squared_at_the_cone(wavelet):
    freq = transform(np.zeros(2000), 1, [0.1], wavelet).coi[200]
    power = transform(np.eye(1, 2000)[0], 1, [freq], wavelet, mode="zero", output="power").values[0]
    assert math.log(power[200] / power[0]) == pytest.approx(-2, abs=0.04)


def test_each_frequency_may_have_its_own_cycles():
    data, freqs, cycles = np.random.default_rng(0).normal(size=300), [0.05, 0.1, 0.2], [3, 4, 12]
    result = transform(data, 1, freqs, Morlet(np.array(cycles)))
    rows = [transform(data, 1, [f], Morlet(c)) for f, c in zip(freqs, cycles, strict=True)]
    assert_close(result.values, np.concatenate([row.values for row in rows]))
    are_clear = np.array([row.freqs >= row.coi for row in rows])
    wanted = np.logical_and.accumulate(are_clear[::-1])[::-1]
    np.testing.assert_array_equal(result.freqs[:, None] >= result.coi, wanted)


@pytest.mark.parametrize("gap", [math.nan, math.inf])
@pytest.mark.parametrize("learns", [False, True])
def test_a_gap_stays_within_the_stated_reach(device, gap, learns):
    data = torch.randn(2000, dtype=torch.float64, device=device)
    freqs = torch.tensor([0.45, 0.05], dtype=torch.float64, requires_grad=learns)
    clean = transform(data, 1, freqs).values
    data[1000] = gap
    values = transform(data, 1, freqs).values
    for row, reach in zip(values.isnan().cpu(), [200, 9 / 0.05], strict=True):
        assert row[1000]
        assert (row.nonzero() - 1000).abs().max() <= reach
    assert_close(values, clean.masked_fill(values.isnan(), complex(math.nan, math.nan)))


def test_a_gap_in_a_gradient_stays_local(device):
    data = torch.randn(1000, device=device, requires_grad=True)
    values = transform(data, 1, [0.1], output="power").values
    gradient = torch.ones_like(values)
    gradient[0, 500] = math.nan
    spoilt = torch.autograd.grad(values, data, gradient)[0].isnan().nonzero()
    assert 410 <= spoilt.min() < 500 < spoilt.max() <= 590


@pytest.mark.parametrize("family", [Morse, Morlet, Paul])
@pytest.mark.parametrize("norm", ["amplitude", "energy"])
def test_gradients_reach_freqs_and_parameters(device, family, norm):
    values = [np.random.default_rng(0).normal(size=40), [1.13, 4.31], [3.1, 5.2], 9.3]
    inputs = [torch.tensor(each, dtype=torch.float64, device=device) for each in values]
    inputs = [each.requires_grad_() for each in inputs[: 4 if family is Morse else 3]]

    def function(data, freqs, *parameters):
        return transform(data, 10, freqs, family(*parameters), norm=norm).values

    assert torch.autograd.gradcheck(function, inputs, fast_mode=True)
    known = function(inputs[0], *[each.tolist() for each in inputs[1:]])
    assert_close(function(*inputs), known, dtype=torch.float32)


@every_mode
@pytest.mark.parametrize("length", [30, 31])
def test_freqs_that_the_host_cannot_read(mode, length):
    data, freqs = torch.randn(length, dtype=torch.float64), [0.45, 0.2, 0.01]
    with mock.patch.object(analysis, "on_the_host", lambda x: None if torch.is_tensor(x) else x):
        found = transform(data, 1, torch.tensor([*freqs, 0.6], dtype=torch.float64), mode=mode)
    wanted = transform(data, 1, freqs, mode=mode).values
    assert_close(found.values[:3], wanted, dtype=torch.float32)
    assert found.values[3].isnan().all()


def test_results_do_not_share_their_axes_and_can_be_pickled():
    data = np.arange(40.0) % 7
    transform(data).freqs[:] = 0
    result = transform(data)
    assert result.freqs.min() > 0
    assert_close(timefreq.inverse(pickle.loads(pickle.dumps(result))), timefreq.inverse(result))


def test_bad_input_is_refused():
    data = np.zeros((5, 50))
    for message, call in {
        "at most half the sampling rate, got 60 with fs=100": lambda: transform(data, 100, [60]),
        "must be positive": lambda: transform(data, 100, [0, 1]),
        "too low": lambda: transform(data, 1, [1e-12]),
        "fs must be above 0": lambda: transform(data, 0),
        "one for each of the 2 freqs, got 3": lambda: transform(data, 9, [1, 2], Morlet([3, 4, 5])),
        "freqs must be given": lambda: transform(data, wavelet=Morlet([3, 4])),
        "one number or a sequence": lambda: transform(data, freqs=[]),
        "cycles must be between": lambda: Morlet(0),
        "gamma must be between": lambda: Morse(math.nan),
        "must be complex": lambda: transform(data, wavelet=DOG(), output="phase"),
        "average must name an axis of trials": lambda: transform(data, average=1),
        "at least 2 samples": lambda: transform(data[:, :1]),
        "If it holds channels": lambda: transform(data[:3].T),
        "mode must be one of": lambda: transform(data, mode="symmetric"),
        "norm must be one of": lambda: transform(data, norm="l2"),
        "voices must be between": lambda: transform(data, voices=0),
        "the result would take": lambda: transform(torch.zeros(1).expand(10**6, 10**6)),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="cwt takes the wavelets of PyWavelets"):
        transform(data, wavelet="morl")


def test_schemas_stay_as_saved_programs_know_them():
    bank = "str family, float[] rows, str norm, bool derivative, str mode, int hop, str backend"
    for name, arguments in {
        "down": f"Tensor signal, {bank}",
        "up": f"Tensor coefficients, SymInt length, bool real, {bank}",
        "output": f"Tensor signal, str ending, {bank}",
        "gradient": f"Tensor signal, Tensor gradient, str ending, {bank}",
        "squeeze": "Tensor values, Tensor guide, Tensor slopes, Tensor table, str backend",
    }.items():
        found = getattr(torch.ops.ptwt_fast, f"timefreq_{name}").default._schema
        assert str(found) == f"ptwt_fast::timefreq_{name}({arguments}) -> Tensor"


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        *[("morse", each) for each in [(1, 1), (1, 4), (3, 20), (10, 1), (3, 10_000)]],
        *[("morlet", (cycles,)) for cycles in (0.1, 6, 10_000)],
        *[("dog", (order,)) for order in (1, 100)],
    ],
)
def test_the_tones_that_are_left_out_give_nothing(family, parameters):
    for freq in 0.5, 0.03, 0.002:
        bank = Bank(family, ((freq, *parameters),), "amplitude")
        filters, highest = bank.filters(), bank.filter(bank.rows[0]).highest_tone()
        whole = filters.responses(4000)
        assert (filters.responses(4000, highest=highest) - whole).abs().max() < 1e-12
    assert highest < 0.2


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
@pytest.mark.parametrize("mode", ["zero", thorough("reflect"), thorough("periodic")])
def test_learnt_frequencies_are_compiled_once_for_all_lengths(mode):
    def power(signal, freqs):
        return transform(signal, 1.0, freqs, Morlet(4), mode=mode, output="power").values

    compiled = torch.compile(power, fullgraph=True, dynamic=True, backend="eager")
    freqs = torch.tensor([0.2, 0.1], dtype=torch.float64)
    compiled(torch.randn(3, 21, dtype=torch.float64), freqs)
    with torch.compiler.set_stance("fail_on_recompile"):
        for length in 22, 23, 700, 3001:
            signal = torch.randn(3, length, dtype=torch.float64)
            assert_close(compiled(signal, freqs), power(signal, freqs))


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
@pytest.mark.parametrize("dynamic", [None, True])
def test_default_frequencies_follow_the_length_in_one_graph(dynamic):
    def values(signal):
        return transform(signal).values

    compiled = torch.compile(values, fullgraph=True, dynamic=dynamic, backend="eager")
    for length in 200, 201, 500:
        signal = torch.randn(3, length, dtype=torch.float64)
        assert_close(compiled(signal), values(signal))
