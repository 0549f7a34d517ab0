"""swt and modwt."""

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
]
