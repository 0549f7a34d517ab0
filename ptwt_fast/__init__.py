"""PyWavelets for PyTorch, with fused CUDA and CPU kernels and exact gradients."""

import sys as _sys
from pkgutil import extend_path as _extend_path

# A clone hides the package that was installed from it, and only that one has the extension module.
__path__ = _extend_path(__path__, __name__)

from pywt import (
    ContinuousWavelet,
    DiscreteContinuousWavelet,
    Modes,
    Wavelet,
    families,
    integrate_wavelet,
    intwave,
    orthfilt,
    orthogonal_filter_bank,
    qmf,
    wavelist,
)

from . import _pickles, _series, data

# These are not in __all__: a star import of this package would hide torch's nn.
from . import compat as compat
from . import nn as nn
from . import timefreq as timefreq
from ._arguments.wavelets import FilterBank
from ._ops.leaves import make_leaves as _make_leaves
from ._runtime.routing import backend
from ._transforms.continuous.cwt import cone_of_influence, cwt
from ._transforms.continuous.frequencies import (
    central_frequency,
    centrfrq,
    frequency2scale,
    scal2frq,
    scale2frequency,
)
from ._transforms.continuous.icwt import icwt
from ._transforms.decimated.coefficient_arrays import (
    array_to_coeffs,
    coeffs_to_array,
    ravel_coeffs,
    unravel_coeffs,
)
from ._transforms.decimated.fully_separable import FswavedecnResult, fswavedecn, fswaverecn
from ._transforms.decimated.multilevel import (
    wavedec,
    wavedec2,
    wavedec3,
    wavedecn,
    waverec,
    waverec2,
    waverec3,
    waverecn,
)
from ._transforms.decimated.one_band import downcoef, upcoef
from ._transforms.decimated.operator import WaveletOperator
from ._transforms.decimated.padding import pad
from ._transforms.decimated.single_level import dwt, dwt2, dwtn, idwt, idwt2, idwtn
from ._transforms.decimated.sizes import (
    dwt_coeff_len,
    dwt_max_level,
    dwtn_max_level,
    wavedecn_shapes,
    wavedecn_size,
)
from ._transforms.denoising.denoise import denoise, estimate_sigma
from ._transforms.denoising.shrink import shrink
from ._transforms.denoising.threshold import threshold, threshold_firm
from ._transforms.dualtree.dtcwt import dtcwt, idtcwt
from ._transforms.features.features import feature_names, features
from ._transforms.packets.nodes import BaseNode
from ._transforms.packets.stacked import wpdec, wprec
from ._transforms.packets.trees import (
    Node,
    Node2D,
    NodeND,
    WaveletPacket,
    WaveletPacket2D,
    WaveletPacketND,
)
from ._transforms.stationary.modwt import imodwt, modwt
from ._transforms.stationary.mra import imra, imra2, imran, lowpass, mra, mra2, mran
from ._transforms.stationary.statistics import Estimate, wavelet_correlation, wavelet_variance
from ._transforms.stationary.streaming import StreamingMODWT
from ._transforms.stationary.swt import iswt, iswt2, iswtn, swt, swt2, swt_max_level, swtn
from ._version import __version__

__all__ = [
    "BaseNode",
    "ContinuousWavelet",
    "DiscreteContinuousWavelet",
    "Estimate",
    "FilterBank",
    "FswavedecnResult",
    "Modes",
    "Node",
    "Node2D",
    "NodeND",
    "StreamingMODWT",
    "Wavelet",
    "WaveletOperator",
    "WaveletPacket",
    "WaveletPacket2D",
    "WaveletPacketND",
    "__version__",
    "array_to_coeffs",
    "backend",
    "central_frequency",
    "centrfrq",
    "coeffs_to_array",
    "cone_of_influence",
    "cwt",
    "data",
    "denoise",
    "downcoef",
    "dtcwt",
    "dwt",
    "dwt2",
    "dwt_coeff_len",
    "dwt_max_level",
    "dwtn",
    "dwtn_max_level",
    "estimate_sigma",
    "families",
    "feature_names",
    "features",
    "frequency2scale",
    "fswavedecn",
    "fswaverecn",
    "icwt",
    "idtcwt",
    "idwt",
    "idwt2",
    "idwtn",
    "imodwt",
    "imra",
    "imra2",
    "imran",
    "integrate_wavelet",
    "intwave",
    "iswt",
    "iswt2",
    "iswtn",
    "lowpass",
    "modwt",
    "mra",
    "mra2",
    "mran",
    "orthfilt",
    "orthogonal_filter_bank",
    "pad",
    "qmf",
    "ravel_coeffs",
    "scal2frq",
    "scale2frequency",
    "shrink",
    "swt",
    "swt2",
    "swt_max_level",
    "swtn",
    "threshold",
    "threshold_firm",
    "unravel_coeffs",
    "upcoef",
    "wavedec",
    "wavedec2",
    "wavedec3",
    "wavedecn",
    "wavedecn_shapes",
    "wavedecn_size",
    "wavelet_correlation",
    "wavelet_variance",
    "wavelist",
    "waverec",
    "waverec2",
    "waverec3",
    "waverecn",
    "wpdec",
    "wprec",
]

_series.extend(_sys.modules[__name__])
_make_leaves(__name__)
_pickles.settle_names(_sys.modules[__name__])
