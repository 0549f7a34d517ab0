"""The continuous transform, in torch's operators: a filter for each scale, along the last axis.

*Down* takes a signal (*batch, N) to coefficients (*batch, scales, ceil(N / hop)). *Up* is its
adjoint, which is not its inverse. Three modules compute the pair:

- ``fixed``, for scales that the host knows: cached filters, in chunks, outside autograd;
- ``varying``, for scales in a tensor that is differentiated, batched or on an accelerator;
- ``reference``, by direct sums.

None of them may make a lazy ``conj()`` view: in an operator that a dispatch mode has called, torch
ignores the conjugate bit.
"""
