"""The operators of the time-frequency family, and the functions that are composed of them."""

import torch

from ptwt_fast import timefreq
from ptwt_fast._ops.dispatch import run
from ptwt_fast._runtime.routing import chosen_backend
from ptwt_fast._transforms.timefreq.filters import Bank
from ptwt_fast._transforms.timefreq.operations import OutputGradient, Up

from ..support.subject import Subject

_BANK = Bank("dog", ((0.06, 2.0), (0.04, 2.0)), "energy")
_EXEMPT = {
    "test_onnx": "the reference is an FFT, and ONNX has no complex numbers",
    "test_no_illegal_memory_access_for_values": "the gradient of an FFT does not keep NaN local",
}
_NO_CONSTANTS = {
    f"test_no_illegal_memory_access_for_any_layout[{device}-expanded_last": "constants lack phases"
    for device in ("cpu", "cuda")
}


def _transform(signal):
    values = timefreq.transform(signal, 10.0, [2.0, 1.5], timefreq.Morlet(4), hop=2).values
    return [values.real + 2 * values.imag]


def _adjoint(values):
    shape = (values.shape[0], values.shape[2])
    return run(Up(_BANK, "zero", 1, shape, values.dtype, chosen_backend()), [values])


def _power(signal):
    return [timefreq.transform(signal, 1.0, [0.2, 0.1], output="power", mode="zero").values]


def _power_gradient(gradient, signal):
    job = OutputGradient(_BANK, "zero", 1, signal.shape, signal.dtype, chosen_backend(), "power")
    return run(job, [signal], [gradient.real])


def _trial_coherence(signal):
    return [timefreq.transform(signal, 1.0, [0.2], output="phase", average=1).values]


def _noisy_tones(noise):
    """Trials whose coefficients stay away from 0, where a phase magnifies any rounding error.

    At the ends of a reflected signal the coefficients are real, so those of noise come close to 0.
    """
    times = torch.arange(noise.shape[2]) - torch.arange(noise.shape[1])[:, None]
    return noise / 32 + torch.cos(2 * torch.pi * 0.2 * times).to(noise.dtype)


def _learnt(signal, parameters):
    freqs, wavelet = 0.2 + parameters.tanh() / 100, timefreq.Morse(3, 20 + parameters.sin())
    return [timefreq.transform(signal, 1.0, freqs, wavelet, mode="zero", output="power").values]


def _coherence(x, y):
    return [timefreq.coherence(x, y, 1.0, [0.06, 0.05], mode="zero").values]


def _squeezed(signal):
    values = timefreq.synchrosqueeze(signal, 1.0, [0.3, 0.25, 0.2], mode="zero").values
    return [values.real + 2 * values.imag]


def _subject(name, operators, function, more=lambda b, n: [], basic=False, has_phases=False):
    return Subject(
        f"timefreq_{name}",
        [f"timefreq_{each}" for each in operators],
        function,
        lambda b, n: [(b, 2, n), *more(b, n)],
        exempt=_EXEMPT | (_NO_CONSTANTS if has_phases else {}),
        basic=basic,
        more_variants=True,
    )


SUBJECTS = [
    _subject("transform", ["down"], _transform, basic=True),
    _subject("adjoint", ["up"], _adjoint, basic=True),
    _subject("power", ["output"], _power, basic=True),
    _subject("power_gradient", ["gradient"], _power_gradient, basic=True)._replace(
        shapes=lambda b, n: [(b, 2, 2, n), (b, 2, n)]
    ),
    _subject("trial_coherence", ["output"], _trial_coherence, has_phases=True)._replace(
        from_noise=_noisy_tones
    ),
    _subject("learnt", [], _learnt, lambda b, n: [(2,)]),
    _subject("coherence", ["down"], _coherence, lambda b, n: [(b, 2, n)], has_phases=True),
    _subject("squeezed", ["squeeze", "down"], _squeezed, basic=True, has_phases=True),
]
