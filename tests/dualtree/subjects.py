"""dtcwt and idtcwt. Short filters keep the reference small, which exporters have to trace."""

import ptwt_fast

from ..support.subject import Subject

_FILTERS = {"first": "legall", "qshift": (0.5**0.5, 0.5**0.5)}


def _real(data):
    """The shared tests pass complex data too, which the dual tree refuses."""
    return data.real + data.imag if data.is_complex() else data


def _analysis(signal):
    low, *highs = ptwt_fast.dtcwt(_real(signal), 2, -1, **_FILTERS)
    return [low, *[part for high in highs for part in (high.real, high.imag)]]


def _synthesis(high):
    return [ptwt_fast.idtcwt([None, high], **_FILTERS)]


SUBJECTS = [
    Subject("dtcwt", ["dtcwt_down"], _analysis, lambda b, n: [(b, 2, n)], basic=True),
    Subject("idtcwt", ["dtcwt_up"], _synthesis, lambda b, n: [(b, 2, n)], basic=True),
]
