"""The transforms as modules, a loss, and a learnable wavelet."""

from ._dual_tree import DTCWT, IDTCWT
from ._layers import DWT, IDWT, ISWT, IWPT, SWT, WPT
from ._learnable import LearnableWavelet
from ._loss import WaveletLoss
from ._resampling import WaveletCollapse, WaveletDown, WaveletPyramid, WaveletUp

__all__ = [
    "DTCWT",
    "DWT",
    "IDTCWT",
    "IDWT",
    "ISWT",
    "IWPT",
    "SWT",
    "WPT",
    "LearnableWavelet",
    "WaveletCollapse",
    "WaveletDown",
    "WaveletLoss",
    "WaveletPyramid",
    "WaveletUp",
]
