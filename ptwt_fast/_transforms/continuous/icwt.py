"""The inverse of the continuous transform, by least squares.

With the transform A and a weight for each scale in W, the signal solves A* W A x = A* W y. The
weights put the eigenvalues of A* W A just below 1 for the frequencies that the scales cover. They
are smaller at the ends of the signal, and near 0 for the other frequencies. Chebyshev's iteration
inverts those above a floor. Unlike conjugate gradients it is linear in y, and it does not blow up
what an edit of the coefficients has put where the scales hardly see.
"""

import math
import operator
from typing import Any, Literal

import torch
from torch import Tensor

from ..._arguments.arrays import Array, like, to_tensor
from ..._arguments.integers import integer
from ..._ops.dispatch import run
from ..._runtime.constants import cached
from ..._runtime.dtypes import widened, widest_dtype
from ..._runtime.routing import chosen_backend
from ..._runtime.torch_private import is_plain
from .arguments import ContinuousWavelet, checked_scales, describe_bank, moved
from .bank import Bank, coefficient_dtype, on_the_host, reach, span
from .cwt import transformed_axis
from .maps import CwtDown, CwtUp
from .mother import is_complex
from .weights import weights


def icwt(
    coefs: Array,
    scales: Any,
    wavelet: ContinuousWavelet,
    method: Literal["conv", "fft", "exact"] = "conv",
    axis: int = -1,
    *,
    precision: int | None = None,
    iterations: int = 16,
    real: bool | None = None,
) -> Array:
    """The signal whose ``cwt`` comes closest to ``coefs``, within the band that the scales cover.

    ``scales``, ``wavelet``, ``method``, ``axis`` and ``precision`` must be those of the ``cwt``
    that made ``coefs``, since together they define its filters. They have the same names and
    defaults there, so one dict of keywords serves both calls. That call must have had ``hop=1``
    and ``output="coef"``.

    What no scale sees is not recovered: the mean, and frequencies
    beyond those of the smallest and the largest scale. The result is linear in ``coefs``, so
    zeroing some of them filters the signal.

    Each of the ``iterations`` costs a transform and its adjoint. More of them recover more at the
    ends of the signal and of the band. ``real`` says whether the signal is real. By default it is,
    unless a real wavelet has complex coefficients.
    """
    given = to_tensor("coefs", coefs)
    values, scale_tensors = checked_scales(scales)
    bank = describe_bank(values, wavelet, method, precision, 1)
    count = scale_tensors[0].shape[0] if scale_tensors else len(bank.scales)
    if given.ndim < 2 or given.shape[0] != count:
        raise ValueError(
            f"coefs must have the shape (scales, *signal) with {count} scales, "
            f"got {tuple(given.shape)}"
        )
    if is_complex(bank.mother) and not given.is_complex():
        raise ValueError(
            f"coefs must be complex for a complex wavelet, got {given.dtype}: "
            "magnitudes cannot be inverted"
        )
    steps = operator.index(integer("iterations", iterations))
    if steps < 1:
        raise ValueError(f"iterations must be positive, got {steps}")
    axis = transformed_axis("the signal", axis, given.shape[1:])
    if real is None:
        real = is_complex(bank.mother) or not given.is_complex()

    target = widened(given).movedim((0, axis + 1), (-2, -1))
    narrow = torch.float64 if target.dtype in (torch.float64, torch.complex128) else torch.float32
    dtype = narrow if real else torch.promote_types(narrow, torch.complex64)
    if not coefficient_dtype(bank, dtype).is_complex:
        target = target.real
    target = target.to(coefficient_dtype(bank, dtype))

    shape = (*target.shape[:-2], target.shape[-1])
    column = _weights_for(target, bank, scale_tensors, real).to(narrow)[:, None]
    right = [
        tensor.to(widest_dtype(target.device))[(None,) * (len(shape) - 1)]
        for tensor in scale_tensors
    ]
    down, up = (kind(bank, shape, dtype, count, chosen_backend()) for kind in (CwtDown, CwtUp))

    # Eigenvalues above (c / steps)^2 are inverted to within 1 / cosh(2 c). Both shrink with steps.
    floor = min(0.5, ((1 + math.log(steps)) / steps) ** 2)
    middle, half = (1 + floor) / 2, (1 - floor) / 2
    residual = run(up, [target * column], right)[0]
    signal = step = residual / middle
    ratio = half / middle
    for _ in range(steps - 1):
        residual = residual - run(up, [run(down, [step], right)[0] * column], right)[0]
        previous, ratio = ratio, 1 / (2 * middle / half - ratio)
        step = ratio * previous * step + 2 * ratio / half * residual
        signal = signal + step

    if real and not given.is_complex():
        signal = signal.to(given.dtype)
    return like(coefs, [signal.movedim(-1, axis)])[0]


def _weights_for(target: Tensor, bank: Bank, scale_tensors: list[Tensor], real: bool) -> Tensor:
    length, device, dtype = target.shape[-1], target.device, widest_dtype(target.device)
    if scale_tensors:
        scales = moved(scale_tensors[0], device)
        return weights(bank, scales, length - 1, real, is_plain(scales.detach()))
    widest = reach(max([span(bank, scale) for scale in bank.scales]), length)
    if is_plain(target.detach()):
        return cached(device, _fixed_weights, bank, widest, real, dtype)
    return moved(_fixed_weights(bank, widest, real, dtype), device)


def _fixed_weights(bank: Bank, reach: int, real: bool, dtype: torch.dtype) -> Tensor:
    return weights(bank, on_the_host(bank.scales), reach, real).to(dtype)
