from pywt import (
    ContinuousWavelet,
    DiscreteContinuousWavelet,
    central_frequency,
    centrfrq,
    frequency2scale,
    integrate_wavelet,
    intwave,
    orthfilt,
    orthogonal_filter_bank,
    qmf,
    scal2frq,
    scale2frequency,
)

from . import data
from ._transforms.fully_separable import FswavedecnResult, fswavedecn, fswaverecn
from ._transforms.layout import array_to_coeffs, coeffs_to_array, ravel_coeffs, unravel_coeffs
from ._transforms.multiresolution import imra, imra2, imran, mra, mra2, mran
from ._transforms.one_band import downcoef, upcoef
from ._transforms.padding import pad
from ._transforms.sizes import wavedecn_shapes, wavedecn_size
from ._transforms.thresholding import threshold, threshold_firm
from ._version import __version__

__all__ = [
    "ContinuousWavelet",
    "DiscreteContinuousWavelet",
    "FswavedecnResult",
    "__version__",
    "array_to_coeffs",
    "central_frequency",
    "centrfrq",
    "coeffs_to_array",
    "data",
    "downcoef",
    "frequency2scale",
    "fswavedecn",
    "fswaverecn",
    "imra",
    "imra2",
    "imran",
    "integrate_wavelet",
    "intwave",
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
    "threshold",
    "threshold_firm",
    "unravel_coeffs",
    "upcoef",
    "wavedecn_shapes",
    "wavedecn_size",
]
