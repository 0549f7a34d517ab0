"""PyWavelets' example signals and images, as NumPy arrays. This module is ``pywt.data`` itself."""

import sys

import pywt.data
from pywt.data import aero, ascent, camera, demo_signal, ecg, nino

# For editors and type checkers, which do not follow the last line.
__all__ = ["aero", "ascent", "camera", "demo_signal", "ecg", "nino"]

sys.modules[__name__] = pywt.data
