"""The continuous transform: a filter for each scale, along the last axis.

*Down* takes a signal (*batch, N) to coefficients (*batch, scales, ceil(N / hop)). *Up* is its
adjoint, which is not its inverse.

- ``mother``, ``bank`` and ``taps`` say what the filters are.
- ``maps`` and ``jobs`` are the operations, and ``filters`` takes them to the kernels.
- ``native``, ``groups`` and ``spectra`` drive the kernels, for any bank of filters.
- ``reference`` sums directly, and ``fourier`` is the reference for scales in a tensor.

None of them may make a lazy ``conj()`` view: in an operator that a dispatch mode has called, torch
ignores the conjugate bit.
"""
