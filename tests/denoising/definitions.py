"""Shrinkage as people write it with PyWavelets."""

import pywt

from ..support.oracle import pywavelets, widened


def shrunk(data, wavelet, threshold_of, mode, level, axes, kind="soft"):
    """``threshold_of`` takes the index of a level, coarsest first, and the key of a band."""
    data = widened(data)
    approximation, *levels = pywavelets("wavedecn", data, wavelet, mode, level, axes)
    levels = [
        {key: pywt.threshold(band, threshold_of(i, key), kind) for key, band in details.items()}
        for i, details in enumerate(levels)
    ]
    restored = pywavelets("waverecn", [approximation, *levels], wavelet, mode, axes)
    return restored[tuple(map(slice, data.shape))]
