"""swt, modwt, mra and the statistics."""

import ptwt_fast
from ptwt_fast._arguments.modes import ZERO
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._cascade.stationary_maps import SwtCorrelate
from ptwt_fast._ops.dispatch import run
from ptwt_fast._runtime.routing import chosen_backend

from ..support.subject import Subject


def _learnt_analysis(signal, low, high):
    return ptwt_fast.modwt(signal, ptwt_fast.FilterBank(low, high, low, high), 2, causal=True)


def _synthesis(approximation, *details):
    return [ptwt_fast.iswt2([approximation, details], "haar")]


def _correlation(signal, low, high):
    step = Cascade((2,), (ZERO,), (2,), ((),), 1, start_level=1)
    map_ = SwtCorrelate(step, signal.shape, chosen_backend(), (1, 2, 2, 2))
    return run(map_, [signal], [low, high])


def _untrimmed_and_stacked(signal):
    (low, _), (finer, high) = ptwt_fast.swt(signal, "haar", 2, axis=1)
    return [low, finer, high, ptwt_fast.modwt(signal, "haar", 1, align=True, band_axis=1)]


def _lowpass(signal):
    return [ptwt_fast.lowpass(signal, "haar", 1, mode="constant")]


def _components(signal):
    return ptwt_fast.mra(signal, "haar", 2, transform="modwt", mode="antireflect")


def _inverse_in_a_mode(stack):
    return [ptwt_fast.imodwt(stack, "haar", 1, mode="zero", align=True, band_axis=1)]


def _learnt_stacks(signal, low, high):
    bank = ptwt_fast.FilterBank(low, high, low, high)
    stack = ptwt_fast.modwt(signal, bank, 2, mode="reflect", band_axis=2)
    return [ptwt_fast.imodwt(stack, bank, band_axis=2)]


def _statistics(x, y):
    variance = ptwt_fast.wavelet_variance(x.real + y.real, "haar", 2)
    return [*variance, *ptwt_fast.wavelet_correlation(x.real, y.real, "haar", 1)]


SUBJECTS = [
    Subject(
        "learnt_modwt",
        ["swt_down"],
        _learnt_analysis,
        lambda b, n: [(b, 2, n), (2, 2), (2,)],
        basic=True,
    ),
    Subject("iswt2", ["swt_up"], _synthesis, lambda b, n: [(b, 6, n)] * 4, basic=True),
    Subject(
        "swt_correlate", ["swt_correlate"], _correlation, lambda b, n: [(b, 2, n)] * 3, basic=True
    ),
    Subject(
        "untrimmed_and_stacked",
        ["swt_select"],
        _untrimmed_and_stacked,
        lambda b, n: [(b, 4, n)],
        basic=True,
    ),
    Subject(
        "lowpass", ["swt_extend", "swt_select"], _lowpass, lambda b, n: [(b, 2, n)], basic=True
    ),
    Subject(
        "mra", ["swt_select", "swt_extend"], _components, lambda b, n: [(b, 2, n)], thorough=True
    ),
    Subject(
        "imodwt_in_a_mode",
        ["swt_select", "swt_extend"],
        _inverse_in_a_mode,
        lambda b, n: [(b, 2, 4, n)],
        thorough=True,
    ),
    Subject(
        "learnt_stacks",
        ["swt_select", "swt_extend"],
        _learnt_stacks,
        lambda b, n: [(b, 2, n), (2, 2), (2,)],
        thorough=True,
    ),
    Subject(
        "statistics",
        ["swt_down"],
        _statistics,
        lambda b, n: [(b, 2, n)] * 2,
        {"test_onnx": "ONNX has no quantiles of the normal and the chi-square distribution"},
        thorough=True,
    ),
]
