"""Time-frequency analysis in hertz, with significance, coherence and synchrosqueezing."""

import sys as _sys

from . import _series
from ._transforms.timefreq.coherence import coherence
from ._transforms.timefreq.inverse import inverse
from ._transforms.timefreq.red_noise import red_noise_level
from ._transforms.timefreq.result import Coherence, Result
from ._transforms.timefreq.ridges import ridges
from ._transforms.timefreq.synchrosqueeze import synchrosqueeze
from ._transforms.timefreq.transform import transform
from ._transforms.timefreq.wavelets import DOG, Morlet, Morse, Paul

__all__ = [
    "DOG",
    "Coherence",
    "Morlet",
    "Morse",
    "Paul",
    "Result",
    "coherence",
    "inverse",
    "red_noise_level",
    "ridges",
    "synchrosqueeze",
    "transform",
]

_series.extend(_sys.modules[__name__])
