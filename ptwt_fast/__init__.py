"""PyWavelets' discrete transforms for PyTorch, with fused CUDA kernels and exact gradients."""

from pywt import Modes, Wavelet, families, wavelist

from ._arguments.wavelets import FilterBank
from ._exports_continuous import *  # noqa: F403
from ._exports_operator import *  # noqa: F403
from ._exports_packets import *  # noqa: F403
from ._exports_pywavelets import *  # noqa: F403
from ._exports_reductions import *  # noqa: F403
from ._ops import backend
from ._transforms.maximal_overlap import imodwt, modwt
from ._transforms.multilevel import (
    wavedec,
    wavedec2,
    wavedec3,
    wavedecn,
    waverec,
    waverec2,
    waverec3,
    waverecn,
)
from ._transforms.single_level import dwt, dwt2, dwtn, idwt, idwt2, idwtn
from ._transforms.sizes import dwt_coeff_len, dwt_max_level, dwtn_max_level
from ._transforms.stationary import iswt, iswt2, iswtn, swt, swt2, swt_max_level, swtn
from ._transforms.streaming import StreamingMODWT

__all__ = [
    "FilterBank",
    "Modes",
    "StreamingMODWT",
    "Wavelet",
    "backend",
    "dwt",
    "dwt2",
    "dwt_coeff_len",
    "dwt_max_level",
    "dwtn",
    "dwtn_max_level",
    "families",
    "idwt",
    "idwt2",
    "idwtn",
    "imodwt",
    "iswt",
    "iswt2",
    "iswtn",
    "modwt",
    "swt",
    "swt2",
    "swt_max_level",
    "swtn",
    "wavedec",
    "wavedec2",
    "wavedec3",
    "wavedecn",
    "wavelist",
    "waverec",
    "waverec2",
    "waverec3",
    "waverecn",
]
