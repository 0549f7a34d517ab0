"""dtcwt, idtcwt and scattering. Short filters keep the reference small, which exporters trace."""

import ptwt_fast
from ptwt_fast._runtime.dtypes import widened
from ptwt_fast._transforms.dualtree import filters, scattering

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


def _scattering(data):
    """This is ScatLayer without its filters, which would lie on one device."""
    images = widened(_real(data))
    taps = filters.filters_for("legall", "qshift_06", images, 2, True)
    return [scattering.scatter(images, 1, taps, 0.5)]


SUBJECTS = [
    Subject("dtcwt", ["dtcwt_down"], _analysis, lambda b, n: [(b, 2, n)], basic=True),
    Subject("idtcwt", ["dtcwt_up"], _synthesis, lambda b, n: [(b, 2, n)], basic=True),
    Subject("scattering", ["dtcwt_down"], _scattering, lambda b, n: [(b, 2, 4, n)], thorough=True),
]
