"""PyWavelets' discrete transforms for PyTorch, with fused CUDA kernels and exact gradients."""

from pywt import Modes, Wavelet, families, wavelist

from ._arguments.wavelets import FilterBank
from ._exports_continuous import *  # noqa: F403
from ._exports_operator import *  # noqa: F403
from ._exports_packets import *  # noqa: F403
from ._exports_pywavelets import *  # noqa: F403
from ._exports_reductions import *  # noqa: F403
from ._ops import backend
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

__all__ = [
    "FilterBank",
    "Modes",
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
