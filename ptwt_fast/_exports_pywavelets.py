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

from ._transforms.layout import array_to_coeffs, coeffs_to_array, ravel_coeffs, unravel_coeffs
from ._transforms.sizes import wavedecn_shapes, wavedecn_size
from ._transforms.thresholding import threshold, threshold_firm

__all__ = [
    "ContinuousWavelet",
    "DiscreteContinuousWavelet",
    "array_to_coeffs",
    "central_frequency",
    "centrfrq",
    "coeffs_to_array",
    "frequency2scale",
    "integrate_wavelet",
    "intwave",
    "orthfilt",
    "orthogonal_filter_bank",
    "qmf",
    "ravel_coeffs",
    "scal2frq",
    "scale2frequency",
    "threshold",
    "threshold_firm",
    "unravel_coeffs",
    "wavedecn_shapes",
    "wavedecn_size",
]
