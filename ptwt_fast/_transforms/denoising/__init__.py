"""Thresholds, wavelet shrinkage and denoising."""
