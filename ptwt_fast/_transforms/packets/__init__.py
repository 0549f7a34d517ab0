"""Wavelet packets, as one stacked array and as PyWavelets' trees."""
