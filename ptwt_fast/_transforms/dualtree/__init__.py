"""The dual-tree complex wavelet transform, and the scattering that is built on it."""
