"""wpdec and wprec."""

import ptwt_fast

from ..support.subject import Subject

_MODES = ("periodization", "antireflect")


def _analysis(signal):
    return [ptwt_fast.wpdec(signal, "db2", _MODES, 2, (-2, -1), order="freq", band_axis=1)]


def _synthesis(bands):
    return [ptwt_fast.wprec(bands, "db2")]


def _learnt_analysis(signal, low, high):
    bank = ptwt_fast.FilterBank(low, high, low, high)
    return [ptwt_fast.wpdec(signal, bank, "smooth", 2, order="freq")]


SUBJECTS = [
    Subject("wpdec", ["wp_down"], _analysis, lambda b, n: [(b, 2, 9, n)], basic=True),
    Subject("wprec", ["wp_up"], _synthesis, lambda b, n: [(b, 2, 8, n)], basic=True),
    Subject("learnt_wpdec", ["wp_down"], _learnt_analysis, lambda b, n: [(b, 2, n), (2, 4), (4,)]),
]
