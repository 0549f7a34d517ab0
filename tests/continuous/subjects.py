"""cwt and its adjoint."""

import torch

import ptwt_fast
from ptwt_fast._ops.dispatch import run
from ptwt_fast._runtime.routing import chosen_backend
from ptwt_fast._transforms.continuous.bank import Bank
from ptwt_fast._transforms.continuous.jobs import ScalogramGradient
from ptwt_fast._transforms.continuous.maps import CwtUp
from ptwt_fast._transforms.continuous.mother import Mother

from ..support.subject import Subject

_BANK = Bank(Mother("gaus", (1.0,), -5.0, 5.0), "conv", 8, 2, (0.7, 1.5))
_FFT_REFERENCE = "for a tensor of scales the reference is an FFT, and"


def _analysis(signal):
    return [ptwt_fast.cwt(signal, [0.5, 1.3], "mexh", axis=2)[0]]


def _adjoint(coefficients):
    shape = (coefficients.shape[0], 2 * coefficients.shape[2])
    return run(CwtUp(_BANK, shape, coefficients.dtype, 2, chosen_backend()), [coefficients], [])


def _learnt_scales(signal, parameters):
    scales = 2 + torch.tanh(parameters)
    return [ptwt_fast.cwt(signal, scales, "mexh", method="exact")[0]]


def _power(signal):
    return [ptwt_fast.cwt(signal, [0.5, 1.3], "mexh", output="power", hop=2)[0]]


def _power_gradient(gradient, signal):
    wanted = "power", True, False
    job = ScalogramGradient(_BANK, signal.shape, signal.dtype, 2, chosen_backend(), *wanted)
    return run(job, [signal], [gradient.real[..., ::2]])


def _inverse(coefficients):
    scales_first = coefficients.transpose(0, 1)
    return [ptwt_fast.icwt(scales_first, [0.5, 1.3], "mexh", precision=8, iterations=2)]


SUBJECTS = [
    Subject("icwt", ["cwt_up", "cwt_down"], _inverse, lambda b, n: [(b, 2, n)]),
    Subject("cwt", ["cwt_down"], _analysis, lambda b, n: [(b, 2, n)], basic=True),
    Subject("cwt_adjoint", ["cwt_up"], _adjoint, lambda b, n: [(b, 2, n)], basic=True),
    Subject("cwt_power", ["cwt_output"], _power, lambda b, n: [(b, 2, n)], basic=True),
    Subject(
        "cwt_power_gradient",
        ["cwt_gradient"],
        _power_gradient,
        lambda b, n: [(b, 2, 2, n), (b, 2, n)],
        basic=True,
    ),
    Subject(
        "learnt_cwt",
        ["cwt_output"],
        _learnt_scales,
        lambda b, n: [(b, 2, n), (2,)],
        exempt={
            "test_no_illegal_memory_access_for_values": _FFT_REFERENCE + " keeps no gradient local",
            "test_onnx": _FFT_REFERENCE + " ONNX has no complex numbers",
        },
    ),
]
