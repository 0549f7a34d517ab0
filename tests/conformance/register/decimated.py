"""wavedec and its relatives."""

from torch.utils._pytree import tree_leaves

import ptwt_fast
from ptwt_fast._arguments.modes import SMOOTH
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._cascade.maps import DwtCorrelate
from ptwt_fast._ops.dispatch import run
from ptwt_fast._runtime.routing import chosen_backend

from . import Subject

_MODES = ("periodization", "antireflect")


def _analysis(signal):
    return tree_leaves(ptwt_fast.wavedec2(signal, "db2", _MODES, level=2))


def _synthesis(approximation, *details):
    return [ptwt_fast.waverec2([approximation, details[:3], details[3:]], "db2", _MODES)]


def _band_shapes(batch, length):
    return [(batch, 2, 3, (length + 3) // 2)] * 4 + [(batch, 2, 5, length)] * 3


def _learnt_analysis(signal, low, high):
    return ptwt_fast.wavedec(signal, ptwt_fast.FilterBank(low, high, low, high), "smooth", 2)


def _learnt_synthesis(approximation, coarse, fine, low, high):
    bank = ptwt_fast.FilterBank(low, high, low, high)
    return [ptwt_fast.waverec([approximation, coarse, fine], bank)]


def _correlation(signal, low, high):
    step = Cascade((2,), (SMOOTH,), (4,), ((),), 1)
    return run(
        DwtCorrelate(step, signal.shape, chosen_backend(), (1, 2, 2, 4)), [signal], [low, high]
    )


SUBJECTS = [
    Subject("wavedec2", ["dwt_down"], _analysis, lambda b, n: [(b, 2, 9, n)], basic=True),
    Subject("waverec2", ["dwt_up"], _synthesis, _band_shapes, basic=True),
    Subject(
        "learnt_wavedec", ["dwt_down"], _learnt_analysis, lambda b, n: [(b, 2, n), (2, 4), (4,)]
    ),
    Subject(
        "learnt_waverec",
        ["dwt_up"],
        _learnt_synthesis,
        lambda b, n: [(b, 2, (n + 3) // 2)] * 2 + [(b, 2, n), (2, 4), (4,)],
    ),
    Subject(
        "correlate",
        ["dwt_correlate"],
        _correlation,
        lambda b, n: [(b, 2, n)] + [(b, 2, (n + 3) // 2)] * 2,
        basic=True,
    ),
]
