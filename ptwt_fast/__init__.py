"""PyWavelets for PyTorch, with fused CUDA and CPU kernels and exact gradients."""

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

from . import data

# Not in __all__: a star import of this package would hide torch's nn.
from . import nn as nn
from ._arguments.wavelets import FilterBank
from ._ops import backend
from ._transforms.continuous import cone_of_influence, cwt
from ._transforms.continuous_inverse import icwt
from ._transforms.denoising import denoise, estimate_sigma
from ._transforms.features import feature_names, features
from ._transforms.frequencies import (
    central_frequency,
    centrfrq,
    frequency2scale,
    scal2frq,
    scale2frequency,
)
from ._transforms.fully_separable import FswavedecnResult, fswavedecn, fswaverecn
from ._transforms.layout import array_to_coeffs, coeffs_to_array, ravel_coeffs, unravel_coeffs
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
from ._transforms.multiresolution import imra, imra2, imran, mra, mra2, mran
from ._transforms.one_band import downcoef, upcoef
from ._transforms.operator import WaveletOperator
from ._transforms.packet_nodes import BaseNode
from ._transforms.packet_trees import (
    Node,
    Node2D,
    NodeND,
    WaveletPacket,
    WaveletPacket2D,
    WaveletPacketND,
)
from ._transforms.packets import wpdec, wprec
from ._transforms.padding import pad
from ._transforms.shrinkage import shrink
from ._transforms.single_level import dwt, dwt2, dwtn, idwt, idwt2, idwtn
from ._transforms.sizes import (
    dwt_coeff_len,
    dwt_max_level,
    dwtn_max_level,
    wavedecn_shapes,
    wavedecn_size,
)
from ._transforms.stationary import iswt, iswt2, iswtn, swt, swt2, swt_max_level, swtn
from ._transforms.streaming import StreamingMODWT
from ._transforms.thresholding import threshold, threshold_firm
from ._version import __version__

__all__ = [
    "BaseNode",
    "ContinuousWavelet",
    "DiscreteContinuousWavelet",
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
    "wavelist",
    "waverec",
    "waverec2",
    "waverec3",
    "waverecn",
    "wpdec",
    "wprec",
]
